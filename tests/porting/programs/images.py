"""A tutorial's convolutional network, with random augmentation, weight decay and a checkpoint."""

import tempfile

import numpy as np
import tensorflow as tf

x, labels = tf.placeholder(tf.float32, [None, 64]), tf.placeholder(tf.float32, [None, 3])
keep_prob = tf.placeholder(tf.float32)


def augment(image):
    image = tf.random_crop(tf.image.resize_image_with_crop_or_pad(image, 10, 10), [8, 8, 1])
    image = tf.image.random_brightness(tf.image.random_flip_left_right(image), 0.2)
    return tf.image.per_image_standardization(tf.image.random_contrast(image, 0.5, 1.5))


images = tf.map_fn(augment, tf.reshape(x, [-1, 8, 8, 1]))
w, b = tf.Variable(tf.truncated_normal([5, 5, 1, 4], stddev=0.1)), tf.Variable(tf.constant(0.1, shape=[4]))
h = tf.nn.relu(tf.nn.conv2d(images, w, [1, 1, 1, 1], "SAME") + b)
h = tf.nn.lrn(tf.nn.max_pool(h, [1, 3, 3, 1], [1, 2, 2, 1], "SAME"), 2, 1.0, 0.1, 0.75)
h = tf.nn.dropout(tf.reshape(h, [-1, 64]), keep_prob)
logits = tf.contrib.layers.fully_connected(
    h, 3, None, weights_regularizer=tf.contrib.layers.l2_regularizer(0.01)
)
loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits))
loss += tf.losses.get_regularization_loss()
step = tf.Variable(0, trainable=False)
rate = tf.train.piecewise_constant(step, [0, 1], [1.0, 0.5, 0.1])
train = tf.train.AdadeltaOptimizer(rate).minimize(loss, step)
accuracy = tf.metrics.accuracy(tf.argmax(labels, 1), tf.argmax(logits, 1))
saver = tf.train.Saver()

feeds = {x: np.random.rand(5, 64), labels: np.eye(3)[np.random.randint(3, size=5)], keep_prob: 0.5}
with tempfile.TemporaryDirectory() as folder:
    with tf.Session() as session:
        session.run(tf.initialize_all_variables())
        for _ in range(3):
            session.run([train, loss, rate, step], feeds)
        path = saver.save(session, folder + "/model", step)
    with tf.Session() as session:
        saver.restore(session, path)
        session.run(tf.local_variables_initializer())
        session.run(accuracy[1], feeds)
        session.run([accuracy[0], w])
