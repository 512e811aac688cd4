"""`tf.function` and `defun`, called from eager code."""

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()


def numbers(*shape):
    return np.random.uniform(-1, 1, shape).astype("float32")


def values(*tensors):
    return [None if x is None else tf.convert_to_tensor(x).numpy() for x in tensors]


def case_what_makes_a_new_trace():
    traces, a, b = [], tf.Variable(1.0), tf.Variable(2.0)

    @tf.function
    def f(x, scale=1):
        traces.append(1)
        return tf.nest.map_structure(lambda x: x * scale, x)

    counts = []
    for args, kwargs in [
        ((tf.ones(2),), {}),
        ((np.zeros(2, "float32"),), {}),
        ((tf.ones(2), 1), {}),
        ((), {"x": tf.ones(2), "scale": 1}),
        ((tf.ones(2), 2), {}),
        ((tf.ones(2, tf.int32),), {}),
        (({"k": tf.ones(2)},), {}),
        ((a,), {}),
        ((b,), {}),
        ((a,), {}),
    ]:
        f(*args, **kwargs)
        counts.append(len(traces))
    return counts


def case_results_keep_their_structure():
    v = tf.Variable(2.0)
    found = tf.function(lambda x: {"a": (x, None), "b": [3, v]})(tf.ones(2))
    return [values(*found["a"]), values(*found["b"]), tf.function(lambda: None)()]


def case_effects_happen_in_order():
    v, log = tf.Variable(1.0), tf.Variable(0.0)

    @tf.function
    def f(x):
        before = v * 1
        v.assign_add(x)
        log.assign(log * 10 + v)
        v.assign(v * 2)
        return before, v + 0

    return [values(*f(tf.constant(1.0))) for _ in range(3)] + values(v, log)


def case_an_input_signature():
    traces = []

    @tf.function(input_signature=[tf.TensorSpec([None, 2]), tf.TensorSpec([], tf.int32)])
    def f(x, n):
        traces.append(str(x.shape))
        return tf.tile(x, [n, 1])

    return [values(f(numbers(1, 2), 2), f([[1.0, 2.0]] * 2, n=3)), traces]


def case_relaxed_shapes():
    traces = []

    @tf.function(experimental_relax_shapes=True)
    def f(x):
        traces.append(x.shape.as_list())
        return tf.reduce_sum(x)

    return [values(*[f(tf.ones([n, 2])) for n in (1, 2, 3, 4)]), traces]


def case_each_object_has_its_own_variables():
    class Counter:
        count = None

        @tf.function
        def add(self, x):
            if self.count is None:
                self.count = tf.Variable(tf.zeros_like(x) + 5)
            return self.count.assign_add(x)

    a, b = Counter(), Counter()
    return values(a.add(tf.ones(2)), a.add(tf.ones(2)), b.add(tf.ones(3)), a.count)


def case_a_whole_training_step():
    w, optimizer = tf.Variable(numbers(3, 2)), tf.train.AdamOptimizer(0.1)

    @tf.function
    def step(x, labels):
        with tf.GradientTape() as tape:
            loss = tf.losses.sparse_softmax_cross_entropy(labels, x @ w)
        optimizer.apply_gradients([(tape.gradient(loss, w), w)])
        return loss

    return values(*[step(numbers(n, 3), np.arange(n) % 2) for n in (4, 4, 5, 4, 6, 7)]) + values(w)


def case_a_tape_outside_sees_variables_and_captured_tensors():
    w, captured, x = tf.Variable(numbers(2, 2)), tf.constant(numbers(2)), tf.constant(numbers(1, 2))
    f = tf.function(lambda x: (tf.tanh(x @ w) * captured, tf.reduce_sum(x), tf.argmax(x[0])))
    found = []
    for reads_midway in (False, True, False):
        with tf.GradientTape() as tape:
            tape.watch([captured, x])
            y = f(x)[0]
            if reads_midway:
                y.numpy()
        found.append(values(*tape.gradient(y, [w, captured, x])))
    return found


