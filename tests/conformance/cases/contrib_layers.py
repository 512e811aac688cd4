"""tf.contrib.layers, tf.contrib.framework and slim's networks: names, collections and numbers."""

import hashlib
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.contrib.slim import nets

slim, layers, framework = tf.contrib.slim, tf.contrib.layers, tf.contrib.framework
RTOL, ATOL = 1e-3, 1e-4


def normal(*shape):
    return tf.constant(np.random.normal(size=shape).astype(np.float32))


def describe(variables):
    return ["%s %s" % (v.name, v.shape.as_list()) for v in variables]


def started():
    """A session whose trainable variables hold values from NumPy."""
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    for variable in sorted(tf.trainable_variables(), key=lambda v: v.name):
        variable.load(np.random.normal(0.1, 0.4, variable.shape.as_list()), sess)
    return sess


def report(outputs):
    with started() as sess:
        return {
            "global": describe(tf.global_variables()),
            "model": [v.name for v in slim.get_model_variables()],
            "trainable": [v.name for v in tf.trainable_variables()],
            "shapes": [str(output.shape) for output in outputs],
            "values": sess.run(outputs),
            "penalties": sess.run(tf.losses.get_regularization_losses()),
        }


def leaky(x):
    return tf.maximum(x, x * tf.get_variable("alpha", []))


def case_dense_and_convolutions():
    x = normal(1, 4, 5, 2)
    with slim.arg_scope(
        [slim.conv2d, slim.fully_connected],
        weights_regularizer=slim.l2_regularizer(0.1),
        outputs_collections="ends",
        variables_collections={"biases": ["b"]},
    ):
        outputs = [
            slim.conv2d(x, 2, 3, stride=2),
            slim.conv2d(x, 1, [2, 3], rate=2, padding="VALID", activation_fn=leaky, biases_initializer=None),
            slim.conv2d(x, 2, 3, 3, scope="Conv", reuse=True, activation_fn=None),
            slim.conv2d(
                x,
                2,
                1,
                2,
                normalizer_fn=slim.batch_norm,
                trainable=False,
                weights_initializer=tf.ones_initializer(),
                scope="normed",
            ),
            slim.fully_connected(x[:, :2], 2, biases_regularizer=slim.l1_regularizer(0.5)),
            slim.linear(x[0, 0], 3),
            slim.relu6(x[0, 0], 1),
        ]
    outputs += [
        slim.conv1d(x[0], 2, 2, 2),
        slim.conv3d(x[None], 1, 2, 2),
        slim.conv2d_transpose(x[:, :2, :2], 1, 3, 2),
        slim.conv3d_transpose(x[None, :, :2, :2], 1, 2, padding="VALID"),
        slim.separable_conv2d(x, 2, 3, 2, stride=2, weights_regularizer=slim.l1_l2_regularizer(0.1, 0.2)),
        slim.separable_conv2d(x, None, 3, 2, stride=2),
        slim.conv2d_in_plane(x, 2, 2),
        slim.bias_add(x[0, 0], tf.tanh),
        layers.legacy_relu(x[0], 2),
    ]
    return {
        "ends": list(slim.utils.convert_collection_to_dict("ends")),
        "biases": describe(tf.get_collection("b")),
        "names": [output.name for output in outputs[:4]],
        "report": report(outputs),
    }


def moving_averages(shape, **options):
    x, training = normal(*shape) * 2 + 1, tf.placeholder(tf.bool, [])
    y = slim.batch_norm(x, decay=0.5, is_training=options.pop("is_training", training), **options)
    updates = tf.get_collection(options.get("updates_collections", tf.GraphKeys.UPDATE_OPS))
    with started() as sess:
        steps = [sess.run([y, updates], {training: mode})[0] for mode in (True, True, False)]
        state = {v.name: sess.run(v) for v in tf.global_variables()}
        return [steps[0], steps[2], len(updates), state, describe(slim.get_model_variables())]


def case_batch_norm_of_rows():
    return moving_averages((4, 2), scale=True)


def case_batch_norm_of_images():
    return moving_averages((2, 2, 1, 2), scale=True, activation_fn=tf.nn.relu)


def case_batch_norm_in_place():
    return moving_averages((2, 2, 1, 2), updates_collections=None, center=False)


def case_batch_norm_unfused_in_place():
    return moving_averages((2, 2, 3), updates_collections=None, data_format="NCHW", scale=True)


def case_batch_norm_weighted():
    return moving_averages((3, 2), batch_weights=[1.0, 2.0, 0.5], updates_collections="mine")


def case_batch_norm_debiased():
    return moving_averages((3, 2), zero_debias_moving_mean=True, is_training=True)


