import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tf1_python():
    script = Path(__file__).parents[2] / "scripts" / "reference-env"
    return subprocess.check_output([script, "tf1"], text=True).strip()
