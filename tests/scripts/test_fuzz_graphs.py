import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "fuzz_graphs.py"


@pytest.mark.reference
def test_random_graphs_agree_with_tensorflow():
    result = subprocess.run([sys.executable, SCRIPT, "--count", "100"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(result.stdout.split()[0]) >= 90
