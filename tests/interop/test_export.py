"""Exports against the sessions that they came from."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import graphkit as tf
from graphkit.cli.main import main

ROOT = Path(__file__).parents[2]


def values(*shape):
    return np.random.RandomState(0).uniform(-1, 1, shape).astype(np.float32)


def start():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def network():
    x = tf.placeholder(tf.float32, [None, 3], "x")
    training, keep = tf.placeholder(tf.bool, [], "training"), tf.placeholder(tf.float32, [], "keep")
    hidden = tf.layers.batch_normalization(tf.layers.dense(x, 8), training=training, momentum=0.5)
    y = tf.identity(tf.layers.dense(tf.nn.dropout(hidden, keep), 2), "y")
    tf.train.AdamOptimizer().minimize(y)
    session = start()
    session.run(tf.get_collection(tf.GraphKeys.UPDATE_OPS), {x: values(5, 3) + 3, training: True})
    return session


INFERENCE = {"training:0": False, "keep:0": 1.0}


@pytest.fixture
def exported(tmp_path):
    session = network()
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        tf.export(session, {"x": "x"}, {"y": "y"}, tmp_path / "out", fixed=INFERENCE)
    return session, tmp_path / "out"


def test_an_export_serves_any_batch_with_its_statistics_and_no_training_nodes(exported):
    import jax

    session, folder = exported
    model = tf.load(folder)
    for rows in (1, 7):
        wanted = session.run("y:0", {"x:0": values(rows, 3), **INFERENCE})
        np.testing.assert_allclose(model(x=values(rows, 3))["y"], wanted, 1e-5, 1e-6)
    assert model.inputs["x"]["shape"] == ["batch", 3] and model.outputs["y"]["shape"] == ["batch", 2]
    program = jax.export.deserialize(bytearray((folder / "model.jax").read_bytes()))
    assert program.platforms == ("cpu", "cuda") and "stablehlo.xor" not in program.mlir_module()
    for file in filter(Path.is_file, folder.iterdir()):
        assert not any(
            str(path).encode() in file.read_bytes()
            for path in (ROOT, folder.parent, Path(jax.__file__).parent)
        )


def test_loading_validates_inputs_and_files(exported):
    model = tf.load(folder := exported[1])
    with pytest.raises(TypeError, match="takes the inputs"):
        model(z=values(1, 3))
    with pytest.raises(ValueError, match=r"\['batch', 3\]"):
        model(x=values(3))
    with pytest.raises(TypeError, match="float32"):
        model(x=[["a", "b", "c"]])
    (folder / "model.jax").write_bytes(b"short")
    with pytest.raises(tf.errors.DataLossError, match="model.jax"):
        tf.load(folder)
    (folder / "manifest.json").write_text(json.dumps({"format": "graphkit export", "version": 3}))
    with pytest.raises(tf.UnsupportedError, match="version 3"):
        tf.load(folder)


def test_an_export_that_jax_no_longer_reads_runs_from_its_graph(exported, monkeypatch):
    session, folder = exported
    monkeypatch.setattr("jax.export.deserialize", lambda data: 1 / 0)
    wanted = session.run("y:0", {"x:0": values(2, 3), **INFERENCE})
    np.testing.assert_allclose(tf.load(folder)(x=values(2, 3))["y"], wanted, 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("change", "word"), [({"keep:0": 0.5}, "dropout"), ({"training:0": True}, "batch statistics")]
)
def test_training_mode_gets_a_warning(tmp_path, change, word):
    with pytest.warns(UserWarning, match=word):
        tf.export(network(), "x", "y", tmp_path / "out", fixed=INFERENCE | change)


@pytest.mark.parametrize(
    ("build", "error", "text"),
    [
        (lambda x: tf.py_func(np.sin, [x], tf.float32), tf.UnsupportedError, "PyFunc"),
        (lambda x: x + tf.FIFOQueue(1, tf.float32).dequeue(), tf.UnsupportedError, "a queue"),
        (lambda x: tf.read_file(tf.as_string(x[0])), tf.UnsupportedError, "would read"),
        (lambda x: x * tf.placeholder(tf.float32, name="scale"), ValueError, "scale:0"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_its_line(tmp_path, build, error, text):
    x = tf.placeholder(tf.float32, [None])
    with pytest.raises(error, match=rf"(?s){text}.*test_export.py:\d+"):
        tf.export(start(), x, build(x), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_nothing_is_written_if_the_export_differs_or_the_folder_is_someone_elses(tmp_path, monkeypatch):
    x = tf.placeholder(tf.float32, [None])
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(tf.errors.AlreadyExistsError):
        tf.export(start(), x, x * 2, tmp_path)
    monkeypatch.setattr("graphkit.backends.xla.emit._typed", lambda value, dtype: value + 1)
    with pytest.raises(tf.errors.InternalError, match="different"):
        tf.export(start(), x, x * 2, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_sizes_stay_symbolic_through_shape_arithmetic_and_loops(tmp_path):
    ids, lengths = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None])
    x = tf.nn.embedding_lookup(tf.Variable(values(5, 3)), ids)
    y, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(4), x, lengths, dtype=tf.float32)
    rows, steps = tf.unstack(tf.shape(ids))
    outputs = {
        "flat": tf.reshape(y, [rows * steps, -1]),
        "last": y[:, -1] / tf.to_float(steps),
        "places": tf.tile(tf.range(steps)[None], [rows, 1]),
    }
    session = start()
    tf.export(session, {"ids": ids, "lengths": lengths}, outputs, tmp_path / "out")
    model, given = tf.load(tmp_path / "out"), {"ids": np.arange(10).reshape(2, 5) % 5, "lengths": [5, 2]}
    for name, wanted in session.run(outputs, {ids: given["ids"], lengths: given["lengths"]}).items():
        np.testing.assert_allclose(model(**given)[name], wanted, 1e-5, 1e-6)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"not in \[0, 5\)"):
        model(ids=[[5]], lengths=[1])


SIZES = {
    "square": (tf.square, lambda n: n * n),
    "add_n": (lambda n: tf.add_n([n, n, 1]), lambda n: 2 * n + 1),
    "reduce_max": (lambda n: tf.reduce_max([n, 2]), lambda n: max(n, 2)),
    "reduce_prod": (lambda n: tf.reduce_prod([n, 3]) // 2 + n % 2, lambda n: 3 * n // 2 + n % 2),
    "cast": (lambda n: tf.cast(n, tf.int64) + 1, lambda n: n + 1),
}


@pytest.mark.parametrize("name", SIZES)
def test_any_integer_arithmetic_on_an_open_size_gives_a_size(name, tmp_path):
    x, (size, wanted) = tf.placeholder(tf.float32, [None]), SIZES[name]
    tf.export(start(), x, tf.fill([size(tf.shape(x)[0])], 1.0), tmp_path / "out")
    model = tf.load(tmp_path / "out")
    assert [len(model(input=np.ones(n))["output"]) for n in (1, 5)] == [wanted(1), wanted(5)]


def test_commands_export_each_kind_of_file_and_predict(tmp_path, capsys):
    session = network()
    wanted = session.run("y:0", {"x:0": values(2, 3), **INFERENCE})
    np.save(tmp_path / "x.npy", values(2, 3))
    prefix = tf.train.Saver().save(session, str(tmp_path / "run" / "model"))
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    tf.train.write_graph(frozen, str(tmp_path), "frozen.pb", as_text=False)
    tensors = [{name: session.graph.get_tensor_by_name(f"{name}:0")} for name in "xy"]
    tf.saved_model.simple_save(session, str(tmp_path / "saved"), *tensors)
    fixed, names = ["--set", "training=False", "--set", "keep=1"], ["--input", "x=x:0", "--output", "y=y"]
    for source, flags in [
        (prefix, names),
        (tmp_path / "run", names),
        (tmp_path / "frozen.pb", names),
        (tmp_path / "saved", ["--batch", "2"]),
    ]:
        assert main(["export", str(source), str(tmp_path / "out"), *fixed, *flags]) == 0
        assert main(["predict", str(tmp_path / "out"), "--input", f"x={tmp_path / 'x.npy'}"]) == 0
        np.testing.assert_allclose(
            json.loads(capsys.readouterr().out.splitlines()[-1])["y"], wanted, 1e-5, 1e-6
        )
    with pytest.raises(SystemExit):
        main(["export", prefix, str(tmp_path / "other")])
    assert "x:0  float32 (?, 3)" in capsys.readouterr().err


def test_the_version_1_sample_opens():
    """It computes relu(x @ [[1, -1], [2, 0]] + [0, 1])."""
    found = tf.load(ROOT / "checkpoints" / "samples" / "export-v1")(x=[[1, 2], [3, -1], [0, 0]])
    assert found["y"].tolist() == [[5, 0], [1, 0], [0, 1]]


@pytest.mark.parametrize("name", ["model", "model.h5"])
def test_a_keras_model_names_its_own_inputs_and_outputs(tmp_path, name):
    layers = tf.keras.layers
    normalization = layers.Normalization()
    normalization.adapt(values(9, 3) + 5)
    x = layers.Input([3], name="features")
    model = tf.keras.Model(x, layers.Dense(2, name="scores")(layers.Dropout(0.5)(normalization(x))))
    model.save(str(tmp_path / name))
    assert main(["export", str(tmp_path / name), str(tmp_path / "out")]) == 0
    found = tf.load(tmp_path / "out")(features=values(4, 3))["scores"]
    np.testing.assert_allclose(found, model.predict(values(4, 3)), 1e-5, 1e-5)
