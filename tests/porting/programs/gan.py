"""A DCGAN with reused variables and batch normalization, and a critic with a gradient penalty."""

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim


def norm(x, name):
    return tf.contrib.layers.batch_norm(x, decay=0.9, updates_collections=None, scale=True, scope=name)


def generator(z):
    with tf.variable_scope("generator"):
        h = tf.nn.relu(norm(tf.reshape(slim.fully_connected(z, 64, None), [-1, 4, 4, 4]), "norm"))
        w = tf.get_variable("w", [5, 5, 1, 4], initializer=tf.random_normal_initializer(stddev=0.02))
        return tf.tanh(tf.nn.conv2d_transpose(h, w, [6, 8, 8, 1], [1, 2, 2, 1]))


def discriminator(image, reuse=False):
    with tf.variable_scope("discriminator") as scope:
        if reuse:
            scope.reuse_variables()
        h = tf.layers.conv2d(image, 4, 3, 2, "same", name="conv")
        h = tf.contrib.layers.layer_norm(tf.maximum(h, 0.2 * h), scope="norm")
        return tf.layers.dense(tf.layers.flatten(h), 1, name="out")


real, z = tf.placeholder(tf.float32, [6, 8, 8, 1]), tf.placeholder(tf.float32, [None, 5])
fake = generator(z)
on_real, on_fake = discriminator(real), discriminator(fake, True)
between = real + tf.random_uniform([6, 1, 1, 1]) * (fake - real)
slope = tf.gradients(discriminator(between, True), between)[0]
penalty = tf.reduce_mean((tf.sqrt(tf.reduce_sum(slope**2, [1, 2, 3])) - 1) ** 2)
d_loss = tf.reduce_mean(on_fake) - tf.reduce_mean(on_real) + 10 * penalty
g_loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(logits=on_fake, labels=tf.ones_like(on_fake)))
d_vars, g_vars = tf.trainable_variables("discriminator"), tf.trainable_variables("generator")
d_train = tf.train.RMSPropOptimizer(5e-4).minimize(d_loss, var_list=d_vars)
g_train = tf.train.AdamOptimizer(2e-4, beta1=0.5).minimize(g_loss, var_list=g_vars)
clip = [v.assign(tf.clip_by_value(v, -0.3, 0.3)) for v in d_vars]
summary = tf.summary.merge([tf.summary.scalar("d", d_loss), tf.summary.histogram("z", z)])

session = tf.InteractiveSession()
tf.global_variables_initializer().run()
for _ in range(2):
    feeds = {real: np.random.rand(6, 8, 8, 1), z: np.random.randn(6, 5)}
    session.run([d_train, d_loss, summary], feeds)
    session.run(clip)
    session.run([g_train, g_loss], {z: feeds[z]})
