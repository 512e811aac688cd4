"""Files that are too large or too deep get one line, and commands survive a reader that leaves."""

import io
import json
import os
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import graphkit as tf
from graphkit.cli.main import main
from graphkit.formats import arrays, limits

SAMPLES = Path(__file__).parents[2] / "checkpoints" / "samples"
DOCUMENTS = {
    "deep": ("[" * 201 + "]" * 201, "nested more than 200"),
    "deeper than the stack": ("[" * 100_000 + "]" * 100_000, "nested more than 200"),
    "wide": ("[" + "[]," * (1 << 22) + "[]]", "more than 4,194,304 lists"),
}
documents = pytest.mark.parametrize("text, cause", DOCUMENTS.values(), ids=DOCUMENTS)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refusal(capsys):
    def run(*words):
        with pytest.raises(SystemExit, match="1|2"):
            main([*map(str, words)])
        return capsys.readouterr().err.splitlines()[-1]

    return run


def sparse(path, size, start=b""):
    Path(path).write_bytes(start)
    os.truncate(path, size)


def test_the_depth_at_the_limit_is_read():
    assert limits.parse_json("[" * 200 + "]" * 200, 400)


@documents
def test_a_manifest(text, cause, refusal):
    shutil.copytree(SAMPLES / "export-v1", "export")
    Path("export/manifest.json").write_text(text)
    assert cause in refusal("predict", "export")


@pytest.mark.parametrize("name, limit", [("manifest.json", 64), ("model.jax", 2048)])
def test_an_oversized_part_of_an_export(name, limit, refusal):
    shutil.copytree(SAMPLES / "export-v1", "export")
    sparse(f"export/{name}", 1 << 36)
    assert f"{name}: it has 68,719,476,736 bytes, and the limit is {limit} MiB" in refusal(
        "predict", "export"
    )


@pytest.mark.parametrize("key", ["inputs", "outputs", "fixed", "checks", "sha256"])
@pytest.mark.parametrize("value", [None, 3, {"a": 1}])
def test_a_manifest_of_other_types(key, value, refusal):
    shutil.copytree(SAMPLES / "export-v1", "export")
    path = Path("export/manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    assert refusal("predict", "export").startswith("graphkit predict: ")


def recording(method=zipfile.ZIP_DEFLATED, **members):
    with zipfile.ZipFile(SAMPLES / "recording-v1/recording.zip") as sample:
        contents = {name: sample.read(name) for name in sample.namelist()} | members
    with zipfile.ZipFile("recording.zip", "w", method) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
    return "verify", "recording.zip", SAMPLES / "recording-v1/train.py"


@documents
def test_a_recordings_manifest(text, cause, refusal):
    assert cause in refusal(*recording(**{"manifest.json": text}))


@pytest.mark.parametrize("name, cause", [("manifest.json", "128 MiB"), ("last.npy", "100 times its size")])
def test_a_recording_that_unpacks_to_too_much(name, cause, refusal):
    words = recording(**{name: b""})
    data = bytearray(Path("recording.zip").read_bytes())
    struct.pack_into("<I", data, data.rindex(name.encode()) - 22, 1 << 31)  # The size in the directory.
    Path("recording.zip").write_bytes(data)
    assert cause in refusal(*words)


@pytest.mark.parametrize("old, new", [('"feeds"', '"lost"'), (".npy", ".lost"), ('"site": 0', '"site": 999')])
def test_a_recording_that_lacks_a_part(old, new, refusal):
    text = zipfile.Path(SAMPLES / "recording-v1/recording.zip", "manifest.json").read_text()
    assert "is damaged" in refusal(*recording(**{"manifest.json": text.replace(old, new)}))


def test_a_recording_whose_unpacking_has_no_bound(refusal):
    assert "another method than deflate" in refusal(*recording(zipfile.ZIP_BZIP2))


def npy(header):
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(header)) + header.encode() + bytes(16)


described = lambda dtype, shape: npy(str({"descr": dtype, "fortran_order": False, "shape": shape}))
ARRAYS = {
    "huge": (described("<f4", (1 << 20, 1 << 20)), "but it has 16 bytes"),
    "negative": (described("<f4", (-1, 2)), "but it has 16 bytes"),
    "overflowing": (described("<f4", (0, 1 << 70)), "but it has 16 bytes"),
    "items of no size": (described("|V0", (1 << 40,)), "but it has 16 bytes"),
    "pickled": (described("|O", (1,)), "pickled objects"),
    "deep": (npy("(" * 4000 + ")" * 4000), "header is damaged"),
    "long": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "more than 10,000 bytes"),
}


@pytest.mark.parametrize("data, cause", ARRAYS.values(), ids=ARRAYS)
def test_an_npy_header(data, cause, refusal):
    Path("x.npy").write_bytes(data)
    assert cause in refusal("predict", SAMPLES / "export-v1", "--input", "x=x.npy")
    assert cause in refusal("export", "model.pb", "out", "--set", "x=x.npy")
    assert cause in refusal(*recording(**{"x.npy": data}))


@pytest.mark.parametrize("array", [np.float32(3), np.ones((0, 2)), np.arange(6, dtype=">i2").reshape(2, 3).T])
def test_sound_npy_files_are_read(array):
    np.save(stream := io.BytesIO(), array)
    found = arrays.read_npy(io.BytesIO(stream.getvalue()), stream.tell())
    assert found.shape == array.shape and found.tolist() == array.tolist()


