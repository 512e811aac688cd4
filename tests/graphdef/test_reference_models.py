"""The checkpoints of every model in `models/` pass between graphkit and TensorFlow 1.15.5."""

import subprocess
from pathlib import Path

import pytest
import reference_models as models

from graphkit.porting.artefacts import convert


def test_every_model_is_listed():
    built = [path.stem for path in Path(models.MODELS).glob("*.py") if "\ndef build(" in path.read_text()]
    assert sorted(built) == sorted(models.OUTPUTS)


@pytest.mark.reference
def test_training_resumes_from_tensorflows_files(tmp_path, tf1_python):
    subprocess.run([tf1_python, models.__file__, "write", tmp_path], check=True)
    for name in models.OUTPUTS:
        models.run("resume", tmp_path, name)


@pytest.mark.reference
def test_tensorflow_restores_our_converted_checkpoints(tmp_path, tf1_python):
    for name in models.OUTPUTS:
        models.run("write", tmp_path, name)
        convert(str(tmp_path / name), str(tmp_path / name), "tf")
    subprocess.run([tf1_python, models.__file__, "restore", tmp_path], check=True)
