"""Monitored sessions that are interrupted, and the layers that programs reach through."""

import tensorflow as tf
from tensorflow.python.training import monitored_session


def aborted():
    return tf.errors.AbortedError(None, None, "try again")


class Starts(tf.train.SessionRunHook):
    def __init__(self):
        self.coordinators = []

    def after_create_session(self, session, coord):
        self.coordinators.append(coord)


def case_monitored_session_tries_again_when_set_up_is_aborted():
    tries = []

    def set_up(scaffold, sess):
        tries.append(1)
        if len(tries) == 1:
            raise tf.errors.AbortedError(None, None, "try again")

    tf.train.get_or_create_global_step()
    with tf.train.MonitoredSession(tf.train.ChiefSessionCreator(tf.train.Scaffold(init_fn=set_up))):
        return len(tries)


def case_aborted_step_function_starts_again_in_a_new_session():
    counter, starts, calls = tf.Variable(0).assign_add(1), Starts(), []

    def step(step_context):
        calls.append(step_context.run_with_hooks(counter))
        if len(calls) == 2:
            raise aborted()
        return calls[-1]

    with tf.train.MonitoredSession(hooks=[starts]) as sess:
        return [sess.run_step_fn(step), sess.run_step_fn(step), calls, len(starts.coordinators)]


def refuse_step_function_with_other_parameters():
    tf.constant(1)
    with tf.train.MonitoredSession() as sess:
        sess.run_step_fn(lambda step_context, more: None)


def case_thread_that_was_aborted_brings_a_new_session():
    one, starts = tf.constant(1), Starts()
    with tf.train.MonitoredSession(hooks=[starts]) as sess:
        with starts.coordinators[0].stop_on_exception():
            raise aborted()
        return [sess.should_stop(), sess.run(one), len(starts.coordinators)]


def case_thread_that_failed_stops_the_loop_and_raises_at_its_end():
    tf.constant(1)
    stops = []
    try:
        with tf.train.MonitoredSession() as sess:
            with sess._coordinated_creator.coord.stop_on_exception():
                raise KeyError("lost")
            stops.append(sess.should_stop())
    except KeyError:
        return stops


def case_bare_session_under_the_creator():
    one = tf.constant(1)
    with tf.train.MonitoredSession() as sess:
        value = sess._coordinated_creator.tf_sess.run(one)
    return [value, sess._coordinated_creator.tf_sess]


def case_layer_of_ones_own_stops_those_around_it():
    class Budget(monitored_session._WrappedSession):
        left = 2

        def _check_stop(self):
            self.left -= 1
            return self.left < 0

    one = tf.constant(1)
    outer = monitored_session._WrappedSession(Budget(tf.Session()))
    return [outer.run(one), [outer.should_stop() for _ in range(3)]]


def case_hooks_options_take_the_longer_timeout():
    class Asks(tf.train.SessionRunHook):
        def __init__(self, timeout):
            self.timeout = timeout

        def before_run(self, run_context):
            return tf.train.SessionRunArgs(None, options=tf.RunOptions(timeout_in_ms=self.timeout))

        def after_run(self, run_context, run_values):
            self.seen = run_values.options.timeout_in_ms

    one, hooks = tf.constant(1), [Asks(90000), Asks(60000)]
    with tf.train.MonitoredSession(hooks=hooks) as sess:
        sess.run(one)
    return [hook.seen for hook in hooks]
