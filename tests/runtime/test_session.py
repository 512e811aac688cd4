"""What a session promises about plans, buffers, threads and interruptions."""

import os
import signal
import threading
import time

import numpy as np
import pytest

import graphkit as tf
from graphkit.compiler.passes import partition
from graphkit.runtime import cache, settings
from graphkit.runtime.segment import Segment


def start():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def compiled(session, fetches, feed):
    """How many programs the segments of a run hold."""
    plan, _ = session.plan(fetches, feed)
    return sum(len(step.compiled.bindings) for step in plan.program.steps if isinstance(step, Segment))


def regression():
    x, rate = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [])
    w = tf.Variable(np.ones((3, 2), np.float32))
    loss = tf.reduce_mean(tf.square(tf.matmul(x, w) - 1))
    return x, rate, w, loss, tf.train.AdamOptimizer(rate).minimize(loss)


def test_a_training_step_is_one_program_that_donates_its_variables():
    x, rate, _, loss, train = regression()
    lowering = tf.lower(start(), [loss, train], {x: np.ones((4, 3)), rate: 0.1})
    assert [step.on_host for step in lowering.steps] == [False]
    assert lowering.stablehlo.count("tf.aliasing_output") + lowering.stablehlo.count("jax.buffer_donor") == 5
    assert "stablehlo.dot_general" in str(lowering) and "callback" not in str(lowering)


def test_lowering_changes_nothing_and_shows_host_steps():
    v, x = tf.Variable(1.0), tf.placeholder(tf.float32, [None])
    update = v.assign_add(tf.reduce_sum(tf.boolean_mask(x, x > 0)))
    session = start()
    assert "host: Where" in str(tf.lower(session, update, {x: [1, -1]}))
    assert session.run(v) == 1


@pytest.mark.usefixtures("as_on_a_gpu")
def test_fed_values_do_not_recompile():
    x, rate, _, _, train = regression()
    session = start()
    for step in range(4):
        feed = {x: np.full((4, 3), step), rate: 0.1 / (step + 1)}
        session.run(train, feed)
    assert compiled(session, train, feed) == 1


@pytest.mark.usefixtures("as_on_a_gpu")
def test_a_step_is_traced_once(monkeypatch):
    from graphkit.backends.xla.emit import Emitter

    cache.clear()
    traces, trace = [], Emitter.call
    monkeypatch.setattr(Emitter, "call", lambda *args: traces.append(1) or trace(*args))
    x, rate, w, loss, train = regression()
    session = start()
    for _ in range(4):
        session.run(train, {x: np.ones((2, 3)), rate: 0.1})
    assert len(traces) == 1


@pytest.mark.usefixtures("as_on_a_gpu")
def test_shapes_that_keep_changing_stop_compiling_and_keep_the_numbers():
    x, rate, w, loss, train = regression()
    batches = [np.random.RandomState(n).randn(n, 3) for n in range(1, 16)]
    session = start()
    with settings.using(engine="numpy"):
        plain = start()
    for batch in batches:
        feed = {x: batch, rate: 0.1}
        np.testing.assert_allclose(
            session.run([loss, train], feed)[0], plain.run([loss, train], feed)[0], 1e-4
        )
    np.testing.assert_allclose(session.run(w), plain.run(w), 1e-4)
    assert compiled(session, [loss, train], feed) == 1  # Padded programs serve the other shapes.


@pytest.mark.usefixtures("as_on_a_gpu")
def test_initialisers_and_assigns_compile_nothing():
    v = tf.Variable(tf.truncated_normal([20, 20]))
    session, assign = start(), v.assign(tf.zeros([20, 20]))
    session.run(assign)
    assert compiled(session, v.initializer, {}) == compiled(session, assign, {}) == 0


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
def test_variables_share_no_buffer_with_feeds_results_or_each_other(engine):
    x = tf.placeholder(tf.float32, [4096])
    a, b = tf.Variable(tf.zeros([4096])), tf.Variable(tf.zeros([4096]))
    with settings.using(engine=engine):
        session = start()
    fed = np.ones(4096, np.float32)
    result = session.run(b.assign(a.assign(x)), {x: fed})
    fed += 5
    result += 7
    session.run(a.assign_add(tf.ones([4096])))
    assert [set(value) for value in session.run([a, b])] == [{2}, {1}]


