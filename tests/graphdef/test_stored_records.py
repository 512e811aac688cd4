"""What the op records compute through the API, they compute from the graphs that TensorFlow writes."""

import json
import os
import subprocess
from pathlib import Path

import check
import pytest

import graphkit as tf

RECORDS = Path(__file__).parents[1] / "ops" / "records"


def fault(stem):
    family, name = stem.name.split("-", 1)
    record = check.load(RECORDS / f"{family}.py").RECORDS[name]
    want = json.loads((RECORDS / f"{family}.json").read_text())[name]["dict"]
    inputs, first, fetches = json.loads(stem.with_suffix(".json").read_text())
    graph_def = tf.GraphDef.FromString(stem.with_suffix(".pb").read_bytes())
    if any("PyFunc" in node.op for node in graph_def.node):
        return None  # Its Python function stayed in the other process.
    with tf.Graph().as_default(), tf.Session() as sess:
        try:
            tf.import_graph_def(graph_def, name="")
            for initializer in first:
                sess.run(initializer)
            got = check.encode(sess.run(fetches, dict(zip(inputs, record.inputs))))
        except Exception as error:
            return f"{type(error).__name__}: {error}"
    return check.difference([want["values"], want["gradients"]], got, record.rtol, record.atol)


@pytest.mark.reference
def test_each_record_runs_from_tensorflows_graph(tmp_path, tf1_python):
    command = [tf1_python, Path(__file__).with_name("stored_records.py"), tmp_path]
    subprocess.run(command, check=True, env={**os.environ, "TMPDIR": str(tmp_path)})
    faults = {path.stem: fault(path.with_suffix("")) for path in sorted(tmp_path.glob("*.pb"))}
    assert len(faults) > 200
    assert {name: text for name, text in faults.items() if text} == {}
