"""Inputs of a SavedModel with TensorFlow's answers, in FOLDER/cases.json. Runs on Python 3.7 too."""

import base64
import collections
import json
import os

import numpy as np

Case = collections.namedtuple("Case", "signature inputs outputs")


def _written(array):
    array = np.asarray(array)
    values = [base64.b64encode(x).decode() for x in array.flat] if array.dtype == object else array.tolist()
    return {"dtype": array.dtype.name, "shape": array.shape, "values": values}


def _array(entry):
    values = [base64.b64decode(x) for x in entry["values"]] if entry["dtype"] == "object" else entry["values"]
    return np.array(values, entry["dtype"]).reshape(entry["shape"])


def record(folder, calls):
    """Runs FOLDER/saved_model in TensorFlow on each (signature, inputs), and writes and gives the cases."""
    import tensorflow as tf

    cases = []
    with tf.Session(graph=tf.Graph()) as session:
        signatures = tf.saved_model.loader.load(session, ["serve"], folder + "/saved_model").signature_def
        for name, inputs in calls:
            feed = {signatures[name].inputs[key].name: value for key, value in inputs.items()}
            fetches = {key: info.name for key, info in signatures[name].outputs.items()}
            cases.append(Case(name, inputs, session.run(fetches, feed)))
    with open(os.path.join(folder, "cases.json"), "w") as file:
        json.dump(cases, file, default=_written)
    return cases


def read(folder, signature=""):
    """The cases of one signature, or of all. Strings are arrays of `bytes` objects."""
    with open(os.path.join(folder, "cases.json")) as file:
        return [
            Case(name, *({key: _array(entry) for key, entry in side.items()} for side in sides))
            for name, *sides in json.load(file)
            if signature in ("", name)
        ]


def require_same(found, wanted):
    assert sorted(found) == sorted(wanted), (sorted(found), sorted(wanted))
    for name, value in wanted.items():
        array = np.asarray(found[name])
        assert (array.dtype, array.shape) == (value.dtype, value.shape), (name, array.dtype, array.shape)
        if value.dtype.kind == "f":
            np.testing.assert_allclose(array, value, 1e-4, 1e-4, err_msg=name)
        else:
            np.testing.assert_array_equal(array, value, err_msg=name)


def drawn(variable, random):
    """Values from NumPy, at a scale that keeps a deep network's activations alive."""
    shape, kind = variable.shape.as_list(), variable.op.name.split("/")[-1]
    fan_in = np.prod(shape[:2] if kind == "depthwise_weights" else shape[:-1])
    value = random.normal(0, 1.2 * fan_in**-0.5 if len(shape) > 1 else 0.1, shape)
    return value + {"gamma": 1, "moving_variance": 1, "beta": 0.2}.get(kind, 0)


def save_drawn(prefix, seed, scale=lambda name: 1):
    """Saves the default graph's variables, with drawn values for those of floats."""
    import tensorflow as tf

    random, variables = np.random.RandomState(seed), sorted(tf.global_variables(), key=lambda v: v.name)
    feed = {v.initial_value: drawn(v, random) * scale(v.name) for v in variables if v.dtype.is_floating}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer(), feed)
        return tf.train.Saver().save(session, prefix, write_meta_graph=False)
