"""Networks of other families and odd sizes, in the form of workloads.py."""

import numpy as np
import tensorflow as tf
from workloads import batch_norm, classify, conv, deconv, dense, fed, flatten, normal, weight, workload


def regress(y, feed):
    loss = tf.reduce_mean(tf.square(y - 0.5))
    return loss, tf.train.AdamOptimizer(1e-5).minimize(loss), feed


def channels(x):
    return int(x.shape[-1])


@workload
def video_train(keep_prob):
    """3-D convolutions and pools."""
    feed = {}
    x = fed(feed, normal(2, 16, 48, 48, 3))
    for width in (32, 64, 128):
        x = tf.nn.relu(tf.nn.conv3d(x, weight(3, 3, 3, channels(x), width), [1] * 5, "SAME"))
        x = tf.nn.max_pool3d(x, [1, 2, 2, 2, 1], [1, 2, 2, 2, 1], "VALID")
    return classify(dense(flatten(x), 10), feed, 2, tf.train.MomentumOptimizer(1e-5, 0.9))


@workload
def wavenet_train(keep_prob):
    """Gated 1-D convolutions with dilations."""
    feed = {}
    x = fed(feed, normal(2, 4000, 32))
    for rate in (1, 2, 4, 8, 16, 32):
        a, b = [tf.nn.convolution(x, weight(2, 32, 32), "SAME", dilation_rate=[rate]) for _ in range(2)]
        x += tf.nn.conv1d(tf.tanh(a) * tf.sigmoid(b), weight(1, 32, 32), 1, "SAME")
    return regress(x, feed)


@workload
def text_cnn_train(keep_prob):
    feed = {}
    words = fed(feed, np.random.randint(0, 5000, (64, 56)).astype(np.int32))
    x = tf.nn.embedding_lookup(weight(5000, 128), words)[..., None]
    maps = [tf.nn.relu(tf.nn.conv2d(x, weight(size, 128, 1, 100), [1] * 4, "VALID")) for size in (3, 4, 5)]
    pooled = [tf.nn.max_pool(y, [1, int(y.shape[1]), 1, 1], [1] * 4, "VALID") for y in maps]
    return classify(dense(flatten(tf.concat(pooled, 3)), 2), feed, 64, tf.train.AdamOptimizer(1e-5))


@workload
def odd_train(keep_prob):
    """Channel counts that fill no vector, and large kernels."""
    feed = {}
    x = fed(feed, normal(8, 67, 67, 3))
    for size, width, stride in [(11, 13, 2), (7, 27, 1), (5, 45, 2), (3, 75, 1), (3, 99, 1)]:
        x = tf.nn.relu(conv(x, size, width, stride))
    return classify(dense(tf.reduce_mean(x, [1, 2]), 7), feed, 8, tf.train.MomentumOptimizer(1e-5, 0.9))


@workload
def densenet_train(keep_prob):
    feed = {}
    x = conv(fed(feed, normal(16, 32, 32, 3)), 3, 24)
    for _ in range(2):
        for _ in range(4):
            x = tf.concat([x, conv(tf.nn.relu(batch_norm(x)), 3, 12)], 3)
        x = tf.nn.avg_pool(conv(tf.nn.relu(batch_norm(x)), 1, 48), [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    return classify(dense(tf.reduce_mean(x, [1, 2]), 10), feed, 16, tf.train.MomentumOptimizer(1e-5, 0.9))


@workload
def dcgan_train(keep_prob):
    feed = {}
    x = tf.reshape(dense(fed(feed, normal(32, 100)), 4 * 4 * 256), [-1, 4, 4, 256])
    for width in (128, 64, 3):
        x = deconv(tf.nn.relu(batch_norm(x)), width)
    x = tf.tanh(x)
    for width in (64, 128, 256):
        x = tf.nn.leaky_relu(conv(x, 5, width, 2))
    return regress(dense(flatten(x), 1), feed)


@workload
def style_train(keep_prob):
    """Instance normalization, and 9 by 9 filters from and to three channels."""

    def normalized(x):
        mean, variance = tf.nn.moments(x, [1, 2], keep_dims=True)
        return tf.nn.relu((x - mean) * tf.rsqrt(variance + 1e-3))

    feed = {}
    x = normalized(conv(normalized(conv(fed(feed, normal(2, 128, 128, 3)), 9, 32)), 3, 64, 2))
    x += conv(normalized(conv(x, 3, 64)), 3, 64)
    return regress(tf.tanh(conv(normalized(deconv(x, 32)), 9, 3)), feed)


@workload
def vgg_serve(keep_prob):
    feed = {}
    x = fed(feed, normal(1, 128, 128, 3))
    for width, count in [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]:
        for _ in range(count):
            x = tf.nn.relu(conv(x, 3, width))
        x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    y = dense(tf.nn.relu(dense(flatten(x), 2048)), 1000)
    return tf.reduce_max(y), y, feed
