"""Eager programs that do not repeat one step, in the form of jobs.py."""

import functools
import sys
import tempfile

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()
random = np.random.RandomState(0)


def weights(*shape):
    return tf.Variable(random.normal(0, shape[0] ** -0.5, shape).astype("float32"))


def descend(optimizer, variables, loss):
    with tf.GradientTape() as tape:
        value = loss()
    optimizer.apply_gradients(zip(tape.gradient(value, variables), variables))
    return value


def trees(folder):
    """Each step has a structure of its own."""
    table, w, optimizer = weights(100, 32), weights(64, 32), tf.train.AdagradOptimizer(0.05)

    def tree(leaves):
        if leaves == 1:
            return tf.nn.embedding_lookup(table, [random.randint(100)])
        left = random.randint(1, leaves)
        return tf.tanh(tf.concat([tree(left), tree(leaves - left)], 1) @ w)

    losses = [
        descend(optimizer, [table, w], lambda: tf.reduce_sum(tree(random.randint(8, 30)) ** 2))
        for _ in range(600)
    ]
    return float(losses[-1])


def sequences(folder):
    """A recurrence in Python, over batches of many lengths."""
    w, u, optimizer = weights(16, 128), weights(128, 128), tf.train.AdamOptimizer()

    def loss():
        x, state = tf.constant(random.rand(32, random.randint(10, 40), 16), tf.float32), tf.zeros([32, 128])
        for t in range(x.shape[1]):
            state = tf.tanh(x[:, t] @ w + state @ u)
        return tf.reduce_mean(state**2)

    return [float(descend(optimizer, [w, u], loss)) for _ in range(600)][-1]


def episodes(folder):
    """A policy is asked for each action, and learns from episodes of many lengths."""
    w, u, optimizer = weights(4, 64), weights(64, 2), tf.train.AdamOptimizer()
    policy = lambda x: tf.nn.relu(x @ w) @ u
    surprise = lambda states, actions: tf.losses.sparse_softmax_cross_entropy(actions, policy(states))
    for _ in range(300):
        states = random.rand(random.randint(10, 200), 4).astype("float32")
        actions = [int(tf.random.categorical(policy(tf.constant(x[None])), 1)[0, 0]) for x in states]
        loss = descend(optimizer, [w, u], functools.partial(surprise, states, actions))
    return float(loss)


def functions(folder):
    """The whole step is a tf.function."""
    w, u, optimizer = weights(8, 64), weights(64, 4), tf.train.AdamOptimizer()

    @tf.function
    def step(x, y):
        return descend(
            optimizer, [w, u], lambda: tf.losses.sparse_softmax_cross_entropy(y, tf.tanh(x @ w) @ u)
        )

    return [
        float(step(random.rand(32, 8).astype("float32"), random.randint(0, 4, 32))) for _ in range(10000)
    ][-1]


def scalars(folder):
    """Python decides by every value."""
    x, steps = tf.constant(0.3), 0
    for _ in range(20000):
        x = 3.9 * x * (1 - x)
        steps += bool(x > 0.5)
    return steps


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(globals()[sys.argv[1]](scratch))
