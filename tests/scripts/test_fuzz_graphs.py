import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "fuzz_graphs.py"


@pytest.mark.reference
@pytest.mark.parametrize("ways, count", [("numpy native", 100), ("xla padded", 30)])
def test_random_graphs_agree_with_tensorflow(ways, count):
    command = [sys.executable, SCRIPT, "--count", str(count), "--ways", *ways.split()]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(result.stdout.split()[0]) >= 0.9 * count


@pytest.mark.parametrize(
    "want, got, exact, agrees",
    [
        (np.float32(1), np.float32(0.99999994), False, True),
        (np.float32(1), np.float32(0.99999994), True, False),
        (np.float32(np.nan), np.float32(np.nan), True, True),
        (np.float32(np.inf), np.float32(3e38), False, False),
        (np.float32(0), np.float32(np.nan), False, False),
        (np.int64(2**62), np.int64(2**62 + 1), False, False),
    ],
)
def test_comparison(monkeypatch, want, got, exact, agrees):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    results = [{"y": ([np.asarray(value)], exact, None)} for value in (want, got)]
    assert (importlib.import_module("fuzz_graphs").difference(*results) is None) == agrees
