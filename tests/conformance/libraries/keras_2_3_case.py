"""Standalone Keras 2.3.1, the last release for TensorFlow 1. It leans on `tf.keras.backend`."""

REQUIRES = ["Keras==2.3.1", "Keras-Applications==1.0.8", "Keras-Preprocessing==1.1.2"]

import io

from keras_case import *  # noqa: F403
from keras_case import classifier, examples, floats, fresh

del case_sparse_matrix_as_input  # noqa: F821 (It fails on TensorFlow too.)


def case_metric_and_loss_objects():
    keras = fresh()
    model, (x, y) = classifier(keras), examples()
    metrics = [keras.metrics.Precision(), keras.metrics.AUC(), keras.metrics.MeanAbsoluteError()]
    model.compile(keras.optimizers.Adam(learning_rate=0.1), keras.losses.Huber(), metrics)
    return floats(model.fit(x, y, 3, 2, verbose=0))


def case_saves_to_a_stream():
    keras, stream = fresh(), io.BytesIO()
    classifier(keras).save(stream)
    stream.seek(0)
    return keras.models.load_model(stream).get_weights()
