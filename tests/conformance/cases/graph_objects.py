"""Graphs, tensors, dtypes, shapes, devices and sessions as Python objects."""

import json

import numpy as np
import tensorflow as tf
from tensorflow.python.util import object_identity, serialization


def case_name_given_as_bytes():
    return tf.constant(1.0, name=b"one").name


def case_names_of_scopes_and_variables_given_as_bytes():
    with tf.name_scope(b"outer"):
        return [tf.add(1, 2, name=b"sum").name, tf.Variable(1.0, name=b"v").name]


def case_scope_of_a_lone_slash_is_the_root():
    with tf.name_scope("outer"), tf.name_scope("/") as scope:
        return [scope, tf.constant(1, name="c").name]


def case_dtype_from_its_enum():
    # The way to read the dtype of a SavedModel signature's TensorInfo.
    return [tf.DType(1).name, tf.DType(7).name]


def refuse_dtype_of_an_unknown_number():
    tf.DType(99)


def refuse_dtype_in_place_of_a_shape():
    tf.TensorShape(tf.float32)


def refuse_string_in_place_of_a_shape():
    tf.TensorShape("34")


def refuse_shape_that_overflows_int32():
    tf.convert_to_tensor(tf.TensorShape([2**31]), tf.int32)


def refuse_device_of_two_types():
    tf.DeviceSpec.from_string("/cpu:0/device:GPU:1")


def case_references_compare_by_identity():
    x, y, v = tf.constant(1), tf.constant(1), tf.Variable(1)
    table = {x.experimental_ref(): "x", v.experimental_ref(): "v"}
    found = [table.get(item.experimental_ref()) for item in (x, y, v)]
    return [found, v.experimental_ref().deref() is v]


def case_colocation_groups_follow_the_blocks():
    a, b = tf.constant(1, name="a"), tf.constant(2, name="b")
    with tf.colocate_with(a):
        beside_a = tf.constant(3)
        with tf.colocate_with(b.op):
            beside_both = tf.constant(4)
        with tf.colocate_with(b, ignore_existing=True):
            beside_b = tf.constant(5)
    with tf.colocate_with(beside_a):
        passed_on = tf.constant(6)
    groups = [x.op.colocation_groups() for x in (a, beside_a, beside_both, beside_b, passed_on)]
    return [groups, beside_a.op.get_attr("_class")]


def refuse_rewiring_to_another_graph():
    with tf.Graph().as_default():
        stranger = tf.constant(1.0)
    tf.negative(2.0).op._update_input(0, stranger)


def case_graph_methods_that_only_hint():
    graph = tf.get_default_graph()
    graph.switch_to_thread_local()
    with graph.container("shelf") as name:
        return name


def refuse_entering_a_session_twice():
    with tf.Session() as sess, sess:
        pass


def refuse_graph_in_place_of_a_target():
    tf.Session(tf.Graph())


def case_infer_shapes_writes_output_shapes():
    tf.zeros([2, 3], name="z")
    config = tf.ConfigProto(graph_options=tf.GraphOptions(infer_shapes=True))
    with tf.Session(config=config) as sess:
        return all("_output_shapes" in node.attr for node in sess.graph_def.node)


def case_rarer_specs():
    bounded = tf.contrib.framework.BoundedTensorSpec([2], tf.int8, 0, [3, 4])
    widest = tf.contrib.framework.BoundedTensorSpec.from_spec(tf.TensorSpec([2], tf.int8))
    slices = tf.IndexedSlices(tf.ones([2, 3]), tf.constant([0, 1]))
    array = tf.TensorArray(tf.int32, 2, element_shape=[5])
    fits = [tf.IndexedSlicesSpec([None, n], tf.float32, tf.int32).is_compatible_with(slices) for n in (3, 4)]
    fits += [tf.TensorArraySpec([None], dtype).is_compatible_with(array) for dtype in (tf.int32, tf.int64)]
    return [bounded.maximum, widest.minimum, bounded == widest, fits]


def refuse_bounds_of_another_shape():
    tf.contrib.framework.BoundedTensorSpec([2], tf.int8, 0, [3, 4, 5])


def case_containers_by_identity():
    first, second = [1], [1]
    table, members = object_identity.ObjectIdentityDictionary(), object_identity.ObjectIdentitySet([first])
    table[first], table[second] = "first", "second"
    members.update([first, second])
    return [len(table), table[second], len(members), [1] in members, len(members.difference([first]))]


def case_attributes_in_tensorflows_forms():
    joined, pooled = tf.concat([[1], [2]], 0).op, tf.nn.max_pool(tf.ones([1, 2, 2, 1]), 2, 2, "SAME").op
    shape = tf.placeholder(tf.float32, [None, 2]).op.get_attr("shape")
    return [
        tf.make_ndarray(tf.constant([3, 4]).op.get_attr("value")),
        [dim.size for dim in shape.dim],
        [joined.get_attr("N"), joined.get_attr("Tidx").name, repr(pooled.get_attr("ksize"))],
        tf.cast(joined.outputs[0], tf.float32).op.get_attr("SrcT").name,
        tf.Variable(1).op.get_attr("container"),
    ]


def case_node_describes_itself_and_its_op():
    op = tf.add(1, 2, name="sum").op
    names = [[item.name for item in group] for group in (op.op_def.input_arg, op.op_def.attr)]
    return [str(op), names, op.op_def.is_stateful]


def case_error_holds_the_failed_node():
    with tf.Session() as sess:
        try:
            sess.run(tf.placeholder(tf.float32, name="unfed"))
        except tf.errors.OpError as error:
            return error.node_def.name


def case_device_function_has_the_last_word():
    with tf.device(lambda op: "/gpu:1" if op.name == "moved" else op.device), tf.device("/job:a/cpu:0"):
        return [tf.constant(1, name=name).device for name in ("moved", "left")]


def case_fed_list_of_integers_wraps():
    pixels = tf.placeholder(tf.uint8)
    with tf.Session() as sess:
        return sess.run(pixels + 0, {pixels: [300, -1]})


def case_specs_find_what_they_have_in_common():
    narrow, wide = (tf.IndexedSlicesSpec([4, size]) for size in (2, 3))
    common = narrow.most_specific_compatible_type(wide)
    return [common == tf.IndexedSlicesSpec([4, None]), common.is_compatible_with(wide)]


def case_shapes_and_arrays_as_json():
    return json.dumps([tf.TensorShape([None, 2]), np.arange(2), len], default=serialization.get_json_type)