def case_a_tape_outside_a_loop_and_a_branch():
    w = tf.Variable(numbers(2))

    @tf.function
    def f(x, n):
        y = tf.while_loop(lambda i, y: i < n, lambda i, y: (i + 1, tf.sin(y * w)), [0, x])[1]
        return tf.cond(n > 2, lambda: tf.exp(y) * w, lambda: y * y), y

    found = []
    for n, which in [(3, 0), (2, 0), (3, 1)]:
        with tf.GradientTape() as tape:
            y = f(tf.ones(2), tf.constant(n))[which]
        found.append(values(y, tape.gradient(y, w)))
    return found


def case_the_gradient_has_the_forward_calls_random_numbers():
    x, found = tf.Variable(tf.ones(50)), []

    @tf.function
    def f(flag):
        return tf.nn.dropout(
            tf.cond(flag, lambda: tf.nn.dropout(x, rate=0.5), lambda: x * 1), rate=0.5
        ), x * 2

    for _ in range(3):
        with tf.GradientTape() as tape:
            y = f(tf.constant(True))[0]
        found.append(bool(np.array_equal(y.numpy(), tape.gradient(y, x))))
    return found


def case_a_second_derivative_through_a_function():
    x, f = tf.Variable(0.5), tf.function(lambda x: tf.tanh(x) * tf.exp(x * x))
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            y = f(x * 1)
        slope = inner.gradient(y, x)
    return values(slope, outer.gradient(slope, x))


def case_slices_and_custom_gradients_come_out_of_a_function():
    table = tf.Variable(numbers(4, 2))

    @tf.custom_gradient
    def clipped(x):
        return tf.identity(x), lambda dy: tf.clip_by_value(dy * x, -0.1, 0.1)

    f = tf.function(lambda ids: clipped(tf.gather(table, ids)))
    with tf.GradientTape() as tape:
        y = f(tf.constant([1, 3]))
    found = tape.gradient(y, table)
    return [isinstance(found, tf.IndexedSlices), values(found)]


def case_functions_call_functions_and_tf_gradients():
    inner = tf.function(lambda x: x * x)
    outer = tf.function(lambda x: [tf.gradients(inner(inner(x)), x)[0], tf.executing_eagerly()])
    return values(*outer(tf.constant(2.0)))


def case_init_scope_runs_now():
    seen = []

    @tf.function
    def f():
        with tf.init_scope():
            seen.append((tf.ones([]) + 1).numpy())
        return 1

    return [values(f(), f()), seen]


def case_a_concrete_function():
    concrete = tf.function(lambda x, y: x + y).get_concrete_function(tf.TensorSpec([None], name="x"), 2.0)
    return [values(concrete(tf.ones(2)), concrete(x=tf.ones(3))), str(concrete.output_shapes)]


def case_a_failure_comes_from_the_call():
    v = tf.Variable(0.0)
    f = tf.function(lambda i: tf.gather(tf.ones(3) * v.assign_add(1.0), i))
    try:
        f(tf.constant(3))
    except tf.errors.InvalidArgumentError:
        return values(f(tf.constant(2)) > 0)


def case_functions_can_be_told_to_run_eagerly():
    f = tf.function(lambda: tf.constant(tf.executing_eagerly()))
    tf.config.experimental_run_functions_eagerly(True)
    eagerly = f()
    tf.config.experimental_run_functions_eagerly(False)
    return values(eagerly, f())


def refuse_a_new_variable_in_every_call():
    tf.function(lambda: tf.Variable(1.0) * 2)()


def refuse_an_argument_that_does_not_fit_the_signature():
    tf.function(lambda x: x, input_signature=[tf.TensorSpec([2])])(tf.ones(3))


def refuse_an_eager_tensor_in_a_graph():
    x = tf.ones(2)
    with tf.Graph().as_default():
        tf.placeholder(tf.float32) + x
