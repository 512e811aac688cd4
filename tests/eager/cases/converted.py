"""AutoGraph in functions that eager code calls."""

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()


def case_branches_and_loops_are_traced_once():
    traces = []

    @tf.function
    def collatz(n):
        traces.append(1)
        steps = tf.constant(0)
        while n > 1:
            n = 3 * n + 1 if tf.equal(n % 2, 1) else n // 2
            steps += 1
        return steps

    return [[collatz(tf.constant(n)).numpy() for n in (1, 6, 27)], len(traces)]


def case_a_variable_decides_anew_in_each_call():
    flag, count = tf.Variable(True), tf.Variable(0)

    @tf.function
    def step():
        if flag:
            count.assign_add(1)
        else:
            count.assign_add(100)

    step()
    flag.assign(False)
    step()
    return count.numpy()


def case_training_over_a_dataset_inside_a_function():
    w, optimizer = tf.Variable([0.0, 0.0]), tf.train.GradientDescentOptimizer(0.1)
    data = tf.data.Dataset.from_tensor_slices(np.random.rand(12, 2).astype("float32")).batch(4)

    @tf.function
    def epoch(data):
        total = 0.0
        for x in data:
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((x * w - 1) ** 2)
            optimizer.apply_gradients([(tape.gradient(loss, w), w)])
            total += loss
        return total

    return [epoch(data).numpy(), epoch(data).numpy(), w.numpy()]


def case_training_in_a_counted_loop():
    w, optimizer = tf.Variable(3.0), tf.train.AdamOptimizer(0.1)

    @tf.function
    def train(steps):
        for _ in tf.range(steps):
            optimizer.minimize(lambda: w * w, var_list=[w])
        return w

    return [train(tf.constant(n)).numpy() for n in (3, 5)]


def case_a_gradient_through_a_recurrence():
    w = tf.Variable(np.random.rand(2, 2).astype("float32"))

    @tf.function
    def run(xs):
        state, outputs = tf.zeros([1, 2]), tf.TensorArray(tf.float32, tf.shape(xs)[0])
        for t in tf.range(tf.shape(xs)[0]):
            state = tf.tanh(state @ w + xs[t])
            outputs = outputs.write(t, state)
        return outputs.stack()

    found = []
    for length in (3, 3, 3, 5):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(run(np.random.rand(length, 2).astype("float32")))
        found.append(tape.gradient(loss, w).numpy())
    return found


def case_a_mapped_function_branches():
    def f(i):
        if i > 1:
            i *= 10
        return i

    return [x.numpy() for x in tf.data.Dataset.range(4).map(f)]


def case_a_converted_function_runs_eagerly():
    def f(xs):
        total = 0
        for x in xs:
            if x > 1:
                total += int(x)
        return total

    return int(tf.autograph.to_graph(f)(tf.range(4)))
