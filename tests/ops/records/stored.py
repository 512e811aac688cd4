"""Ops that programs meet mostly inside stored graphs."""

import os
import tempfile

import numpy as np
import tensorflow as tf
from recording import Record, floats


def saved_and_restored(x):
    prefix = os.path.join(tempfile.mkdtemp(), "model")
    save = tf.raw_ops.SaveV2(prefix=prefix, tensor_names=["x"], shape_and_slices=[""], tensors=[x])
    with tf.control_dependencies([save]):
        return tf.raw_ops.RestoreV2(
            prefix=prefix, tensor_names=["x"], shape_and_slices=["2 3 1,1:-"], dtypes=[tf.float32]
        )


def summed_axes(a, b):
    return list(tf.raw_ops.BroadcastGradientArgs(s0=a, s1=b))


RECORDS = {
    "save_and_restore": Record("SaveV2 RestoreV2", saved_and_restored, floats(2, 3), grad=False),
    "summed_axes": Record("BroadcastGradientArgs", summed_axes, np.int32([2, 1, 3]), np.int32([4, 1])),
    "quantile": Record(
        "Ndtri", lambda p: tf.distributions.Normal(1.0, 2.0).quantile(p), floats(4, low=0.1, high=0.9)
    ),
}
