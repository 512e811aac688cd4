"""Whole models give the session's outputs in ONNX Runtime, at two batch sizes."""

import importlib
import subprocess
from pathlib import Path

import check
import numpy as np
import pytest

import graphkit as tf

ROOT = Path(__file__).parents[2]
SERVED = check.load(ROOT / "tests" / "models" / "test_serving.py")
GRAPHS, KERAS = SERVED.GRAPHS, SERVED.KERAS
OPEN = check.load(ROOT / "tests" / "interop" / "open_networks.py")
FORWARD = [network for network in OPEN.NETWORKS if network is not OPEN.saliency]  # That is a gradient.


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "models")
    monkeypatch.syspath_prepend(ROOT / "scripts" / "bench")
    return importlib.import_module


def hold(model, batches=(1, 7)):
    (x,) = model.inputs
    for rows in batches:
        model.agrees(np.random.rand(rows, *[size or 5 for size in x.shape.as_list()[1:]]) * 3)


@pytest.mark.parametrize("name", GRAPHS)
def test_graph(name, load, exported):
    arguments, *ends = GRAPHS[name]
    load(name).build(*arguments)
    x, y = (tf.get_default_graph().get_tensor_by_name(f"{end}:0") for end in ends)
    model = exported([x], y)
    hold(model)
    assert model.shapes[0][0] == "batch"


@pytest.mark.slow
@pytest.mark.parametrize("name", KERAS)
def test_keras_model(name, load, exported):
    model = KERAS[name](load(name))
    hold(exported(model.inputs, model.outputs, tf.keras.backend.get_session()))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet50_serve", "mobilenet_serve", "bert_serve"])
def test_benchmark(name, load, exported):
    _, probabilities, feed = getattr(load("full_size"), name)(1.0)
    model = exported(list(feed), [probabilities.op.inputs[0], probabilities])
    hold(model, (1, 4))
    assert name == "bert_serve" or model.kinds.count("Transpose") == 1


@pytest.mark.parametrize("size", [16, None])
def test_a_cnn_has_ordinary_nodes_and_one_transpose(size, exported):
    layers, x = tf.keras.layers, tf.placeholder(tf.float32, [None, size, size, 3])
    y = layers.BatchNormalization()(layers.Conv2D(8, 3, 2, "same")(x), training=False)
    y = layers.MaxPool2D(3, 2, "same")(layers.ZeroPadding2D()(tf.nn.relu6(y)))
    gate = layers.Dense(8, "sigmoid")(layers.GlobalAveragePooling2D()(y))
    y = tf.concat([y * tf.reshape(gate, [-1, 1, 1, 8]), y + layers.DepthwiseConv2D(3, padding="same")(y)], 3)
    y = layers.Conv2DTranspose(4, 3, 2, "same")(tf.image.resize_nearest_neighbor(y[:, 1:], [7, 7]))
    model = exported([x], tf.reduce_mean(tf.image.resize_bilinear(y, [9, 9]), [1, 2]))
    assert {"Conv", "BatchNormalization", "MaxPool", "ConvTranspose", "Resize"} < set(model.kinds)
    assert model.kinds[:4] == ["Transpose", "Conv", "BatchNormalization", "Clip"]
    assert model.kinds.count("Transpose") == 1
    weights = {tensor.name for tensor in model.graph.initializer}
    assert all(node.input[1] in weights for node in model.graph.node if node.op_type.startswith("Conv"))
    assert model.shapes == [["batch", 4]]
    model.agrees(np.random.randn(2, size or 13, size or 22, 3))


@pytest.fixture(scope="module")
def frozen(reference_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    subprocess.run([reference_python("tf1"), OPEN.__file__, folder], check=True, capture_output=True)
    return folder


@pytest.mark.reference
@pytest.mark.parametrize("network", FORWARD, ids=lambda network: network.__name__)
def test_a_graph_that_tensorflow_froze_gives_its_answers_at_any_size(network, frozen, exported):
    name, (_, taken, _) = network.__name__, OPEN.NETWORKS[network]
    tf.import_graph_def(tf.GraphDef.FromString((frozen / f"{name}.pb").read_bytes()), name="")
    answers = [list(np.load(frozen / f"{name}-{k}.npz").values()) for k in range(len(taken))]
    x, *outputs = map(
        tf.get_default_graph().get_tensor_by_name, ["x:0", *(f"y{i}:0" for i in range(len(answers[0])))]
    )
    model = exported([x], outputs, samples={"x0": OPEN.values(*taken[-1])})
    for sizes, wanted in zip(taken, answers):
        for found, want in zip(model(OPEN.values(*sizes)), wanted, strict=True):
            np.testing.assert_allclose(found, want, 1e-4, 1e-4, strict=True)
