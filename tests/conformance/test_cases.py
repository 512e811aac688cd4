"""Plain TF1 programs against the answers recorded from TensorFlow 1.15.5."""

import json
from pathlib import Path

import check
import pytest

FILES = sorted(Path(__file__).with_name("cases").glob("*.py"))
ANSWERS = {
    (path, name): want
    for path in FILES
    for name, want in json.loads(path.with_suffix(".json").read_text()).items()
}
DIFFERENCES = {
    "case_max_to_keep_and_latest_checkpoint": "It lists `PREFIX.data-*`, where graphkit has an Orbax folder.",
}


def marked(key):
    reason = DIFFERENCES.get(key[1])
    return pytest.param(key, marks=[pytest.mark.xfail(reason=reason, strict=True)] if reason else [])


@pytest.mark.parametrize("key", [*map(marked, ANSWERS)], ids=lambda key: f"{key[0].stem}-{key[1]}")
def test_case(key):
    path, name = key
    assert check.verdict(check.load(path), name, ANSWERS[key]) is None


@pytest.mark.slow
@pytest.mark.usefixtures("as_on_a_gpu")
@pytest.mark.parametrize("key", [*map(marked, ANSWERS)], ids=lambda key: f"{key[0].stem}-{key[1]}")
def test_case_compiled(key):
    test_case(key)
