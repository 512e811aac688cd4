"""The passes for work at any shape, each alone. None needs the kernels built."""

import numpy as np
import pytest
from functions import assert_prints, function, ops, pure

import graphkit as tf
from graphkit.backends.native.executor.formulas import is_step
from graphkit.backends.native.executor.ops import takes_epilogue
from graphkit.backends.xla.oracle import XlaOracle
from graphkit.compiler.ir import Constant, TensorType
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.padding import Variation, survey
from graphkit.compiler.passes.group_elementwise import group_elementwise
from graphkit.compiler.passes.group_epilogues import group_epilogues
from graphkit.compiler.passes.keep_handles import keep_handles
from graphkit.compiler.passes.name_sizes import name_sizes
from graphkit.compiler.passes.pad import pad
from graphkit.compiler.passes.split_channels import split_channels
from graphkit.compiler.passes.straighten import straighten


def floats(*shape):
    return tf.placeholder(tf.float32, shape)


def top(made):
    return [node.op.name for node in made.nodes]


def members(made):
    return [top(node.regions["body"]) for node in made.nodes if node.regions]


def test_straighten_takes_the_branch_of_a_known_flag_and_drops_identities():
    x, flag = floats(None), tf.placeholder(tf.bool, [])
    made = function([x, flag], [tf.cond(flag, lambda: tf.exp(tf.identity(x)), lambda: -x)])
    assert_prints(
        straighten(made, {made.params[1]: Constant(np.array(True), tf.bool)}),
        """
        function(%0: float32[?], %1: bool[]):
          %2: float32[?] = Exp(%0)
          return %2
        """.replace("?", "n0", 1).replace("?", "n1"),
    )
    assert ops(straighten(made, {})) == ["Cond", "Exp", "Neg"]


def test_split_channels_makes_planes_of_an_image():
    image, factor = floats(None, None, 3), floats()
    made = split_channels(function([image, factor], [tf.image.adjust_saturation(image, factor)]))
    assert [name for name in ops(made) if name != "Identity"] == ["Unpack", "PerChannel", "Pack"]


def test_group_epilogues_stops_at_a_value_that_others_need():
    x, w, b = floats(None, 4), floats(4, 4), floats(4)
    biased = tf.nn.bias_add(tf.matmul(x, w), b)
    y = tf.nn.relu(biased)
    for fetches, wanted in [([y], ["MatMul", "BiasAdd", "Relu"]), ([y, biased], ["MatMul", "BiasAdd"])]:
        made = group_epilogues(name_sizes(function([x, w, b], fetches)), takes_epilogue)
        assert ops(made) and members(made) == [wanted]


def test_group_elementwise_ends_a_group_where_another_node_needs_its_result():
    x = floats(None, 4)
    h = tf.tanh(x) * x
    made = name_sizes(function([x], [tf.exp(tf.nn.softmax(h)) + h]))
    made = group_elementwise(straighten(made, {}), is_step)
    assert ops(made) and members(made) == [["Tanh", "Mul"], ["Exp", "AddV2"]]


def test_group_elementwise_keeps_a_write_after_a_division_that_may_fail():
    n, v = tf.placeholder(tf.int32, [2]), tf.Variable([1, 2])
    with tf.control_dependencies([quotient := (n + 1) // n]):
        write = v.assign_add([1, 1])
    names = ops(group_elementwise(straighten(function([n], [quotient * 2], [write]), {}), is_step))
    assert names.index("FloorDiv") < names.index("AssignAdd")


def test_keep_handles_prepares_a_queue_but_not_its_dequeue():
    made = keep_handles(straighten(function([], [tf.FIFOQueue(1, tf.float32).dequeue()]), {}))
    assert top(made) == ["Prepared", "QueueDequeueV2"] and members(made) == [["FIFOQueueV2"]]


def padded(feeds, fetches, runs, can_pad):
    made = pure(feeds, fetches)
    first, *others = [
        survey(made, [TensorType(tf.float32, shape) for shape in run], XlaOracle("cpu")) for run in runs
    ]
    variation = Variation(first)
    for other in others:
        variation.note(other.numbers)
    padding = variation.padding(np.full(len(first.numbers), 8))
    return pad(made, padding.layout, can_pad), padding


def test_pad_leaves_elementwise_nodes_and_those_of_steady_shapes():
    x, w = floats(None, 4), floats(4, 4)
    fetches = [tf.reduce_sum(tf.exp(x), 0), tf.matmul(w, w)]
    made, padding = padded([x, w], fetches, [[(3, 4), (4, 4)], [(5, 4), (4, 4)]], {"Sum"})
    assert top(made) == ["Exp", "Padded", "MatMul"] and len(padding.slots) == 1


def test_pad_names_the_node_that_has_no_padded_kernel():
    x = floats(None)
    with pytest.raises(NeedsHost) as caught:
        padded([x], [tf.reduce_sum(x, name="total")], [[(3,)], [(5,)]], set())
    assert [origin.name for origin in caught.value.origins] == ["total"]


def test_a_padding_fits_no_run_that_breaks_what_it_assumes():
    x, y = floats(None), floats(None)
    made, oracle = pure([x, y], [tf.exp(x), tf.exp(y)]), XlaOracle("cpu")
    _, padding = padded([x, y], [tf.exp(x), tf.exp(y)], [[(3,), (3,)], [(5,), (5,)]], set())
    fits = lambda *sizes: padding.fits(survey(made, [TensorType(tf.float32, (n,)) for n in sizes], oracle)[2])
    assert fits(8, 8) and fits(0, 0) and not fits(9, 9) and not fits(3, 5)
