"""Installed outside the checkout, with no TensorFlow, `graphkit run` trains and restores."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPT = """
import tensorflow as tf

w = tf.Variable([[0.0]])
train = tf.train.AdamOptimizer(0.1).minimize(tf.square(tf.matmul([[1.0]], w) - 3))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(300):
        sess.run(train)
    tf.train.Saver().save(sess, "run/model")
with tf.Session() as sess:
    tf.train.Saver().restore(sess, tf.train.latest_checkpoint("run"))
    print(tf.__version__, "%.2f" % sess.run(w)[0, 0], "site-packages" in tf.__file__)
"""
LOWER = """
import graphkit as tf
import numpy as np

x = tf.placeholder(tf.float32)
print(tf.lower(tf.Session(), tf.matmul(x, x), {x: np.ones((64, 64))}))
"""


@pytest.mark.slow
def test_from_a_wheel_and_from_a_git_url(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*words):
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    run("git", "clone", "-q", ROOT, "clone")
    run(sys.executable, "-m", "venv", "venv")
    pip = [tmp_path / "venv/bin/python", "-m", "pip", "-q"]
    run(*pip, "wheel", "--no-deps", "-w", "wheels", "./clone")
    (tmp_path / "train.py").write_text(SCRIPT)
    (tmp_path / "lower.py").write_text(LOWER)
    for source in (
        next((tmp_path / "wheels").glob("graphkit_xla-*.whl")),
        f"git+{(tmp_path / 'clone').as_uri()}",
    ):
        run(*pip, "install", source)
        assert run("venv/bin/graphkit", "run", "train.py").split() == ["1.15.5", "3.00", "True"]
        assert "graphkit_" in run("venv/bin/graphkit", "run", "lower.py")
        run(*pip, "uninstall", "-y", "graphkit-xla")
        shutil.rmtree(tmp_path / "run")

    run("git", "-C", "clone", "clean", "-qfdx")
    environment |= {"CC": "/no/compiler", "CXX": "/no/compiler"}
    run(*pip, "install", "--no-cache-dir", "./clone")
    done = subprocess.run(
        ["venv/bin/graphkit", "run", "train.py"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["1.15.5", "3.00", "True"]
    assert done.stderr.count("those were not built") == 1
    assert "tensorflow" not in run(tmp_path / "venv/bin/python", "-m", "pip", "freeze").lower()
