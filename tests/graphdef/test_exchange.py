"""Trained models pass between TensorFlow 1.15.5 and graphkit, and from graphkit to itself."""

import subprocess
import tarfile
from pathlib import Path

import exchange
import pytest

HERE = Path(__file__).parent
SERVED = [name for name in exchange.PROGRAMS if name != "pipeline"]  # graphkit's tf.data ops are its own.
EACH = pytest.mark.parametrize("name", exchange.PROGRAMS)


@pytest.fixture(scope="module")
def written_by_tf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written_by_tf")
    with tarfile.open(HERE / "written_by_tf.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    return str(folder)


@EACH
def test_training_resumes_from_tensorflows_meta_graph(written_by_tf, name):
    exchange.resume(written_by_tf, name)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            name, marks=[] if name in ("branches", "nested_loops", "growing") else [pytest.mark.slow]
        )
        for name in exchange.PROGRAMS
    ],
)
def test_own_files_round_trip(tmp_path, name):
    exchange.write(str(tmp_path), name)
    exchange.resume(str(tmp_path), name)
    exchange.serve(str(tmp_path), name)


@pytest.mark.reference
def test_tensorflow_serves_our_frozen_graphs_and_saved_models(tmp_path, tf1_python):
    for name in SERVED:
        exchange.write(str(tmp_path), name)
    subprocess.run([tf1_python, exchange.__file__, "serve", tmp_path, *SERVED], check=True)


@pytest.mark.reference
def test_we_serve_tensorflows_frozen_graphs_and_saved_models(tmp_path, tf1_python):
    # TensorFlow 1.15 cannot freeze functional control flow.
    names = [name for name in exchange.PROGRAMS if name != "functional"]
    subprocess.run([tf1_python, exchange.__file__, "write", tmp_path, *names], check=True)
    for name in names:
        exchange.serve(str(tmp_path), name)
