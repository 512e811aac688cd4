"""Files that pass between TensorFlow 1.15.5 and graphkit."""

import runpy
import subprocess
import types
from pathlib import Path

import pytest

HERE = Path(__file__).parent
zoo = types.SimpleNamespace(**runpy.run_path(str(HERE / "zoo.py")))


def under_tensorflow(*arguments):
    python = subprocess.check_output(
        [HERE.parents[2] / "scripts" / "reference-env", "tf1"], text=True
    ).strip()
    done = subprocess.run([python, "-I", HERE / "zoo.py", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_tracked_files_predict_and_train_as_in_tensorflow():
    zoo.check(str(HERE / "written_by_tf"), checkpoints_too=True)


@pytest.mark.reference
def test_files_of_tensorflow_load_here(tmp_path):
    under_tensorflow("write", tmp_path)
    zoo.check(str(tmp_path), checkpoints_too=True)


@pytest.mark.reference
def test_our_files_load_in_tensorflow(tmp_path):
    zoo.write(str(tmp_path))
    under_tensorflow("check", tmp_path)
