"""Branches and loops: what they return, what they run, and their gradients when nested."""

import collections

import numpy as np
import tensorflow as tf


def values(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def each(fetches, x=None, batches=(None,)):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return [sess.run(fetches, None if x is None else {x: batch}) for batch in batches]


def outline(result):
    return str(tf.nest.map_structure(lambda _: 0, result))


def case_structures_that_while_loop_returns():
    Pair = collections.namedtuple("Pair", "a b")
    loops = [
        ([0], lambda i: i < 2, lambda i: i + 1),
        ([0], lambda i: i < 2, lambda i: [i + 1]),
        ((0,), lambda i: i < 2, lambda i: [i + 1]),
        ([0, 1], lambda i, j: i < 2, lambda i, j: (i + 1, j)),
        ((0, 1), lambda i, j: i < 2, lambda i, j: [i + 1, j]),
        ([(0, 1)], lambda p: p[0] < 2, lambda p: [(p[0] + 1, p[1])]),
        ([(0,)], lambda p: p[0] < 2, lambda p: [(p[0] + 1,)]),
        (Pair(0, 1), lambda i, j: i < 2, lambda i, j: Pair(i + 1, j)),
        ([0, {"k": 1}], lambda i, d: i < 2, lambda i, d: [i + 1, d]),
    ]
    made = [
        tf.while_loop(cond, body, start, return_same_structure=same)
        for start, cond, body in loops
        for same in (False, True)
    ]
    made += [
        tf.while_loop(cond, body, start, maximum_iterations=5) for start, cond, body in loops[:1] + loops[-2:]
    ]
    return [outline(result) for result in made]


def case_structures_that_cond_returns():
    flag, one = tf.placeholder(tf.bool, []), tf.constant(1)
    results = [[one], (one, one), {"k": [one]}, 3]
    return [
        outline(tf.cond(flag, lambda r=r: r, lambda r=r: r, strict=s)) for r in results for s in (False, True)
    ]


def case_cond_that_returns_operations():
    flag, v = tf.placeholder(tf.bool, []), tf.Variable(0)
    done = tf.cond(flag, lambda: tf.group(v.assign_add(1)), tf.no_op)
    with tf.control_dependencies([done]):
        after = v.read_value()
    return each([done, after], flag, [True, False, True])


def case_only_the_fetched_outputs_need_their_feeds():
    a, b, flag = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, []), tf.constant(True)
    chosen = tf.cond(flag, lambda: (a + 1, b + 1), lambda: (a, b))
    looped = tf.while_loop(lambda i, x, y: i < 3, lambda i, x, y: (i + 1, x * a, y * b), [0, 1.0, 1.0])
    return each([chosen[0], looped[1]], a, [2.0])


def case_nested_loops_with_a_branch_and_gradients():
    x, w = tf.placeholder(tf.float32, [None]), tf.Variable(0.7)

    def outer(i, y):
        def inner(j, z):
            return j + 1, tf.cond(tf.reduce_sum(z) > 0, lambda: tf.sin(z * w) - 0.3, lambda: z * x + w)

        return i + 1, tf.while_loop(lambda j, z: j < 2, inner, [0, y])[1] * w

    y = tf.while_loop(lambda i, y: i < 3, outer, [0, x])[1]
    return each([y, tf.gradients(y, [x, w])], x, [values(3), values(2, seed=1)])


def case_inner_trip_count_follows_the_outer_counter():
    x = tf.placeholder(tf.float32, [])

    def outer(i, y):
        return i + 1, tf.while_loop(lambda j, z: j < i, lambda j, z: (j + 1, tf.tanh(z * x) + 1), [0, y])[1]

    y = tf.while_loop(lambda i, y: i < 4, outer, [0, x])[1]
    return each([y, tf.gradients(y, x)], x, [0.5])


def case_loop_that_stops_before_its_bound():
    x = tf.placeholder(tf.float32, [])
    y = tf.while_loop(lambda y: y < 10, lambda y: y * x, [x], maximum_iterations=6)
    return each([y, tf.gradients(y, x)], x, [1.1, 2.0, 11.0])


def case_second_derivative_through_a_branch():
    x = tf.placeholder(tf.float32, [])
    y = tf.cond(x > 0, lambda: tf.exp(x * x), lambda: tf.sin(x) * x)
    return each(tf.gradients(tf.gradients(y, x), x), x, [0.5, -0.5])


def case_gradient_taken_inside_a_loop():
    w = tf.Variable([1.0, 2.0])
    step = lambda i, x: (i + 1, x - 0.1 * tf.gradients(tf.reduce_sum((x * w) ** 2), x)[0])
    x = tf.while_loop(lambda i, x: i < 3, step, [0, tf.ones([2])])[1]
    return each([x, tf.gradients(x, w)])


