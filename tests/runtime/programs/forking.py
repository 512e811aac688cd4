"""What a forked worker can and cannot do with its parent's session. Prints a line for each."""

import os

import numpy as np
import tensorflow as tf

x, w = tf.placeholder(tf.float32, [None, 1]), tf.Variable([[2.0]])
y = tf.matmul(x, w)
train = tf.train.GradientDescentOptimizer(1.0).minimize(y)
needs_xla = tf.gradients(tf.linalg.expm(x), x)
ahead = (
    tf.data.Dataset.from_generator(lambda: range(10**9), tf.int64)
    .prefetch(1)
    .make_one_shot_iterator()
    .get_next()
)
session = tf.Session()
session.run(w.initializer)
session.run([train, ahead], {x: [[1]]})
session.run(needs_xla, {x: [[1]]})


def attempt(fetch, runs=1):
    try:
        print(np.ravel([session.run(fetch, {x: [[3]]}) for _ in range(runs)]), flush=True)
    except Exception as error:
        print(type(error).__name__, str(error).splitlines()[0], flush=True)


if os.fork() == 0:
    session.run(train, {x: [[3]]})
    attempt(y)
    attempt(needs_xla)
    attempt(ahead, runs=5)
    os._exit(0)
os.wait()
attempt(y)
