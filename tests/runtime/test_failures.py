"""What a run leaves behind when it is interrupted, runs out of memory or time, or meets a fault."""

import time

import numpy as np
import pytest

import graphkit as tf
from graphkit.backends.xla import registry
from graphkit.graph.registry import OPS
from graphkit.runtime import cache, settings
from graphkit.runtime.settings import ENGINES


def start(engine="auto"):
    with settings.using(engine=engine):
        session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def break_kernel(monkeypatch, name, error):
    def kernel(*args, **attrs):
        raise error

    cache.clear()
    monkeypatch.setattr(OPS[name], "kernel", kernel)
    monkeypatch.setattr(registry, "_candidates", lambda *args: ())


@pytest.mark.parametrize("engine", ENGINES)
def test_running_out_of_memory_leaves_the_variables_as_they_were(engine):
    x, w = tf.placeholder(tf.float32, [None, 1]), tf.Variable([[1.0]])
    pairs = tf.matmul(tf.matmul(x, w), x, transpose_b=True)
    step = tf.train.create_global_step()
    train = tf.train.AdamOptimizer().minimize(tf.reduce_sum(tf.matmul(tf.tanh(pairs), pairs)), step)
    session = start(engine)
    for _ in range(3):
        session.run(train, {x: np.ones((2, 1))})
    before = session.run(tf.global_variables())
    for _ in range(2):
        with pytest.raises(tf.errors.ResourceExhaustedError):
            session.run(train, {x: np.ones((2 * 10**6, 1))})
        np.testing.assert_equal(session.run(tf.global_variables()), before)
    session.run(train, {x: np.ones((2, 1))})
    assert session.run(step) == 4


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_step_that_is_cut_short_on_the_host_is_undone(error, engine, monkeypatch):
    table, dense, fresh = tf.Variable(tf.zeros([3, 2])), tf.Variable(0.0), tf.Variable(0.0, collections=[])
    writes = [tf.scatter_add(table, [0, 0], 1.0), tf.scatter_add(table, [2], 1.0), dense.assign_add(1.0)]
    with tf.control_dependencies([*writes, fresh.assign(1.0)]):
        last = tf.atan(tf.fill([100], dense))
    session = start(engine)
    break_kernel(monkeypatch, "Atan", error())
    with pytest.raises((KeyboardInterrupt, tf.errors.ResourceExhaustedError)):
        session.run(last)
    assert not session.run(table).any() and session.run(dense) == 0
    assert not session.run(tf.is_variable_initialized(fresh))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_write_that_comes_before_a_failed_check_stays(engine):
    before, after, ok = tf.Variable(0.0), tf.Variable(0.0), tf.placeholder(tf.bool, [])
    with tf.control_dependencies([before.assign_add(1.0)]):
        check = tf.Assert(ok, ["not ok"])
    with tf.control_dependencies([check]):
        step = after.assign_add(1.0)
    session = start(engine)
    with pytest.raises(tf.errors.InvalidArgumentError, match="not ok"):
        session.run(step, {ok: False})
    assert session.run([before, after]) == [1, 0]


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
@pytest.mark.parametrize("error", [TypeError, ValueError, IndexError, AttributeError])
@pytest.mark.parametrize("in_loop", [False, True])
def test_a_fault_in_a_kernel_is_not_blamed_on_the_user(engine, error, in_loop, monkeypatch):
    x = tf.placeholder(tf.float32, [])
    y = tf.while_loop(lambda y: y < 5, tf.exp, [x]) if in_loop else tf.exp(x)
    session = start(engine)
    break_kernel(monkeypatch, "Exp", error("broken"))
    with pytest.raises(tf.errors.InternalError, match="(?s)fault in graphkit.*broken.*test_failures.py"):
        session.run(y, {x: 1})


@pytest.mark.parametrize("engine", ["numpy", "native", "always"])
def test_a_time_limit_ends_an_endless_loop_inside_another_and_skips_later_writes(engine):
    v, limit = tf.Variable(0.0), tf.placeholder(tf.float32, [])
    inner = lambda y: tf.while_loop(lambda z: z < limit, lambda z: tf.minimum(z + 1, 100), [y])
    step = v.assign_add(tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, inner(y)), [0, 0.0])[1])
    session, options = start(engine), tf.RunOptions(timeout_in_ms=200)
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(step, {limit: 101}, options=options)
    assert session.run(step, {limit: 7}) == 7
    assert session.run(step, {limit: 7}, options=tf.RunOptions(timeout_in_ms=60000)) == 14


def test_compiling_does_not_count_against_a_time_limit(monkeypatch):
    from graphkit.backends.xla import options

    slow = options.for_platform
    monkeypatch.setattr(options, "for_platform", lambda *args: time.sleep(2.5) or slow(*args))
    cache.clear()
    y = tf.while_loop(lambda y: y < 1000, lambda y: y + 1, [tf.placeholder_with_default(0.0, [])])
    assert start("always").run(y, options=tf.RunOptions(timeout_in_ms=2000)) == 1000
