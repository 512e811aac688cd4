"""The oldest releases that pyproject.toml allows do the work."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_oldest_pillow_decodes_images_as_tensorflow_does(tmp_path):
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (bound,) = (text.removeprefix("pillow>=") for text in needed if text.startswith("pillow>="))
    install = ["-m", "pip", "install", "-q", "--no-deps", "--only-binary=:all:", "--target", tmp_path]
    subprocess.run([sys.executable, *install, f"pillow=={bound}"], check=True)

    def python(*words):
        environment = dict(os.environ, PYTHONPATH=os.pathsep.join([str(tmp_path), str(ROOT)]))
        done = subprocess.run(
            [sys.executable, *words], env=environment, cwd=ROOT, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert python("-c", "import PIL; print(PIL.__version__)").startswith(f"{bound}.")
    cases = "damaged_images or truncated_images or image_functions or bmp_files"
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/conformance/test_cases.py", "-k", cases)
