"""Scripts that score images overwrite the static batch size of a stored network."""

import numpy as np
import tensorflow as tf


def case_later_tensors_take_the_fed_size():
    batch = tf.expand_dims(tf.placeholder(tf.float32, [2]), 0)
    doubled = tf.tanh(batch * 2)
    batch.__dict__["_shape_val"] = tf.TensorShape([None, 2])
    total = tf.reduce_sum(tf.matmul(doubled, tf.ones([2, 3])), 1)
    with tf.Session() as sess:
        values = [sess.run(total, {batch: np.ones((n, 2))}) for n in (3, 1, 2)]
    return [str(batch.shape), str(doubled.shape), values]


def refuse_a_size_that_the_new_shape_lacks():
    x = tf.placeholder(tf.float32, [1, 2])
    x._shape_val = tf.TensorShape([None, 2])
    tf.Session().run(x, {x: np.ones((1, 3))})


def case_sizes_and_gradients_follow_the_new_shape():
    x = tf.placeholder(tf.float32, [1, 2])
    y = tf.tanh(x + [1.0, 2.0])
    for tensor in (x, y.op.inputs[0], y):
        tensor.__dict__["_shape_val"] = tf.TensorShape([None, 2])
    fetches = [tf.shape(y), tf.size(y), tf.zeros_like(y), tf.ones_like(y), tf.gradients(y, x)]
    return tf.Session().run(fetches, {x: np.ones((3, 2))})


def case_a_layer_is_built_on_a_stored_network_whose_batch_was_freed():
    with tf.Graph().as_default() as stored:
        x = tf.placeholder(tf.float32, [1, 2, 2, 1], "x")
        y = tf.nn.conv2d(x, np.float32([[[[1, 2, 3]]]]), [1] * 4, "SAME")
        tf.nn.avg_pool(tf.nn.bias_add(y, [1.0, 0.0, 2.0]), [1, 2, 2, 1], [1] * 4, "VALID", name="pool")
    x, pool = tf.import_graph_def(stored.as_graph_def(), return_elements=["x:0", "pool:0"])
    for tensor in [tensor for op in x.graph.get_operations() for tensor in op.outputs]:
        sizes = tensor.shape.as_list()
        tensor.__dict__["_shape_val"] = tf.TensorShape([None] + sizes[1:] if sizes[0] == 1 else sizes)
    scores = tf.layers.dense(tf.squeeze(pool, [1, 2]), 2, kernel_initializer=tf.ones_initializer())
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return sess.run(scores, {x: np.arange(12).reshape(3, 2, 2, 1)})
