"""GradientTape, optimizers and the errors of eager calls."""

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()


def numbers(*shape):
    return np.random.uniform(-1, 1, shape).astype("float32")


def values(*tensors):
    return [None if x is None else tf.convert_to_tensor(x).numpy() for x in tensors]


def case_only_watched_tensors_and_trainable_variables_have_gradients():
    x, y, v, frozen = tf.constant(2.0), tf.constant(3.0), tf.Variable(4.0), tf.Variable(5.0, trainable=False)
    with tf.GradientTape() as tape:
        early = x * x
        tape.watch(x)
        z = early * x * y * v * frozen
    return [values(*tape.gradient(z, [x, y, v, frozen]))]


def case_variables_that_are_not_watched_by_default():
    a, b = tf.Variable(2.0), tf.Variable(3.0)
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(a)
        y = a * b
        watched = [v is a for v in tape.watched_variables()]
    return [watched, values(*tape.gradient(y, [a, b]))]


def case_intermediate_sources_and_given_cotangents():
    x = tf.constant(numbers(2, 3))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        hidden = tf.tanh(x)
        y = hidden * hidden + hidden
    found = tape.gradient(y, {"x": x, "hidden": hidden, "y": y}, tf.constant(numbers(2, 3)))
    unconnected = tape.gradient(hidden, y, unconnected_gradients=tf.UnconnectedGradients.ZERO)
    return [{key: g.numpy() for key, g in found.items()}, values(unconnected, tape.gradient([y, hidden], x))]


def case_a_gradient_uses_the_value_that_was_read():
    v = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = v * v
        v.assign(10.0)
        y += v * v
    return values(y, tape.gradient(y, v))


def case_stopping_and_resetting():
    x = tf.Variable(2.0)
    with tf.GradientTape() as tape:
        forgotten = x**2
        tape.reset()
        with tape.stop_recording():
            unseen = x**3
        y = forgotten * unseen * x * tf.stop_gradient(x)
    return values(tape.gradient(y, x))


def case_a_tape_that_is_entered_again():
    x, tape = tf.Variable(2.0), tf.GradientTape()
    with tape:
        y = x * x
    with tape:
        z = y * x
    return values(tape.gradient(z, x))


def case_a_gradient_penalty_over_several_steps():
    w, u, losses = tf.Variable(numbers(3, 4)), tf.Variable(numbers(4, 1)), []
    optimizer = tf.train.MomentumOptimizer(0.05, 0.9)
    for _ in range(5):
        x = tf.constant(numbers(6, 3))
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                inner.watch(x)
                score = tf.nn.softplus(x @ w) @ u
            loss = tf.reduce_mean((tf.norm(inner.gradient(score, x), axis=1) - 1) ** 2)
        optimizer.apply_gradients(zip(outer.gradient(loss, [w, u]), [w, u]))
        losses.append(loss)
    return values(w, u, *losses)


def case_a_third_derivative():
    x = tf.Variable(0.7)
    with tf.GradientTape() as a:
        with tf.GradientTape() as b:
            with tf.GradientTape() as c:
                y = tf.sin(x) * tf.sigmoid(x)
            first = c.gradient(y, x)
        second = b.gradient(first, x)
    return values(first, second, a.gradient(second, x))


def case_jacobians():
    x, w = tf.constant(numbers(2, 3)), tf.Variable(numbers(3, 2))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.tanh(x @ w)
    return values(tape.batch_jacobian(y, x), *tape.jacobian(y, [x, w]))


def case_a_lookup_gives_slices():
    table = tf.Variable(numbers(5, 2))
    with tf.GradientTape() as tape:
        y = tf.nn.embedding_lookup(table, [1, 3, 1]) ** 2
    found = tape.gradient(y, table)
    return [isinstance(found, tf.IndexedSlices), values(found.indices, found.values, found)]


def case_shapes_that_depend_on_data():
    x = tf.constant(numbers(6))
    with tf.GradientTape() as tape:
        tape.watch(x)
        low, high = tf.dynamic_partition(x, tf.cast(x > 0, tf.int32), 2)
        y = tf.reduce_sum(tf.boolean_mask(x, x > 0) ** 2) + tf.reduce_prod(low) + tf.reduce_sum(high)
    return values(y, tape.gradient(y, x))


