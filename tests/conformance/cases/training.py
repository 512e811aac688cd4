"""Every optimizer with dense and sparse gradients, users' subclasses, schedules, averages and tapes."""

import numpy as np
import tensorflow as tf
from tensorflow.python.training import moving_averages, training_ops

ROWS = [[0, 2, 0], [1, 1, 1], [2, 0, 2]]
TABLE = np.random.RandomState(0).uniform(-1, 1, [4, 2]).astype(np.float32)


def start():
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return sess


def state(sess):
    return sess.run({v.name: v for v in tf.global_variables()})


def train(*optimizers, errors=lambda rows, dense: tf.square(rows * dense - 1), **options):
    """Every variable after three steps, in which each optimizer has a dense and a sparse gradient."""
    rows, steps = tf.placeholder(tf.int32, [None]), []
    for optimizer in optimizers:
        dense = tf.Variable(TABLE[0], name="dense", **options)
        table = tf.Variable(TABLE, name="table", **options)
        loss = tf.reduce_sum(errors(tf.gather(table, rows), dense))
        steps.append(optimizer.minimize(loss, var_list=[dense, table]))
    with start() as sess:
        for batch in ROWS:
            sess.run(steps, {rows: batch})
        return state(sess)


def case_momentum_and_adaptive_optimizers():
    return train(
        tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
        tf.train.AdadeltaOptimizer(1.0, 0.5, 0.01),
        tf.train.RMSPropOptimizer(0.1, momentum=0.5),
        tf.train.RMSPropOptimizer(0.1, 0.8, 0.5, 0.01, centered=True),
        tf.train.AdamOptimizer(lambda: 0.1, 0.5, 0.75),
    )


def case_regularizing_optimizers():
    return train(
        tf.train.FtrlOptimizer(0.5, -0.7, 0.2, 0.3, 0.1, accum_name="A", linear_name="L"),
        tf.train.FtrlOptimizer(0.5, l2_shrinkage_regularization_strength=0.2),
        tf.train.ProximalGradientDescentOptimizer(0.1, 0.5, 0.2),
        tf.train.ProximalAdagradOptimizer(0.3, 0.1, 0.5, 0.2),
        tf.train.AdagradDAOptimizer(0.3, tf.Variable(2, dtype=tf.int64), 0.1, 0.05, 0.2),
    )


def case_resource_variables_in_double_precision():
    made = [tf.train.AdamOptimizer(0.1), tf.train.AdagradOptimizer(0.1), tf.train.MomentumOptimizer(1, 0.5)]
    return train(*made, use_resource=True, dtype=tf.float64)


def case_contrib_adam_family():
    opt = tf.contrib.opt
    return train(
        opt.LazyAdamOptimizer(0.1),
        opt.NadamOptimizer(0.1),
        opt.AdaMaxOptimizer(0.1),
        opt.AdamGSOptimizer(3, 0.1),
        opt.LazyAdamGSOptimizer(3, 0.1),
    )


def case_decoupled_weight_decay():
    """The loss is linear, because in TensorFlow the decay races with the forward pass."""
    opt = tf.contrib.opt
    return train(
        opt.AdamWOptimizer(0.1, 0.1),
        opt.MomentumWOptimizer(0.1, 0.1, 0.9),
        opt.extend_with_decoupled_weight_decay(tf.train.AdagradOptimizer)(0.1, learning_rate=0.1),
        errors=lambda rows, dense: (rows - dense) * TABLE[:3],
    )


def case_contrib_sign_and_wrapping_optimizers():
    opt = tf.contrib.opt
    return train(
        opt.AddSignOptimizer(sign_decay_fn=lambda step: 0.5),
        opt.PowerSignOptimizer(base=2.0),
        opt.LARSOptimizer(0.1, eeta=0.5, weight_decay=0.1),
        opt.MovingAverageOptimizer(tf.train.GradientDescentOptimizer(0.1), 0.5),
    )


def case_variable_clipping_and_a_list_of_decayed_variables():
    a, b = tf.Variable(TABLE), tf.Variable(TABLE)
    inner = tf.train.GradientDescentOptimizer(1.0)
    steps = [
        tf.contrib.opt.VariableClippingOptimizer(inner, {a: [1]}, 0.5).minimize(a),
        tf.contrib.opt.AdamWOptimizer(0.5).apply_gradients([(TABLE, a), (TABLE, b)], decay_var_list=[b]),
    ]
    with start() as sess:
        return [[sess.run(step), sess.run([a, b])] for step in steps]


class SignDescent(tf.train.Optimizer):
    def __init__(self):
        super().__init__(False, "Sign")

    def _create_slots(self, var_list):
        self._create_non_slot_variable(0.0, "steps", var_list[0])
        for var in var_list:
            self._zeros_slot(var, "total", self._name)
            self._get_or_make_slot(var, var.initialized_value(), "start", "Start")

    def _prepare(self):
        self.rate = tf.constant(0.1)

    def _apply_dense(self, grad, var):
        return var.assign_sub(self.rate * tf.sign(self.get_slot(var, "total").assign_add(grad)))

    def _apply_sparse(self, grad, var):
        return tf.scatter_sub(var, grad.indices, self.rate * tf.sign(grad.values))

    def _finish(self, update_ops, name_scope):
        count = self._get_non_slot_variable("steps", tf.get_default_graph()).assign_add(1.0)
        return tf.group(count, *update_ops, name=name_scope)


