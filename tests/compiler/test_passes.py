"""Each pass alone, on the smallest function that shows what it does and what it must leave."""

import numpy as np
import pytest
from functions import assert_prints, function, ops, pure, specialized

import graphkit as tf
from graphkit.compiler.ir import Constant
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.passes.dedupe import dedupe
from graphkit.compiler.passes.drop_idle_dropout import drop_idle_dropout
from graphkit.compiler.passes.drop_unused import drop_unused
from graphkit.compiler.passes.fold import fold
from graphkit.compiler.passes.guard_writes import guard_writes
from graphkit.compiler.passes.keep_rounding import keep_rounding
from graphkit.compiler.passes.name_sizes import name_sizes
from graphkit.compiler.passes.partition import partition
from graphkit.compiler.passes.place_barriers import place_barriers
from graphkit.compiler.passes.poll_deadline import poll_deadline
from graphkit.compiler.passes.simplify import simplify
from graphkit.compiler.passes.widen_sums import widen_sums
from graphkit.compiler.staging import stage


def floats(*shape):
    return tf.placeholder(tf.float32, shape)


def test_order_puts_a_write_after_the_reads_that_do_not_wait_for_it():
    v = tf.Variable(1.0)
    write = v.assign(2.0)
    assert ops(function([], [tf.exp(v)], [write])) == ["Exp", "Assign"]


def test_order_refuses_a_cycle():
    first = tf.exp(1.0)
    second = -first
    first.op._add_control_input(second.op)
    with pytest.raises(tf.errors.InvalidArgumentError, match="cycle"):
        function([], [second])


def test_widen_sums():
    x, y = tf.placeholder(tf.bfloat16, [4]), floats(4)
    assert_prints(
        widen_sums(function([x, y], [tf.nn.l2_loss(x), tf.nn.l2_loss(y)])),
        """
        function(%0: bfloat16[4], %1: float32[4]):
          %2: float32[4] = Cast(%0, DstT=float32)
          %3: float32[] = L2Loss(%2)
          %4: bfloat16[] = Cast(%3, DstT=bfloat16)
          %5: float32[] = L2Loss(%1)
          return %4, %5
        """,
    )


def test_fold_computes_small_constants_and_leaves_large_ones_draws_and_errors():
    x = floats()
    left = [tf.fill([100], 1.0), tf.random_normal([2]), tf.gather([1.0], tf.constant(2) + 3)]
    made = fold(function([x], [x * (tf.constant(2.0) + 3), *left]))
    assert made.makers[made.results[0]].inputs[1].array == 5
    assert {"Fill", "RandomStandardNormal", "GatherV2"} <= set(ops(made))


def test_name_sizes_follows_a_size_through_rules_and_shape_vectors():
    x, w = floats(None, 3), floats(3, 2)
    y = tf.exp(tf.matmul(x, w))
    assert_prints(
        name_sizes(function([x, w], [tf.fill([5, tf.shape(y)[0]], 1.0)])),
        """
        function(%0: float32[n0,3], %1: float32[3,2]):
          %2: float32[n0,2] = MatMul(%0, %1)
          %3: float32[n0,2] = Exp(%2)
          %4: int32[2] = Shape(%3)
          %5: int32[] = StridedSlice(%4, [0], [1], [1], shrink_axis_mask=1)
          %6: int32[2] = Pack(5, %5)
          %7: float32[5,n0] = Fill(%6, 1.0)
          return %7
        """,
    )


@pytest.mark.parametrize(
    "build",
    [lambda x, y: x + y, lambda x, y: x[:1000000], lambda x, y: x[1:], lambda x, y: tf.concat([x, x], 0)],
    ids=["either may be 1", "a slice may cut", "one fewer", "twice as many"],
)
def test_name_sizes_claims_nothing_that_holds_only_for_some_sizes(build):
    x, y = floats(None), floats(None)
    made = name_sizes(function([x, y], [build(x, y)]))
    assert made.results[0].type.shape[0] not in [param.type.shape[0] for param in made.params]


def test_simplify_drops_the_sums_of_a_gradient_where_nothing_was_broadcast():
    def sums(x, y, loss):
        return ops(simplify(name_sizes(function([x, y], tf.gradients(loss, x))))).count("SumToShape")

    x, y = floats(None), floats(None)
    assert sums(x, y, tf.exp(x) * x) == 0
    assert sums(x, y, y * x) == 1