def case_through_loops_branches_and_arrays():
    x = tf.Variable(numbers(4, 2))
    with tf.GradientTape() as tape:
        _, y = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.sin(y) * x), [0, x])
        y = tf.cond(tf.reduce_sum(y) > 0, lambda: y * 2, lambda: y * 3)
        y = tf.scan(lambda a, row: a * row + row, tf.map_fn(tf.tanh, y))
    return values(y, tape.gradient(y, x))


def case_custom_gradients():
    w = tf.Variable(3.0)

    @tf.custom_gradient
    def scaled(x, factor=1.0):
        def grad(dy, variables):
            return dy * factor, [dy * 100.0 for _ in variables]

        return x * w, grad

    x = tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = scaled(x, factor=7.0) ** 2
    return values(y, *tape.gradient(y, [x, w]))


def case_each_optimizer_with_dense_and_sparse_gradients():
    train, found = tf.train, []
    for optimizer in (
        train.GradientDescentOptimizer(0.1),
        train.MomentumOptimizer(lambda: 0.1, 0.9, use_nesterov=True),
        train.AdagradOptimizer(tf.constant(0.1)),
        train.AdadeltaOptimizer(1.0),
        train.RMSPropOptimizer(0.1, momentum=0.5, centered=True),
        train.AdamOptimizer(tf.Variable(0.1, trainable=False)),
        train.FtrlOptimizer(0.1),
        train.ProximalAdagradOptimizer(0.1, l1_regularization_strength=0.01),
    ):
        table, w, step = tf.Variable(numbers(4, 2)), tf.Variable(numbers(2)), tf.Variable(0, dtype=tf.int64)
        for ids in ([0, 1], [1, 1], [3, 0], [2]):
            optimizer.minimize(lambda: tf.reduce_sum(tf.sin(tf.gather(table, ids) * w)), step)  # noqa: B023
        found.append(values(table, w, step))
    return found


def case_one_optimizer_for_variables_with_one_name():
    a, b, optimizer = tf.Variable(1.0), tf.Variable(1.0), tf.train.AdamOptimizer(0.1)
    for _ in range(3):
        optimizer.apply_gradients([(tf.constant(1.0), a), (None, b)])
        optimizer.apply_gradients([(tf.constant(-2.0), b)])
    return [a.name, b.name, len(optimizer.variables()), values(a, b, optimizer.get_slot(b, "m"))]


def case_a_constraint_is_applied():
    v = tf.Variable([0.5, -0.5], constraint=lambda x: tf.clip_by_value(x, -0.6, 0.6))
    tf.train.GradientDescentOptimizer(0.2).minimize(lambda: tf.reduce_sum(v))
    return v.numpy()


def case_seeds():
    tf.set_random_seed(3)
    first = [tf.random_uniform([2]) for _ in range(4)] + [tf.random_normal([2], seed=5) for _ in range(2)]
    steps = [(tf.nn.dropout(tf.ones(6), rate=0.5) + tf.random_normal([6])).numpy() for _ in range(4)]
    tf.set_random_seed(3)
    again = tf.random_uniform([2]), tf.random_normal([2], seed=5)
    tf.set_random_seed(None)
    return [values(*first), steps, values(*again)]


def case_errors_come_from_their_calls():
    v, found = tf.Variable([1.0, 2.0]), []
    pending = v * 2
    for call in (
        lambda: pending + tf.ones(3),
        lambda: pending + tf.constant([1, 2]),
        lambda: tf.matmul(tf.ones([2, 3]), tf.ones([2, 3])),
        lambda: tf.reshape(pending, [3]),
        lambda: pending[2],
        lambda: tf.gather(pending, tf.cast(pending, tf.int32)),
        lambda: tf.gather_nd(pending, [[2]]),
        lambda: tf.cast(pending, tf.int32) // 0,
        lambda: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[2], logits=[pending]),
        lambda: tf.cholesky(-tf.diag(pending)),
        lambda: tf.check_numerics(pending / 0.0, "division"),
        lambda: tf.assert_less(pending, 3.0),
        lambda: tf.argmax(pending[:0]),
        lambda: tf.unsorted_segment_sum(pending, [0, 5], 2),
        lambda: tf.scatter_add(v, [2], [1.0]),
        lambda: v.assign([1.0]),
        lambda: tf.gradients(pending, v),
        lambda: tf.train.AdamOptimizer().minimize(pending),
        lambda: len(pending[0]),
        lambda: bool(pending),
        lambda: pending.set_shape([3]),
    ):
        try:
            call()
            found.append("nothing")
        except Exception as error:
            found.append(type(error).__name__)
    return [found, values(pending, v)]
