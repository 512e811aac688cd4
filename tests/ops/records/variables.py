"""The ops behind counters and sparse optimizer steps."""

import tensorflow as tf
from recording import Record, floats, ints


def sparse_step(values, indices):
    table = tf.Variable(floats(6, 2, seed=1))
    step = tf.train.AdagradOptimizer(0.5).apply_gradients([(tf.IndexedSlices(values, indices), table)])
    with tf.control_dependencies([step]):
        return table.read_value()


RECORDS = {
    "count_up_to": Record("IncrementBelow", lambda: tf.Variable(3).count_up_to(4), grad=False),
    "repeated_rows": Record("SumDuplicates", sparse_step, floats(9, 2), ints(9), grad=False),
}
