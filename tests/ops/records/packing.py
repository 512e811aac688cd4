import numpy as np
import tensorflow as tf
from recording import Record, floats

RECORDS = {
    "population count": Record(
        "PopulationCount",
        lambda *xs: [tf.raw_ops.PopulationCount(x=x) for x in xs],
        np.int8([-128, -1, 0, 7]),
        np.int64([-2, 2**40 + 1]),
    ),
    "bitpack": Record(
        "CompareAndBitpack",
        lambda x: [
            tf.raw_ops.CompareAndBitpack(input=x, threshold=0.25),
            tf.raw_ops.CompareAndBitpack(input=x > 0, threshold=True),
        ],
        floats(2, 16),
    ),
    # The range is too narrow for the draws to matter.
    "truncated normal with parameters": Record(
        "ParameterizedTruncatedNormal",
        lambda low: tf.raw_ops.ParameterizedTruncatedNormal(
            shape=[2, 3], means=0.0, stdevs=1.0, minvals=low, maxvals=low + 1e-5, seed=1
        ),
        np.float32([0.5, -1]),
        grad=False,
    ),
}
