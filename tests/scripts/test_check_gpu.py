import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check-gpu"
pytestmark = pytest.mark.slow


def check(folder, *arguments):
    environment = dict(os.environ, PYTHON=sys.executable, JAX_PLATFORMS="cpu")
    status = subprocess.run([SCRIPT, *arguments], env=environment, cwd=folder).returncode
    return status, (folder / "gpu-report.md").read_text()


def test_the_gpu_check_runs_on_a_cpu_too_and_says_so(tmp_path):
    status, report = check(tmp_path, "--cases", "naming-", "--networks", "atari_train")
    assert status == 0 and "NO GPU" in report
    assert re.search(r"\| conformance cases \| [1-9]\d* \| 0 \| 0 \| 0 \|", report)
    assert re.search(r"(?s)\| atari_train \| results \| \d.*\| atari_train \| nothing \| \d", report)


def test_what_is_not_done_in_time_is_listed_and_fails(tmp_path):
    status, report = check(tmp_path, "--seconds", "0", "--networks", "atari_train")
    assert status == 1 and "atari_train: ran out of time" in report
    assert re.search(r"\| op records \| 0 \| 0 \| 0 \| [1-9]\d* \|", report)
