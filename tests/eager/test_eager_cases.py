"""Eager programs against the answers recorded from TensorFlow 1.15.5."""

import json
from pathlib import Path

import check
import pytest

from graphkit.runtime import policy

FILES = sorted(Path(__file__).with_name("cases").glob("*.py"))
ANSWERS = {
    (path, name): want
    for path in FILES
    for name, want in json.loads(path.with_suffix(".json").read_text()).items()
}
CASES = pytest.mark.parametrize("key", ANSWERS, ids=lambda key: f"{key[0].stem}-{key[1]}")


@CASES
def test_case(key):
    path, name = key
    assert check.verdict(check.load(path), name, ANSWERS[key]) is None


@pytest.mark.slow
@CASES
def test_case_with_every_trace_planned(key, monkeypatch):
    monkeypatch.setattr(policy, "plans_trace", lambda *args: True)
    test_case(key)
