"""A vector-quantised autoencoder on digits."""

import argparse

import digits
import numpy as np
import tensorflow as tf

CODES, WIDTH = 32, 8


def build():
    """The model. Its tensors are named images, codes, reconstruction and error; its step is train."""
    images = tf.placeholder(tf.float32, [None, 28, 28, 1], "images")
    x = tf.layers.conv2d(images, 16, 4, strides=2, padding="same", activation=tf.nn.relu)
    encoded = tf.layers.conv2d(x, WIDTH, 4, strides=2, padding="same")
    codebook = tf.get_variable(
        "codebook", [CODES, WIDTH], initializer=tf.random_normal_initializer(stddev=0.1)
    )
    codes = tf.argmin(tf.reduce_sum(tf.square(encoded[..., None, :] - codebook), -1), -1, name="codes")
    nearest = tf.nn.embedding_lookup(codebook, codes)
    x = encoded + tf.stop_gradient(nearest - encoded)  # The gradient passes straight through the look-up.
    x = tf.layers.conv2d_transpose(x, 16, 4, strides=2, padding="same", activation=tf.nn.relu)
    x = tf.identity(tf.layers.conv2d_transpose(x, 1, 4, strides=2, padding="same"), "reconstruction")
    error = tf.reduce_mean(tf.square(x - images), name="error")
    fit = tf.reduce_mean(tf.square(nearest - tf.stop_gradient(encoded)))
    commitment = tf.reduce_mean(tf.square(encoded - tf.stop_gradient(nearest)))
    tf.train.AdamOptimizer(0.003).minimize(error + fit + 0.25 * commitment, name="train")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    digits.add_data_argument(parser)
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()
    (images, _), (test_images, _) = digits.load(args.data)
    random = np.random.RandomState(0)
    tf.set_random_seed(0)
    build()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for epoch in range(args.epochs + 1):
            for rows in digits.batches(len(images), 50, random) if epoch else []:
                sess.run("train", {"images:0": images[rows]})
            error, codes = sess.run(["error:0", "codes:0"], {"images:0": test_images})
            print("epoch %d: test error %.4f with %d codes" % (epoch, error, len(np.unique(codes))))


if __name__ == "__main__":
    main()
