import http.server
import json
import re
import threading
import urllib.parse

import numpy as np
import pytest

import graphkit as tf

keras, L = tf.keras, tf.keras.layers


@pytest.mark.parametrize("expand, boxes", [(False, 3), (True, 4)])
def test_a_drawing_has_a_box_for_each_layer_and_an_arrow_for_each_connection(expand, boxes, tmp_path):
    x = keras.Input([2])
    model = keras.Model(x, L.add([x, keras.Sequential([L.Dense(2, input_shape=[2])])(x)]))
    keras.utils.plot_model(model, tmp_path / "model.dot", show_shapes=True, expand_nested=expand)
    text = (tmp_path / "model.dot").read_text()
    drawn, arrows = re.findall(r"^(\d+) \[", text, re.MULTILINE), re.findall(r"(\d+) -> (\d+)", text)
    assert (len(drawn), len(arrows)) == (boxes, boxes)
    assert {end for arrow in arrows for end in arrow} == set(drawn)
    assert "add: Add" in text and "output: (None, 2)" in text


def test_scikit_learn_scores_a_classifier_of_named_classes():
    selection = pytest.importorskip("sklearn.model_selection")

    def build(rate):
        model = keras.Sequential([L.Dense(2, "softmax", input_shape=[1], kernel_initializer="zeros")])
        model.compile(keras.optimizers.SGD(rate), "categorical_crossentropy", ["accuracy"])
        return model

    x, y = np.array([[-1.0], [1.0]] * 4), np.array(["no", "yes"] * 4)
    classifier = keras.wrappers.scikit_learn.KerasClassifier(build, rate=1.0, verbose=0)
    assert selection.cross_val_score(classifier, x, y, cv=2).tolist() == [1, 1]
    classifier.fit(x, y)
    assert classifier.predict(x).tolist() == y.tolist()
    with pytest.raises(ValueError, match="speed is not a parameter"):
        classifier.set_params(speed=1)


@pytest.mark.parametrize("as_json", [False, True])
def test_remote_monitor_posts_each_epoch(model, data, as_json, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    bodies = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monitor = tf.keras.callbacks.RemoteMonitor(
            f"http://127.0.0.1:{server.server_port}", send_as_json=as_json
        )
        history = model.fit(*data, verbose=0, callbacks=[monitor]).history
    sent = json.loads(bodies[0] if as_json else urllib.parse.parse_qs(bodies[0])["data"][0])
    assert (sent["epoch"], sent["loss"]) == (0, history["loss"][0])


def test_tensorboard_writes_embeddings_for_the_projector(tmp_path):
    model = tf.keras.Sequential([tf.keras.layers.Embedding(3, 2, input_length=1, name="words")])
    model.compile("sgd", "mse")
    words = np.array([[2], [0], [1]])
    board = tf.keras.callbacks.TensorBoard(
        str(tmp_path), batch_size=2, embeddings_freq=1, embeddings_data=words, embeddings_metadata="words.tsv"
    )
    model.fit(words, np.ones((3, 1, 2)), verbose=0, callbacks=[board])
    from google.protobuf import text_format
    from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig

    (entry,) = text_format.Parse(
        (tmp_path / "projector_config.pbtxt").read_text(), ProjectorConfig()
    ).embeddings
    assert entry.metadata_path == "words.tsv"
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / entry.tensor_path), model.get_weights()[0][[2, 0, 1]], 1e-6
    )