def test_simplify_does_not_trust_set_shape_over_a_reshape():
    x = floats(None)
    claimed = tf.exp(x)
    claimed.set_shape([3])
    assert "Reshape" in ops(simplify(function([x], [tf.reshape(claimed, [3])])))


def test_dedupe_merges_equal_nodes_but_not_draws_or_reads_of_variables():
    x, v = floats(), tf.Variable(1.0)
    twice = lambda: [tf.exp(x * 2), tf.random_uniform([], seed=1), tf.negative(v)]
    found = ops(dedupe(function([x], [*twice(), *twice(), x * 3])))
    assert [found.count(op) for op in ("Exp", "RandomUniform", "Neg")] == [1, 2, 2]


def test_dedupe_shares_nothing_between_branches():
    x, flag = floats(), tf.placeholder(tf.bool, [])
    made = dedupe(function([x, flag], [tf.cond(flag, lambda: tf.exp(x), lambda: tf.exp(x)), tf.exp(x)]))
    assert ops(made).count("Exp") == 3


def test_drop_unused_keeps_what_could_fail():
    x, i = floats(None), tf.placeholder(tf.int32, [None])
    made = specialized(
        function([x, i], [tf.size(t) for t in (tf.exp(x), tf.gather(x, i), 1 // i)]), (3,), (2,)
    )
    assert ops(drop_unused(made)) == ["GatherV2", "FloorDiv"]


def steps(made, **options):
    cut = partition(made, stage(made), **options)
    ops(cut)
    return [ops_in(node) for node in cut.nodes]


def ops_in(node):
    return (
        [inner.op.name for inner in node.regions["body"].nodes] if node.op.name == "Segment" else node.op.name
    )


def test_partition_sinks_work_and_writes_to_the_last_segment():
    x, early, late = floats(None), tf.Variable(0.0), tf.Variable(0.0)
    first = tf.group(early.assign_add(1.0))
    squares = tf.square(x)
    total = tf.reduce_sum(tf.gather_nd(squares, tf.where(x > 0)), 0)
    assert steps(function([x], [], [first, late.assign(total)])) == [
        ["Greater"],
        "Where",
        ["Square", "GatherNd", "Sum", "AssignAdd", "NoOp", "Assign"],
    ]


def test_partition_cuts_before_a_size_that_comes_from_data():
    x = floats(None)
    size = tf.cast(tf.reduce_sum(tf.exp(x), 0, keepdims=True), tf.int32)
    assert steps(function([x], [tf.fill(size, 1.0)])) == [["Exp"], ["Sum", "Cast", "Fill"]]


def test_partition_keeps_a_read_before_a_later_write_and_devices_apart():
    v = tf.Variable(1.0)
    seen = tf.py_func(lambda x: x, [tf.exp(v)], tf.float32)
    with tf.device("/cpu:1"):
        other = tf.negative(v)
    made = function([], [seen, other], [v.assign(2.0)])
    found = steps(made, device_of=lambda node: node.device)
    assert found.index(["Neg"]) < next(i for i, step in enumerate(found) if "Assign" in step)


def test_poll_deadline_reaches_every_loop():
    inner = lambda y: tf.while_loop(lambda z: z < 1, lambda z: z + 1, [y])
    made = poll_deadline(function([], [tf.while_loop(lambda y: y < 9, lambda y: inner(y) + 1, [0])]))
    assert [node.regions["body"].nodes[0].op.name for node in made.walk() if node.regions] == ["Poll"] * 2


def test_thread_state_makes_variables_and_streams_arguments_and_results():
    x, v, w = floats(), tf.Variable(1.0, name="v"), tf.Variable(1.0, name="w")
    with tf.control_dependencies([v.assign_add(x * w)]):
        y = tf.negative(v)
    assert_prints(
        pure([x], [y, tf.random_uniform([2], seed=3).op.inputs[0].op.inputs[0]]),
        """
        function(%0: float32[], %1: float32[], %2: float32[], %3: uint64[3]):
          %4: float32[] = Mul(%2, %1)
          %5: uint64[3], %6: float32[2] = RandomUniform(%3, [2], dtype=float32)
          %7: float32[] = AssignAdd(%0, %4)
          %8: float32[] = Neg(%7)
          return %7, %8, %6, %5
        """,
    )


def test_thread_state_carries_a_variable_through_a_branch():
    flag, v = tf.placeholder(tf.bool, []), tf.Variable(1.0)
    assert_prints(
        pure([flag], [tf.cond(flag, lambda: v.assign(2.0), lambda: 0.0)]),
        """
        function(%0: float32[], %1: bool[]):
          %2: float32[], %3: float32[] = Cond(%1)
            then_branch():
              %4: float32[] = Assign(%0, 2.0)
              return %4, %4
            else_branch():
              return 0.0, %0
          return %3, %2
        """,
    )


def test_specialize_folds_sizes_and_takes_a_known_branch():
    x, flag = floats(None, 3), tf.placeholder(tf.bool, [])
    flat = tf.reshape(x, [tf.shape(x)[0] * 3])
    assert_prints(
        specialized(
            function([x, flag], [tf.cond(flag, lambda: tf.exp(flat), lambda: -flat)]), (2, 3), np.array(True)
        ),
        """
        function(%0: float32[2,3], %1: bool[]):
          %2: float32[6] = Reshape(%0, [6])
          %3: float32[6] = Exp(%2)
          return %3
        """,
    )


def test_specialize_counts_a_loops_turns_and_types_its_lists():
    x = floats(None, 2)
    made = specialized(function([x], [tf.map_fn(tf.exp, x)]), (5, 2))
    (loop,) = [node for node in made.nodes if node.regions]
    assert loop.attrs == {"bound": 5, "exact": True}
    assert made.results[0].type.shape == (5, 2)


def test_specialize_says_why_xla_cannot_hold_a_loop():
    x = floats(None)
    grown = tf.while_loop(lambda y: y[0] < 1, lambda y: tf.concat([y, y], 0) + 1, [x], name="grow")
    with pytest.raises(NeedsHost, match="changes shape") as caught:
        specialized(function([x], [grown]), (1,))
    assert caught.value.origins[0].name.startswith("grow")


def test_specialize_reports_bad_shapes_unless_they_are_in_a_branch():
    x, y, flag = floats(None), floats(None), tf.placeholder(tf.bool, [])
    with pytest.raises(tf.errors.InvalidArgumentError, match="2 and 3"):
        specialized(function([x, y], [x + y]), (2,), (3,))
    with pytest.raises(NeedsHost, match="2 and 3"):
        specialized(function([x, y, flag], [tf.cond(flag, lambda: x + y, lambda: x)]), (2,), (3,), ())


def test_keep_rounding_parts_arithmetic_from_arithmetic_and_nothing_else():
    x = floats(2, 2)
    assert_prints(
        keep_rounding(function([x], [tf.matmul(-(x * x) + x, x) * x])),
        """
        function(%0: float32[2,2]):
          %1: float32[2,2] = Mul(%0, %0)
          %2: float32[2,2] = Rounded(%1)
          %3: float32[2,2] = Neg(%2)
          %4: float32[2,2] = AddV2(%3, %0)
          %5: float32[2,2] = MatMul(%4, %0)
          %6: float32[2,2] = Mul(%5, %0)
          return %6
        """,
    )


def test_guard_writes_guards_a_slot_before_its_use_and_leaves_rows_alone():
    x, slot, table = floats(), tf.Variable(0.0), tf.Variable([0.0])
    new = tf.exp(x)
    assert_prints(
        guard_writes(pure([x], [-new], [slot.assign(new), tf.scatter_add(table, 0, x)])),
        """
        function(%0: float32[], %1: float32[1], %2: float32[]):
          %3: float32[] = Exp(%2)
          %4: float32[] = Guard(%3, %0)
          %5: float32[] = Neg(%4)
          %6: float32[] = Assign(%0, %4)
          %7: float32[] = Guard(%6, %0)
          %8: float32[1] = ScatterAdd(%1, 0, %2)
          return %7, %8, %5
        """,
    )


@pytest.mark.parametrize("products, barriers", [(4, 0), (12, 3)])
def test_place_barriers_cuts_only_a_long_chain(products, barriers):
    total = x = floats(2, 2)
    for _ in range(products):
        total = total + tf.matmul(total, x)
    assert ops(place_barriers(function([x], [total]))).count("Barrier") == barriers


@pytest.mark.parametrize("keep, draws", [(1.0, False), (0.5, True)])
def test_drop_idle_dropout(keep, draws):
    x, keep_prob = floats(100), floats()
    made = specialized(
        pure([x, keep_prob], [tf.nn.dropout(x, keep_prob)]), None, np.float32([keep]).reshape(()), None
    )
    assert any(isinstance(value, Constant) for node in made.nodes for value in node.inputs)
    assert ("RandomUniform" in ops(drop_idle_dropout(made))) == draws
