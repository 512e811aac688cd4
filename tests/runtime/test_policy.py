"""How each step runs follows from counts and sizes, and `lower` says why."""

import itertools
import threading
import time

import jax
import numpy as np
import pytest

import graphkit as tf
from graphkit.runtime import cache, policy, profile
from graphkit.runtime.policy import Way


@pytest.fixture
def ways(monkeypatch):
    found = []
    monkeypatch.setattr(profile, "note_decision", lambda what, decision: found.append(decision.way))
    return found


@pytest.mark.usefixtures("as_on_a_gpu")
def test_light_work_is_compiled_once_it_is_hot(ways):
    x, session = tf.placeholder(tf.float32, [None]), tf.Session()
    y = tf.exp(x)
    for _ in range(20):
        session.run(y, {x: [1]})
    assert ways == [Way.HOST] * 16 + [Way.COMPILED]


@pytest.mark.parametrize("function, ends_compiled", [(tf.tanh, False), (lambda x: tf.roll(x, 1, 0), True)])
def test_a_cpu_compiles_only_what_the_executor_leaves_to_numpy(function, ends_compiled, ways):
    x, session = tf.placeholder(tf.float32, [None, 100]), tf.Session()
    y = tf.reduce_sum(function(tf.matmul(x, tf.eye(100))))
    for _ in range(100):
        session.run(y, {x: np.zeros((50000, 100), "f")})
    assert ways[:10] == [Way.HOST] * 10 and (Way.COMPILED in ways) == ends_compiled


def test_capacities_are_few_and_never_far_too_large():
    sizes = np.arange(1000)
    room = policy.capacities(sizes, [])
    assert (sizes <= room).all() and (room <= np.maximum(8, 2 * sizes)).all() and len(set(room)) == 8


def test_lower_gives_the_reason_for_each_step(request):
    x = tf.placeholder(tf.float32, [None])
    grown = tf.while_loop(lambda y: tf.size(y) < 4, lambda y: tf.concat([y, y], 0), [x], name="grow")
    assert "op by op, as its runs at these shapes have not repaid" in str(
        tf.lower(tf.Session(), -x, {x: [1]})
    )
    request.getfixturevalue("as_on_a_gpu")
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
    assert "= Group(" in str(tf.lower(session, y, {x: [1, 2]}, after="executor.group_elementwise"))
    with pytest.raises(ValueError, match="no pass 'unroll', only from_graph, widen_sums"):
        tf.lower(session, y, {x: [1, 2]}, after="unroll")


def trained_over_three_batch_sizes():
    random = np.random.RandomState(0)
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None, 256])
        y = tf.atan(tf.matmul(x, w := tf.Variable(random.randn(256, 256).astype("f") / 16)))
        train = tf.train.AdamOptimizer(0.01).minimize(tf.reduce_mean(tf.square(y - x)))
        batches = [random.randn(n, 256).astype("f") for n in range(300, 330, 10)]
        session.run(tf.global_variables_initializer())
        for step in range(100):
            session.run(train, {x: batches[step % 3]})
        return session.run(w).tobytes()


def test_neither_the_clock_nor_the_cache_changes_a_bit(ways, monkeypatch):
    monkeypatch.setattr(policy, "_PER_PYTHON_NODE", 0.1)  # So that a short run compiles.
    cache.clear()
    cold, chosen = trained_over_three_batch_sizes(), ways.copy()
    assert chosen[:6] == [Way.HOST] * 6 and Way.COMPILED in chosen
    ways.clear()
    monkeypatch.setattr(time, "perf_counter", itertools.count(step=1000.0).__next__)
    assert trained_over_three_batch_sizes() == cold and ways == chosen


def test_a_sum_of_many_arrays_is_no_reason_to_compile(ways):
    x, w = tf.placeholder(tf.float32, [256, 256]), tf.Variable(tf.zeros([256, 256]))
    step, session = w.assign_add(tf.add_n([tf.matmul(x, x)] * 100)).op, tf.Session()
    session.run(w.initializer)
    for _ in range(100):
        session.run(step, {x: np.eye(256)})
    assert set(ways) == {Way.HOST} and session.run(w)[0, 0] == 10000


def test_xla_compiles_on_another_thread_while_the_runs_go_on(ways, monkeypatch):
    monkeypatch.setattr(policy, "_PER_PYTHON_NODE", 0.02)
    cache.clear()
    jax.clear_caches()
    x, session, compilers = tf.placeholder(tf.float32, [3, 3]), tf.Session(), []
    w = tf.Variable(tf.eye(3))
    step = w.assign_add(tf.roll(tf.matmul(x, x), 1, 0))
    session.run(w.initializer)

    def note(event, *_, **__):
        compilers.extend([threading.current_thread()] * ("backend_compile" in event))

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        found = [session.run(step, {x: np.ones((3, 3))}) for _ in range(100)]
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
    np.testing.assert_array_equal(found, np.eye(3) + 3 * np.arange(1, 101)[:, None, None])
    assert ways[-1] is Way.COMPILED and len(compilers) == 1 and compilers != [threading.current_thread()]
