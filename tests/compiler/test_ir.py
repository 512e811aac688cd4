"""From a graph to a Function, and what can be asked of one."""

from dataclasses import replace

import numpy as np
import pytest
from functions import assert_prints, function, ops, specialized

import graphkit as tf
from graphkit.compiler import cost, trips
from graphkit.compiler.rewrite import verify
from graphkit.compiler.staging import stage
from graphkit.compiler.structure import structure
from graphkit.graph.registry import OPS


def test_only_what_the_fetches_need_is_kept_and_feeds_cut_the_graph():
    x = tf.placeholder(tf.float32, [None, 3])
    middle = tf.exp(x)
    tf.square(middle)
    assert_prints(
        function([middle], [tf.identity(-middle)]),
        """
        function(%0: float32[n0,3]):
          %1: float32[n1,3] = Neg(%0)
          return %1
        """,
    )


def test_a_loop_carries_only_what_is_needed():
    x = tf.placeholder(tf.float32, [])
    _, kept, _ = tf.while_loop(lambda i, *_: i < 3, lambda i, a, b: (i + 1, -a, tf.exp(b)), [0, x, x])
    assert_prints(
        function([x], [kept]),
        """
        function(%0: float32[]):
          %1: int32[], %2: float32[], %3: int32[] = While(0, %0)
            cond(%4: int32[], %5: float32[]):
              %6: bool[] = Less(%4, 3)
              return %6
            body(%7: int32[], %8: float32[]):
              %9: int32[] = AddV2(%7, 1)
              %10: float32[] = Neg(%8)
              return %9, %10
          return %2
        """,
    )


def test_control_dependencies_become_tokens_and_variables_cells():
    v = tf.Variable(1.0, name="v")
    with tf.control_dependencies([v.assign_add(2.0)]):
        read = tf.negative(v)
    assert_prints(
        function([], [read]),
        """
        function():
          %0: float32[] = AssignAdd(@v, 2.0) token %1
          %2: float32[] = Neg(@v) after %1
          return %2
        """,
    )


def test_the_verifier_finds_a_use_before_its_definition_and_a_second_definition():
    x = tf.placeholder(tf.float32, [])
    made = function([x], [tf.exp(-x)])
    with pytest.raises(AssertionError, match="Exp.*undefined"):
        verify(replace(made, nodes=made.nodes[::-1]))
    with pytest.raises(AssertionError, match="second time"):
        verify(replace(made, nodes=(made.nodes[0], *made.nodes)))


def test_structure_ignores_names_and_seeds_and_nothing_else():
    def key(scale=2.0, seed=1, flip=False, swap=False, dtype=tf.float32):
        x, w = tf.placeholder(dtype, [2, 2]), tf.Variable(tf.zeros([2, 2], dtype))
        y = tf.matmul(*([w, x] if swap else [x, w]), transpose_a=flip)
        return structure(function([x], [y * scale + tf.random_normal([], dtype=dtype, seed=seed)]))

    assert key() == key() == key(seed=2)
    others = [key(scale=3.0), key(scale=0.0), key(scale=-0.0), key(flip=True), key(swap=True)]
    assert len({key(), key(dtype=tf.float64), *others}) == 7


def test_staging_finds_the_sizes_and_says_why_a_loop_needs_the_host():
    x, n = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.int32, [])
    grown = tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, y + tf.reduce_sum(tf.ones([i]))), [0, 0.0])
    made = function([x, n], [tf.zeros([n + tf.size(x)]), grown[1]])
    staging = stage(made)
    assert [param in staging.known for param in made.params] == [False, True]
    assert {node.op.name for node in made.nodes if node in staging.folds} == {"Size", "AddV2", "Pack"}
    ((loop, reason),) = staging.host.items()
    assert loop.op.name == "While" and "is a size" in reason


@pytest.mark.parametrize(
    "test, step, want",
    [
        (lambda i, y: i < 10, 3, (4, True)),
        (lambda i, y: i <= 9, 3, (4, True)),
        (lambda i, y: i > -5, -1, (5, True)),
        (lambda i, y: (i < 10) & (y < 3), 1, (10, False)),
        (lambda i, y: i < 10, -1, (None, False)),
    ],
)
def test_trip_counts(test, step, want):
    y = tf.while_loop(test, lambda i, y: (i + step, y * 2), [0, 1.0])[1]
    assert trips.trips(function([], [y]).nodes[0]) == want


def test_memory_follows_from_the_types():
    a, b = tf.placeholder(tf.float32, [2, 3]), tf.placeholder(tf.float32, [3, 5])
    made = specialized(function([a, b], [tf.exp(-tf.matmul(a, b))]))
    assert ops(made) == ["MatMul", "Neg", "Exp"]
    assert cost.peak_bytes(made) == 2 * 10 * np.float32().itemsize


def test_traits_that_need_another_have_it():
    assert [op.name for op in OPS.values() if op.checks and not op.elementwise] == []
    assert [op.name for op in OPS.values() if op.cost and (op.elementwise or op.moves_data)] == []
