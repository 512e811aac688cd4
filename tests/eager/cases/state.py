"""Variables, scopes, schedules, tables and control flow under eager execution."""

import os
import tempfile

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()


def raised(function):
    try:
        function()
    except Exception as error:
        return type(error).__name__


def names(variables):
    return [variable.name for variable in variables]


def case_get_variable_keeps_nothing():
    tf.reset_default_graph()
    with tf.variable_scope("a", reuse=True) as scope:
        first, second = tf.get_variable("w", [2]), tf.get_variable("w", [3])
    return [names([first, second]), first is second, scope.reuse == tf.AUTO_REUSE, tf.global_variables()]


def case_a_store_shares():
    tf.reset_default_graph()
    store = tf.contrib.eager.EagerVariableStore()
    for _ in range(2):
        with store.as_default(), tf.variable_scope("a"):
            tf.get_variable("w", initializer=1.0).assign_add(1.0)
            tf.get_variable("count", [], trainable=False)
    twin = store.copy()
    twin.trainable_variables()[0].assign(0.0)
    return [
        names(store.variables()),
        names(twin.non_trainable_variables()),
        store.trainable_variables()[0].numpy(),
        names(tf.trainable_variables()),
        names(tf.get_collection(tf.GraphKeys.GLOBAL_VARIABLES)),
        tf.global_variables_initializer(),
    ]


def case_templates():
    tf.reset_default_graph()

    def scale(x):
        with tf.variable_scope(None, "inner"):
            return x * tf.get_variable("w", initializer=2.0)

    first, second = tf.make_template("t", scale), tf.make_template("t", scale)
    first(1.0), second(1.0)
    first.variables[0].assign(5.0)
    traced = tf.contrib.eager.make_template("f", scale, create_graph_function_=True)
    found = [f(tf.constant(3.0)).numpy() for f in (first, second, traced, traced)]
    return [found, names(first.variables + second.trainable_variables + traced.variables)]


def case_partitioned():
    cut = tf.fixed_size_partitioner(2)
    v = tf.get_variable("p", [4, 1], initializer=tf.ones_initializer(), partitioner=cut)
    list(v)[1].assign([[2.0], [3.0]])
    return [names(v), tf.convert_to_tensor(v).numpy(), tf.nn.embedding_lookup(v, [3, 0]).numpy()]


def case_slices_and_scatters():
    v = tf.Variable(np.zeros((3, 2), "float32"))
    v[1].assign([1.0, 2.0])
    v[tf.constant(2), 1:].assign([7.0])[0, 0].assign(4.0)
    v.scatter_add(tf.IndexedSlices(tf.ones([2, 2]), tf.constant([0, 0])))
    tf.scatter_nd_update(v, [[2, 0]], [9.0])
    return v.numpy()


def case_the_global_step_and_a_schedule():
    tf.reset_default_graph()
    step, v = tf.train.get_or_create_global_step(), tf.Variable(1.0)
    rate = tf.train.exponential_decay(0.5, step, 1, 0.5)
    steps = tf.train.piecewise_constant(step, [1], [0.25, 0.125])
    optimizer = tf.train.GradientDescentOptimizer(rate)
    for _ in range(3):
        optimizer.minimize(lambda: v * v * v, tf.train.get_or_create_global_step())
    same = step is tf.train.get_global_step()
    return [same, tf.train.global_step(None, step), rate().numpy(), steps().numpy(), v.numpy()]


def case_moving_averages():
    first, second = tf.Variable(1.0), tf.Variable([2.0])
    average = tf.train.ExponentialMovingAverage(0.5)
    for _ in range(3):
        average.apply([first, second])
        first.assign_add(1.0), second.assign(second * 2)
    return [average.average(first).numpy(), average.average(second).numpy()]


def case_a_dynamic_loss_scale():
    scale = tf.train.experimental.DynamicLossScale(4.0, increment_period=2)
    inner = tf.train.GradientDescentOptimizer(0.5)
    optimizer, v, found = (
        tf.train.experimental.MixedPrecisionLossScaleOptimizer(inner, scale),
        tf.Variable(1.0),
        [],
    )
    for slope in (1.0, 1.0, np.inf, 1.0):
        optimizer.minimize(lambda slope=slope: v * slope, var_list=[v])
        found.append([v.numpy(), scale().numpy()])
    return found


