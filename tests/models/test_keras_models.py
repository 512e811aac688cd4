"""The Keras reference models, each run as a user would run it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from graphkit.formats import checkpoints

ROOT = Path(__file__).parents[2]


def run(script, *arguments):
    command = [sys.executable, "-m", "graphkit", "run", ROOT / "models" / script, *arguments]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def figure(name, output):
    return re.search(f"^{name}: (.*)$", output, re.MULTILINE)[1]


@pytest.mark.slow
def test_the_normalized_classifier_survives_a_new_process(tmp_path):
    trained = run("normalized_classifier.py", "--save", tmp_path / "first")
    loaded = run("normalized_classifier.py", "--load", tmp_path / "first", "--save", tmp_path / "second")
    assert figure("test accuracy", trained) == figure("test accuracy", loaded) == "1.0000"
    assert figure("logits", trained) == figure("logits", loaded)
    first, second = (checkpoints.open_checkpoint(tmp_path / name) for name in ("first", "second"))
    for key in ("model_config", "training_config"):
        assert first.metadata["keras"][key] == second.metadata["keras"][key]

    def arrays(reader):
        entry = reader.metadata["keras"]
        slots = [name for kept in entry["optimizer"]["slots"].values() for name in kept.values()]
        weights = [name for _, names in entry["layers"] for name in names]
        return [reader.read(name) for name in weights + entry["optimizer"]["shared"] + slots]

    np.testing.assert_equal(arrays(first), arrays(second))


@pytest.mark.slow
def test_the_keras_cnn_is_as_accurate_as_the_graph_form(tmp_path):
    keras = run("keras_mnist_cnn.py", "--model", tmp_path / "keras")
    graph = run("mnist_cnn.py", "--checkpoints", tmp_path / "graph")
    assert figure("test accuracy", keras) == figure("reloaded test accuracy", keras)
    # The two start from different random weights; one standard error over 1,000 digits is 0.006.
    assert float(figure("test accuracy", keras)) >= float(figure("test accuracy", graph)) - 0.012