class OwnSparseAdam(tf.train.AdamOptimizer):
    def _apply_sparse(self, grad, var):
        rate = self._lr_t * self._beta1_t * self._get_beta_accumulators()[1]
        return tf.scatter_sub(var, grad.indices, rate * tf.square(grad.values))


def case_subclasses_get_each_row_once():
    return train(SignDescent(), OwnSparseAdam(0.01))


def case_update_ops_called_directly():
    var, m, v, other, accum = [tf.Variable([1.0, 2.0]) for _ in range(5)]
    steps = [
        training_ops.apply_adam(var, m, v, 0.5, 0.7, 0.1, 0.9, 0.99, 1e-3, [1.0, -1.0], use_nesterov=True),
        training_ops.sparse_apply_momentum(other, accum, 0.1, [3.0], [1], 0.9),
    ]
    with start() as sess:
        return [sess.run(steps), state(sess)]


def case_two_optimizers_in_one_run_both_count():
    w = tf.Variable([1.0, 2.0])
    steps = [
        tf.train.MomentumOptimizer(0.1, 0.9, use_locking=True).minimize(tf.gather(w, [0, 0])),
        tf.train.AdamOptimizer(0.5, use_locking=True).minimize(w),
    ]
    config = tf.ConfigProto(inter_op_parallelism_threads=-1)
    with tf.Session(config=config) as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(steps)
        return sess.run(w)


def case_names_and_collections_of_a_step():
    w = tf.Variable(1.0, name="w")
    optimizer = tf.train.AdamOptimizer()
    with tf.name_scope("train"):
        first = optimizer.minimize(w * w, tf.train.get_or_create_global_step())
    with tf.variable_scope("again"):
        second = tf.train.RMSPropOptimizer(0.1).minimize(w * w, name="step")
    listed = [tf.global_variables(), optimizer.variables(), tf.get_collection("train_op"), [first, second]]
    return [[item.name for item in items] for items in listed] + [optimizer.get_slot_names()]


def case_slots_of_a_variable_of_unknown_shape():
    w = tf.Variable([1.0, 2.0], validate_shape=False)
    step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(w * w))
    with start() as sess:
        sess.run(step)
        return state(sess)


def case_an_empty_sparse_gradient_and_a_step_in_a_loop():
    table, w = tf.Variable(TABLE), tf.Variable(1.0)
    empty = tf.train.AdagradOptimizer(0.1).minimize(tf.gather(table, tf.zeros([0], tf.int32)))
    optimizer = tf.train.MomentumOptimizer(0.1, 0.9)

    def body(i):
        with tf.control_dependencies([optimizer.apply_gradients([(tf.cast(i, tf.float32), w)])]):
            return i + 1

    loop = tf.while_loop(lambda i: i < 4, body, [0], parallel_iterations=1)
    with start() as sess:
        sess.run([empty, loop])
        return sess.run([table, w])


def case_schedules():
    step, keras = tf.placeholder(tf.int64, []), tf.keras.optimizers.schedules
    rates = [
        tf.train.natural_exp_decay(1.0, step, 5, 0.5, staircase=True),
        tf.train.inverse_time_decay(1.0, step, 5, 0.5),
        tf.train.polynomial_decay(1.0, step, 10, 0.1, 2.0),
        tf.train.polynomial_decay(1.0, step, 10, cycle=True),
        tf.train.cosine_decay(1.0, step, 10, 0.1),
        tf.train.cosine_decay_restarts(1.0, step, 4, m_mul=0.5),
        tf.train.cosine_decay_restarts(1.0, step, 4, t_mul=1.0, alpha=0.2),
        tf.train.linear_cosine_decay(1.0, step, 10, 1.5, 0.1),
        tf.train.noisy_linear_cosine_decay(1.0, step, 10, initial_variance=0.0),
        keras.deserialize(keras.serialize(keras.ExponentialDecay(1.0, 5, 0.5)))(step),
        keras.PiecewiseConstantDecay([4], [1.0, 0.5])(step),
    ]
    with tf.Session() as sess:
        values = np.array([sess.run(rates, {step: s}) for s in (0, 1, 4, 5, 10, 11, 25)])
    return [values, rates[1].name, rates[2].name, keras.PolynomialDecay(1.0, 5).get_config()]


def case_moving_averages():
    x, w = tf.placeholder(tf.float32, []), tf.Variable(2.0, name="w")
    ema = tf.train.ExponentialMovingAverage(0.9, num_updates=3, zero_debias=True)
    before = ema.average_name(w)
    updates = [
        ema.apply([w, tf.identity(x, name="x")]),
        moving_averages.assign_moving_average(tf.Variable(0.0, False, name="debiased"), x, 0.5),
        moving_averages.weighted_moving_average(x, 0.5, x * x),
    ]
    with start() as sess:
        results = [sess.run(updates, {x: value}) for value in (1.0, 3.0)]
        restored = {name: v.name for name, v in ema.variables_to_restore().items()}
        return [before, results, state(sess), restored]


