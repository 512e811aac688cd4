"""Internals and small names that libraries built on TF1 reach for while they import or start."""

import tensorflow as tf


def case_graph_applies_device_to_a_stand_in():
    # Standalone Keras asks this in every batch normalization, to learn the current device.
    class Probe:
        device = ""
        seen = None

        def _set_device(self, device):
            self.seen = device

        def _set_device_from_string(self, device):
            self.seen = device

    outside, inside = Probe(), Probe()
    tf.get_default_graph()._apply_device_functions(outside)
    with tf.device("/cpu:0"):
        tf.get_default_graph()._apply_device_functions(inside)
    return [outside.seen is None, inside.seen is not None]


def case_tf2_is_not_enabled():
    from tensorflow.python import tf2

    return bool(tf2.enabled())


def case_v2_resize_method_names():
    method = tf.compat.v2.image.ResizeMethod
    return [method.BILINEAR, method.NEAREST_NEIGHBOR, method.AREA]


def case_do_not_convert_is_a_plain_decorator():
    return tf.autograph.experimental.do_not_convert()(lambda x: x + 1)(2)


def case_ops_have_no_annotations():
    # TensorFlow Probability compares whole argument specs while it imports.
    from tensorflow.python.util import tf_inspect

    return tf_inspect.getfullargspec(tf.cast) == tf_inspect.getfullargspec(lambda x, dtype, name=None: 0)


def case_v2_functions_have_real_signatures():
    from tensorflow.python.util import tf_inspect

    return [tf_inspect.getfullargspec(f).args for f in (tf.compat.v2.pad, tf.compat.v2.ones_like)]


def case_module_ignored_properties():
    return isinstance(tf.Module._TF_MODULE_IGNORED_PROPERTIES, frozenset)


def case_overloadable_operators():
    return sorted(tf.Tensor.OVERLOADABLE_OPERATORS & {"__add__", "__getitem__", "__matmul__"})


def case_registered_ops():
    from tensorflow.python.framework import op_def_registry

    ops = op_def_registry.get_registered_ops()
    return [ops["VarHandleOp"].is_stateful, len(ops["VarHandleOp"].input_arg), len(ops["MatMul"].input_arg)]


def case_hooked_session():
    from tensorflow.python.training.monitored_session import _HookedSession

    extra, seen = tf.constant(5), []

    class Hook(tf.train.SessionRunHook):
        def before_run(self, context):
            return tf.train.SessionRunArgs(extra)

        def after_run(self, context, values):
            seen.append(values.results)

    with tf.Session() as sess:
        return [_HookedSession(sess, [Hook()]).run(extra + 1), seen]


def case_session_fetches_a_registered_class():
    from tensorflow.python.client import session

    class Boxed:
        def __init__(self, tensor):
            self.tensor = tensor

    session.register_session_run_conversion_functions(Boxed, lambda b: ([b.tensor], lambda values: values[0]))
    with tf.Session() as sess:
        return sess.run(Boxed(tf.constant(3)))


def case_no_control_flow_context_at_top_level():
    return tf.get_default_graph()._get_control_flow_context()


def case_register_symbolic_tensor_type():
    from tensorflow.python.keras.utils import tf_utils

    return tf_utils.register_symbolic_tensor_type(type("Wrapped", (), {}))
