"""Installed outside the checkout, with no TensorFlow, graphkit trains the README's model and reloads it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jedi
import pytest

ROOT = Path(__file__).parents[1]
WITHOUT_COMPILER = {"CC": "/no/compiler", "CXX": "/no/compiler"}
# One build of the three shows as much. `.ci/run` builds them all for the other tests.
WITH_COMPILER = {"GRAPHKIT_KERNELS": "portable"}
TYPED = """
import graphkit as tf
from graphkit.keras.layers import Dense

x: tf.Tensor = tf.nn.relu(tf.placeholder(tf.float32) + 1)
Dense(3)
tf.nn.nope
"""


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_wheel_and_a_git_url_run_the_main_job_with_and_without_a_compiler(tmp_path):
    dropped = ("PYTHONPATH", "GRAPHKIT_ALIAS", "GRAPHKIT_KERNELS")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}

    def run(*words, added=None, status=0):
        env = environment | (added or {})
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout[-1000:] + done.stderr[-3000:]
        return done

    def train(has_kernels):
        done = run("venv/bin/graphkit", "run", "models/mnist_cnn.py", "--epochs", "2")
        trained, reloaded = re.findall(r"test accuracy: (\S+)", done.stdout)
        assert float(trained) > 0.8 and reloaded == trained
        assert done.stderr.count("those were not built") == (not has_kernels)
        assert ("native, portable" in run("venv/bin/graphkit", "--version").stdout) == has_kernels
        shutil.rmtree(tmp_path / "checkpoints")

    run("git", "clone", "-q", ROOT, "clone")
    shutil.copytree(tmp_path / "clone/models", tmp_path / "models")
    run(sys.executable, "-m", "venv", "venv")
    python, url = tmp_path / "venv/bin/python", f"git+{(tmp_path / 'clone').as_uri()}"
    pip = [python, "-m", "pip", "-q"]

    # First without a compiler, so that the dependencies too must install without one.
    for compiler in (WITHOUT_COMPILER, WITH_COMPILER):
        run("git", "-C", "clone", "clean", "-qfdx")
        run(*pip, "wheel", "--no-deps", "-w", "clone/wheels", "./clone", added=compiler)
        (wheel,) = (tmp_path / "clone/wheels").glob("graphkit_xla-*.whl")
        for source in (f"{wheel}[models]", url):
            run(*pip, "uninstall", "-y", "graphkit-xla")
            run(*pip, "install", "--no-cache-dir", source, added=compiler)
            train(has_kernels=compiler is WITH_COMPILER)
    assert "tensorflow" not in run(python, "-m", "pip", "freeze").stdout.lower()

    script = jedi.Script(
        "from graphkit.keras import layers\nlayers.",
        project=jedi.Project(tmp_path / "models"),
        environment=jedi.create_environment(tmp_path / "venv", safe=False, env_vars=environment),
    )
    assert "Dense" in [completion.name for completion in script.complete()]
    (tmp_path / "typed.py").write_text(TYPED)
    checked = run(sys.executable, "-m", "mypy", "--python-executable", python, "typed.py", status=1)
    assert 'no attribute "nope"' in checked.stdout and "Found 1 error" in checked.stdout
