"""TensorLayer 1: layers, costs, its own optimizer and its files."""

REQUIRES = ["tensorlayer==1.11.1", "progressbar2==3.38.0", "python-utils==2.3.0", "wrapt==1.16.0"]
NEEDS = ["tqdm", "scipy", "scikit-learn", "matplotlib"]

import os
import tempfile

import numpy as np
import tensorflow as tf
from library_tools import describe, do_without, normal, overwrite

do_without("imageio", "lxml", "requests")
import tensorlayer as tl

RTOL, ATOL = 2e-3, 2e-4


def train(net, loss, optimizer):
    step = optimizer.minimize(loss, var_list=tf.trainable_variables())
    with tf.Session() as sess, tempfile.TemporaryDirectory() as folder:
        sess.run(tf.global_variables_initializer())
        overwrite(sess, tf.trainable_variables())
        losses = [sess.run([loss, step])[0] for _ in range(3)]
        tl.files.save_npz_dict(net.all_params, os.path.join(folder, "model.npz"), sess)
        tl.files.save_ckpt(sess, save_dir=folder, var_list=net.all_params)
        sess.run(tf.global_variables_initializer())
        tl.files.load_and_assign_npz_dict(os.path.join(folder, "model.npz"), sess)
        losses.append(sess.run(loss))
        sess.run(tf.global_variables_initializer())
        tl.files.load_ckpt(sess, save_dir=folder, var_list=net.all_params)
        return describe(net.all_params), np.array(losses + [sess.run(loss)])


def case_convolutions():
    net = tl.layers.Conv2d(tl.layers.InputLayer(tf.constant(normal(4, 6, 6, 2))), 4, act=tf.nn.relu)
    net = tl.layers.MaxPool2d(tl.layers.BatchNormLayer(net, is_train=True))
    net = tl.layers.SubpixelConv2d(tl.layers.DepthwiseConv2d(net), 2)
    net = tl.layers.PRelu6Layer(tl.layers.DeConv2d(net, 2))
    net = tl.layers.DenseLayer(tl.layers.FlattenLayer(net), 3)
    loss = tl.cost.cross_entropy(net.outputs, tf.constant([0, 1, 2, 0]), name="loss")
    return train(net, loss, tl.optimizers.AMSGrad(0.001))


def case_sequences():
    words = tf.constant([[1, 2, 3, 0], [4, 5, 0, 0]])
    net = tl.layers.EmbeddingInputlayer(words, 6, 4)
    net = tl.layers.BiDynamicRNNLayer(
        net,
        tf.contrib.rnn.BasicLSTMCell,
        n_hidden=3,
        return_seq_2d=True,
        sequence_length=tl.layers.retrieve_seq_length_op2(words),
    )
    net = tl.layers.DenseLayer(net, 6)
    loss = tl.cost.cross_entropy_seq_with_mask(net.outputs, words, tf.sign(words))
    return train(net, loss, tf.train.RMSPropOptimizer(0.05))
