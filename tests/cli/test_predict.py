"""`graphkit predict` and `export`: their sources, the files that they read, and their errors."""

import base64
import codecs
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import graphkit as tf
from graphkit.cli.main import main
from graphkit.formats import protos

PIXELS = np.random.RandomState(0).randint(0, 256, (2, 5, 6, 3)).astype(np.uint8)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def predicted(capsys):
    def run(*words):
        assert main(["predict", *words]) == 0
        return json.loads(capsys.readouterr().out.splitlines()[-1])

    return run


@pytest.fixture
def refusal(capsys):
    def run(*words):
        with pytest.raises(SystemExit, match="1|2"):
            main(words)
        message = capsys.readouterr().err
        assert __file__ not in message  # It stands where the `graphkit` script would.
        return message

    return run


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def freeze():
    tf.train.write_graph(tf.get_default_graph(), ".", "graph.pb", as_text=False)


def echo(dtype, shape):
    """The words that run a graph which gives back its input."""
    with tf.Graph().as_default():
        tf.identity(tf.placeholder(dtype, shape, "x"), "y")
        freeze()
    return "graph.pb", "--output", "y"


def given(*paths):
    return [word for path in paths for word in ("--input", f"x={path}")]


def pictures():
    for number, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(f"{number}.png")
    return "0.png", "1.png"


# Sources


def test_a_lone_file_is_a_checkpoint_only_if_it_holds_one(predicted, refusal):
    source, *words = *echo(tf.int32, [1]), *given(write("x.json", "[7]"))
    for name in ("frozen", "frozen.graphdef"):
        assert predicted(write(name, Path(source).read_bytes()), *words) == {"y": [7]}
    for name in ("model.onnx", "model.tflite"):
        assert f"does not read {name}" in refusal("predict", write(name, b"\x08\x08"), *words)
    checkpoints = Path(__file__).parents[1] / "formats/checkpoints/written_by_tf"
    for name in ("v1", "v2"):
        assert "holds variables but no graph" in refusal("predict", str(checkpoints / name), *words)


def test_each_kind_of_source(predicted, refusal):
    x, scale = tf.placeholder(tf.float32, [None, 2], "x"), tf.placeholder(tf.float32, [], "scale")
    y = tf.multiply(x * tf.Variable([1.0, 10.0]), scale, "y")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        tf.train.Saver().save(session, "run/model")
        tf.saved_model.simple_save(session, "saved/1", {"rows": x, "by": scale}, {"product": y, "same": x})
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    tf.train.write_graph(frozen, ".", "graph.pb", as_text=False)
    write("x.json", "[[1, 2]]")
    for source in ("run", "run/model", "graph.pb", "saved/1"):
        words = source, "--input", "x:0=x.json", "--output", "y:0", "--output", "again=y"
        assert predicted(*words, "--set", "scale=3") == {"y": [[3, 60]], "again": [[3, 60]]}
        advice = "--input by=FILE for float32 of shape []" if source == "saved/1" else "--set scale:0=VALUE"
        assert advice in refusal("predict", *words)
    named = "saved/1", "--input", "rows=x.json", "--set", "by=2"
    assert predicted(*named) == {"product": [[2, 40]], "same": [[1, 2]]}
    assert predicted(*named, "--output", "product") == {"product": [[2, 40]]}
    assert "x:0  float32 (?, 2)" in refusal("predict", "run")
    assert "['by', 'rows']" in refusal("predict", "saved/1", "--input", "row=x.json")
    assert "saved/1 is a SavedModel" in refusal("predict", "saved")
    assert "Give its folder" in refusal("predict", "saved/1/saved_model.pb")
    assert "two values" in refusal("predict", *named, "--set", "x=[[1,1]]")
    assert "--set scale:0=VALUE" in refusal("export", "run", "out", "--input", "x", "--output", "y")

    assert main(["export", "saved/1", "out", "--set", "by=2", "--sample", "rows=x.json"]) == 0
    assert predicted("out", "--input", "rows=x.json", "--output", "p=product") == {"p": [[2, 40]]}
    assert "--input rows=FILE for float32 of shape [batch, 2]" in refusal("predict", "out")
    assert "Its inputs are ['rows']" in refusal("predict", "out", *given("x.json"))
    assert "['product', 'same']" in refusal("predict", "out", "--output", "y")
    assert main(["export", "out", "again", "--batch", "1"]) == 0
    assert predicted("again", "--input", "rows=x.json") == {"product": [[2, 40]], "same": [[1, 2]]}
    assert predicted("out/graph.pb", "--input", "rows=x.json", "--set", "scale=1")["product"] == [[1, 20]]
    assert "--set is settled" in refusal("predict", "out", "--set", "by=1")


