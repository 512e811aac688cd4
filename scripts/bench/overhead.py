"""What a warm `Session.run` adds to a bare jitted call of the same program, in microseconds.

graphkit run --compile always overhead.py
"""

import time

import jax
import numpy as np
import tensorflow as tf


def measure(variables, depth, rounds=300):
    x = y = tf.placeholder(tf.float32, [4, 4])
    for _ in range(depth):
        y = tf.tanh(y)
    y = tf.reduce_sum(tf.matmul(y, y))
    step = tf.group([tf.Variable(tf.zeros([4])).assign_add(tf.fill([4], y)) for _ in range(variables)])
    session, feed = tf.Session(), {x: np.ones((4, 4), np.float32)}
    session.run(tf.global_variables_initializer())
    session.run([y, step], feed)

    plan, _ = session.plan([y, step], feed)
    (binding,) = plan.program.steps[0].compiled.bindings.values()
    state, read, inputs = binding.operands.samples(list(feed.values()))
    state = [jax.numpy.array(value) for value in state]

    def bare():
        nonlocal state
        state, outputs, *_ = binding.executable.jitted(state, read, inputs)
        return np.array(outputs[0])

    def seconds(function):
        count, start = max(2, 300 // variables), time.perf_counter()
        for _ in range(count):
            function()
        return (time.perf_counter() - start) / count

    with jax.enable_x64(True):
        times = np.array(
            [(seconds(bare), seconds(lambda: session.run([y, step], feed))) for _ in range(rounds)]
        )
    return 1e6 * np.median(times[:, 0]), 1e6 * np.median(times[:, 1] - times[:, 0])


print("variables  nodes  bare call  added")
for variables, depth in [(10, 10), (10, 1000), (1000, 10)]:
    with tf.Graph().as_default():
        print("%9d %6d %10.1f %6.1f" % (variables, depth, *measure(variables, depth)), flush=True)