def case_other_normalizations():
    x = normal(2, 2, 2, 4)
    return report(
        [
            layers.layer_norm(x),
            layers.layer_norm(x, begin_norm_axis=-1, begin_params_axis=2, center=False),
            layers.instance_norm(x, activation_fn=tf.nn.relu),
            layers.instance_norm(x, data_format="NCHW"),
            layers.group_norm(x, 2),
            layers.group_norm(x, 1, channels_axis=1, reduction_axes=(2, 3)),
            layers.unit_norm(x, 3),
            layers.gdn(x),
            layers.gdn(x, inverse=True, name="back"),
        ]
    )


def case_plain_layers():
    x = normal(2, 4, 3, 2)
    ids = tf.constant([[1, 2, 0], [3, 0, 0]])
    outputs = [
        slim.max_pool2d(x, 2),
        slim.avg_pool2d(x, [3, 2], padding="SAME", scope="mean"),
        slim.max_pool3d(x[None], 2),
        slim.pool(x[0], 2, "AVG"),
        slim.flatten(x),
        slim.dropout(x, 0.5, is_training=False),
        slim.softmax(x[0], scope="Predictions"),
        slim.one_hot_encoding([0, 2], 3),
        slim.maxout(x, 1),
        slim.spatial_softmax(x),
        slim.sequence_to_images(slim.images_to_sequence(x), 4),
        slim.repeat(x[0, 0], 2, slim.fully_connected, 2),
        slim.stack(x[0, 0], slim.fully_connected, [3, (2, None)], scope="fc"),
        layers.embed_sequence(ids, 4, 2),
        layers.bow_encoder(ids, 4, 2),
    ]
    scaled = tf.gradients(layers.scale_gradient(x, 0.25) * x, x)[0]
    sparse = layers.dense_to_sparse(ids)
    names = [outputs[i].name for i in (0, 1, 4, 6, 11, 12)]
    return [names, report(outputs), tf.Session().run([scaled, sparse.indices, sparse.values])]


def case_training_a_shared_tower():
    """Sizes that are Dimensions, modes that are tensors, a custom getter, and reuse."""
    x = tf.placeholder(tf.float32, [None, 4, 4, 2])
    training, keep = tf.placeholder(tf.bool), tf.placeholder(tf.float32)
    asked = []

    def noting(getter, name, *args, **kwargs):
        asked.append(name)
        return getter(name, *args, **kwargs)

    def tower(x):
        with tf.variable_scope("tower", reuse=tf.AUTO_REUSE, custom_getter=noting):
            net = slim.conv2d(x, x.shape[-1], (3, 3), padding="same", weights_initializer=None, scope="conv")
            net = slim.batch_norm(net, 0.5, updates_collections=None, is_training=training, scale=True)
            net = slim.flatten(slim.avg_pool2d(net, net.shape[1:3]))
            net = slim.dropout(net, keep, is_training=training)
            w = tf.get_variable("w", [net.shape[1], 3], initializer=layers.xavier_initializer())
            net = slim.fully_connected(tf.matmul(net, w), 2, None, slim.layer_norm)
            return tf.layers.dense(net, 1, kernel_regularizer=layers.l2_regularizer(0.1), name="out")

    loss = tf.reduce_mean(tf.square(tower(x) - 1) + tf.square(tower(-x * x)))
    step = tf.train.GradientDescentOptimizer(0.05).minimize(loss + tf.losses.get_regularization_loss())
    feed = {x: np.random.normal(size=(3, 4, 4, 2)), keep: 1.0, training: True}
    with started() as sess:
        losses = [sess.run([loss, step], feed)[0] for _ in range(3)]
        return [losses, asked, describe(tf.global_variables()), describe(slim.get_model_variables())]


def case_partitioned_layers():
    with tf.variable_scope("split", partitioner=tf.fixed_size_partitioner(2)):
        y = slim.fully_connected(
            normal(3, 4), 2, normalizer_fn=slim.batch_norm, variables_collections=["all"]
        )
    return [describe(tf.get_collection("all")), report([y])]


def case_initializers():
    tf.set_random_seed(1)
    made = [
        layers.xavier_initializer(seed=2),
        layers.xavier_initializer(False, 3),
        layers.variance_scaling_initializer(seed=4),
        layers.variance_scaling_initializer(1.0, "FAN_OUT", True, 5),
    ]
    return tf.Session().run([make(shape) for make in made for shape in ([2, 1, 2, 3], [3], [])])


def case_regularizers():
    w = normal(2, 3)
    total = layers.apply_regularization(
        layers.sum_regularizer([layers.l1_regularizer(0.5), None]), [w, 2 * w]
    )
    return [layers.l2_regularizer(0.0)(w), tf.Session().run([total, tf.losses.get_regularization_loss()])]


