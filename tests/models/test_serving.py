"""Every reference model exports, and gives the session's outputs in each consumer, in a new process."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphkit as tf
from graphkit.cli.main import main

ROOT = Path(__file__).parents[2]
CONSUME = Path(__file__).with_name("consume.py")
pytestmark = pytest.mark.reference

# Per model: the arguments of its build(), its input and its output.
GRAPHS = {
    "mnist_cnn": ([True], "images", "logits"),
    "regression": ([True], "inputs", "outputs"),
    "dcgan": ([], "noise", "samples"),
    "vq_vae": ([], "images", "reconstruction"),
    "cifar_estimator": ([], "images", "logits"),
    "char_lstm": ([], "text", "logits"),
}
KERAS = {
    "keras_mnist_cnn": lambda module: module.build(True),
    "normalized_classifier": lambda module: module.train(1),
}


def load_model(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "models")
        return importlib.import_module(name)


def write_case(folder, session, x, y, **options):
    """An export, with inputs and the session's outputs at two batch sizes."""
    tf.export(session, {"x": x}, {"y": y}, folder / "export", **options)
    for rows in [options["batch"]] if options else [1, 7]:
        shape = [rows, *[size or 5 for size in x.shape.as_list()[1:]]]
        batch = (np.random.RandomState(rows).rand(*shape) * 3).astype(x.dtype.as_numpy_dtype)
        np.savez(folder / f"{rows}.npz", x=batch, y=session.run(y, {x: batch}))


def write_graph_case(folder, name, **options):
    arguments, *ends = GRAPHS[name]
    with tf.Graph().as_default() as graph, tf.Session() as session:
        load_model(name).build(*arguments)
        session.run(tf.global_variables_initializer())
        write_case(folder, session, *[graph.get_tensor_by_name(f"{end}:0") for end in ends], **options)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    root = tmp_path_factory.mktemp("exports")
    for name in GRAPHS:
        write_graph_case(root / name, name)
    for name, make in KERAS.items():
        with tf.Graph().as_default(), tf.Session() as session:
            model = make(load_model(name))
            tf.keras.backend.get_session()
            write_case(root / name, session, *model.inputs, *model.outputs)
    return root


def consume(python, how, folders):
    environment = dict(os.environ, PYTHONPATH=str(ROOT) if how == "graphkit" else "")
    done = subprocess.run([python, CONSUME, how, *folders], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count("agrees") == sum(len(list(folder.glob("*.npz"))) for folder in folders) > 0


def test_every_model_in_graphkit_in_jax_alone_and_in_tensorflow(cases, reference_python):
    for python, how in [
        (sys.executable, "graphkit"),
        (sys.executable, "jax"),
        (reference_python("tf2"), "tensorflow"),
    ]:
        consume(python, how, list(cases.iterdir()))


def test_the_cnn_in_iree(tmp_path):
    write_graph_case(tmp_path, "mnist_cnn", batch=7)
    consume(sys.executable, "iree", [tmp_path])


def test_a_tensorflow_checkpoint_is_served_and_trained_on_in_flax(run_model, reference_python, tmp_path):
    tf1, run = reference_python("tf1"), tmp_path / "run"
    script = Path(__file__).with_name("train_in_tensorflow.py")
    subprocess.run(
        [tf1, script, run, tmp_path / "7.npz"],
        check=True,
        env=dict(os.environ, PYTHONPATH=str(ROOT / "models")),
    )
    assert (
        main(
            ["export", str(run), str(tmp_path / "export"), "--input", "x=images:0", "--output", "y=logits:0"]
        )
        == 0
    )
    consume(sys.executable, "graphkit", [tmp_path])
    (before,), (after,) = run_model("continue_in_flax.py", run)
    assert after > max(before, 0.85)
