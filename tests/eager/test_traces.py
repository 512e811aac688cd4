"""What is recorded, when it runs, and that a plan computes what its calls would one by one."""

import copy
import functools
import gc
import inspect
import pickle
import sys
import threading
import tracemalloc
import weakref

import numpy as np
import pytest
import tensorflow as tf

from graphkit.backends.xla.executable import Executable
from graphkit.eager.graph import EAGER
from graphkit.eager.runner import Runner
from graphkit.runtime import policy
from graphkit.runtime.plan import FunctionPlan


@pytest.fixture
def runs(monkeypatch):
    """The structure of each trace that runs."""
    seen, run = [], Runner.run_trace
    monkeypatch.setattr(Runner, "run_trace", lambda self, s, inputs: seen.append(s) or run(self, s, inputs))
    return seen


@pytest.fixture
def plans(monkeypatch):
    made, init = [], FunctionPlan.__init__
    monkeypatch.setattr(FunctionPlan, "__init__", lambda self, *args: made.append(self) or init(self, *args))
    return made


def classifier(optimizer=None):
    table, weights = tf.Variable(tf.random_normal([20, 6])), tf.Variable(tf.random_normal([6, 3]))
    optimizer = optimizer or tf.train.AdamOptimizer(0.01)

    def step(ids, labels):
        with tf.GradientTape() as tape:
            hidden = tf.nn.dropout(tf.reduce_mean(tf.nn.embedding_lookup(table, ids), 1), rate=0.1)
            loss = tf.losses.sparse_softmax_cross_entropy(tf.cast(labels, tf.int32), hidden @ weights)
        optimizer.apply_gradients(zip(tape.gradient(loss, [table, weights]), [table, weights]))
        return loss

    return step


def batch(random, rows=8, columns=5):
    return random.randint(0, 20, (rows, columns)), random.randint(0, 3, rows)


def test_a_step_with_checked_labels_and_seeded_draws_is_one_trace_with_one_plan(runs, plans):
    tf.set_random_seed(1)
    step, random = classifier(), np.random.RandomState(0)
    loss = step(*batch(random))
    runs.clear()
    plans.clear()
    for _ in range(10):
        loss = step(*batch(random))
    assert np.isfinite(loss) and len(runs) == 10 and len(set(runs)) == 1 and len(plans) == 1


def test_a_bad_label_fails_at_its_call_and_training_goes_on():
    step, random = classifier(), np.random.RandomState(0)
    for _ in range(4):
        step(*batch(random))
    ids, labels = batch(random)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"labels holds 3.*\n.*test_traces.py"):
        step(ids, np.full_like(labels, 3))
    assert np.isfinite(step(ids, labels))


def test_functions_that_are_alike_name_their_own_lines():
    first = tf.function(lambda i: tf.gather(tf.ones(3), i))
    second = tf.function(lambda i: tf.gather(tf.ones(3), i))
    first(tf.constant(0))
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        second(tf.constant(3))
    assert caught.value.op.source.line == second.python_function.__code__.co_firstlineno


def test_a_failed_op_takes_no_earlier_result_with_it():
    v = tf.Variable(1.0)
    v.assign_add(1.0)
    doubled = v * 2
    with pytest.raises(tf.errors.InvalidArgumentError, match="NaN"):
        tf.check_numerics(tf.sqrt(-doubled), "root")
    assert (v.numpy(), doubled.numpy()) == (2, 4)


def test_steps_on_many_shapes_share_a_plan_and_give_the_same_numbers(plans, monkeypatch):
    def losses():
        tf.set_random_seed(1)
        step, random = classifier(), np.random.RandomState(0)
        return [step(*batch(random, *random.randint(5, 30, 2))).numpy() for _ in range(30)]

    planned = losses()
    assert 1 <= len(plans) <= 3
    monkeypatch.setattr(policy, "plans_trace", lambda *args: False)
    np.testing.assert_allclose(planned, losses(), rtol=1e-5)


@pytest.mark.slow
def test_on_a_gpu_steps_on_many_shapes_share_padded_programs(monkeypatch):
    def losses():
        tf.set_random_seed(1)
        step, random = classifier(), np.random.RandomState(0)
        return [step(*batch(random, *random.randint(17, 32, 2))).numpy() for _ in range(20)]

    want, programs, init = losses(), [], Executable.__init__
    monkeypatch.setattr(
        Executable, "__init__", lambda self, *args: programs.append(self) or init(self, *args)
    )
    monkeypatch.setattr(EAGER.runner, "context", EAGER.runner.context.given(is_on_cpu=False))
    np.testing.assert_allclose(losses(), want, rtol=1e-4)
    assert 1 <= len(programs) <= 4