def case_lookups_in_a_loop_and_a_branch_give_sparse_gradients():
    table, ids = tf.Variable(values(5, 2)), tf.placeholder(tf.int32, [None, 2])
    rows = tf.map_fn(lambda i: tf.gather(table, i) ** 2, ids, tf.float32)
    chosen = tf.cond(ids[0, 0] > 0, lambda: tf.gather(table, [1]), lambda: tf.zeros([1, 2]))
    found = [tf.gradients(y, table)[0] for y in (rows, chosen)]
    dense = [tf.convert_to_tensor(g) for g in found]
    return [[type(g).__name__ for g in found], each(dense, ids, [[[0, 1], [1, 4]], [[3, 3]]])]


def case_indexing_by_the_counter():
    x = tf.placeholder(tf.float32, [None, 3])
    step = lambda i, y: (i + 1, y * x[i] + tf.reduce_sum(x[: i + 1], 0))
    y = tf.while_loop(lambda i, y: i < tf.shape(x)[0], step, [0, tf.ones([3])])[1]
    return each([y, tf.gradients(y, x)], x, [values(4, 3), values(0, 3)])


def case_tensor_array_methods_and_their_gradients():
    x = tf.placeholder(tf.float32, [4, 2])
    new = lambda size, **options: tf.TensorArray(tf.float32, size, clear_after_read=False, **options)
    rows, spread = new(4).unstack(x), new(5).scatter([4, 0, 1, 2], x)
    pieces = new(2, infer_shape=False).split(x, [1, 3])
    made = [rows.read(1) * rows.read(1), rows.gather([3, 1]), rows.concat(), spread.read(4), pieces.read(1)]
    made.append(new(2).write(1, x[0]).write(0, x[3]).stack())
    return each([made, rows.size(), [tf.gradients(y**2, x) for y in made]], x, [values(4, 2)])


def case_folds_and_maps_over_structures():
    x = tf.placeholder(tf.float32, [None, 2])
    made = [
        tf.foldl(lambda a, e: a * 0.5 + e, x),
        tf.foldr(lambda a, e: a * e[0] - e[1], (x, x * x), tf.ones([2])),
        *tf.scan(lambda a, e: (a[0] + e, a[1] * e), x, (tf.zeros([2]), tf.ones([2]))),
        tf.map_fn(lambda e: {"n": tf.norm(e)}, x, {"n": tf.float32})["n"],
    ]
    return [[str(y.shape) for y in made], each([made, tf.gradients(made, x)], x, [values(3, 2)])]


def case_map_over_nothing():
    x = tf.placeholder(tf.float32, [None, 2])
    return each(tf.map_fn(lambda e: e * 2, x), x, [values(0, 2)])


def case_random_draws_differ_per_iteration_and_match_the_gradient():
    tf.set_random_seed(1)
    x = tf.constant(1.0)
    y = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * tf.random_uniform([], seed=2)), [0, x])[1]
    return each([y, tf.gradients(y, x)], batches=[None, None])


def case_case_and_switch_case():
    n = tf.placeholder(tf.int32, [])
    constants = [lambda i=i: tf.constant(i * 10) for i in range(3)]
    made = [
        tf.case([(n > 1, constants[1]), (n > 0, constants[2])], constants[0]),
        tf.switch_case(n, constants),
        tf.switch_case(n, {0: constants[2], 1: constants[1]}, constants[0]),
    ]
    return each(made, n, [0, 1, 2, -1])


def case_variable_made_in_a_loop_and_no_back_prop():
    def body(i, y):
        return i + 1, y * tf.get_variable("w", [], initializer=tf.constant_initializer(2.0))

    y = tf.while_loop(lambda i, y: i < 3, body, [0, 1.0])[1]
    return [[v.name for v in tf.global_variables()], each([y, tf.gradients(y, tf.global_variables())])]


def case_failed_check_ends_its_loop_and_keeps_earlier_writes():
    total = tf.Variable(0.0)

    def body(i):
        with tf.control_dependencies([total.assign_add(tf.gather([1.0, 2.0], i))]):
            return i + 1

    loop = tf.while_loop(lambda i: i >= 0, body, [0], parallel_iterations=1, maximum_iterations=1000)
    with tf.Session() as sess:
        sess.run(total.initializer)
        try:
            sess.run(loop)
        except tf.errors.InvalidArgumentError:
            return sess.run(total)


def refuse_loop_variable_that_changes_shape():
    tf.while_loop(lambda x: True, lambda x: tf.concat([x, x], 0), [tf.ones([1])])


def refuse_branches_of_different_dtypes():
    tf.cond(tf.constant(True), lambda: 1, lambda: 1.0)


def refuse_fetch_from_inside_a_loop():
    inner = []
    tf.while_loop(lambda i: i < 1, lambda i: inner.append(i + 1) or inner[0], [0])
    each(inner[0])


def refuse_second_write_to_one_index():
    each(tf.TensorArray(tf.float32, 1).write(0, 1.0).write(0, 2.0).stack())


def refuse_read_past_the_end():
    each(tf.TensorArray(tf.float32, 1).write(0, 1.0).read(1))


def refuse_two_true_exclusive_cases():
    flag = tf.placeholder(tf.bool, [])
    each(tf.case([(flag, lambda: 1), (flag, lambda: 2)], lambda: 3, exclusive=True), flag, [True])
