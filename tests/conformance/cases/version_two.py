"""`tf.compat.v2` in graph mode: its own signatures, defaults and behaviour."""

import numpy as np
import tensorflow as tf
from tensorflow.python.util import tf_inspect

v2 = tf.compat.v2
MODULES = ("debugging", "image", "io", "linalg", "math", "nn", "random", "sparse", "strings")


def run(fetches):
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches)


def signature(function):
    spec = tf_inspect.getfullargspec(function)
    shown = [repr(x) if isinstance(x, (str, int, float, type(None))) else "..." for x in spec.defaults or ()]
    return " ".join([*spec.args, "|", *shown])


def case_signatures_of_the_functions_that_changed():
    found = {}
    for prefix, new, old in [("", v2, tf), *((m + ".", getattr(v2, m), getattr(tf, m)) for m in MODULES)]:
        for name in dir(new):
            function = getattr(new, name)
            before = getattr(old, name, None)
            if function is not before and not name.startswith("_") and tf_inspect.isfunction(function):
                if before is None or signature(before) != signature(function):
                    found[prefix + name] = signature(function)
    return found


def case_resizing():
    image = tf.constant(np.random.rand(5, 7, 1).astype("float32"))
    methods = "bilinear nearest bicubic area lanczos3 lanczos5 gaussian mitchellcubic".split()
    found = {m: [v2.image.resize(image, [2, 9], m, antialias=on) for on in (False, True)] for m in methods}
    same_size = v2.image.resize(tf.ones([2, 2, 1], tf.uint8), [2, 2])
    return run([found, same_size, v2.image.resize_with_pad(image, 4, 4, antialias=True)])


def case_initializers():
    made = v2.initializers
    kinds = "RandomUniform RandomNormal TruncatedNormal VarianceScaling GlorotUniform Orthogonal he_normal"
    found = {kind: getattr(made, kind)(seed=3)([2, 3]) for kind in kinds.split()}
    plain = [made.Constant(2)([2]), made.Identity(2.0)([2, 3]), v2.ones_initializer()([2], tf.int32)]
    return [run([found, plain]), sorted(made.VarianceScaling().get_config())]


def case_convolutions_and_pools():
    x, w = (tf.constant(np.random.rand(*shape).astype("float32")) for shape in ([1, 4, 4, 2], [2, 2, 2, 1]))
    ones = [1, 1, 1, 1]
    return run(
        [
            v2.nn.conv2d(x, w, 2, "SAME"),
            v2.nn.conv1d(x[0], w[0], 2, "VALID"),
            v2.nn.convolution(x, w, dilations=[2, 2]),
            v2.nn.pool(x, [2, 2], "AVG", [2, 2]),
            v2.nn.avg_pool2d(x, 2, 2, "VALID"),
            v2.nn.dilation2d(x, w[..., 0], ones, "VALID", "NHWC", ones),
            v2.nn.erosion2d(x, w[..., 0], ones, "VALID", "NHWC", ones),
            list(v2.nn.max_pool_with_argmax(x, 2, 2, "VALID", output_dtype=tf.int64)),
            list(v2.nn.moments(x, [1, 2], keepdims=True)),
            v2.nn.softmax_cross_entropy_with_logits(x, x),
        ]
    )


def case_sparse():
    x = tf.SparseTensor([[0, 0], [0, 2], [1, 1]], [1.0, 2.0, 3.0], [2, 3])
    summed = v2.sparse.reduce_sum(x, 1, output_is_sparse=True)
    pieces = [summed, v2.sparse.concat(0, [x, x]), v2.sparse.add(x, x, 3), *v2.sparse.split(x, 2, 1)]
    return run([v2.sparse.reduce_max(x, 0), *map(tf.sparse.to_dense, pieces)])


def case_cond_keeps_a_list_of_one():
    return run(v2.cond(tf.constant(True), lambda: [tf.constant(1)], lambda: [tf.constant(2)]))


def case_a_name_scope_is_entered_again():
    scope, names = v2.name_scope("scope"), []
    for _ in range(2):
        with scope as name:
            names.append(name)
    return [scope.name, names]


def case_layers():
    frozen = v2.keras.layers.BatchNormalization(trainable=False)(tf.constant([[1.0], [3.0]]), training=True)
    gru = v2.keras.layers.GRU(2, kernel_initializer="ones", recurrent_initializer="ones")
    lstm = v2.keras.layers.LSTM(2, kernel_initializer="ones", recurrent_initializer="ones")
    steps = tf.ones([1, 3, 1]) / 4
    return [run([frozen, gru(steps), lstm(steps)]), gru.weights[-1].shape.as_list()]


def refuse_too_few_values():
    v2.constant([1, 2], shape=[3])


def refuse_a_scope_without_a_name():
    v2.name_scope(None)


def refuse_a_device_function():
    with v2.device(lambda op: "/cpu:0"):
        pass