def test_a_rate_that_changes_late_is_used():
    rate, v = [1.0], tf.Variable(0.0)
    optimizer = tf.train.GradientDescentOptimizer(lambda: rate[0])
    for step in range(40):
        rate[0] = float(1 + step // 8)
        optimizer.minimize(lambda: -v)
    assert v.numpy() == 8 * (1 + 2 + 3 + 4 + 5)


def test_a_loop_that_reads_nothing_is_cut_into_traces_that_repeat(runs):
    x = tf.constant(np.zeros(8, "float32"))
    for _ in range(2000):
        x = tf.abs(x) + 1
    assert x.numpy()[0] == 2000 and len(runs) > 10 and len(set(runs)) <= 3


def test_updates_by_hand_end_a_step_when_the_next_tape_starts(runs):
    v = tf.Variable([4.0, 2.0])
    for _ in range(6):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(v * v)
        v.assign_sub(0.25 * tape.gradient(loss, v))
    assert v.numpy().tolist() == [4 / 64, 2 / 64] and len(runs) == 6


def test_a_warm_step_is_one_compiled_program(plans):
    step, random = classifier(), np.random.RandomState(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(policy, "_compile_time", lambda size: -1)
        for _ in range(6):
            step(*batch(random))
    (segment,) = plans[-1].program.steps
    assert len(segment.compiled.bindings) == 1


def test_a_value_that_was_read_outlives_updates_in_place():
    v, held = tf.Variable(np.zeros(5000, "float32")), []
    for _ in range(8):
        held.append(v.read_value())
        v.assign_add(tf.ones(5000))
        v.numpy()
    assert [x.numpy()[0] for x in held] == list(range(8))


def test_a_dropped_variable_leaves_the_store():
    v = tf.Variable(1.0)
    cell, doubled = v.op.cell, v * 2
    del v
    assert doubled.numpy() == 2
    gc.collect()
    tf.Variable(0.0)
    assert not EAGER.runner.context.store.has(cell)


def test_plans_go_with_their_variables(plans):
    v = tf.Variable(tf.ones([8, 8]))
    product = tf.function(functools.partial(tf.matmul, b=v))
    assert product(tf.ones([1, 8])).numpy()[0, 0] == 8
    plan = weakref.ref(plans.pop())
    del v, product
    gc.collect()
    tf.Variable(0.0)
    gc.collect()
    assert plan() is None


def test_a_tensor_that_leaked_from_a_function_is_refused():
    """TensorFlow 1.15.5 crashes on this."""
    leaked = []
    tf.function(lambda x: leaked.append(x + 1))(tf.ones(1))
    with pytest.raises(TypeError, match="used outside it.*test_traces.py"):
        leaked[0] * 2


def test_a_session_refuses_an_eager_tensor():
    x = tf.ones(2)
    with tf.Graph().as_default(), tf.Session() as session:
        fed = tf.placeholder(tf.float32)
        assert session.run(fed + 1, {fed: x}).tolist() == [2, 2]
        with pytest.raises(ValueError, match="not an element of this graph"):
            session.run(x)


def test_threads_see_each_others_writes_and_tensors():
    v, found = tf.Variable(0.0), []
    v.assign(10.0)
    pending = tf.ones([]) * 3

    def work():
        for _ in range(100):
            v.assign_add(pending)
        found.append(pending + 1)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert v.numpy() == 910 and [x.numpy() for x in found] == [4, 4, 4]


def test_ctrl_c_in_a_step_undoes_it(monkeypatch):
    v = tf.Variable(1.0)
    v.assign_add(1.0)
    lost = v * 2

    def interrupt(*args):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Runner, "run_trace", interrupt)
        lost.numpy()
    with pytest.raises(tf.errors.FailedPreconditionError, match="KeyboardInterrupt"):
        lost.numpy()
    assert v.numpy() == 1


@pytest.mark.parametrize("trains", [pytest.param(True, marks=pytest.mark.slow), False])
def test_memory_is_flat(trains):
    tf.set_random_seed(1)
    step, random, x = classifier(), np.random.RandomState(0), [tf.zeros([8])]

    def run(count):
        for _ in range(count):
            x[0] = step(*batch(random)) if trains else tf.sin(x[0]) + random.rand()
        x[0].numpy()
        gc.collect()
        sys._clear_type_cache()  # It keeps the last few thousand names of attributes.
        return tracemalloc.get_traced_memory()[0]

    run(400), run(400)
    tracemalloc.start()
    try:
        before, after = run(400), run(400)
    finally:
        tracemalloc.stop()
    assert after - before < 400 * 50  # Less than one small object per step.


def program(seed, xp, read, assign, add_to):
    """Random reads, writes and arithmetic on three matrices, in either library."""
    random = np.random.RandomState(seed)
    values = [read(0)]
    for _ in range(25):
        choice, variable = random.randint(9), random.randint(3)
        a, b = (values[i] for i in random.randint(len(values), size=2))
        if choice < 2:
            values.append(read(variable))
        elif choice == 2:
            assign(variable, xp.tanh(a))
        elif choice == 3:
            add_to(variable, a * np.float32(0.5))
        elif choice == 4:
            assign(variable, read(random.randint(3)))
        elif choice == 5:
            values.append(xp.maximum(xp.matmul(a, read(variable)) + b[0], np.float32(0)))
        else:
            values.append(xp.sin([a + b, a * b, a - read(variable)][choice - 6]))
    return [values[i] for i in random.randint(len(values), size=3)]


@pytest.mark.parametrize("engine", ["auto", pytest.param("xla", marks=pytest.mark.slow)])
@pytest.mark.parametrize("seed", range(20))
def test_reads_and_writes_keep_their_order(seed, engine, monkeypatch):
    monkeypatch.setattr(EAGER.runner, "context", EAGER.runner.context.given(engine=engine))
    arrays = list(np.random.RandomState(seed).uniform(-0.3, 0.3, (3, 8, 8)).astype("float32"))
    variables = list(map(tf.Variable, arrays))
    for _ in range(4):
        want = program(
            seed,
            np,
            arrays.__getitem__,
            arrays.__setitem__,
            lambda i, x: arrays.__setitem__(i, arrays[i] + x),
        )
        got = program(
            seed,
            tf,
            lambda i: variables[i].read_value(),
            lambda i, x: variables[i].assign(x),
            lambda i, x: variables[i].assign_add(x),
        )
        np.testing.assert_allclose([*got, *variables], [*want, *arrays], rtol=2e-3, atol=1e-4)


@tf.function
def scaled(x, factor=2):
    return x * factor


def test_a_function_can_be_inspected_and_pickled_like_any_other():
    assert inspect.getfullargspec(scaled).args == ["x", "factor"]
    assert pickle.loads(pickle.dumps(scaled)) is copy.deepcopy(scaled) is scaled
