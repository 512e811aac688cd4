"""Programs that read files which TensorFlow 1.15.5 wrote, against the answers recorded from it."""

import json
from pathlib import Path

import check
import pytest

FILES = [path.with_suffix(".py") for path in sorted(Path(__file__).with_name("stored").glob("*.json"))]
ANSWERS = {
    (path, name): want
    for path in FILES
    for name, want in json.loads(path.with_suffix(".json").read_text()).items()
}
DIFFERENCES = {}


def marked(key):
    reason = DIFFERENCES.get(key[1])
    return pytest.param(key, marks=[pytest.mark.xfail(reason=reason, strict=True)] if reason else [])


@pytest.mark.parametrize("key", [*map(marked, ANSWERS)], ids=lambda key: f"{key[0].stem}-{key[1]}")
def test_stored(key):
    path, name = key
    assert check.verdict(check.load(path), name, ANSWERS[key]) is None
