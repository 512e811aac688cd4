"""What sessions do on a GPU and not on a CPU, with the CPU standing in."""

import os
import subprocess
import sys
import threading
import types

import jax
import numpy as np
import pytest
import stand_in

import graphkit as tf
from graphkit.backends.xla import capture, options
from graphkit.runtime import cache, gpus, policy, settings

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.fixture
def gpu(monkeypatch):
    stand_in.pretend(monkeypatch.setattr)
    yield
    cache.clear()


def started():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def summing():
    x, total = tf.placeholder(tf.float32, [256, 256]), tf.Variable(tf.zeros([256, 256]))
    return x, total, total.assign_add(tf.matmul(x, tf.eye(256))).op


def test_a_run_that_fetches_nothing_returns_early_and_its_feed_may_change():
    x, total, step = summing()
    session, fed = started(), jax.device_get(jax.numpy.zeros((256, 256))).copy()
    for i in range(40):
        fed[:] = i
        session.run(step, {x: fed})
        fed[:] = -1000
    assert session.context.store.unfinished is not None
    assert (session.run(total) == sum(range(40))).all() and session.context.store.unfinished is None


@pytest.mark.parametrize("then", ["step", "read", "close"])
def test_a_failure_of_the_device_is_raised_by_what_comes_next(then):
    x, total, step = summing()
    session, feed = started(), {x: np.ones((256, 256))}
    for _ in range(3):
        session.run(step, feed)

    def fail():
        raise jax.errors.JaxRuntimeError("INTERNAL: the device is gone")

    session.context.store.unfinished.args[0].block_until_ready()
    wait = session.context.store.unfinished.func
    session.context.store.unfinished = lambda: wait(types.SimpleNamespace(block_until_ready=fail))
    actions = {
        "step": lambda: session.run(step, feed),
        "read": lambda: session.run(total),
        "close": session.close,
    }
    with pytest.raises(tf.errors.InternalError, match="the device is gone"):
        actions[then]()


def test_a_failed_check_is_raised_by_its_own_run():
    x, total = tf.placeholder(tf.float32, []), tf.Variable(0.0)
    step, session = total.assign_add(tf.check_numerics(x, "fed")).op, started()
    for _ in range(4):
        session.run(step, {x: 1})
    with pytest.raises(tf.errors.InvalidArgumentError, match="fed"):
        session.run(step, {x: np.nan})
    assert session.run(total) == 4


def test_a_counted_loop_reports_its_first_failure_and_writes_nothing_after_it():
    xs, total = tf.placeholder(tf.float32, [6]), tf.Variable(0.0, use_resource=True)

    def turn(i):
        with tf.control_dependencies([tf.Assert(xs[i] > 0, ["turn", i])]):
            with tf.control_dependencies([total.assign_add(xs[i])]):
                return i + 1

    loop, session = tf.while_loop(lambda i: i < 6, turn, [0]), started()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"turn\W+2"):
        session.run(loop, {xs: [1, 2, -4, 8, -16, 32]})
    assert session.run(total) == 3


@pytest.mark.parametrize("place, message", [(lambda i: i + 1, "index 4"), (lambda i: i - i, "twice|already")])
def test_list_indices_that_are_not_proved_are_still_checked(place, message):
    x = tf.placeholder(tf.float32, [])
    turn = lambda i, rows: (i + 1, rows.write(place(i), x))
    rows = tf.while_loop(lambda i, rows: i < 4, turn, (0, tf.TensorArray(tf.float32, 4)))[1]
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        tf.Session().run(rows.stack(), {x: 1})


@pytest.mark.parametrize("is_faulty", [False, True])
def test_a_captured_program_takes_over_only_if_it_agrees(is_faulty, monkeypatch):
    monkeypatch.setattr(policy, "_CALLS_BEFORE_CAPTURE", 3)
    if is_faulty:
        agree, off = capture.agree, lambda f: lambda *a: jax.tree.map(lambda x: x * 2, f(*a))
        monkeypatch.setattr(capture, "agree", lambda proven, captured, *a: agree(proven, off(captured), *a))
    x, total, step = summing()
    session = started()
    for _ in range(10):
        session.run(step, {x: np.ones((256, 256))})
        for thread in threading.enumerate():
            if thread.name == "graphkit compile":
                thread.join()
    assert session.context.store.borrower.executable.is_captured != is_faulty
    assert (session.run(total) == 10).all()


