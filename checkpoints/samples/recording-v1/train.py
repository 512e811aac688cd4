import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 3])
training = tf.placeholder(tf.bool, [])
words = tf.placeholder(tf.string, [2])
w = tf.Variable(tf.random_normal([3, 4]), name="w")
hidden = tf.tanh(
    tf.matmul(x, w) * 0.5,
)
dropped = tf.layers.dropout(hidden, 0.25, training=training)
noisy = dropped + tf.random_uniform([4])
loss = tf.reduce_mean(tf.square(noisy), name="loss")
step = tf.train.get_or_create_global_step()
train = tf.train.GradientDescentOptimizer(0.001).minimize(loss, step)
shout = tf.add(words, "!", name="shout")

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    while True:
        feeds = {x: np.random.RandomState().rand(5, 3), training: True, words: [b"a\0", b""]}
        session.run([train, loss, step, shout], feeds)
