"""`tf.keras.applications`: weight files rely on the names and the order of each network's layers."""

REQUIRES = ["Keras-Applications==1.0.8"]

import hashlib
import json
import os
import tempfile

import numpy as np
import tensorflow as tf

RTOL, ATOL = 1e-3, 1e-4
A = tf.keras.applications


def outline(name, **options):
    tf.keras.backend.clear_session()
    model = getattr(A, name)(weights=None, **options)
    rows = [[layer.name, [[w.name, w.shape.as_list()] for w in layer.weights]] for layer in model.layers]
    digest = hashlib.sha256(json.dumps(rows).encode()).hexdigest()
    return [model.name, len(rows), int(model.count_params()), list(model.output_shape[1:]), digest]


def case_one_network_of_each_family():
    names = "DenseNet121 InceptionResNetV2 InceptionV3 MobileNet MobileNetV2 NASNetMobile ResNet50 ResNet50V2"
    return [outline(name) for name in names.split() + ["VGG16", "Xception"]]


def case_without_a_top():
    return outline("VGG19", include_top=False, pooling="max", input_shape=(None, None, 1))


def case_predicts_from_a_file_of_weights():
    def build(weights):
        return A.MobileNet((32, 32, 3), 0.25, include_top=False, weights=weights, pooling="avg")

    model, path = build(None), os.path.join(tempfile.mkdtemp(), "weights.h5")
    model.set_weights(
        [np.random.uniform(0.1 if w.ndim == 1 else -0.3, 0.3, w.shape) for w in model.get_weights()]
    )
    model.save_weights(path)
    return build(path).predict(A.mobilenet.preprocess_input(np.random.uniform(0, 255, (1, 32, 32, 3))))[
        :, :16
    ]


def case_preprocess_input():
    from tensorflow.python.keras.applications import densenet, imagenet_utils

    pixels = np.random.uniform(0, 255, (1, 1, 2, 3)).astype("float32")
    arrays = [module.preprocess_input(pixels.copy()) for module in (A.resnet50, densenet, A.xception)]
    with tf.Session() as session:
        return arrays + [session.run(imagenet_utils.preprocess_input(tf.constant(pixels)))]


def case_decode_predictions():
    from keras_applications import imagenet_utils

    imagenet_utils.CLASS_INDEX = {str(i): ["n%d" % i, "class %d" % i] for i in range(1000)}  # No download.
    return A.vgg16.decode_predictions(np.random.rand(1, 1000), top=2)


def refuse_an_input_that_is_too_small():
    A.VGG16(False, None, input_shape=(8, 8, 3))