def case_tables_are_ready_when_made():
    path = os.path.join(tempfile.mkdtemp(), "words")
    with open(path, "w") as file:
        file.write("a\nb\n")
    words, pairs = tf.constant(["b", "z"]), tf.lookup.KeyValueTensorInitializer
    tables = [tf.lookup.StaticHashTable(pairs(["b"], [n]), -1) for n in (1, 2)]
    tables += [tf.contrib.lookup.index_table_from_file(path, num_oov_buckets=1) for _ in range(2)]
    tables += [tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, 0) for _ in range(2)]
    tables[-1].insert("z", np.int64(4))
    traced = tf.function(lambda x: [table.lookup(x) for table in tables], autograph=False)
    return [[table.lookup(words).numpy() for table in tables], [x.numpy() for x in traced(words)]]


def case_queues():
    first, second = tf.FIFOQueue(3, tf.int32, [()]), tf.FIFOQueue(3, tf.int32, [()])
    first.enqueue_many([[1, 2]])
    second.enqueue(5)
    return [first.dequeue().numpy(), second.dequeue().numpy(), first.size().numpy()]


def case_a_critical_section():
    v, section = tf.Variable(1.0), tf.CriticalSection()
    return [section.execute(lambda: v.assign_add(1.0) * 2).numpy() for _ in range(2)]


def case_names_for_graphs_only():
    x = tf.ones([2])
    calls = [
        lambda: tf.metrics.accuracy(x, x),
        lambda: tf.metrics.auc(x, x),
        lambda: tf.train.string_input_producer(["a"]),
        lambda: tf.train.batch([x], 2),
        tf.train.start_queue_runners,
        tf.TextLineReader,
        tf.train.Supervisor,
        tf.add_check_numerics_ops,
        lambda: tf.sparse_placeholder(tf.float32),
        lambda: tf.assert_equal(x, 2.0),
        lambda: tf.assert_less(1, [2, 0]),
        lambda: tf.assert_positive(x - 1),
        lambda: tf.Assert(False, [x]),
        lambda: tf.assert_equal(x, 1.0),
    ]
    return list(map(raised, calls))


def case_ragged_tensors():
    words = tf.ragged.constant([[[1, 2], [3]], [], [[4]]])
    return [repr(words), (words + 1).to_list(), [row.to_list() for row in words], words[-1, 0].numpy()]


def case_sizes_and_axes_that_are_computed():
    x, zero = tf.constant([[2.0, 1.0], [3.0, 4.0]]), tf.reduce_sum(tf.Variable([0.0]) * 2)
    one = lambda: tf.cast(zero * 2 + 1, tf.int32)
    return [
        tf.boolean_mask(x, [True, False], axis=one()).numpy(),
        tf.SparseTensor([[0]], [1], [tf.cast(one(), tf.int64)]).shape.as_list(),
        tf.linalg.LinearOperatorIdentity(one()).shape.as_list(),
    ]


def case_a_loop_keeps_its_variables():
    v = tf.Variable(1.0)
    found = tf.while_loop(lambda i, _: i < 2, lambda i, w: (i + 0.5, w.assign_add(i * v)), [0, v])
    return [x.numpy() for x in found]


def case_wrapped_functions():
    outer, made = tf.Variable(2.0), []

    def scaled(x):
        with tf.variable_scope("s"):
            made.append(tf.get_variable("w", initializer=5.0, use_resource=True))
        with tf.variable_scope("s", reuse=True):
            return tf.get_variable("w") * outer * x, outer.assign_add(0.0)

    wrapped, x = tf.wrap_function(scaled, [tf.TensorSpec((), tf.float32)]), tf.constant(3.0)
    (w,) = made
    w.assign(7.0), outer.assign(4.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = wrapped(x)[0]
    return [w.name, y.numpy(), [g.numpy() for g in tape.gradient(y, [x, w, outer])]]


def case_a_frozen_graph_is_wrapped():
    with tf.Graph().as_default() as graph:
        tf.add(tf.placeholder(tf.float32, [None], "x"), 1.0, "y")
    whole = tf.wrap_function(lambda: tf.import_graph_def(graph.as_graph_def(), name=""), [])
    return whole.prune("x:0", "y:0")(tf.ones([2])).numpy()
