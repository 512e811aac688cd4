"""Plain TF1 programs that need threads, signals or processes. Each exits with 0 if all is well."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))


@pytest.mark.slow
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path):
    done = subprocess.run([sys.executable, "-m", "graphkit", "run", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
