import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check-gpu"


@pytest.mark.slow
def test_the_gpu_check_runs_on_a_cpu_too():
    environment = dict(os.environ, GRAPHKIT_PYTHON=sys.executable, TESTS="naming", JAX_PLATFORMS="cpu")
    command = [SCRIPT, "-k", "regression", "--rounds", "1"]
    printed = subprocess.check_output(command, env=environment, text=True)
    assert re.search(r"(?ms) passed.*^regression .*^resnet .*^transformer ", printed)