def unreadable(capsys, path):
    assert main(["check", path, "--json"]) == 2
    (entry,) = json.loads(capsys.readouterr().out)["unreadable"]
    return entry["reason"]


@documents
def test_a_notebook(text, cause, capsys):
    Path("a.ipynb").write_text(text)
    assert cause in unreadable(capsys, "a.ipynb")


def test_oversized_code_and_odd_cells(capsys):
    for name, limit in (("a.ipynb", 128), ("a.py", 8)):
        sparse(name, 1 << 36)
        assert f"the limit is {limit} MiB" in unreadable(capsys, name)
    for cell, cause in (({"cell_type": "code", "source": "1\n" * (5 << 20)}, "8 MiB"), ([], "not a Jupyter")):
        Path("a.ipynb").write_text(json.dumps({"cells": [cell]}))
        assert cause in unreadable(capsys, "a.ipynb")


@pytest.mark.parametrize("depth", [300, 900, 2500, 100_000])
@pytest.mark.parametrize("link", [" + a", ".b", "()", "\nelif a: pass"])
def test_deep_code_hides_no_finding(link, depth, capsys):
    start = "if a: pass" if "elif" in link else "y = tf"
    Path("a.py").write_text(f"import tensorflow as tf\ntf.pack\n{start}{link * min(depth, 20_000)}\n")
    assert main(["check", "a.py"]) == 1
    assert "a.py:2: tf.pack" in capsys.readouterr().out


@pytest.mark.parametrize("depth", [60, 10_000])
def test_a_deep_text_proto(depth, refusal):
    nested = 'attr { key: "f" value { func { ' * depth + "} } } " * depth
    Path("g.pbtxt").write_text(f'node {{ name: "a" op: "NoOp" {nested} }}')
    for words in (["inspect", "g.pbtxt"], ["export", "g.pbtxt", "out"]):
        assert "nested more than 100" in refusal(*words)


@pytest.mark.parametrize("start, limit", [(b" " * 4096, 512), (b"", 2048)], ids=["text", "binary"])
def test_an_oversized_proto(start, limit, refusal):
    sparse("g.pb", 1 << 36, start)
    for words in (["inspect", "g.pb"], ["export", "g.pb", "out"]):
        assert f"the limit is {limit} MiB" in refusal(*words)


@pytest.fixture
def keras_file():
    tf.keras.Sequential([tf.keras.layers.Dense(4, input_shape=[1], name="d")]).save("model.h5")
    return "model.h5"


@documents
def test_a_keras_configuration(text, cause, keras_file, refusal):
    with h5py.File(keras_file, "a") as file:
        file.attrs["model_config"] = text
    assert cause in refusal("inspect", keras_file) and cause in refusal("export", keras_file, "out")
    with pytest.raises(ValueError, match=cause):
        tf.keras.models.model_from_json(text)


@pytest.mark.parametrize(
    "text", ["3", '{"class_name": "Model", "config": {"name": "m", "layers": [{}], "input_layers": []}}']
)
def test_a_keras_configuration_of_no_model(text, keras_file, refusal):
    with h5py.File(keras_file, "a") as file:
        file.attrs["model_config"] = text
    assert "describes no model" in refusal("inspect", keras_file)
    assert "config" in refusal("export", keras_file, "out")


@pytest.mark.parametrize("text", ["&a [*a]", "[" * 1000 + "]" * 1000], ids=["endless", "deep"])
def test_a_keras_configuration_in_yaml(text):
    pytest.importorskip("yaml")
    with pytest.raises(ValueError, match="nested"):
        tf.keras.models.model_from_yaml(text)


@pytest.mark.parametrize(
    "layout", [dict(shape=(1 << 40,), chunks=(8,)), dict(shape=(4,), maxshape=(None,), chunks=(1 << 29,))]
)
def test_an_hdf5_header(layout, keras_file, refusal):
    with h5py.File(keras_file, "a") as file:
        del file[name := "model_weights/d/d/bias:0"]
        file.create_dataset(name, dtype="f4", **layout)
    assert "100 times its size" in refusal("inspect", keras_file)
    with pytest.raises(OSError, match="100 times its size"):
        tf.keras.models.load_model(keras_file)


@pytest.mark.slow
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_commands_keep_their_status_when_the_reader_has_left(keras_file, unbuffered):
    Path("a.py").write_text("import tensorflow as tf\n" + "tf.pack\n" * 1000)
    x = tf.placeholder(tf.float32, [None])
    tf.export(tf.Session(), {"x": x}, {"y": x + 1}, "export")
    np.save("x.npy", np.ones(10_000, np.float32))
    for status, *words in [
        (0, "--help"),
        (0, "inspect", keras_file),
        (1, "check", "a.py"),
        (0, "convert", SAMPLES / "v1", "copy/m", "--to", "tf"),
        (0, "export", keras_file, "out"),
        (0, "predict", "export", "--input", "x=x.npy"),
        (0, "verify", "--recorder"),
        (0, *recording()),
    ]:
        reader, writer = os.pipe()
        os.close(reader)
        command, settings = [sys.executable, "-m", "graphkit", *words], {"PYTHONUNBUFFERED": unbuffered}
        done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=os.environ | settings)
        os.close(writer)
        assert done.returncode == status and b"Broken" not in done.stderr, (words, done.stderr)
