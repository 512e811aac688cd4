"""Programs are found by their structure."""

import gc
import weakref

import numpy as np
import pytest

import graphkit as tf
from graphkit.backends.xla import executable
from graphkit.runtime import cache


@pytest.fixture
def compiles(monkeypatch, as_on_a_gpu):
    cache.clear()
    made, original = [], executable.Executable
    monkeypatch.setattr(executable, "Executable", lambda *args: made.append(1) or original(*args))
    return made


def descent(w, x, rate):
    return tf.train.GradientDescentOptimizer(rate).minimize(tf.reduce_sum(tf.matmul(x, w)), var_list=[w])


def test_one_step_built_ten_times_compiles_once(compiles):
    x, session = tf.placeholder(tf.float32, [1, 1]), tf.Session()
    for _ in range(10):
        w = tf.Variable([[1.0]])
        session.run(w.initializer)
        session.run(descent(w, tf.nn.dropout(x, rate=1e-9), 0.25), {x: [[2]]})
        assert session.run(w) == 0.5
    assert len(compiles) == 1


def test_sessions_and_graphs_share_a_program_which_keeps_none_alive(compiles):
    graphs = []
    for _ in range(3):
        with tf.Graph().as_default() as graph, tf.Session() as session:
            x = tf.placeholder(tf.float32, [1, 1])
            assert session.run(tf.matmul(x, x), {x: [[3]]}) == 9
        graphs.append(weakref.ref(graph))
    del graph, session, x
    gc.collect()
    assert len(compiles) == 1 and [graph() for graph in graphs] == [None] * 3


def test_a_constant_that_changes_becomes_an_argument(compiles):
    x, w, session = tf.placeholder(tf.float32, [1, 1]), tf.Variable([[0.0]]), tf.Session()
    session.run(w.initializer)
    for rate in range(1, 11):
        session.run(descent(w, x, float(rate)), {x: [[1]]})
    assert (session.run(w), len(compiles)) == (-55, 2)


def test_large_constants_are_arguments_from_the_start(compiles):
    x, session = tf.placeholder(tf.float32, [3000, 1]), tf.Session()
    for n in range(3):
        row = np.float32([[n, 1] * 1500])
        assert session.run(tf.matmul(row, x), {x: np.ones((3000, 1))}) == 1500 * (n + 1)
    assert len(compiles) == 1


def test_a_shared_program_blames_the_callers_own_node(compiles):
    x, i, session = tf.placeholder(tf.float32, [1, 1]), tf.placeholder(tf.int32, []), tf.Session()
    for name in ("first", "second"):
        row = tf.gather(tf.matmul(x, x), i, name=name)
        with pytest.raises(tf.errors.InvalidArgumentError) as caught:
            session.run(row, {x: [[1]], i: 1})
        assert caught.value.op is row.op
    assert len(compiles) == 1


def test_an_unfetched_node_changes_no_program():
    x, w = tf.placeholder(tf.int32, [2]), tf.Variable(tf.ones([3, 2]))
    train = tf.train.AdamOptimizer().minimize(tf.gather(w * w, x))
    init = tf.global_variables_initializer()

    def text():
        with tf.Session() as session:
            session.run(init)
            return tf.lower(session, train, {x: [0, 1]}).stablehlo

    before = text()
    for op in tf.get_default_graph().get_operations():
        for tensor in op.outputs:
            tf.square(tensor) if tensor.dtype.is_floating else None
    assert text() == before


def test_a_variable_that_changes_shape_gets_another_program():
    v, x = tf.Variable([[1.0]], validate_shape=False), tf.placeholder(tf.float32)
    total = tf.reduce_sum(tf.matmul(v, v)) / tf.cast(tf.size(v), tf.float32)
    change, session = tf.assign(v, x, validate_shape=False), tf.Session()
    for size in (1, 3, 1, 2):
        session.run(change, {x: np.ones((size, size))})
        assert [session.run(total) for _ in range(4)] == [size] * 4
