"""Trains or checks each model of `models/` under whatever `import tensorflow` gives. Runs on Python 3.7.

python reference_models.py write|resume|restore FOLDER [NAME...]
"""

import importlib.util
import os
import sys
from unittest import mock

import numpy as np
import tensorflow as tf

MODELS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "..", "models")
OUTPUTS = {
    "regression": "outputs:0",
    "mnist_cnn": "logits:0",
    "keras_mnist_cnn": "outputs:0",
    "cifar_estimator": "logits:0",
    "char_lstm": "logits:0",
    "dcgan": "samples:0",
    "vq_vae": "reconstruction:0",
}


def build(name):
    if not importlib.util.find_spec("tqdm"):  # Only the training loops draw a progress bar.
        sys.modules["tqdm"] = mock.Mock(__spec__=True)
    sys.path.insert(0, MODELS)
    try:
        model = importlib.import_module(name).build()
    finally:
        sys.path.remove(MODELS)
    graph = tf.get_default_graph()
    if model is not None:
        tf.identity(model.output, "outputs")
    if all(op.name != "train" for op in graph.get_operations()):  # Keras or an Estimator trains this one.
        loss = tf.reduce_mean(graph.get_tensor_by_name(OUTPUTS[name])[:, 0])
        tf.train.MomentumOptimizer(0.01, 0.5).minimize(loss, name="train")


def feeds():
    rng, found = np.random.RandomState(0), {}
    fed = [op.outputs[0] for op in tf.get_default_graph().get_operations() if op.type == "Placeholder"]
    for x in sorted(fed, key=lambda x: x.name):
        shape = [size or 3 for size in x.shape.as_list()] if x.shape.ndims else []
        found[x] = rng.uniform(0, 9 if x.dtype.is_integer else 1, shape) if shape else 0.001
    return found


def step(sess, name):
    """The outputs before and after a training step."""
    before = sess.run(OUTPUTS[name], feeds())
    # Out of training mode, TensorFlow's updates of the moving statistics now and then give NaN.
    flags = {op.outputs[0]: True for op in sess.graph.get_operations() if op.name == "training"}
    sess.run("train", {**feeds(), **flags})
    return {"before": before, "after": sess.run(OUTPUTS[name], feeds())}


def write(prefix, name, sess):
    tf.set_random_seed(0)
    build(name)
    sess.run(tf.global_variables_initializer())
    step(sess, name)
    tf.train.Saver().save(sess, prefix)
    np.savez(prefix + ".npz", **step(sess, name))


def check(prefix, name, sess, saver):
    saver.restore(sess, prefix)
    found = step(sess, name)
    with np.load(prefix + ".npz") as wanted:
        np.testing.assert_allclose(found["before"], wanted["before"], rtol=1e-4, atol=1e-5, err_msg=name)
        # Adam turns rounding noise in a gradient of zero into a whole step, so compare the steps as vectors.
        error, moved = (np.linalg.norm(x - wanted["after"]) for x in (found["after"], wanted["before"]))
        assert error < 0.1 * moved, (name, error, moved)


def resume(prefix, name, sess):
    check(prefix, name, sess, tf.train.import_meta_graph(prefix + ".meta"))


def restore(prefix, name, sess):
    build(name)
    check(prefix, name, sess, tf.train.Saver())


def run(action, folder, name):
    with tf.Graph().as_default(), tf.Session() as sess:
        globals()[action](os.path.join(str(folder), name), name, sess)


if __name__ == "__main__":
    for chosen in sys.argv[3:] or OUTPUTS:
        run(sys.argv[1], sys.argv[2], chosen)
