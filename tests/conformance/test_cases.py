"""Plain TF1 programs against the answers recorded from TensorFlow 1.15.5."""

import json
from pathlib import Path

import check
import pytest

from graphkit.runtime import settings

FILES = sorted(Path(__file__).with_name("cases").glob("*.py"))
LONG_TO_COMPILE = {path for path in FILES if "\nLONG_TO_COMPILE = True" in path.read_text()}
"""Files of many small models, which the quick suite runs in NumPy."""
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
    module = check.load(path)
    with settings.using(engine="numpy" if path in LONG_TO_COMPILE else "auto"):
        assert check.verdict(module, name, ANSWERS[key]) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "key", [key for key in ANSWERS if key[0] in LONG_TO_COMPILE], ids=lambda key: f"{key[0].stem}-{key[1]}"
)
def test_case_compiled(key):
    path, name = key
    assert check.verdict(check.load(path), name, ANSWERS[key]) is None
