"""The rarer optimizers of tf.contrib.opt."""

import os
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.contrib.opt.python.training import sign_decay


def after(steps, fetches):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for step in steps:
            sess.run(step)
        return sess.run(fetches)


def case_decays_of_the_sign():
    decays = [
        sign_decay.get_linear_decay_fn(10),
        sign_decay.get_cosine_decay_fn(10, 1.5, zero_after=1.0),
        sign_decay.get_restart_decay_fn(10, 3, zero_after=2),
    ]
    return after([], [[decay(tf.constant(step, tf.int64)) for step in (0, 3, 6, 7, 12)] for decay in decays])


def case_reg_adagrad_leaves_its_accumulators_when_asked():
    weight, optimizer = tf.Variable([[1.0], [2.0]]), tf.contrib.opt.RegAdagradOptimizer(0.5)
    fit = optimizer.minimize(tf.reduce_sum(weight**2))
    with optimizer.avoid_updating_slots():
        shrink = [optimizer.minimize(tf.reduce_sum(rows)) for rows in (weight, tf.gather(weight, [1, 1]))]
    return after([fit, *shrink, fit], [weight, optimizer.get_slot(weight, "accumulator")])


def case_multitask_wrapper_skips_zero_gradients():
    weights, share = [tf.Variable([1.0, 2.0]), tf.Variable([3.0])], tf.Variable(1.0, trainable=False)
    optimizer = tf.contrib.opt.MultitaskOptimizerWrapper(tf.train.MomentumOptimizer(0.1, 0.9))
    step = optimizer.minimize(tf.reduce_sum(weights[0] ** 2) + share * tf.reduce_sum(weights[1]))
    slots = [optimizer.get_slot(weight, "momentum") for weight in weights]
    return after([step, share.assign(0.0), step, step], [weights, slots])


def case_clipping_pairs_by_their_global_norm():
    pairs = [(tf.constant([3.0, 4.0]), "a"), (None, "b"), (tf.zeros([2]), "c")]
    clipped, norm = tf.contrib.opt.clip_gradients_by_global_norm(pairs, 1.0)
    return [after([], [clipped[0][0], clipped[2][0], norm]), clipped[1]]


def case_ggt():
    weights = [tf.Variable(np.float64([[1, -2], [0.5, 3]]), name="b"), tf.Variable(np.float64([2]), name="a")]
    loss = tf.reduce_sum(tf.sin(weights[0]) * weights[1] ** 2)
    step = tf.contrib.opt.GGTOptimizer(0.1, window=3).minimize(loss)
    return [after([step] * 5, weights), sorted(variable.name for variable in tf.global_variables())]


def case_beta_powers_of_adams_kin():
    weight, count = tf.Variable(1.0), tf.train.create_global_step()
    by_step, ada_max = tf.contrib.opt.AdamGSOptimizer(count), tf.contrib.opt.AdaMaxOptimizer()
    steps = [by_step.minimize(weight**2, count), ada_max.minimize(weight**2)]
    return after(steps * 2, [by_step._get_beta_accumulators(), ada_max._get_beta_accumulators()])


def case_weight_decay_in_half_precision():
    weight = tf.Variable(np.float16([3, 4]))
    step = tf.contrib.opt.AdamWOptimizer(0.01).apply_gradients([(tf.constant([0.1, 0.5], tf.half), weight)])
    return after([step] * 3, weight)


def case_swapping_saver_writes_a_partitioned_variable_whole():
    first = tf.constant([1.0, 2.0, 3.0])
    table = tf.get_variable("table", initializer=first, partitioner=tf.fixed_size_partitioner(2))
    optimizer = tf.contrib.opt.MovingAverageOptimizer(tf.train.GradientDescentOptimizer(1.0), 0.5)
    step = optimizer.minimize(tf.reduce_sum(table))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(step)
        path = optimizer.swapping_saver().save(sess, os.path.join(tempfile.mkdtemp(), "model"))
    return {name: tf.train.load_variable(path, name) for name, _ in tf.train.list_variables(path)}


def shampoo(shape, rows=None, **settings):
    first = np.random.RandomState(0).uniform(1, 2, shape).astype(np.float32)
    weight, count = tf.Variable(first), tf.Variable(0, trainable=False)
    used = weight if rows is None else tf.gather(weight, rows)
    optimizer = tf.contrib.opt.ShampooOptimizer(count, learning_rate=0.1, epsilon=0.1, **settings)
    step = optimizer.minimize(tf.reduce_sum(tf.sin(3 * used)), var_list=[weight])
    return [after([step, count.assign_add(1)] * 3, weight), optimizer.get_slot_names()]


def case_shampoo():
    return [
        shampoo([3]),
        shampoo([2, 3, 2], gbar_decay=0.9, gbar_weight=0.1, mat_gbar_decay=lambda step: 1 - 0.1 / step),
        shampoo([3, 2], svd_interval=2, precond_update_interval=2),
    ]


def case_shampoo_with_iterated_roots():
    return shampoo([3, 2], use_iterative_root=True)


def case_shampoo_keeps_a_diagonal_for_a_long_axis():
    return [shampoo([5, 2], rows, max_matrix_size=3) for rows in (None, [4, 1, 4])]
