"""What `check` and `run` say of standalone Keras. The real package runs in conformance/libraries."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import graphkit
from graphkit.cli.main import main


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))


@pytest.mark.parametrize(
    "code, others, advice",
    [
        ("from keras.layers import Dense", {}, "keras==2.2.4"),
        ("import keras\nkeras.losses.MSE, keras.layers.merge.add", {}, "keras==2.2.4"),
        ("import keras", {"requirements.txt": "tf-keras==2.0.1\nKeras==2.0.8  # old"}, "keras==2.0.8"),
        ("import keras", {"requirements.txt": "keras==1.2.2"}, "keras==2.1.6"),
        ("import keras", {"requirements.txt": "keras==3.5.0"}, "keras==2.2.4"),
        ("from keras.layers import Merge", {}, "keras==2.1.6"),
        ("try:\n from keras.layers import Merge\nexcept ImportError:\n pass", {}, "keras==2.2.4"),
        ("from keras import metrics as m\ndef f():\n return m.AUC()", {}, "keras==2.3.1"),
        ("from keras.optimizers import Adam\nAdam(learning_rate=0.1)", {}, "keras==2.3.1"),
        ("import keras\nhistory['val_accuracy']", {}, "keras==2.3.1"),
        ("import keras\nhistory.get('val_accuracy') or history['val_acc']", {}, "keras==2.2.4"),
        ("from keras import ops", {}, "TensorFlow 2"),
    ],
)
def test_check_names_the_release(tmp_path, capsys, code, others, advice):
    write(tmp_path, {"train.py": code, **others})
    assert main(["check", str(tmp_path), "--json"]) == 0
    (entry,) = json.loads(capsys.readouterr().out)["keras"]
    assert advice in entry["reason"]
    main(["check", str(tmp_path)])
    assert advice in capsys.readouterr().out


def test_check_is_silent_on_tf_keras(tmp_path, capsys):
    write(tmp_path, {"train.py": "from tensorflow import keras\nkeras.Model", "setup.py": "'keras==2.2.4'"})
    main(["check", str(tmp_path), "--json"])
    assert "keras" not in json.loads(capsys.readouterr().out)


def run(folder, script, files, **variables):
    write(folder, {"script.py": script, **files})
    home = str(Path(graphkit.__file__).parents[1])
    environment = {
        **os.environ,
        "PYTHONPATH": home,
        "KERAS_HOME": str(folder),
        "KERAS_BACKEND": "",
        **variables,
    }
    command = [sys.executable, "-m", "graphkit", "run", "script.py"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


KERAS_3 = {
    "keras/__init__.py": "__version__ = str(3.5)",
    "keras-3.5.dist-info/METADATA": "Name: keras\nVersion: 3.5",
}


@pytest.mark.parametrize("files", [{}, KERAS_3, {"keras/__init__.py": "__version__ = '2.4.3'"}])
def test_run_says_what_to_install(tmp_path, files):
    done = run(
        tmp_path, "import importlib.util as u; u.find_spec('keras'); print(1); import keras.layers", files
    )
    assert (done.returncode, done.stdout) == (1, "1\n")
    assert "pip install keras==2.2.4" in done.stderr


def test_keras_3_may_run_on_another_back_end(tmp_path):
    done = run(tmp_path, "import keras; print(1); import keras.engine", KERAS_3, KERAS_BACKEND="jax")
    assert done.stdout == "1\n"
    assert "Keras 3.5 is installed" in done.stderr


def test_only_keras_gets_bytes_from_h5py(tmp_path):
    script = """
        import sys
        assert "h5py" not in sys.modules
        import h5py, keras, yaml
        with h5py.File("file.h5", "w") as file:
            file.attrs["text"], file.attrs["names"], file["array"] = b"a", [b"b"], [1]
            assert keras.read(file) == (b"a", [b"b"])
            assert (file.attrs["text"], list(file.attrs.get("names"))) == ("a", ["b"])
            assert file["array"].value == [1]
        assert yaml.load("!!python/tuple [1]") == (1,)
    """
    old = "__version__ = '2.2.4'\nread = lambda file: (file.attrs['text'], list(file.attrs.get('names')))"
    done = run(tmp_path, script, {"keras/__init__.py": old})
    assert done.returncode == 0, done.stderr
