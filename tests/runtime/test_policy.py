"""How each step runs follows from counts and sizes, and `lower` says why."""

import itertools
import time

import numpy as np
import pytest

import graphkit as tf
from graphkit.compiler.cost import Work
from graphkit.runtime import cache, policy, profile
from graphkit.runtime.policy import Conditions, History, Way

SMALL, LARGE = Work(10, 1000, 0), Work(10, 10**8, 10**10)


def way(runs, compiles=0, varying=None, heavy=None, **conditions):
    return policy.for_segment(Conditions(**conditions), heavy, History(compiles), runs, 100, varying).way


def test_light_work_is_compiled_once_it_is_hot():
    assert [way(runs) for runs in (0, 15, 16)] == [Way.HOST, Way.HOST, Way.COMPILED]
    assert way(16, compiles=3) is way(16, processes=2) is Way.HOST


def test_the_dearer_a_split_run_the_sooner_its_shapes_are_compiled():
    first_compiled = lambda work: next(n for n in itertools.count() if policy._runs_to_repay(100, work) <= n)
    assert first_compiled(LARGE) == 12 and first_compiled(SMALL) > 1000


def test_capacities_are_few_and_never_far_too_large():
    found, last = set(), 0
    for needed in [*range(1, 1000), *range(1000, 0, -1)]:
        last = policy.capacity(needed, last)
        assert needed <= last <= max(16, 8 * needed)
        found.add(last)
    assert found == {16, 64, 256, 1024}


def test_lower_gives_the_reason_for_each_step():
    x = tf.placeholder(tf.float32, [None])
    grown = tf.while_loop(lambda y: tf.size(y) < 4, lambda y: tf.concat([y, y], 0), [x], name="grow")
    session, feed = tf.Session(), {x: [1.0]}
    assert "op by op, as it is light" in str(tf.lower(session, tf.exp(x), feed))
    assert "compiled whole, as it holds MatMul" in str(tf.lower(session, tf.matmul([x], [x]), feed))
    assert "Unique runs only in Python" in str(tf.lower(session, tf.unique(x)[0], feed))
    assert "changes shape" in tf.lower(session, grown, feed).host_steps[0].reason


def test_lower_prints_the_function_after_any_pass():
    x = tf.placeholder(tf.float32, [None])
    session, y = tf.Session(), x * x + 1
    assert "float32[n0] = Mul" in str(tf.lower(session, y, {x: [1, 2]}, after="name_sizes"))
    assert "= Segment()" in str(tf.lower(session, y, {x: [1, 2]}, after="partition"))
    assert "float32[2] = Rounded" in str(tf.lower(session, y, {x: [1, 2]}, after="keep_rounding"))
    with pytest.raises(ValueError, match="no pass 'unroll', only from_graph, widen_sums"):
        tf.lower(session, y, {x: [1, 2]}, after="unroll")


def trained_over_five_batch_sizes():
    random = np.random.RandomState(0)
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None, 256])
        y = tf.tanh(tf.matmul(x, w := tf.Variable(random.randn(256, 256).astype("f") / 16)))
        train = tf.train.AdamOptimizer(0.01).minimize(tf.reduce_mean(tf.square(y - x)))
        batches = [random.randn(n, 256).astype("f") for n in range(300, 350, 10)]
        session.run(tf.global_variables_initializer())
        for step in range(100):
            session.run(train, {x: batches[step % 5]})
        return session.run(w).tobytes()


def test_neither_the_clock_nor_the_cache_changes_a_bit(monkeypatch):
    choices = []
    monkeypatch.setattr(profile, "note_decision", lambda what, decision: choices.append(decision))
    monkeypatch.setattr(policy, "_PAYBACK", 0.05)  # So that a short run both splits and compiles late.
    cache.clear()
    cold, made = trained_over_five_batch_sizes(), choices.copy()
    ways = [decision.way for decision in made]
    assert Way.COMPILED in ways[ways.index(Way.SPLIT) :]
    choices.clear()
    monkeypatch.setattr(time, "perf_counter", itertools.count(step=1000.0).__next__)
    assert trained_over_five_batch_sizes() == cold and choices == made