def case_arg_scope():
    @framework.add_arg_scope
    def f(a, b=1, c=2):
        return [a, b, c]

    with framework.arg_scope([f], b=5) as outer:
        with framework.arg_scope([f], c=6):
            nested = f(0), f(0, b=7)
    with framework.arg_scope([f], c=9), framework.arg_scope(outer):
        again = f(0)
    return [nested, again, f(0), framework.arg_scoped_arguments(f), framework.has_arg_scope(len)]


def case_finding_variables():
    for name in ("a/w", "a/b", "ab/w", "c/w_1"):
        slim.model_variable(name, [1])
    slim.variable("plain", [2], trainable=False)
    slim.local_variable(0, name="local")
    found = [
        slim.get_variables("a"),
        slim.get_variables(suffix="w"),
        slim.get_variables_by_name("w", "a/"),
        slim.get_variables_to_restore(exclude=["a/"]),
        slim.get_variables_to_restore(["a", "c"], ["a/b"]),
        slim.filter_variables(tf.global_variables(), ["w"], ["^ab"]),
        slim.get_local_variables(),
        [slim.get_unique_variable("a/w")],
    ]
    return [[describe(group) for group in found], slim.model_analyzer.analyze_vars(tf.global_variables())]


def case_restoring_some_variables():
    a, b = tf.Variable([1.0, 2.0], name="a"), tf.Variable(3.0, name="b")
    with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        path = tf.train.Saver([a]).save(sess, folder + "/model")
        other = tf.Variable([0.0, 0.0], name="other")
        slim.assign_from_values_fn({"a": np.array([5.0, 6.0]), "b": np.array(7.0)})(sess)
        first = sess.run([a, b])
        slim.assign_from_checkpoint_fn(path, [a, b], ignore_missing_vars=True)(sess)
        sess.run(*slim.assign_from_checkpoint(path, {"a": other}))
        nothing = slim.assign_from_checkpoint_fn(path, [b], ignore_missing_vars=True)
        return [first, sess.run([a, b, other]), nothing, framework.list_variables(folder)]


def small_resnet(module, build, block):
    blocks = [block("block1", 1, 2, 2), block("block2", 2, 1, 1)]
    with slim.arg_scope(module.resnet_arg_scope()):
        logits, ends = build(normal(2, 9, 9, 1), blocks, 3, output_stride=4)
    return [list(ends), report([logits, ends["predictions"]])]


def case_resnet_v1():
    return small_resnet(nets.resnet_v1, nets.resnet_v1.resnet_v1, nets.resnet_v1.resnet_v1_block)


def case_resnet_v2():
    return small_resnet(nets.resnet_v2, nets.resnet_v2.resnet_v2, nets.resnet_v2.resnet_v2_block)


def outline(build, defaults, size):
    """A digest of a large network's variables and end points, which is built but not run."""
    with tf.Graph().as_default(), slim.arg_scope(defaults()):
        logits, ends = build(tf.placeholder(tf.float32, [1, size, size, 3]), 5)
        lines = describe(tf.global_variables()) + ["%s %s" % (key, ends[key].shape) for key in sorted(ends)]
        digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        return [logits.name, len(ends), len(tf.losses.get_regularization_losses()), digest]


def case_published_networks():
    return [
        outline(nets.vgg.vgg_a, nets.vgg.vgg_arg_scope, 224),
        outline(nets.vgg.vgg_19, nets.vgg.vgg_arg_scope, 224),
        outline(nets.alexnet.alexnet_v2, nets.alexnet.alexnet_v2_arg_scope, 224),
        outline(nets.overfeat.overfeat, nets.overfeat.overfeat_arg_scope, 231),
        outline(nets.resnet_v1.resnet_v1_50, nets.resnet_v1.resnet_arg_scope, 64),
    ]


def case_inception_networks():
    return [
        outline(nets.inception.inception_v1, nets.inception.inception_v1_arg_scope, 224),
        outline(nets.inception.inception_v3, nets.inception.inception_v3_arg_scope, 299),
    ]


def refuse_an_undecorated_function():
    with slim.arg_scope([tf.nn.relu], name="x"):
        pass


def refuse_an_integer_scale():
    layers.l2_regularizer(1)


def refuse_a_convolution_of_another_rank():
    slim.conv2d(normal(1, 2, 3), 1, 1)


def refuse_unknown_channels():
    layers.layer_norm(tf.placeholder(tf.float32, [2, None]))


def refuse_uneven_groups():
    layers.group_norm(normal(1, 2, 2, 5), 2)
