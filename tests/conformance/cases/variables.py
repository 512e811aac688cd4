"""Variables, scopes, templates, partitions and initializers."""

import numpy as np
import tensorflow as tf


def start():
    sess = tf.Session()
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    return sess


def run(fetches, feed=None):
    with start() as sess:
        return sess.run(fetches, feed)


def names(items):
    return [item.name for item in items]


def case_nodes_and_text_of_a_variable():
    with tf.name_scope("a"):
        v = tf.Variable([1, 2], name="v")
    nodes = [v, v.initializer, v.initial_value, tf.convert_to_tensor(v), v.read_value(), v.assign([0, 0])]
    return [names(nodes), repr(v), v.op.type, v.dtype.name, str(v.to_proto(export_scope="a"))]


def case_collections_and_trainability():
    tf.Variable(0, False, name="frozen")
    tf.Variable(0, collections=["mine"], name="own")
    tf.Variable(0, synchronization=tf.VariableSynchronization.ON_READ, name="on_read")
    tf.get_local_variable("local", [], trainable=True)
    keys = ["variables", "trainable_variables", "local_variables", "mine"]
    return [names(tf.get_collection(key)) for key in keys]


def case_from_proto_stands_for_the_same_variable():
    v = tf.Variable([1.0], False, name="v")
    twin = tf.Variable.from_proto(v.to_proto())
    with start() as sess:
        sess.run(twin.assign_add([2.0]))
        return [twin.name, twin.trainable, sess.run(v), len(tf.global_variables())]


def case_load_and_eval_leave_the_graph_alone():
    a = tf.Variable([1.0, 2.0])
    b = tf.Variable(a * 2)
    with start() as sess:
        tf.get_default_graph().finalize()
        b.load([5.0, 6.0])
        return [a.eval(), b.eval(sess)]


def case_dependent_initializer_uses_the_current_value():
    a = tf.Variable(1.0)
    b = tf.Variable(tf.square(a) + 1)
    with tf.Session() as sess:
        sess.run(b.initializer)
        first = sess.run([b, tf.is_variable_initialized(a)])
        sess.run(a.assign(3.0))
        sess.run(b.initializer)
        return [first, sess.run(b)]


def case_copy_of_a_random_variable_starts_equal():
    a = tf.Variable(tf.random_normal([3]))
    return np.array_equal(*run([a, tf.Variable(a * 1)]))


def case_shape_that_is_not_validated():
    rows = tf.placeholder(tf.float32, [None])
    v = tf.Variable(rows, validate_shape=False)
    with tf.Session() as sess:
        sess.run(v.initializer, {rows: [1, 2]})
        first = sess.run(v)
        sess.run(tf.assign(v, [1.0, 2.0, 3.0], validate_shape=False))
        return [str(v.shape), first, sess.run(v), sess.run(tf.size(v))]


def case_variables_made_in_a_branch_or_loop_belong_to_the_root():
    def body(i, total):
        return i + 1, total + tf.get_variable("w", [], initializer=tf.constant_initializer(2))

    total = tf.while_loop(lambda i, _: i < 3, body, [0, 0.0])[1]
    chosen = tf.cond(tf.constant(False), lambda: tf.Variable(lambda: 5.0, name="v") + 1, lambda: 0.0)
    return [names(tf.global_variables()), run([total, chosen, tf.global_variables()])]


def case_resource_variable_is_read_where_it_is_used():
    with tf.variable_scope("s", use_resource=True):
        v, other = tf.get_variable("v", initializer=1.0), tf.Variable(1.0)
    before = v + 0
    with tf.control_dependencies([before]):
        update = v.assign(4.0)
    with tf.control_dependencies([update]):
        after = v * v
    return [v.name, v.dtype.name, other.dtype.name, run([before, after, tf.gradients(after, v)])]


def case_count_up_to():
    counter = tf.Variable(1)
    count = counter.count_up_to(3)
    with start() as sess:
        seen = [sess.run(count), sess.run(count)]
        try:
            sess.run(count)
        except tf.errors.OutOfRangeError:
            return [seen, sess.run(counter)]


