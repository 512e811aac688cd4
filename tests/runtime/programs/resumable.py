"""Trains to step 30, saving every 5 steps and resuming from FOLDER. `--die` kills this process at step 12."""

import json
import os
import signal
import sys

import numpy as np
import tensorflow as tf

folder = sys.argv[1]
tf.set_random_seed(1)
x = tf.placeholder(tf.float32, [None, 4])
hidden = tf.layers.batch_normalization(tf.layers.dense(x, 5, tf.tanh), training=True)
loss = tf.reduce_mean(tf.square(tf.layers.dense(hidden, 4) - x))
step = tf.train.create_global_step()
train = tf.group(
    tf.train.MomentumOptimizer(0.05, 0.9).minimize(loss, step), tf.get_collection(tf.GraphKeys.UPDATE_OPS)
)
saver, writer = tf.train.Saver(), tf.summary.FileWriter(folder)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    if tf.train.latest_checkpoint(folder):
        saver.restore(sess, tf.train.latest_checkpoint(folder))
    first = int(sess.run(step))
    for i in range(first, 30):
        if i == 12 and "--die" in sys.argv:
            os.kill(os.getpid(), signal.SIGKILL)
        sess.run(train, {x: np.random.RandomState(i).randn(7, 4)})
        if i % 5 == 4:
            saver.save(sess, os.path.join(folder, "model"), step)
    weights = np.concatenate([value.ravel() for value in sess.run(tf.global_variables())])
print(json.dumps({"first": first, "weights": weights.tolist()}))
