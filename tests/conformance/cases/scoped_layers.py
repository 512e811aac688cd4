"""tf.layers: names, reuse, collections, and batch normalization's statistics."""

import numpy as np
import tensorflow as tf
from layer_classes import run, sketch, values


def names(items):
    return [item.name for item in items]


def case_every_function():
    line, image, volume = (tf.constant(values(2, *[4] * rank, 2)) for rank in (1, 2, 3))
    ys = [
        tf.layers.dense(line, 3, tf.tanh),
        tf.layers.conv1d(line, 2, 2),
        tf.layers.conv2d(image, 2, 3, 2, "SAME", name="c"),
        tf.layers.conv3d(volume, 1, 2, use_bias=False),
        tf.layers.conv2d_transpose(image, 1, 3, 2),
        tf.layers.conv3d_transpose(volume, 1, 2),
        tf.layers.separable_conv1d(line, 2, 2),
        tf.layers.separable_conv2d(image, 2, 2, depth_multiplier=2),
        tf.layers.max_pooling1d(line, 2, 1),
        tf.layers.max_pooling2d(image, 2, 2),
        tf.layers.max_pooling3d(volume, 2, 2),
        tf.layers.average_pooling1d(line, 3, 2, "same"),
        tf.layers.average_pooling2d(image, 2, 2),
        tf.layers.average_pooling3d(volume, 2, 2),
        tf.layers.flatten(image),
        tf.layers.dropout(line),
    ]
    found = run(ys, {}, tf.global_variables())
    return [names(ys), names(tf.global_variables()), [sketch(array) for array in found]]


def case_seeded_dropout():
    tf.set_random_seed(1)
    flag = tf.placeholder(tf.bool)
    y = tf.layers.dropout(tf.ones([2, 6]), 0.5, seed=2, training=flag)
    return [run(y, {flag: value}, []) for value in (True, False)]


def case_objects_keep_the_scope_of_their_first_call():
    x, first, second = tf.zeros([1, 2]), tf.layers.Dense(2), tf.layers.Dense(2, name="own")
    ys = []
    for scope in "ab":
        with tf.variable_scope(scope), tf.name_scope("inner"):
            ys += [first(x), second.apply(x), tf.layers.dense(x, 1)]
    return [names(ys), names(tf.global_variables()), first.name, first.scope_name, names(second.variables)]


def case_regularizers_are_collected_once():
    x = tf.ones([2, 2])
    for reuse in (None, True):
        options = dict(kernel_regularizer=tf.nn.l2_loss, activity_regularizer=tf.reduce_sum, reuse=reuse)
        tf.layers.dense(x, 2, name="d", **options)
    with tf.variable_scope("s", regularizer=tf.nn.l2_loss, initializer=tf.ones_initializer()):
        tf.layers.dense(x, 1, trainable=False)
    losses = tf.losses.get_regularization_losses()
    return [run(losses, {}, tf.trainable_variables()), names(tf.trainable_variables())]


def case_a_custom_getter_and_a_partitioner_apply():
    with tf.variable_scope("half", custom_getter=lambda getter, *args, **kwargs: getter(*args, **kwargs) / 2):
        y = tf.layers.dense(tf.ones([1, 2]), 2)
    with tf.variable_scope("cut", partitioner=tf.fixed_size_partitioner(2)):
        y = tf.layers.batch_normalization(tf.layers.dense(y, 2))
    return [names(tf.global_variables()), run(y, {}, tf.trainable_variables())]


def normalized(shape, **options):
    """Outputs and statistics over two training steps and one with the flag off."""
    with tf.Graph().as_default(), tf.Session() as sess:
        x, flag = tf.placeholder(tf.float32, [None, *shape[1:]]), tf.placeholder(tf.bool)
        y = tf.layers.batch_normalization(x, momentum=0.5, training=flag, **options)
        updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
        grad = tf.gradients(tf.sin(y), x)[0]
        sess.run(tf.global_variables_initializer())
        found = [names(tf.global_variables()), len(updates)]
        for seed, training in enumerate((True, True, False)):
            feed = {x: values(*shape, seed=seed) * 3 + 1, flag: training}
            found += [sketch(array) for array in sess.run([y, grad, updates], feed)[:2]]
        return found + sess.run(tf.global_variables())


def case_batch_normalization():
    return [
        normalized([4, 3]),
        normalized([2, 2, 2, 3]),
        normalized([2, 2, 2, 3], fused=False, center=False),
        normalized([3, 2, 4], axis=1),
        normalized([4, 3], virtual_batch_size=2),
        normalized([4, 3], adjustment=lambda shape: (tf.fill(shape[-1:], 2.0), tf.ones(shape[-1:]))),
        normalized([4, 3], trainable=False),
    ]


def case_batch_renormalization():
    return normalized([4, 3], renorm=True, renorm_momentum=0.5, renorm_clipping={"rmax": 1.5, "dmax": 0.5})


def case_constant_flags_decide_the_updates():
    counts = []
    for training in (False, True):
        tf.layers.batch_normalization(tf.ones([2, 2]), training=training)
        tf.keras.layers.BatchNormalization()(tf.ones([2, 2]), training=training)
        counts.append(len(tf.get_collection(tf.GraphKeys.UPDATE_OPS)))
    return counts


def case_keras_style():
    with tf.layers.experimental.keras_style_scope():
        layer = tf.layers.Dense(1, name="d")
    with tf.variable_scope("outer"):
        return [layer(tf.ones([1, 1])).name, names(layer.weights)]


def refuse_a_second_layer_of_one_name():
    for _ in range(2):
        tf.layers.dense(tf.zeros([1, 2]), 2, name="d")


def refuse_an_unknown_width():
    tf.layers.dense(tf.placeholder(tf.float32, [2, None]), 2)


def refuse_integer_inputs():
    tf.layers.dense(np.zeros([1, 2], np.int32), 2)


def refuse_an_image_of_the_wrong_rank():
    tf.layers.conv2d(tf.zeros([1, 4, 4]), 2, 2)
