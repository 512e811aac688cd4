"""Plain TF1 programs against the answers recorded from TensorFlow 1.15.5."""

import json
from pathlib import Path

import check
import pytest

from graphkit.formats import checkpoint_format

FILES = sorted(Path(__file__).with_name("cases").glob("*.py"))
ANSWERS = {
    (path, name): want
    for path in FILES
    for name, want in json.loads(path.with_suffix(".json").read_text()).items()
}
SAVING = [key for key in ANSWERS if key[0].stem in ("saving", "checkpoint_files", "checkpoints")]
ONLY_WITHOUT_A_FOLDER = {
    "case_max_to_keep_and_latest_checkpoint",
    "case_copying_all_files_of_a_prefix",
    "case_removing_all_files_of_a_prefix",
}
"""These list a checkpoint's files, or give each to `shutil.copy` or `os.remove`."""


def marked(key):
    mark = pytest.mark.xfail(reason="It meets the Orbax folder.", strict=True)
    return pytest.param(key, marks=[mark] * (key[1] in ONLY_WITHOUT_A_FOLDER))


def label(key):
    return f"{key[0].stem}-{key[1]}"


@pytest.mark.parametrize("key", [*map(marked, ANSWERS)], ids=label)
def test_case(key):
    path, name = key
    assert check.verdict(check.load(path), name, ANSWERS[key]) is None


@pytest.mark.parametrize("key", SAVING, ids=label)
def test_case_with_tensorflows_files_alone(key, monkeypatch):
    monkeypatch.setattr(checkpoint_format, "current", "tf")
    test_case(key)


@pytest.mark.slow
@pytest.mark.usefixtures("as_on_a_gpu")
@pytest.mark.parametrize("key", [*map(marked, ANSWERS)], ids=label)
def test_case_compiled(key):
    test_case(key)
