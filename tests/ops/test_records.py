"""Every record against TensorFlow 1.15.5's answers, through the reference kernels, the executor and XLA."""

import json
from pathlib import Path

import check
import pytest
import recording

import graphkit as tf
from graphkit.graph.registry import OPS
from graphkit.runtime import settings
from graphkit.v1 import namespace

FILES = sorted(Path(__file__).with_name("records").glob("*.py"))
RECORDS = {(path, name): record for path in FILES for name, record in check.load(path).RECORDS.items()}


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
@pytest.mark.parametrize("key", RECORDS, ids=lambda key: f"{key[0].stem}-{key[1]}")
def test_record(key, engine):
    path, name = key
    record, want = RECORDS[key], json.loads(path.with_suffix(".json").read_text())[name]
    graph = tf.Graph()
    with settings.using(engine=engine):
        assert check.difference(want, recording.observe(record, graph), record.rtol, record.atol) is None
    assert set(record.covers) - {op.built.type for op in graph._nodes.values()} == set()


def test_every_op_has_a_record():
    namespace.load_all()
    covered = {kind for record in RECORDS.values() for kind in record.covers}
    assert sorted(set(OPS) - covered) == ["CallProgram", "Captured"]  # Of loaded exports and of eager code.
    assert sorted(covered - set(OPS)) == []