def case_scatters():
    kinds = [tf.scatter_sub, tf.scatter_mul, tf.scatter_div, tf.scatter_min, tf.scatter_max]
    found = [kind(tf.Variable([4.0, 1.0, 2.0]), [0, 2, 0], [2.0, 3.0, 8.0]) for kind in kinds]

    def table():
        return tf.Variable(tf.ones([2, 3]))

    found.append(tf.scatter_nd_add(table(), [[0, 1], [0, 1]], [2.0, 3.0]))
    found.append(tf.batch_scatter_update(table(), [[2], [0]], [[7.0], [8.0]]))
    found.append(table().scatter_update(tf.IndexedSlices(tf.zeros([1, 3]), tf.constant([1]))))
    return run(found)


def case_report_of_uninitialized_variables():
    a = tf.Variable(1, name="a")
    tf.Variable(2, name="b")
    tf.get_local_variable("c", [])
    with tf.Session() as sess:
        sess.run(a.initializer)
        reports = [tf.report_uninitialized_variables(chosen) for chosen in (None, [a], [])]
        return sess.run(reports + [tf.assert_variables_initialized([a])])


def case_default_scope_names():
    def block():
        with tf.variable_scope(None, "block") as scope:
            return [scope.name, scope.original_name_scope]

    found = [block(), block()]
    with tf.variable_scope("outer") as outer:
        found += [block(), block()]
    with tf.variable_scope("outer"):
        found.append(block())
    for _ in range(2):
        with tf.variable_scope(outer, auxiliary_name_scope=False):
            found.append(block())
    with tf.variable_scope("outer"), tf.variable_scope(""):
        found.append(block())
    return found


def case_reuse_is_inherited_and_ends_with_its_block():
    with tf.variable_scope("a") as scope:
        w = tf.get_variable("w", [2])
        with tf.variable_scope(scope):
            tf.get_variable_scope().reuse_variables()
            shared = tf.get_variable("w")
            with tf.variable_scope("b", reuse=False) as inner:
                pass
        return [shared is w, inner.reuse, scope.reuse, names(scope.trainable_variables())]


def case_scope_defaults():
    with tf.variable_scope("a", dtype=tf.float64, regularizer=tf.reduce_sum), tf.variable_scope("b"):
        made = [
            tf.get_variable("w", [2], initializer=tf.ones_initializer),
            tf.get_variable("n", [2], tf.int32, regularizer=tf.no_regularizer),
            tf.get_variable("given", initializer=np.array([3, 4], np.float32)),
            tf.get_variable("text", [1], tf.string, regularizer=tf.no_regularizer),
        ]
    penalties = tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)
    return [names(penalties), run([made, penalties])]


def case_custom_getters_nest_innermost_first():
    calls = []

    def getter(label, change):
        def get(getter, name, *args, **kwargs):
            calls.append([label, name, sorted(kwargs)])
            return change(getter(name, *args, **kwargs))

        return get

    with tf.variable_scope("a", custom_getter=getter("outer", lambda v: v + 1)):
        with tf.variable_scope("b", custom_getter=getter("inner", lambda v: v * 10)):
            w = tf.get_variable("w", initializer=1.0)
    return [calls, run(w)]


def case_creators_see_both_ways_of_making_a_variable():
    def frozen(next_creator, **kwargs):
        return next_creator(**dict(kwargs, trainable=False))

    with tf.variable_creator_scope(frozen):
        tf.Variable(1.0, name="a")
        tf.get_variable("b", [])
    tf.Variable(1.0, name="c")
    return names(tf.trainable_variables())


def case_templates():
    def scale(x, factor):
        return x * factor * tf.get_variable("w", initializer=2.0)

    with tf.variable_scope("early"):
        now = tf.make_template("t", scale, create_scope_now_=True, factor=1.0)
        later, other = tf.make_template("t", scale, factor=3.0), tf.make_template("t", scale, factor=5.0)
    with tf.variable_scope("late"):
        results = [template(1.0) for template in (now, later, later, other, now)]
    return [names(results), names(tf.global_variables()), names(later.variables), run(results)]


def case_partitioned_variable():
    value = np.arange(10, dtype=np.float32).reshape(5, 2)
    with tf.variable_scope("s", partitioner=tf.fixed_size_partitioner(3)):
        table = tf.get_variable("t", initializer=tf.constant(value))
        scalar = tf.get_variable("scalar", [])
    with tf.variable_scope("s", reuse=True):
        same = tf.get_variable("t") is table
    optimizer = tf.train.MomentumOptimizer(0.1, 0.9)
    train = optimizer.minimize(tf.reduce_sum(tf.square(table)), var_list=list(table))
    places = [v._save_slice_info for v in list(table) + optimizer.variables()]
    with start() as sess:
        sess.run(train)
        values = [sess.run(tf.convert_to_tensor(table)), sess.run(table.assign(tf.constant(-value)))]
    return [same, scalar.name, names(table), [[p.full_name, p.spec] for p in places], values]


