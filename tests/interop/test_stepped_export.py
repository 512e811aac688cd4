"""Exports with host steps, against their sessions, in graphkit and in current TensorFlow."""

import json
import pickle
import subprocess
import warnings
from pathlib import Path

import check
import numpy as np
import pytest

import graphkit as tf
from graphkit.interop import export_folder, stored_program

HERE = Path(__file__).parent
models = check.load(HERE / "stepped_models.py")


def assert_same(found, wanted):
    for name, value in wanted.items():
        assert found[name].shape == np.shape(value)
        if found[name].dtype == object:
            assert found[name].tolist() == value.tolist()
        else:
            np.testing.assert_allclose(found[name], value, 1e-4, 1e-5)


@pytest.fixture
def program_calls(monkeypatch):
    calls, original = [], stored_program.StoredProgram.in_order
    counted = lambda self, *arrays: calls.append(self) or original(self, *arrays)
    monkeypatch.setattr(stored_program.StoredProgram, "in_order", counted)
    return calls


@pytest.mark.parametrize("build", models.IN_STEPS, ids=lambda build: build.__name__)
def test_host_steps_run_beside_the_programs(build, tmp_path, program_calls):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*(host steps|TensorFlow cannot)")
        warnings.filterwarnings("ignore", ".*batch statistics")
        calls = models.export(build, tmp_path)
    for asset in tmp_path.glob("*.txt"):
        asset.unlink()
    model = tf.load(tmp_path / "export")
    program_calls.clear()
    for inputs, outputs in calls:
        assert_same(model(**inputs), outputs)
    assert program_calls or build is models.sequence
    for file in filter(Path.is_file, (tmp_path / "export").rglob("*")):
        assert str(tmp_path).encode() not in file.read_bytes()


def test_the_graph_stands_in_for_programs_that_jax_no_longer_reads(tmp_path, monkeypatch):
    calls = models.export(models.text, tmp_path)
    monkeypatch.setattr("jax.export.deserialize", lambda data: 1 / 0)
    model = tf.load(tmp_path / "export")
    assert not model.compiles
    assert_same(model(**calls[0][0]), calls[0][1])
    with pytest.raises(TypeError, match="'sentences' is string"):
        model(sentences=[1.5])


def test_damaged_weights_are_noticed(tmp_path):
    models.export(models.text, tmp_path)
    (shard,) = (tmp_path / "export" / "variables").glob("*.data-*")
    shard.write_bytes(bytes(len(shard.read_bytes())))
    with pytest.raises(tf.errors.DataLossError, match="checksum"):
        tf.load(tmp_path / "export")


def large(folder):
    ids = tf.placeholder(tf.int32, [None], "ids")
    table = tf.Variable(np.random.RandomState(0).rand(4000, 16).astype(np.float32))
    return {"ids": ids}, {"y": models.dense(tf.gather(table, ids))}, [{"ids": np.int32([3, 3999])}]


def test_weights_past_the_limit_of_a_protobuf_are_stored_once_and_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(export_folder, "MOST_EMBEDDED_BYTES", 100_000)
    ((inputs, outputs),) = models.export(large, tmp_path)
    sizes = sorted(file.stat().st_size for file in (tmp_path / "export").rglob("*") if file.is_file())
    assert sizes[-2] < 100_000 < sizes[-1]
    model = tf.load(tmp_path / "export")
    assert_same(model(**inputs), outputs)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"not in \[0, 4000\)"):
        model(ids=[4000])


def test_a_size_without_a_bound_becomes_a_host_step_and_says_so(tmp_path):
    x = tf.placeholder(tf.int32, [None])
    with pytest.warns(UserWarning, match="host steps.*'range'.*no bound"):
        tf.export(tf.Session(), x, tf.range(tf.reduce_max(x)), tmp_path / "out")
    assert tf.load(tmp_path / "out")(input=[2, 4])["output"].tolist() == [0, 1, 2, 3]
    assert "Range" in json.loads((tmp_path / "out" / "manifest.json").read_text())["host_ops"]


def test_assertions_hold_and_the_users_session_is_left_alone(tmp_path):
    x, table = tf.placeholder(tf.string, [None]), tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1)
    session = tf.Session()
    session.run(table.insert(["a"], np.int64([7])))
    with tf.control_dependencies([tf.assert_less(tf.size(x), 5, message="too many")]):
        y = tf.identity(table.lookup(x))
    tf.export(session, x, y, tmp_path / "out")
    model = tf.load(tmp_path / "out")
    assert model(input=["a", "b"])["output"].tolist() == [7, -1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="too many"):
        model(input=["a"] * 5)
    with tf.control_dependencies([table.insert(x, tf.zeros_like(x, tf.int64))]):
        changing = tf.identity(x)
    with pytest.raises(tf.UnsupportedError, match="LookupTableInsertV2"):
        tf.export(session, x, changing, tmp_path / "other")
    assert session.run(table.size()) == 1


def test_the_version_2_sample_opens():
    """It gives [1, 2] @ [[1, -1], [2, 0]] for "a", and zeros for other words."""
    found = tf.load(HERE.parents[1] / "checkpoints" / "samples" / "export-v2")(words=["b", "a"])
    assert found["y"].tolist() == [[0, 0], [5, -1]]


@pytest.mark.reference
def test_the_saved_models_run_in_tensorflow(tmp_path, reference_python, monkeypatch):
    builds = [*models.IN_STEPS, models.masked, models.inverse, large]
    for build in builds:
        monkeypatch.setattr(export_folder, "MOST_EMBEDDED_BYTES", 100_000)
        (folder := tmp_path / build.__name__).mkdir()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            calls = models.export(build, folder)
        assert any("only JAX provides" in str(w.message) for w in caught) == (build is models.inverse)
        plain = [
            (
                {name: x.tolist() if isinstance(x, np.ndarray) else x for name, x in inputs.items()},
                {name: (y.shape, y.tolist()) for name, y in outputs.items()},
            )
            for inputs, outputs in calls
        ]
        (folder / "calls.pickle").write_bytes(pickle.dumps(plain))
    command = [reference_python("tf2"), HERE / "in_tensorflow.py", *tmp_path.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.count("agrees") == len(builds), done.stdout + done.stderr[-3000:]