def test_the_products_inside_a_resize_keep_float32():
    x = tf.placeholder(tf.float32, [1, 64, 64, 3])
    text = tf.lower(tf.Session(), tf.image.resize_area(x, [2, 2]), {x: np.ones(x.shape)}).stablehlo
    assert text.count("dot_general") == text.count("precision = [HIGHEST, HIGHEST]") == 2


def test_prefetched_batches_need_no_second_compile():
    rows = tf.data.Dataset.from_tensors(np.ones((256, 256), np.float32)).repeat().prefetch(1)
    total = tf.Variable(tf.zeros([256, 256]))
    step = total.assign_add(tf.matmul(rows.make_one_shot_iterator().get_next(), tf.eye(256))).op
    session, compiles = started(), []
    note = lambda event, seconds, **more: compiles.append(event) if "backend_compile" in event else None
    session.run(step)
    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        for _ in range(4):
            session.run(step)
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
    assert not compiles and (session.run(total) == 5).all()


def test_denormal_numbers_are_flushed_unless_there_is_float16():
    flushes = lambda dtype: options.for_platform("cuda", jax.make_jaxpr(abs)(np.ones(2, dtype)))[
        "xla_gpu_ftz"
    ]
    assert flushes(np.float32) and not flushes(np.float16)


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "max", "min"])
def test_sorted_segments_are_reduced_on_the_device(name):
    data, ids = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.int32, [None])
    y = getattr(tf, f"segment_{name}")(tf.matmul(data, tf.eye(2)), ids)
    rows, session = np.float32([[1, -2], [3, -4], [5, -6]]), tf.Session()
    want = [getattr(np, name)(rows[:2], 0), [name == "prod"] * 2, rows[2]]
    np.testing.assert_array_equal(session.run(y, {data: rows, ids: [0, 0, 2]}), want)
    assert len(tf.lower(session, y, {data: rows, ids: [0, 0, 2]}).segments) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="not increasing"):
        session.run(y, {data: rows, ids: [1, 0, 2]})


def test_a_sparse_segment_still_refuses_an_index_out_of_range():
    """TensorFlow runs it on the CPU."""
    rows = tf.placeholder(tf.int32, [2])
    with pytest.raises(tf.errors.InvalidArgumentError, match="holds 3"):
        tf.Session().run(tf.sparse_segment_sum(tf.ones([3, 2]), rows, [0, 0]), {rows: [0, 3]})


def test_indices_are_lenient_unless_the_user_says_otherwise():
    ids = tf.placeholder(tf.int32, [1])
    rows = tf.gather([1.0, 2.0], ids)
    assert tf.Session().run(rows, {ids: [-1]}) == [0]
    with settings.using(lenient_indices=False), pytest.raises(tf.errors.InvalidArgumentError):
        tf.Session().run(rows, {ids: [-1]})


@pytest.mark.parametrize(
    "given, fraction, want",
    [
        ({}, 0, {"XLA_CLIENT_MEM_FRACTION": "0.9"}),
        ({}, 0.3, {"XLA_CLIENT_MEM_FRACTION": "0.3"}),
        ({"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.5"}, 0.3, {"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.5"}),
    ],
)
def test_one_share_of_the_memory_is_asked_for(given, fraction, want, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(given))
    monkeypatch.setattr(gpus, "has_driver", lambda: True)
    gpus.limit_memory(fraction=fraction)
    gpus.prepare()
    assert os.environ == want


def test_jax_is_told_of_the_visible_gpus_and_keeps_a_cpu():
    text = "from graphkit.runtime import gpus; gpus.prepare([2, 1]); import jax; v = jax.config.values; "
    text += "print(v['jax_platforms'], v['jax_cuda_visible_devices'])"
    printed = subprocess.check_output(
        [sys.executable, "-c", text], env=os.environ | {"JAX_PLATFORMS": "cuda"}
    )
    assert printed == b"cuda,cpu 1,2\n"


def test_a_profile_leaves_jax_alone_until_the_first_run(tmp_path):
    (tmp_path / "script.py").write_text("import sys, tensorflow; print('jax' in sys.modules)")
    words = [sys.executable, "-m", "graphkit", "run", "--profile", "script.py"]
    assert subprocess.check_output(words, cwd=tmp_path) == b"False\n"
