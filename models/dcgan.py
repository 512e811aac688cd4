"""A DCGAN on digits. It reports how far the mean generated image is from the mean real one."""

import argparse

import digits
import numpy as np
import tensorflow as tf

NOISE = 32


def generator(noise, training):
    with tf.variable_scope("generator"):
        x = tf.reshape(tf.layers.dense(noise, 7 * 7 * 32), [-1, 7, 7, 32])
        for filters in (16, 1):
            x = tf.nn.relu(tf.layers.batch_normalization(x, momentum=0.9, training=training))
            x = tf.layers.conv2d_transpose(x, filters, 4, strides=2, padding="same")
        return tf.sigmoid(x)


def discriminator(x):
    with tf.variable_scope("discriminator", reuse=tf.AUTO_REUSE):
        for filters in (16, 32):
            x = tf.layers.conv2d(x, filters, 4, strides=2, padding="same", activation=tf.nn.leaky_relu)
        return tf.layers.dense(tf.layers.flatten(x), 1)


def build():
    """The model. Its tensors are named images, noise, training and samples; its step is train."""
    images = tf.placeholder(tf.float32, [None, 28, 28, 1], "images")
    noise = tf.placeholder(tf.float32, [None, NOISE], "noise")
    samples = tf.identity(generator(noise, tf.placeholder_with_default(False, [], "training")), "samples")
    real, fake = discriminator(images), discriminator(samples)
    losses = {
        "discriminator": tf.reduce_mean(tf.nn.softplus(-real)) + tf.reduce_mean(tf.nn.softplus(fake)),
        "generator": tf.reduce_mean(tf.nn.softplus(-fake)),
    }
    steps = [
        tf.train.AdamOptimizer(0.001, 0.5).minimize(loss, var_list=tf.trainable_variables(scope))
        for scope, loss in losses.items()
    ]
    tf.group(steps, tf.get_collection(tf.GraphKeys.UPDATE_OPS), name="train")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    digits.add_data_argument(parser)
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()
    (images, _), _ = digits.load(args.data)
    random = np.random.RandomState(0)
    tf.set_random_seed(0)
    build()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for epoch in range(args.epochs + 1):
            for rows in digits.batches(len(images), 50, random) if epoch else []:
                noise = random.randn(len(rows), NOISE)
                sess.run("train", {"images:0": images[rows], "noise:0": noise, "training:0": True})
            samples = sess.run("samples:0", {"noise:0": random.randn(500, NOISE)})
            gaps = [np.abs(measure(samples, 0) - measure(images, 0)).mean() for measure in (np.mean, np.std)]
            print("epoch %d: gap in pixel means %.4f, in pixel spreads %.4f" % (epoch, *gaps))


if __name__ == "__main__":
    main()
