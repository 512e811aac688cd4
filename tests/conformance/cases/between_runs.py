"""What outlasts one call of a session: handles, partial runs, accumulators and critical sections."""

import threading

import numpy as np
import tensorflow as tf


def case_handle_keeps_a_value_for_later_runs():
    x = tf.placeholder(tf.float32)
    with tf.Session() as sess:
        kept = sess.run(tf.get_session_handle(x * 2), {x: [1.0, 2.0]})
        holder, value = tf.get_session_tensor(kept.handle, tf.float32)
        found = [kept.eval(), sess.run(value + 1, {holder: kept.handle}), sess.run(-x, {x: kept})]
        kept.delete()
        return found


def refuse_handle_that_was_deleted():
    with tf.Session() as sess:
        name = sess.run(tf.get_session_handle(tf.constant(1))).get_raw_handle()
        holder, deletion = tf.delete_session_tensor(name)
        sess.run(deletion, {holder: name})
        holder, value = tf.get_session_tensor(name, tf.int32)
        sess.run(value, {holder: name})


def case_partial_run_computes_each_node_once():
    counter = tf.Variable(0.0)
    a, b = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
    noisy = tf.random_uniform([]) + counter.assign_add(1.0)
    first, second = noisy + a, noisy + b
    with tf.Session() as sess:
        sess.run(counter.initializer)
        handle = sess.partial_run_setup([first, second], [a, b])
        early = sess.partial_run(handle, first, {a: 0.0})
        late = sess.partial_run(handle, {"sum": second}, {b: 0.0})
        return [late["sum"] == early, sess.run(counter)]


def case_partial_run_trains_on_a_target_chosen_from_the_output():
    x, target, weight = tf.placeholder(tf.float32, [2]), tf.placeholder(tf.float32, [2]), tf.Variable(0.5)
    output = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.tanh(y * weight)), (0, x))[1]
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum((output - target) ** 2))
    with tf.Session() as sess:
        sess.run(weight.initializer)
        with tf.control_dependencies([step]):
            trained = tf.identity(target)
        handle = sess.partial_run_setup([output, trained], [x, target])
        guess = sess.partial_run(handle, output, {x: [1.0, -2.0]})
        sess.partial_run(handle, trained, {target: np.sign(guess)})
        return [guess, sess.run(weight)]


def doubling(sess):
    x = tf.placeholder(tf.float32)
    fetches = [x * 2, x * 4]
    return x, fetches, sess.partial_run_setup(fetches, [x])


def refuse_partial_run_that_feeds_twice():
    with tf.Session() as sess:
        x, fetches, handle = doubling(sess)
        for fetch in fetches:
            sess.partial_run(handle, fetch, {x: 1.0})


def refuse_partial_run_of_an_undeclared_fetch():
    with tf.Session() as sess:
        other = tf.constant(1)
        x, _, handle = doubling(sess)
        sess.partial_run(handle, other, {x: 1.0})


def refuse_partial_run_before_its_feed():
    with tf.Session() as sess:
        _, fetches, handle = doubling(sess)
        sess.partial_run(handle, fetches[0])


def case_take_waits_for_the_gradients_of_other_threads():
    mean = tf.ConditionalAccumulator(tf.float32, [])
    steps, taken = [mean.apply_grad(value) for value in (1.0, 2.0, 6.0)], mean.take_grad(3)
    with tf.Session() as sess:
        threads = [threading.Thread(target=sess.run, args=[step]) for step in steps]
        for thread in threads:
            thread.start()
        result = sess.run(taken)
        for thread in threads:
            thread.join()
        return result


def refuse_gradients_whose_shapes_differ():
    mean, gradient = tf.ConditionalAccumulator(tf.float32), tf.placeholder(tf.float32)
    step = mean.apply_grad(gradient)
    with tf.Session() as sess:
        for value in ([1.0], [1.0, 2.0]):
            sess.run(step, {gradient: value})


def refuse_row_beyond_a_sparse_accumulator():
    with tf.Session() as sess:
        sess.run(tf.SparseConditionalAccumulator(tf.float32, [2]).apply_grad([2], [1.0]))


def case_critical_section_takes_its_functions_in_turn():
    section, count = tf.CriticalSection(), tf.Variable(1, use_resource=True)

    def double():
        before = count.read_value()
        with tf.control_dependencies([before]), tf.control_dependencies([count.assign(before * 2)]):
            return tf.identity(before)

    turns = [section.execute(double) for _ in range(5)]
    with tf.Session() as sess:
        sess.run(count.initializer)
        return [sorted(sess.run(turns)), sess.run(turns[3]), sess.run(count), turns[0].shape.as_list()]


def refuse_critical_section_inside_itself():
    section = tf.CriticalSection()
    section.execute(lambda: section.execute(lambda: tf.constant(1)))


def refuse_variable_in_two_critical_sections():
    count = tf.Variable(1, use_resource=True)
    for _ in range(2):
        tf.CriticalSection().execute(lambda: count + 1)
