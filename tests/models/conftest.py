import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def run_model():
    """Runs a script of models/ under graphkit, or another Python, and gives the numbers on each line."""

    def run(name, *arguments, python=None, flags=()):
        launcher = [python] if python else [sys.executable, "-m", "graphkit", "run", *flags]
        environment = dict(os.environ, PYTHONPATH="" if python else str(ROOT))
        words = [*launcher, str(ROOT / "models" / name), *map(str, arguments)]
        done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr
        lines = [line for line in done.stdout.splitlines() if not line.startswith("saved")]
        return [[float(n) for n in re.findall(r"\d[\d.]*(?:e-\d+)?", line)] for line in lines]

    return run