def test_signatures_and_tags(predicted, refusal):
    builder, signatures = tf.saved_model.Builder("saved"), tf.saved_model.signature_def_utils
    x = tf.placeholder(tf.float32, [None], "x")
    signature = lambda y: signatures.predict_signature_def({"x": x}, {"y": y})
    builder.add_meta_graph_and_variables(tf.Session(), ["serve", "gpu"], {"only": signature(-x)})
    builder.add_meta_graph(["serve"], {"double": signature(x * 2), "triple": signature(x * 3)})
    builder.save()
    words = "saved", *given(write("x.json", "[1]"))
    assert predicted(*words, "--signature", "triple") == {"y": [3]}
    assert predicted(*words, "--tags", "gpu,serve") == {"y": [-1]}
    assert "--signature: double, triple" in refusal("predict", *words)
    assert "--signature: double, triple" in refusal("export", "saved", "out")
    assert "['double', 'triple']" in refusal("predict", *words, "--signature", "only")
    assert "--tags may be 'gpu,serve' or 'serve'" in refusal("predict", *words, "--tags", "train")
    assert "are for a SavedModel" in refusal("predict", *echo(tf.float32, [1]), "--signature", "double")


def test_a_graphs_tables_are_filled_if_the_outputs_need_them(predicted):
    words = tf.placeholder(tf.string, [None], "x")
    tf.identity(tf.contrib.lookup.index_table_from_tensor(["a", "b"]).lookup(words), "y")
    tf.contrib.lookup.index_table_from_file("elsewhere.txt").lookup(words)
    freeze()
    assert predicted("graph.pb", "--output", "y", *given(write("x.txt", "b\nc\na\n"))) == {"y": [1, -1, 0]}
    assert main(["export", "graph.pb", "out", "--input", "x", "--output", "y", "--sample", "x=x.txt"]) == 0
    assert main(["export", "out/graph.pb", "again"]) == 0
    assert predicted("out", *given("x.txt")) == predicted("again", *given("x.txt")) == {"y": [1, -1, 0]}


def test_set_keeps_the_case_of_strings_and_cuts_no_number(predicted, refusal):
    assert predicted(*echo(tf.string, []), "--set", 'x="True Case"') == {"y": "True Case"}
    assert predicted(*echo(tf.bool, [2]), "--set", "x=[True, false]") == {"y": [True, False]}
    assert "int32 cannot hold 1.5" in refusal("predict", *echo(tf.int32, []), "--set", "x=1.5")


# Images


@pytest.mark.parametrize(
    "dtype, shape, wanted",
    [
        (tf.uint8, [None, None, None, 3], PIXELS),
        (tf.float32, None, PIXELS),
        (tf.float32, [2, 3, 5, 6], PIXELS.transpose(0, 3, 1, 2)),
        (tf.int32, [None, 90], PIXELS.reshape(2, 90)),
    ],
)
def test_images_make_a_batch_of_pixels(dtype, shape, wanted, predicted):
    assert predicted(*echo(dtype, shape), *given(*pictures())) == {"y": wanted.tolist()}


def test_one_image_its_channels_and_its_range(predicted):
    assert predicted(*echo(tf.uint8, [5, 6, 3]), *given(pictures()[0])) == {"y": PIXELS[0].tolist()}
    Image.fromarray(np.uint8([[0, 51, 255]])).save("grey.png")
    assert predicted(*echo(tf.uint8, [None, 1, 3]), *given("grey.png")) == {"y": [[[0, 51, 255]]]}
    found = predicted(*echo(tf.float64, [1, 1, 3, 3]), *given("grey.png"), "--pixel-range", "-1", "1")
    np.testing.assert_allclose(found["y"], [[[[-1] * 3, [-0.6] * 3, [1] * 3]]])


