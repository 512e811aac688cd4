"""The tables of import rules and export rules."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.graph.build import node
from graphkit.graph.registry import OPS
from graphkit.graphdef.export_rules import EXPORT_RULES
from graphkit.graphdef.signatures import signature
from graphkit.v1 import namespace

WRITTEN_AS_STRUCTURE = {"Cond", "While", "Parameter"}
# TensorFlow's own ops. It also wants counts and types that a node here takes from its inputs.
WRITTEN_WITH_DERIVED_ATTRIBUTES = {"ParseExample", "ParseSingleSequenceExample", "SparseCross"}


def own_ops():
    namespace.load_all()
    return {name for name in OPS if signature(name) is None} - WRITTEN_AS_STRUCTURE


def test_no_export_rule_is_stale():
    assert EXPORT_RULES.keys() <= own_ops() | WRITTEN_WITH_DERIVED_ATTRIBUTES


# Each op, and whether TensorFlow passes its gradient op the input x or the output y.
PASSED = "Relu:x Relu:y Relu6:x Relu6:y LeakyRelu:x Elu:y Selu:y Softplus:x Softsign:x"
POWERS = ["Sqrt", "Rsqrt", "Reciprocal", "Inv"]


@pytest.mark.parametrize("case", [*PASSED.split(), *[f"{name}:y" for name in POWERS]])
def test_a_gradient_op_needs_only_the_tensor_that_tensorflow_passes(case):
    name, passed = case.split(":")
    x = tf.constant([0.25, 2.0, 7.0] if name in POWERS else [-2.0, -0.5, 0.0, 0.5, 6.0, 7.0])
    attrs = {"alpha": 0.3} if name == "LeakyRelu" else {}
    y, g = node(name, [x], **attrs).outputs[0], tf.cos(x)
    seen = x if passed == "x" else y
    found = getattr(tf.raw_ops, name + "Grad")(*((seen, g) if name in POWERS else (g, seen)), **attrs)
    with tf.Session() as sess:
        np.testing.assert_array_equal(*sess.run([found, tf.gradients(y, x, g)[0]]))
