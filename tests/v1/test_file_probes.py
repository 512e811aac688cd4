import json
import pathlib

import pytest

import graphkit as tf
from tests.v1 import file_probes

ANSWERS = json.loads(pathlib.Path(__file__).with_name("file_answers.json").read_text())


def differences(got, want, path=""):
    if isinstance(want, (list, dict)) and type(got) is type(want) and len(got) == len(want):
        keys = want if isinstance(want, dict) else range(len(want))
        return [line for key in keys for line in differences(got[key], want[key], f"{path}[{key}]")]
    same = got == (pytest.approx(want, rel=2e-6) if isinstance(want, float) else want)
    return [] if same else [f"{path}: got {got!r}, TensorFlow gave {want!r}"]


@pytest.mark.parametrize("name", file_probes.PROBES)
def test_same_answer_as_tensorflow(name, tmp_path, monkeypatch, no_downloads):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    found = differences(file_probes.plain(file_probes.PROBES[name](tf)), ANSWERS[name])
    assert not found, "\n".join(found)
