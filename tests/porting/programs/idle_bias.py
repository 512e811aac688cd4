"""A bias in front of batch normalization, whose gradient is all rounding noise, from many starts."""

import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [4, 4])
y = tf.placeholder(tf.int32, [4])
hidden = tf.layers.batch_normalization(tf.layers.dense(x, 5), training=True)
loss = tf.losses.sparse_softmax_cross_entropy(y, tf.layers.dense(tf.nn.dropout(hidden, 0.8), 3))
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train = tf.train.AdamOptimizer(0.01).minimize(loss)
init = tf.global_variables_initializer()
with tf.Session() as session:
    for _ in range(50):
        session.run(init)
        for _ in range(2):
            session.run([loss, train], {x: np.random.rand(4, 4), y: np.random.randint(3, size=4)})