def test_an_image_is_never_resized(refusal):
    first, _ = pictures()
    message = refusal("predict", *echo(tf.float32, [None, 8, 8, 3]), *given(first))
    assert "5 pixels high and 6 wide" in message and "[?, 8, 8, 3]" in message
    Image.fromarray(PIXELS[0, :4]).save("short.png")
    words = "predict", *echo(tf.float32, [None, None, None, 3])
    assert "[1, 4, 6, 3], which make no batch" in refusal(*words, *given(first, "short.png"))
    assert "cut.png" in refusal(*words, *given(write("cut.png", Path(first).read_bytes()[:60])))
    assert "gets the shape [2, 5, 6, 3]" in refusal(
        "predict", *echo(tf.uint8, [1, 5, 6, 3]), *given(first, first)
    )
    assert "no batch" in refusal("predict", *echo(tf.uint8, [None, None, 3]), *given(first, first))


def test_an_image_goes_to_a_string_as_its_bytes(predicted):
    first, second = ({"b64": base64.b64encode(Path(x).read_bytes()).decode()} for x in pictures())
    os.rename("1.png", "upload")
    assert predicted(*echo(tf.string, [None]), *given("0.png", "upload")) == {"y": [first, second]}
    assert predicted(*echo(tf.string, []), *given("0.png")) == {"y": first}
    assert predicted(*echo(tf.string, None), *given("0.png")) == {"y": first}
    assert predicted(*echo(tf.string, None), *given("0.png"), "--shape", "x=batch") == {"y": [first]}


# Text, JSON and records


@pytest.mark.parametrize("start, end", [(b"", b"\n"), (codecs.BOM_UTF8, b"\r\n"), (b"", b"\r")])
def test_text_gives_a_string_per_line(start, end, predicted):
    lines = ["BMW é", "", " a\u2028b\t"]
    write("lines", start + end.join(line.encode() for line in lines) + end + b" " + end)
    assert predicted(*echo(tf.string, [None]), *given("lines")) == {"y": lines}
    assert predicted(*echo(tf.string, [None, 1]), *given("lines", "lines")) == {"y": [[x] for x in lines * 2]}


@pytest.mark.parametrize(
    "dtype, name, content, wanted",
    [
        (tf.int64, "x.json", "[[9007199254740993, 2.0]]", [[9007199254740993, 2]]),
        (tf.float32, "x.JSON", "[[1, 0.5]]".encode("utf-16"), [[1, 0.5]]),
        (tf.bool, "x.jsonl", codecs.BOM_UTF8 + b"[true, 0]\r\n\r\n[1, false]", [[True, False]] * 2),
        (tf.string, "x.json", '[["é", {"b64": "/wA="}]]', [["é", {"b64": "/wA="}]]),
    ],
)
def test_json_gives_arrays(dtype, name, content, wanted, predicted):
    assert predicted(*echo(dtype, [None, 2]), *given(write(name, content))) == {"y": wanted}


@pytest.mark.parametrize(
    "dtype, name, content, cause",
    [
        (tf.float32, "x.json", "[[1], [2, 3]]", "differ in length"),
        (tf.float32, "x.json", "[1, null]", "null is no number"),
        (tf.float32, "x.json", '["1"]', "'1' is no number"),
        (tf.float32, "x.json", "[[1]]", "gets the shape [1, 1]"),
        (tf.float32, "x.json", "1\n2", "named .jsonl"),
        (tf.float32, "x.json", "[" * 300 + "]" * 300, "200 levels"),
        (tf.float32, "x.json", "[" * 100 + "]" * 100, "x.json"),
        (tf.float32, "x.json", "[1e39]", "cannot hold 1e+39"),
        (tf.float32, "x.jsonl", "1\n2,", "line 2 is not JSON"),
        (tf.float32, "x.txt", "1\n2", "from a .npy, .json or .jsonl file"),
        (tf.uint8, "x.json", "[256]", "256 out of bounds for uint8"),
        (tf.int64, "x.json", f"[{10**30}]", "int64 cannot hold"),
        (tf.string, "x.json", "[1]", "1 is no string"),
        (tf.string, "x.json", '[{"b64": "?"}]', "base64"),
        (tf.string, "x.json", '[{"age": 1}]', "the model parses none"),
        (tf.string, "x.txt", "", "it is empty"),
        (tf.string, "x.txt", "a\né".encode("latin-1"), "line 2 is not UTF-8"),
        (tf.string, "x.txt", "a".encode("utf-16-le"), "as UTF-16 does"),
        (tf.string, "x.tfrecord", "some words, and no record", "is it a TFRecord file?"),
    ],
)
def test_a_bad_file_gets_its_cause(dtype, name, content, cause, refusal):
    (line,) = refusal("predict", *echo(dtype, [None]), *given(write(name, content))).splitlines()
    assert cause in line and name in line


