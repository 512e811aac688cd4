"""DeepCTR: click models on tf.keras are fitted, saved whole and loaded."""

REQUIRES = ["deepctr==0.7.5"]
NEEDS = ["h5py"]

import os
import tempfile
from unittest import mock

import numpy as np
import tensorflow as tf
from library_tools import describe, do_without, normal, overwrite

do_without("requests")
with mock.patch("threading.Thread"):  # On import it starts a thread that asks PyPI for a newer release.
    import deepctr
from deepctr.inputs import DenseFeat, SparseFeat, VarLenSparseFeat
from deepctr.layers import custom_objects

import deepctr.models

RTOL, ATOL = 2e-3, 2e-4
X = {
    "user": np.array([0, 1, 2, 1]),
    "item": np.array([1, 2, 3, 3]),
    "price": normal(4),
    "hist_item": np.array([[1, 2, 3], [2, 1, 0], [3, 0, 0], [1, 1, 0]]),
}
Y = np.array([1, 0, 1, 0])
COLUMNS = [
    SparseFeat("user", 3, 4, use_hash=True),
    SparseFeat("item", 4, 4),
    DenseFeat("price", 1),
    VarLenSparseFeat(SparseFeat("hist_item", 4, 4, embedding_name="item"), maxlen=3),
]


def fit(make, x=X):
    tf.keras.backend.clear_session()
    model = make()
    model.compile("sgd", "binary_crossentropy", metrics=["binary_crossentropy"])
    overwrite(tf.keras.backend.get_session(), model.trainable_weights)
    history = model.fit(x, Y, batch_size=4, epochs=2, shuffle=False, verbose=0).history
    result = [describe(model.trainable_weights), np.float32(history["loss"]), model.predict(x)]
    with tempfile.TemporaryDirectory() as folder:
        model.save(os.path.join(folder, "model.h5"))
        return result + [
            tf.keras.models.load_model(os.path.join(folder, "model.h5"), custom_objects).predict(x)
        ]


def case_deep_fm():
    return fit(lambda: deepctr.models.DeepFM(COLUMNS, COLUMNS, dnn_hidden_units=(4,), dnn_use_bn=True))


def case_compressed_interactions():
    return fit(lambda: deepctr.models.xDeepFM(COLUMNS, COLUMNS, dnn_hidden_units=(4,), cin_layer_size=(4, 2)))


def case_interest_network():
    return fit(lambda: deepctr.models.DIN(COLUMNS, ["item"], dnn_hidden_units=(4,), att_hidden_size=(3,)))


def case_interest_evolution():
    options = {"dnn_hidden_units": (4,), "att_hidden_units": (3,), "gru_type": "AUGRU"}
    tf.keras.backend.clear_session()
    model = deepctr.models.DIEN(COLUMNS, ["item"], **options)
    overwrite(tf.keras.backend.get_session(), tf.trainable_variables())
    return model.predict(dict(X, seq_length=np.array([3, 2, 1, 2])))
