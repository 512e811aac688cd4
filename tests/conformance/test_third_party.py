"""Other people's libraries and files, each in a process of its own, against TensorFlow 1.15.5's answers."""

import shlex
import sys
from pathlib import Path

import pytest
import third_party

HERE = Path(__file__).parent
FILES = sorted([*HERE.glob("libraries/*.py"), *HERE.glob("artefacts/*.py")])


@pytest.mark.slow
@pytest.mark.parametrize("case", FILES, ids=lambda case: case.stem)
def test_third_party(case, monkeypatch):
    monkeypatch.chdir(HERE.parent.parent)  # Where `python -m graphkit` finds this checkout.
    assert third_party.passes(case, shlex.join([sys.executable, "-m", "graphkit", "run"]))
