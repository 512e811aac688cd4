"""Two hand-written towers on the devices that the arguments name. Prints the losses and the devices."""

import json
import sys

import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [8, 3])
w = tf.Variable(np.ones((3, 1), np.float32))
losses, gradients = [], []
for device, half in zip(sys.argv[1:], tf.split(x, 2)):
    with tf.device(device):
        losses.append(tf.reduce_mean(tf.square(tf.matmul(half, w) - 2)))
        gradients += tf.gradients(losses[-1], w)
train = tf.train.GradientDescentOptimizer(0.05).apply_gradients([(tf.add_n(gradients) / 2, w)])
feed = {x: np.random.RandomState(0).randn(8, 3)}
with tf.Session(config=tf.ConfigProto(device_count={"CPU": 3})) as sess:
    sess.run(w.initializer)
    path = [float(sum(sess.run([losses, train], feed)[0])) for _ in range(4)]
    steps = [
        step for step in tf.lower(sess, [losses, train], feed).segments if "dot_general" in step.stablehlo
    ]
    print(json.dumps({"losses": path, "devices": [step.device for step in steps]}))