def test_a_file_past_the_limit_or_missing(refusal):
    os.truncate(write("x.txt", ""), 1 << 36)
    assert "the limit is 256 MiB" in refusal("predict", *echo(tf.string, [None]), *given("x.txt"))
    assert "absent.txt; No such file" in refusal("predict", *echo(tf.string, [None]), *given("absent.txt"))


@pytest.mark.parametrize("is_batched", [True, False])
def test_json_objects_become_examples_of_the_types_that_the_graph_parses(is_batched, predicted, refusal):
    features = {
        "age": tf.FixedLenFeature([], tf.float32),
        "ids": tf.FixedLenFeature([2], tf.int64, [7, 7]),
        "words": tf.VarLenFeature(tf.string),
    }
    x = tf.placeholder(tf.string, [None] * is_batched, "x")
    parsed = (tf.parse_example if is_batched else tf.parse_single_example)(x, features)
    outputs = parsed | {"words": parsed["words"].values}
    tf.saved_model.simple_save(tf.Session(), "saved", {"x": x}, outputs)
    found = predicted("saved", *given(write("x.json", '{"age": 30, "ids": null, "words": ["a", "é"]}')))
    assert found == {
        "age": [30] if is_batched else 30,
        "ids": [[7, 7]] if is_batched else [7, 7],
        "words": ["a", "é"],
    }
    with pytest.warns(UserWarning, match=r"does not read the features \['word'\]"):
        assert predicted("saved", *given(write("x.jsonl", '{"age": 1, "word": "a"}')))["words"] == []
    write("x.json", '[{"age": 1, "ids": [1, 2.5]}]')
    assert "feature 'ids' of object 1, int64 cannot hold 2.5" in refusal("predict", "saved", *given("x.json"))


@pytest.mark.parametrize("name, compression", [("x.tfrecord", ""), ("train-00000", ""), ("x.gz", "GZIP")])
def test_a_record_file_gives_its_records(name, compression, predicted):
    with tf.io.TFRecordWriter(name, compression) as writer:
        writer.write(b"a\nb")
        writer.write(b"\xff")
    assert predicted(*echo(tf.string, [None]), *given(name)) == {"y": ["a\nb", {"b64": "/w=="}]}


def test_strings_are_saved_without_pickles(refusal):
    words = "predict", *echo(tf.string, [None]), "--save", "y.npz"
    assert main([*words, *given(write("x.txt", "a\nbc"))]) == 0
    assert "NUL" in refusal(*words, *given(write("x.bin", b"a\0")))
    with np.load("y.npz") as saved:
        assert saved["y"].tolist() == [b"a", b"bc"]


# Custom objects

MODULE = """
import tensorflow as tf
from numpy import tanh
from os import system

class Shift(tf.keras.layers.Layer):
    def call(self, x):
        return x + 1

def cube(x):
    return x**3

custom_objects = {"lambda": lambda x: -x}
"""


@pytest.fixture
def keras_file():
    exec(MODULE, names := {"__name__": "training"})
    layers, x = tf.keras.layers, tf.keras.Input([1], name="x")
    y = layers.Lambda(lambda x: -x)(layers.Activation(names["cube"])(names["Shift"]()(x)))
    tf.keras.Model(x, layers.Activation("tanh", name="y")(y)).save("model.h5")
    yield "model.h5", *given(write("x.json", "[[-0.5]]"))
    sys.modules.pop("own_layers", None)