@pytest.mark.parametrize("dtype", [tf.float32, tf.int32])
@pytest.mark.usefixtures("on_either_device")
def test_threads_lose_no_update(dtype):
    v = tf.Variable(tf.zeros([8], dtype))
    bump, session = v.assign_add(tf.ones([8], dtype)).op, start()
    threads = [
        threading.Thread(target=lambda: [session.run([bump, v]) for _ in range(200)]) for _ in range(6)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(session.run(v)) == {1200}


@pytest.mark.usefixtures("on_either_device")
def test_ctrl_c_leaves_the_variables_whole():
    a, b = tf.Variable(tf.zeros([1000])), tf.Variable(tf.zeros([1000]))
    step, session = tf.group(a.assign_add(tf.ones([1000])), b.assign_sub(tf.ones([1000]))), start()
    session.run(step)
    interrupted = 0
    for delay in np.random.RandomState(0).uniform(0, 0.003, 40):
        timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
        try:
            timer.start()
            while timer.is_alive():  # Python drops an interrupt that lands in a finalizer.
                session.run(step)
            time.sleep(0.01)
        except KeyboardInterrupt:
            interrupted += 1
        assert not np.add(*session.run([a, b])).any()
    assert interrupted > 30


def test_a_failed_check_skips_dense_and_sparse_writes():
    table, i = tf.Variable(tf.ones([3, 2])), tf.placeholder(tf.int32, [1])
    w = tf.Variable(tf.ones([2, 2]))
    train = tf.train.AdagradOptimizer(0.1).minimize(tf.matmul(tf.gather(table, i), w))
    session = start()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)3.*\[0, 3\).*test_session.py:\d+"):
        session.run(train, {i: [3]})
    assert all((value == 1).all() for value in session.run([table, w]))


@pytest.mark.slow
def test_a_very_deep_graph_builds_runs_and_differentiates():
    x = y = tf.placeholder(tf.float64, [])
    for _ in range(20000):
        y = -y
    assert start().run([y, tf.gradients(y, x)[0]], {x: 3}) == [3, 1]


def test_a_very_long_step_is_compiled_in_pieces(monkeypatch):
    monkeypatch.setattr(partition, "LONGEST", 16)
    w = tf.Variable([[1.5]], dtype=tf.float64)
    y = w
    for _ in range(9):
        y = tf.matmul(y, w)
    train, session = tf.train.GradientDescentOptimizer(1e-3).minimize(y), start()
    assert len(tf.lower(session, [y, train]).segments) > 2
    assert session.run([y, train, w])[::2] == [1.5**10, pytest.approx(1.5 - 1e-2 * 1.5**9)]


def test_build_errors_name_the_node_and_the_users_line():
    with pytest.raises(ValueError, match=r"'product'.*\(2, 3\).*test_session.py:\d+"):
        tf.matmul(tf.ones([2, 3]), tf.ones([2, 3]), name="product")


def test_64_bit_mode_stays_off_outside_a_run():
    import jax

    x = tf.placeholder(tf.float64, [1, 1])
    assert start().run(tf.matmul(x, x), {x: [[1 + 1e-12]]}) > 1
    assert jax.numpy.ones(1).dtype == np.float32


@pytest.mark.parametrize("bounded", [True, False])
def test_second_derivative_through_a_loop(bounded):
    x, n = tf.placeholder(tf.float64, []), tf.placeholder(tf.int32, [])
    y = tf.while_loop(lambda i, y: i < (3 if bounded else n), lambda i, y: (i + 1, y * x), [0, x])[1]
    (slope,) = tf.gradients(y, x)
    assert start().run([y, slope, tf.gradients(slope, x)[0]], {x: 2, n: 3}) == [16, 32, 48]


def test_a_loop_with_its_gradient_is_one_program():
    x = tf.placeholder(tf.float32, [None, 2])
    y = tf.scan(lambda a, e: tf.cond(e[0] > 0, lambda: tf.tanh(a * e), lambda: a + e), x)
    lowering = tf.lower(start(), tf.gradients(y, x), {x: np.ones((5, 2))})
    assert len(lowering.steps) == 1 and lowering.stablehlo.count("stablehlo.while") == 2


def test_eager_execution_cannot_start_once_a_graph_has():
    tf.constant(1)
    with pytest.raises(ValueError, match="at program startup"):
        tf.enable_eager_execution()


def test_a_sparse_update_on_the_host_changes_rows_in_place_unless_the_table_is_in_use():
    table, rows = tf.Variable(tf.zeros([4, 2])), tf.placeholder(tf.int32, [None])
    update = tf.scatter_add(table, rows, 1.0).op
    with settings.using(engine="numpy"):
        session = start()
    address = lambda: session.snapshot([table._as_graph_element()])[0].ctypes.data
    session.run(update, {rows: [3]})  # The first takes a copy for itself.
    before = address()
    session.run(update, {rows: [0]})
    assert address() == before
    for show in (lambda x: x, lambda x: x[1:].T, memoryview):
        held = show(session.snapshot([table._as_graph_element()])[0])
        then = np.array(held)
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(update, {rows: [4]})
        session.run(update, {rows: [1]})
        np.testing.assert_array_equal(held, then)
    assert session.run(table)[:, 0].tolist() == [1, 3, 0, 1]


@pytest.mark.parametrize("dtype", [tf.string, tf.bfloat16, tf.bool, tf.complex64])
def test_rows_of_any_dtype_are_updated_on_the_host(dtype):
    values = tf.constant(["", "a"]) if dtype is tf.string else tf.cast([0, 1], dtype)
    table = tf.Variable(values)
    with settings.using(engine="numpy"):
        session = start()
    session.run(tf.scatter_update(table, [0], values[1:]))
    session.run(tf.scatter_update(table, [1], values[:1]))
    found, expected = session.run([table, values[::-1]])
    assert found.dtype == expected.dtype and found.tolist() == expected.tolist()


def test_reset_is_refused():
    with pytest.raises(tf.UnsupportedError, match="close the session"):
        tf.Session.reset("")
