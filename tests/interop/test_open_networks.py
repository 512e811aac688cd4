"""Whole networks, exported with an open batch and an open image size or length."""

import subprocess
from pathlib import Path

import check
import numpy as np
import pytest
import tensorflow as tf
from opening import Opened, Refused, in_session

SCRIPT = Path(__file__).with_name("open_networks.py")
networks = check.load(SCRIPT)
NETWORKS, values = networks.NETWORKS, networks.values
each_network = pytest.mark.parametrize("network", NETWORKS, ids=lambda network: network.__name__)


def assert_close(found, wanted):
    for x, y in zip(found, wanted, strict=True):
        np.testing.assert_allclose(x, y, 1e-4, 1e-4, strict=True)


@pytest.mark.slow
@each_network
def test_a_network_takes_the_sizes_that_its_session_takes(network):
    shape, taken, refused = NETWORKS[network]
    tf.set_random_seed(1)
    x = networks.placeholder(shape)
    outputs = tf.nest.flatten(network(x))
    export = Opened({x: shape}, outputs)
    for feed in ({x: values(*sizes)} for sizes in taken):
        assert_close(export(feed), in_session(outputs, feed))
    for feed in ({x: values(*sizes)} for sizes in refused):
        assert in_session(outputs, feed) is None
        with pytest.raises(Refused):
            export(feed)


@pytest.fixture(scope="module")
def frozen(reference_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    subprocess.run([reference_python("tf1"), SCRIPT, folder], check=True, capture_output=True)
    return folder


@pytest.mark.reference
@each_network
def test_a_graph_that_tensorflow_froze_gives_its_answers(network, frozen):
    shape, taken, _ = NETWORKS[network]
    tf.import_graph_def(tf.GraphDef.FromString((frozen / f"{network.__name__}.pb").read_bytes()), name="")
    answers = [list(np.load(frozen / f"{network.__name__}-{k}.npz").values()) for k in range(len(taken))]
    named = tf.get_default_graph().get_tensor_by_name
    export = Opened({named("x:0"): shape}, [named(f"y{i}:0") for i in range(len(answers[0]))])
    for sizes, wanted in zip(taken, answers):
        assert_close(export({named("x:0"): values(*sizes)}), wanted)