@pytest.mark.parametrize("module", ["own_layers", "own_layers.py"])
def test_custom_objects_come_from_the_named_module(module, keras_file, predicted, refusal):
    write("own_layers.py", MODULE)
    assert "Shift. Name the module that defines it with --custom-objects" in refusal("predict", *keras_file)
    assert "own_layers" not in sys.modules
    wanted = {"y": [[pytest.approx(np.tanh(-0.125))]]}
    assert predicted(*keras_file, "--custom-objects", module) == wanted
    assert main(["export", "model.h5", "out", "--custom-objects", module]) == 0
    assert predicted("out", *keras_file[1:]) == wanted


@pytest.mark.parametrize(
    "old, new, text",
    [
        ("custom_objects =", "other =", "where the module has `custom_objects = {'lambda': function}`"),
        ("x + 1", "x + self.absent", "no attribute 'absent' (at {}/own_layers.py:8)"),
        ("import system", "import absent", "(at {}/own_layers.py:4)"),
        ("def cube(x):", "def cube(x)", "own_layers.py, line 10"),
        (
            "def cube(x):\n    return x**3",
            "from shlex import quote as cube",
            "Unknown activation function: cube",
        ),
    ],
)
def test_a_faulty_module(old, new, text, keras_file, refusal, tmp_path):
    write("own_layers.py", MODULE.replace(old, new))
    message = refusal("predict", *keras_file, "--custom-objects", "own_layers.py")
    assert text.replace("{}", str(tmp_path)) in message and "safe_mode" not in message


def test_a_module_that_is_absent_or_of_no_use(refusal):
    words = "predict", *echo(tf.float32, []), "--custom-objects"
    assert "No module named 'absent'" in refusal(*words, "absent")
    assert "absent.py, which is no file" in refusal(*words, "absent.py")
    assert "is for a Keras model" in refusal(*words, "json")


# Exports


def test_a_version_1_export_is_exported_anew(predicted):
    """It computes relu(x @ [[1, -1], [2, 0]] + [0, 1])."""
    assert main(["export", str(Path(__file__).parents[2] / "checkpoints/samples/export-v1"), "out"]) == 0
    assert predicted("out", *given(write("x.json", "[[1, 2]]"))) == {"y": [[5, 0]]}


def test_an_export_keeps_its_signatures_method():
    x = tf.placeholder(tf.float32, [None], "x")
    info, builder = tf.saved_model.build_tensor_info, tf.saved_model.Builder("saved")
    method = tf.saved_model.REGRESS_METHOD_NAME
    signature = tf.saved_model.build_signature_def({"inputs": info(x)}, {"outputs": info(x * 2)}, method)
    builder.add_meta_graph_and_variables(tf.Session(), ["serve"], {"serving_default": signature})
    builder.save()
    for flags, wanted in [([], method), (["--output", "y=outputs"], tf.saved_model.PREDICT_METHOD_NAME)]:
        assert main(["export", "saved", "out", *flags]) == 0
        (graph,) = protos.SavedModel.FromString(Path("out/saved_model.pb").read_bytes()).meta_graphs
        assert graph.signature_def["serving_default"].method_name == wanted


@pytest.mark.parametrize("name, flags", [("out.onnx", []), ("out", ["--format", "onnx"])])
def test_onnx_by_the_flag_or_the_name(name, flags):
    import onnxruntime

    tf.multiply(tf.placeholder(tf.float32, [None], "x"), 2, "y")
    freeze()
    assert main(["export", "graph.pb", name, "--input", "x", "--output", "y", *flags]) == 0
    assert onnxruntime.InferenceSession(name).run(["y"], {"x": np.float32([1, 2])})[0].tolist() == [2, 4]


@pytest.mark.slow
@pytest.mark.parametrize(
    "launcher", [[Path(sys.executable).with_name("graphkit")], [sys.executable, "-m", "graphkit"]]
)
def test_no_error_or_warning_cites_the_launcher(launcher):
    x = tf.placeholder(tf.string, [None], "x")
    tf.gather([1], tf.parse_example(x, {"id": tf.FixedLenFeature([], tf.int64)})["id"], name="y")
    freeze()
    words = "predict", "graph.pb", "--output", "y", *given(write("x.json", '{"id": 5, "other": 1}'))
    done = subprocess.run([*launcher, *words], capture_output=True, text=True)
    warning, error, node = done.stderr.splitlines()
    assert warning.startswith("graphkit predict: warning: The model does not read")
    assert error.startswith("graphkit predict: ") and node == "\t[[node y (GatherV2)]]"