def case_global_step_is_found_by_name():
    missing = tf.train.get_global_step()
    tf.Variable(7, name="global_step")
    step = tf.train.get_or_create_global_step()
    with start() as sess:
        return [missing, step.name, tf.train.global_step(sess, step)]


def case_tape_follows_only_what_it_recorded():
    x, unwatched = tf.constant(3.0), tf.constant(2.0)
    w = tf.Variable(4.0, use_resource=True)
    outside = x * x
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            with tape.stop_recording():
                paused = x * 5
            y = x**3 * w * unwatched + outside + paused
        grads = tape.gradient(y, {"x": x, "w": w})
    found = [
        grads,
        outer.gradient(grads["x"], x),
        tape.gradient(y, unwatched, unconnected_gradients="zero"),
    ]
    with start() as sess:
        return [sess.run(found), tape.gradient(y, unwatched), [v.name for v in tape.watched_variables()]]


def case_jacobians_and_hessians():
    x, w = tf.constant(TABLE[:2]), tf.Variable(TABLE[2])
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.tanh(tf.matmul(x, TABLE.T[:, :3]))
    loss = tf.reduce_sum(tf.sin(x * w) * tf.reduce_sum(w))
    found = [tape.jacobian(y, x), tape.batch_jacobian(y, x), tf.hessians(loss, [x, w])]
    with start() as sess:
        return [sess.run(found), str(found[2][1].shape)]


def case_callable_loss():
    w = tf.Variable(2.0, use_resource=True)
    step = tf.train.GradientDescentOptimizer(0.1).minimize(lambda: w * w)
    with start() as sess:
        sess.run(step)
        return sess.run(w)


def case_scipy_optimizer_with_bounds_and_constraints():
    x, y = tf.Variable([7.0, 7.0], dtype=tf.float64), tf.Variable(0.0, dtype=tf.float64)
    loss, seen = tf.reduce_sum(tf.square(x)) + tf.square(y - 3), []
    scipy = tf.contrib.opt.ScipyOptimizerInterface
    bounded = scipy(loss, var_to_bounds={x: ([1, -5], np.inf)})
    constrained = scipy(loss, equalities=[x[0] - 2], inequalities=[1 - y], method="SLSQP")
    with start() as sess:
        bounded.minimize(sess, fetches=[loss], loss_callback=seen.append)
        first = sess.run([x, y])
        constrained.minimize(sess)
        return [seen[0], first, sess.run([x, y])]


def case_gradient_checker():
    x = tf.constant(TABLE[:2].astype(np.float64))
    with tf.Session():
        both = tf.test.compute_gradient(x, [2, 2], tf.gather(x, [1, 1]) ** 3, [2, 2], TABLE[:2].astype(float))
        return [both, tf.test.compute_gradient_error([x], [[2, 2]], x + tf.stop_gradient(x), [2, 2])]


def refuse_a_loss_that_no_variable_reaches():
    tf.train.AdamOptimizer().minimize(tf.cast(tf.argmax(tf.Variable([1.0, 2.0])), tf.float32))


def refuse_a_graph_without_variables():
    tf.train.AdamOptimizer().minimize(tf.constant(1.0))


def refuse_an_integer_loss():
    tf.train.AdamOptimizer().minimize(tf.Variable(1) * 2)


def refuse_a_gradient_of_another_shape():
    tf.train.AdamOptimizer().apply_gradients([(tf.ones([1]), tf.Variable([1.0, 2.0]))])


def refuse_a_fed_gradient_of_another_shape():
    gradient = tf.placeholder(tf.float32)
    step = tf.train.AdamOptimizer().apply_gradients([(gradient, tf.Variable([1.0, 2.0]))])
    start().run(step, {gradient: [1.0]})


def refuse_a_rate_that_is_no_scalar():
    tf.train.GradientDescentOptimizer([0.1, 0.2]).minimize(tf.Variable([1.0, 2.0]))


def refuse_a_sparse_gradient_for_a_constrained_variable():
    tf.train.GradientDescentOptimizer(0.1).minimize(tf.gather(tf.Variable(TABLE, constraint=tf.abs), [0]))


def refuse_a_row_that_is_out_of_range():
    rows = tf.IndexedSlices(tf.ones([1, 2]), tf.constant([4]))
    step = tf.train.AdagradOptimizer(0.1).apply_gradients([(rows, tf.Variable(TABLE))])
    start().run(step)


def refuse_a_second_global_step():
    tf.train.create_global_step()
    tf.train.create_global_step()


def refuse_a_second_gradient_from_a_tape_that_is_not_persistent():
    x = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = x * x
    tape.gradient(y, x)
    tape.gradient(y, x)
