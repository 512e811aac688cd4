"""TransformGraph, optimize_for_inference and strip_unused: which nodes are left, and what they compute."""

import numpy as np
import tensorflow as tf
from tensorflow.python.tools import optimize_for_inference_lib as optimizing
from tensorflow.python.tools import strip_unused_lib
from tensorflow.tools.graph_transforms import TransformGraph

FLOAT = tf.float32.as_datatype_enum


def numbers(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype("float32")


def constant(name, *shape, seed=0, plus=0):
    return tf.constant(numbers(*shape, seed=seed) + plus, name=name)


def image():
    return tf.placeholder(tf.float32, [1, 6, 6, 2], "x")


def convolve(x, name, seed=0, padding="SAME"):
    return tf.nn.conv2d(x, constant(name + "_w", 3, 3, 2, 2, seed=seed), [1] * 4, padding, name=name)


def normalize(x, name):
    count = x.shape[-1].value
    values = [constant("%s_%d" % (name, i), count, seed=i, plus=1.5) for i in range(4)]
    return tf.nn.fused_batch_norm(x, *values, is_training=False, name=name)[0]


def stored():
    """The default graph, with the batch normalization of TensorFlow 1.13."""
    graph_def = tf.get_default_graph().as_graph_def()
    for node in graph_def.node:
        if node.op == "FusedBatchNormV3":
            node.op = "FusedBatchNorm"
            del node.attr["U"]
    return graph_def


def value(graph_def, feeds=None):
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.import_graph_def(graph_def, name="")
        x = sess.graph.get_tensor_by_name("x:0")
        return sess.run("y:0", {x: numbers(*x.shape.as_list()) if feeds is None else feeds})


def lines(graph_def):
    return ["%s = %s(%s)" % (node.name, node.op, ", ".join(node.input)) for node in graph_def.node]


def transformed(*steps):
    result = TransformGraph(stored(), ["x"], ["y"], steps)
    return [sorted(lines(result)), value(result)]


def case_batch_norms_fold_into_each_kind_of_convolution():
    x = normalize(convolve(image(), "a"), "a_norm")
    x = tf.nn.depthwise_conv2d_native(x, constant("deep_w", 2, 2, 2, 1), [1] * 4, "SAME", name="deep")
    x = normalize(x, "deep_norm")
    normalize(
        tf.concat(
            [convolve(x, "b", 1), convolve(tf.negative(x, "other"), "c", 2)],
            tf.constant(3, name="axis"),
            name="both",
        ),
        "y",
    )
    return transformed("fold_old_batch_norms")


def case_scales_fold_unless_the_product_is_used_elsewhere():
    x = tf.multiply(convolve(image(), "a"), constant("scale", 2), name="scaled")
    shared = convolve(x, "b", 1)
    tf.add(tf.multiply(shared, constant("again", 2), name="kept"), shared, name="y")
    return transformed("fold_batch_norms")


def case_constants_and_known_shapes_fold():
    x = image()
    first, second = tf.split(tf.exp(constant("w", 4)), 2)
    flat = tf.reshape(x * first + second, [tf.shape(x)[1] * 6, -1])
    tf.add(flat, 0 * tf.random_uniform([], seed=1)[None], name="y")
    results = [
        TransformGraph(stored(), ["x"], ["y"], [s])
        for s in ("fold_constants", "fold_constants(exclude_op=Exp)")
    ]
    kinds = ("Exp", "Split", "Shape", "RandomUniform", "Reshape")
    return [[[kind for kind in kinds if any(n.op == kind for n in g.node)], value(g)] for g in results]


def case_nodes_are_removed_merged_sorted_and_renamed():
    x = tf.check_numerics(tf.identity(image(), "copy"), "", name="check")
    halves = [tf.multiply(x, tf.constant(0.5, name="half%d" % i), name="m%d" % i) for i in range(2)]
    tf.identity(tf.subtract(*halves, name="d"), "y")
    tf.negative(x, "unused")
    steps = ["remove_nodes(op=Identity, op=CheckNumerics)", "strip_unused_nodes", "sort_by_execution_order"]
    tidy = TransformGraph(stored(), ["x"], ["y"], steps)
    merged = TransformGraph(tidy, ["x"], ["y"], ["merge_duplicate_nodes"])
    short = TransformGraph(tidy, ["x"], ["y"], ["obfuscate_names rename_op(old_op_name=Sub,new_op_name=Add)"])
    return [
        sorted(lines(tidy)),
        [n.op for n in tidy.node][-2:],
        len(merged.node),
        sorted(n.name for n in short.node),
        value(short),
    ]


def case_an_inner_node_becomes_the_input():
    tf.negative(tf.add(tf.random_uniform([2, 3]), 1.0, name="x"), "y")
    steps = [
        'strip_unused_nodes(type=float, shape="2,3")',
        'strip_unused_nodes(name=x,type_for_name=float,shape_for_name="1,2")',
    ]
    results = [TransformGraph(stored(), ["x:0"], ["y"], [step]) for step in steps]
    cut = strip_unused_lib.strip_unused(stored(), ["x"], ["y"], [FLOAT])
    return [[lines(g), value(g)] for g in results] + [lines(cut), value(cut, [1.0])]


def case_weights_are_rounded():
    convolve(image(), "y")
    return transformed("round_weights(num_steps=5)")


def case_weights_are_quantized():
    convolve(image(), "y")
    result = TransformGraph(stored(), ["x"], ["y"], ["quantize_weights(minimum_size=10)"])
    codes = next(node for node in result.node if node.name == "y_w_quantized_const").attr["value"].tensor
    return [sorted(lines(result)), codes.dtype, np.frombuffer(codes.tensor_content, np.uint8), value(result)]


def case_devices_and_attributes_are_edited():
    with tf.device("/cpu:0"):
        x = image()
    convolve(x, "y")

    def described(*steps):
        nodes = TransformGraph(stored(), ["x"], ["y"], steps).node
        return {node.name: [node.device, "dilations" in node.attr, "rates" in node.attr] for node in nodes}

    return [
        described("remove_device", "remove_attribute(attribute_name=dilations)"),
        described(
            'set_device(device="/gpu:1", if_default=true)',
            "remove_attribute(attribute_name=dilations)",
            "add_default_attributes",
        ),
        described("rename_attribute(old_attribute_name=dilations, new_attribute_name=rates, op_name=Conv2D)"),
    ]


def case_a_dilated_convolution_is_flattened():
    spread = tf.space_to_batch_nd(image(), [2, 2], [[2, 2], [2, 2]])
    tf.batch_to_space_nd(convolve(spread, "a", padding="VALID"), [2, 2], [[0, 0], [0, 0]], name="y")
    result = TransformGraph(stored(), ["x"], ["y"], ["flatten_atrous_conv"])
    return [sorted(node.op for node in result.node), value(result)]


def case_optimize_for_inference_folds_and_fuses():
    x = normalize(convolve(tf.identity(image()), "a"), "norm")
    x = convolve(tf.image.resize_bilinear(x, tf.constant([4, 4], name="size"), name="small"), "b", 1)
    edges = tf.constant([[0, 0], [1, 1], [1, 1], [0, 0]], name="edges")
    convolve(tf.pad(x, edges, "SYMMETRIC", name="padded"), "y", 2)
    results = [
        optimizing.optimize_for_inference(stored(), ["x"], ["y"], FLOAT, toco) for toco in (False, True)
    ]
    return [[sorted(lines(result)), value(result)] for result in results]


def case_errors_can_be_ignored():
    tf.negative(tf.add(image(), 1.0, name="inner"), "y")
    return len(TransformGraph(stored(), ["inner"], ["y"], ["fold_constants(ignore_errors=true)"]).node)


def refuse_an_unknown_transform():
    TransformGraph(stored(), [], [], ["fold_everything"])


def refuse_a_missing_option():
    TransformGraph(stored(), [], [], ["remove_nodes"])


def refuse_an_output_that_is_not_there():
    image()
    TransformGraph(stored(), ["x"], ["y"], ["strip_unused_nodes"])


def refuse_an_input_that_is_not_there():
    image()
    strip_unused_lib.strip_unused(stored(), ["z"], ["x"], FLOAT)


def refuse_a_tensor_name_as_an_input():
    image()
    strip_unused_lib.strip_unused(stored(), ["x:0"], ["x"], FLOAT)