def case_partitioners():
    made = [
        tf.fixed_size_partitioner(4, axis=1),
        tf.variable_axis_size_partitioner(100),
        tf.variable_axis_size_partitioner(1, max_shards=7),
        tf.min_max_variable_partitioner(9, min_slice_size=256),
    ]
    return [partitioner(shape=tf.TensorShape([50, 3]), dtype=tf.float64) for partitioner in made]


def seeded_initializers():
    keras = tf.keras.initializers
    return [
        tf.random_uniform_initializer(-1, 2, seed=1),
        tf.random_normal_initializer(1, 2, seed=1),
        tf.truncated_normal_initializer(seed=1),
        tf.uniform_unit_scaling_initializer(1.5, seed=1),
        tf.variance_scaling_initializer(2.0, "fan_out", "normal", seed=1),
        tf.variance_scaling_initializer(distribution="untruncated_normal", seed=1),
        tf.glorot_uniform_initializer(1),
        tf.glorot_normal_initializer(1),
        tf.orthogonal_initializer(2.0, seed=1),
        tf.constant_initializer([1, 2, 3]),
        tf.initializers.he_normal(1),
        tf.initializers.lecun_uniform(1),
        keras.RandomUniform(seed=1),
        keras.RandomNormal(seed=1),
        keras.TruncatedNormal(seed=1),
    ]


def case_seeded_initializers():
    tf.set_random_seed(3)
    values = [make(shape) for make in seeded_initializers() for shape in ([2, 3], [2, 2, 2])]
    return run(values + [tf.initializers.identity(2.0)([2, 3]), tf.glorot_uniform_initializer(1)([])])


def case_initializers_by_config_and_by_name():
    keras = tf.keras.initializers
    labels = "zeros one uniform random_normal truncated_normal glorot_uniform he_uniform Orthogonal identity"
    made = seeded_initializers()[4:] + [keras.get(label) for label in labels.split()]
    return [keras.serialize(keras.get(keras.serialize(initializer))) for initializer in made]


def refuse_a_second_variable_of_one_name():
    tf.get_variable("w", [1])
    tf.get_variable("w", [1])


def refuse_reuse_of_a_missing_variable():
    with tf.variable_scope("s", reuse=True):
        tf.get_variable("w", [1])


def refuse_reuse_with_another_shape():
    for size in (1, 2):
        with tf.variable_scope("s", reuse=tf.AUTO_REUSE):
            tf.get_variable("w", [size])


def refuse_reuse_with_another_dtype():
    for dtype in (tf.int32, None):
        with tf.variable_scope("s", reuse=tf.AUTO_REUSE):
            tf.get_variable("w", [], dtype)


def refuse_a_new_variable_without_a_shape():
    tf.get_variable("w", [None, 2])


def refuse_both_a_shape_and_a_value():
    tf.get_variable("w", [1], initializer=[1.0])


def refuse_a_value_of_another_dtype():
    tf.get_variable("w", dtype=tf.float32, initializer=1)


def refuse_an_initial_value_of_unknown_shape():
    tf.Variable(tf.placeholder(tf.float32, [None]))


def refuse_an_initial_value_from_inside_a_loop():
    tf.while_loop(lambda i: i < 1, lambda i: i + tf.Variable(i + 1), [0])


def refuse_assignment_to_a_tensor():
    tf.assign(tf.constant(1.0), 2.0)


def refuse_assignment_of_another_shape():
    tf.Variable([1.0]).assign([1.0, 2.0])


def refuse_assignment_of_another_dtype():
    tf.assign(tf.Variable(1.0), tf.constant(1))


def refuse_a_run_that_asserts_an_uninitialized_variable():
    tf.Variable([1.0])
    tf.Session().run(tf.assert_variables_initialized())


def refuse_a_template_that_makes_variables_twice():
    template = tf.make_template("t", lambda: tf.Variable(1.0))
    template()
    template()


def refuse_too_many_constant_values():
    tf.get_variable("w", [2], initializer=tf.constant_initializer([1, 2, 3]))


def refuse_a_scope_without_a_name():
    with tf.variable_scope(None):
        pass
