"""`tf.py_function` and `tf.py_func`: called eagerly, and in graphs, functions and pipelines."""

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()


def huber(x, m):
    return x**2 if tf.abs(x) <= m else m**2 * (1 - 2 * tf.log(m) + tf.log(x**2))


def raised(function):
    try:
        function()
    except Exception as error:
        return type(error).__name__


def case_called_eagerly():
    x, m = tf.constant(3.0), tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch([x, m])
        y = tf.py_function(huber, [x, m], tf.float32)
    return [y.numpy(), [g.numpy() for g in tape.gradient(y, [x, m])]]


def case_one_tensor_twice():
    x = tf.constant(3.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        a, b = tf.py_function(lambda p, q: (p * q * q, p), [x, x], [tf.float32, tf.float32])
        y = a + b
    return tape.gradient(y, x).numpy()


def case_variables_inside_have_no_gradient():
    v, x = tf.Variable(2.0), tf.constant(3.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.py_function(lambda x: x * v, [x], tf.float32)
    of_x, of_v = tape.gradient(y, [x, v])
    return [of_x.numpy(), of_v]


def case_results_take_their_dtypes():
    found = tf.py_function(
        lambda s: (len(s.numpy()), np.ones(2), "é"), ["abc"], [tf.int64, tf.float32, tf.string]
    )
    first = tf.py_function(lambda: [1, 2, 3], [], tf.int32)
    return [[x.numpy() for x in found], first.numpy()]


def case_py_func_ignores_its_dtypes():
    one = tf.py_func(lambda x: x.sum() * np.ones(2), [tf.constant([1, 2])], tf.int32)
    two = tf.numpy_function(lambda x: (x, 1.5), [tf.constant("a")], [tf.string, tf.float64])
    return [one.numpy(), [x.numpy() for x in two], tf.py_func(lambda: None, [], [])]


def case_errors():
    return [
        raised(lambda: tf.py_function(lambda: int("x"), [], tf.int32)),
        raised(lambda: tf.py_function(lambda: {}[0], [], tf.int32)),
        raised(lambda: tf.py_function(lambda: tf.Variable(1), [], tf.int32)),
        raised(lambda: tf.py_function(lambda: tf.constant(1.0), [], tf.int32)),
        raised(lambda: tf.py_func(lambda: int("x"), [], tf.int32)),
    ]


def case_in_a_graph():
    calls = []
    with tf.Graph().as_default(), tf.Session() as session:
        x, m = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
        y = tf.py_function(
            lambda x, m: calls.append(tf.executing_eagerly()) or huber(x, m), [x, m], tf.float32
        )
        found = [session.run(y, {x: 1.0, m: 2.0})]
        slopes = tf.gradients(3 * y, [x, m])
        return [found + [session.run([y, slopes], {x: at, m: 2.0}) for at in (1.0, 3.0)], calls]


def case_in_a_function():
    count = tf.Variable(0)

    def inner(x):
        count.assign_add(2)
        return tf.reduce_sum(x**3)

    @tf.function(autograph=False)
    def outer(x):
        return 2 * tf.py_function(inner, [tf.sin(x)], tf.float32)

    found = []
    for scale in (1.0, 2.0, 3.0):
        x = tf.constant([0.5, 1.0]) * scale
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = outer(x)
        found.append([y.numpy(), tape.gradient(y, x).numpy()])
    return [found, count.numpy()]


def case_in_a_pipeline():
    def encode(text):
        return tf.cast(tf.constant(list(text.numpy())), tf.int64) + 1, tf.strings.length(text)

    with tf.Graph().as_default(), tf.Session() as session:
        words = tf.data.Dataset.from_tensor_slices(["ab", "cde"])
        words = words.map(lambda text: tf.py_function(encode, [text], [tf.int64, tf.int32]), 2)
        element = words.make_one_shot_iterator().get_next()
        return [list(session.run(element)) for _ in range(2)]
