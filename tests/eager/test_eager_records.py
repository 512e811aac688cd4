"""Every op record, called eagerly, against the answers that TensorFlow 1.15.5 gave in a graph."""

import json
from pathlib import Path

import check
import pytest
import recording
import tensorflow as tf

from graphkit.graph import evaluation
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Runs
from graphkit.runtime import policy, settings

FILES = sorted((Path(__file__).parents[1] / "ops" / "records").glob("*.py"))
RECORDS = {(path, name): record for path in FILES for name, record in check.load(path).RECORDS.items()}


ONLY_IN_A_GRAPH = {
    "datasets-iterators": "initializers",
    "datasets-rewound": "initializers",
    "queues-readers": "readers",
    "queues-restored": "readers",
    "searching-py_func": "results of the declared dtypes",
    "session_resources-handles": "a session",
    "parsing-summaries": "a collection",
    "nn-samplers": "a stream for each node, where eager ops with one seed share one",
    "random-integers": "a stream for each node, where eager ops with one seed share one",
}
EAGER = [key for key in RECORDS if f"{key[0].stem}-{key[1]}" not in ONLY_IN_A_GRAPH]


def value_of(x):
    if isinstance(x, tf.SparseTensor):
        return [part.numpy() for part in (x.indices, x.values, x.dense_shape)]
    return x if x is None or isinstance(x, list) else tf.convert_to_tensor(x).numpy()


def observe(record, monkeypatch):
    inputs = [tf.constant(x) for x in record.inputs]
    xs = recording._differentiable(inputs)
    with tf.GradientTape() as tape, tf.GradientTape(persistent=True) as inner:
        tape.watch(xs if record.grad else [])
        inner.watch(xs)
        # Records of second derivatives take the first one themselves.
        monkeypatch.setattr(
            tf, "gradients", lambda ys, xs, given=None: inner.gradient(ys, tf.nest.flatten(xs), given)
        )
        outputs = tf.nest.flatten(record.build(*inputs))
    ys = recording._differentiable(outputs)
    slopes = tape.gradient(ys, xs, [recording._upstream(y) for y in ys]) if record.grad and ys and xs else []
    slopes = [[] if g is None else g for g in slopes]
    return {"values": list(map(value_of, outputs)), "gradients": list(map(value_of, slopes))}


@pytest.mark.parametrize("is_planned", [False, True], ids=["call by call", "planned"])
@pytest.mark.parametrize("key", EAGER, ids=lambda key: f"{key[0].stem}-{key[1]}")
def test_record(key, is_planned, monkeypatch):
    monkeypatch.setattr(policy, "plans_trace", lambda *args: is_planned)
    path, name = key
    record, want = RECORDS[key], json.loads(path.with_suffix(".json").read_text())[name]
    del want["dict"]["static shapes"]
    assert (
        check.difference(want, check.encode(observe(record, monkeypatch)), record.rtol, record.atol) is None
    )


@pytest.mark.slow
def test_an_op_whose_kernel_checks_values_says_so(monkeypatch):
    """Otherwise it would be recorded, and its error would come from a later line."""
    running, checking, run = [], set(), evaluation.run_kernel

    def spied(op, *args):
        running.append(op)
        try:
            return run(op, *args)
        finally:
            running.pop()

    monkeypatch.setattr(evaluation, "run_kernel", spied)
    for name in ("check", "check_range"):
        monkeypatch.setattr(Backend, name, lambda *args, **kwargs: checking.update(running[-1:]))
    with settings.using(engine="numpy"):
        for record in RECORDS.values():
            recording.observe(record)
    deferred = [op for op in checking if op.runs is Runs.ANYWHERE and not op.name.startswith("List")]
    assert len(deferred) > 20
    assert {op.name for op in deferred if op.fails is None} == {"Mean"}  # It checks only a count of elements.
