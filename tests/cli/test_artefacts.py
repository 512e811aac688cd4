"""`graphkit convert` and `graphkit inspect`."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.cli.main import main
from graphkit.formats import checkpoints


@pytest.fixture
def saved(tmp_path):
    x = tf.placeholder(tf.float32, [None, 2], "x")
    y = tf.multiply(x, tf.Variable([np.nan, -0.0], name="w"), name="y")
    tf.Variable([b"\xff", b""], name="words")
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        tf.train.Saver().save(sess, tmp_path / "run" / "model")
        tf.saved_model.simple_save(sess, tmp_path / "export", {"in": x}, {"out": y})
        tf.train.write_graph(sess.graph, tmp_path, "graph.pbtxt")
        tf.train.write_graph(sess.graph, tmp_path, "graph.pb", as_text=False)
    return tmp_path


def test_convert_there_and_back_keeps_every_bit(saved):
    assert main(["convert", str(saved / "run"), str(saved / "tf/m"), "--to", "tf"]) == 0
    assert main(["convert", str(saved / "tf"), str(saved / "back/m"), "--to", "orbax"]) == 0
    for folder, kind in (("tf", "tf-v2"), ("back", "orbax")):
        reader = checkpoints.open_checkpoint(tf.train.latest_checkpoint(saved / folder))
        assert reader.format == kind
        assert reader.read("w").tobytes() == np.float32([np.nan, -0.0]).tobytes()
        assert reader.read("words").tolist() == [b"\xff", b""]
    assert (saved / "back/m.meta").read_bytes() == (saved / "run/model.meta").read_bytes()


@pytest.mark.parametrize(
    "path", ["run", "run/model", "run/model.index", "run/model.meta", "export", "graph.pb", "graph.pbtxt"]
)
def test_inspect_shows_variables_inputs_outputs_and_ops(saved, capsys, path):
    assert main(["inspect", str(saved / path)]) == 0
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    for row in (["w", "float32"], ["x", "float32"], ["y", "Mul"], ["VariableV2", "2"]):
        assert row in rows


@pytest.mark.parametrize("name", ["absent", "notes.txt", "empty"])
def test_a_wrong_path_gets_one_line(tmp_path, capsys, name):
    (tmp_path / "notes.txt").write_text("Not a model.")
    (tmp_path / "empty").mkdir()
    for command in (["inspect"], ["convert", "--to", "tf", str(tmp_path / name)]):
        with pytest.raises(SystemExit, match="1"):
            main([*command, str(tmp_path / name)])
        (line,) = capsys.readouterr().err.splitlines()
        assert name in line


def test_inspect_reads_keras_files(tmp_path, capsys):
    x = tf.keras.Input([3], name="x")
    model = tf.keras.Model(x, tf.keras.layers.Dense(2, name="d")(x))
    model.save(tmp_path / "model.h5")
    model.save_weights(tmp_path / "weights.h5")
    variables = [["d/kernel:0", "float32", "[3,", "2]"], ["d/bias:0", "float32", "[2]"]]
    layers = [["x", "InputLayer"], ["d", "Dense"]]
    for name, more in (("weights", []), ("model", [["x", "float32", "(?,", "3)"], ["d"], *layers])):
        assert main(["inspect", str(tmp_path / f"{name}.h5")]) == 0
        first, *lines = capsys.readouterr().out.splitlines()
        assert first.startswith(f"Keras {name}") and first.endswith("2 variables, 8 values")
        assert [line.split() for line in lines if line.startswith(" ")] == variables + more
