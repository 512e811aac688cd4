import numpy as np
import tensorflow as tf
from recording import Record, floats

X = floats(2, 3, 4)
TIES = np.float32([[1, 3, 3], [0, 0, 2]])
M = tf.math


def ways(function):
    return lambda x: [function(x), function(x, -1), function(x, [0, 1], keepdims=True), function(x, [])]


def scans(function):
    return lambda x: [function(x), function(x, -1, exclusive=True), function(x, 1, True, True)]


def unranked(x):
    x = tf.placeholder_with_default(x, None)
    return [tf.reduce_sum(x), tf.reduce_mean(x, -1), tf.reduce_max(x, 0, keepdims=True)]


BASIC = [tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.reduce_max, tf.reduce_min]

RECORDS = {
    "sum": Record("Sum Unreduce", ways(tf.reduce_sum), X),
    "mean": Record("Mean", ways(tf.reduce_mean), X),
    "prod": Record("Prod", ways(tf.reduce_prod), TIES),
    "ties": Record("Max Min", lambda x: [ways(tf.reduce_max)(x), ways(tf.reduce_min)(x)], TIES),
    "logic": Record("All Any", lambda x: [ways(tf.reduce_all)(x), ways(tf.reduce_any)(x)], TIES > 0),
    "integers": Record("Mean", lambda x: [f(x, 1) for f in BASIC], np.int32([[1, 2], [-1, -2]])),
    "empty": Record("Max", lambda x: [f(x, 0) for f in BASIC], floats(0, 2), grad=False),
    "unknown_rank": Record("Sum", unranked, X),
    "second_order": Record("Unreduce", lambda x: tf.gradients(tf.reduce_mean(x * x, 1) ** 2, x), X),
    "norm": Record("EuclideanNorm", lambda x: M.reduce_euclidean_norm(x, 1), X, grad=False),
    "moments": Record("Mean", lambda x: [M.reduce_std(x, 1), M.reduce_variance(x)], X),
    "logsumexp": Record("Sum", ways(tf.reduce_logsumexp), X * 200),
    "count_nonzero": Record("Sum", ways(tf.count_nonzero), TIES),
    "positions": Record(
        "ArgMax ArgMin",
        lambda x: [tf.argmax(x, 1), tf.argmin(x, -1, output_type=tf.int32), tf.argmax(x)],
        TIES,
    ),
    "cumsum": Record("Cumsum", scans(tf.cumsum), X),
    "cumprod": Record("Cumprod", scans(tf.cumprod), X),
    "cumulative_logsumexp": Record(
        "CumulativeLogsumexp", lambda x: M.cumulative_logsumexp(x, 1, reverse=True), X
    ),
}
