"""Small things that TensorFlow Probability, Hub and tensor2tensor rely on."""

import os
import tempfile

import tensorflow as tf
from tensorflow.python.client import session as sessions
from tensorflow.python.util import nest


def case_summaries_in_a_dataset_function_stay_there():
    def summarized(x):
        tf.summary.scalar("inner", x)
        return x

    tf.summary.scalar("outer", tf.data.Dataset.range(2).map(summarized).make_one_shot_iterator().get_next())
    return [summary.op.name for summary in tf.get_collection(tf.GraphKeys.SUMMARIES)]


def case_a_concrete_function_knows_its_results():
    function = tf.function(lambda x, times: {"sum": tf.reduce_sum(x, 0) * times})
    concrete = function.get_concrete_function(tf.TensorSpec([None, 2]), 3)
    with tf.Session() as session:
        result = session.run(concrete(tf.ones([4, 2])))
    return [concrete.output_shapes["sum"].as_list(), concrete.output_dtypes["sum"].name, result]


def case_a_registered_class_is_fed():
    class Fed:
        tensor = tf.placeholder(tf.int32, [])

    fetch, feed = lambda box: ([box.tensor], sum), lambda box, value: [(box.tensor, value + 1)]
    sessions.register_session_run_conversion_functions(Fed, fetch, feed)
    with tf.Session() as session:
        return session.run(Fed.tensor * 2, {Fed(): 3})


def case_slots_of_a_partitioned_variable_are_saved_under_an_outer_scope():
    rows = tf.get_variable(
        "rows", [4, 1], initializer=tf.ones_initializer(), partitioner=tf.fixed_size_partitioner(2)
    )
    with tf.variable_scope("dnn"):
        step = tf.train.AdagradOptimizer(0.1).minimize(tf.reduce_sum(tf.square(rows)))
    saver, path = tf.train.Saver(), os.path.join(tempfile.mkdtemp(), "model")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.run(step)
        saver.save(session, path)
        session.run(step)
        saver.restore(session, path)
        return [[name for name, _ in tf.train.list_variables(path)], session.run(tf.global_variables())]


def case_the_top_of_a_structure():
    is_open = lambda item: not isinstance(item, tuple)
    return repr(nest.get_traverse_shallow_structure(is_open, [1, (2, 3), {"a": [4]}]))


def case_one_gamma_sample():
    with tf.Session() as session:
        return session.run(tf.random.gamma([], 2.0, seed=1))


def case_requests_for_xla():
    with tf.xla.experimental.jit_scope():
        x = tf.constant([1.0, 2.0]) * 2
    flat = tf.xla.experimental.compile(lambda a, b: a + b, [x, 1.0])
    nested = tf.xla.experimental.compile(lambda a: {"twice": 2 * a}, [x])
    with tf.Session() as session:
        return session.run([flat, nested])
