"""TFLearn: convolutional and recurrent networks are fitted, saved and loaded."""

REQUIRES = ["tflearn==0.3.2"]
NEEDS = ["scipy", "pillow"]

import os
import tempfile

import numpy as np
import tensorflow as tf
import tflearn
from library_tools import describe, normal, overwrite

RTOL, ATOL = 2e-3, 2e-4


def fit(build, x, optimizer, verbose):
    y = np.eye(2)[np.arange(len(x)) % 2]

    def model(folder):
        tflearn.config.init_training_mode()
        net = tflearn.fully_connected(build(), 2, activation="softmax")
        net = tflearn.regression(net, optimizer=optimizer(), learning_rate=0.01)
        return tflearn.DNN(net, tensorboard_dir=folder, tensorboard_verbose=verbose)

    with tempfile.TemporaryDirectory() as folder:
        first = model(folder)
        overwrite(first.session, tf.trainable_variables())
        first.fit(x, y, n_epoch=3, batch_size=len(x), shuffle=False, show_metric=True, validation_set=(x, y))
        result = [describe(tf.trainable_variables()), first.predict(x[:3]), float(first.evaluate(x, y)[0])]
        first.save(os.path.join(folder, "model"))
        with tf.Graph().as_default():
            second = model(folder)
            second.load(os.path.join(folder, "model"))
            return result + [second.predict(x[:3])]


def case_convolutions():
    def build():
        net = tflearn.conv_2d(tflearn.input_data([None, 6, 6, 1]), 4, 3, activation="relu", regularizer="L2")
        net = tflearn.local_response_normalization(tflearn.max_pool_2d(net, 2))
        net = tflearn.dropout(tflearn.residual_block(net, 1, 4), 1.0)
        return tflearn.global_avg_pool(tflearn.batch_normalization(net))

    return fit(
        build,
        normal(8, 6, 6, 1),
        lambda: tflearn.Momentum(0.05, lr_decay=0.5, decay_step=100, staircase=True),
        3,
    )


def case_recurrence():
    def build():
        net = tflearn.embedding(tflearn.input_data([None, 3]), input_dim=7, output_dim=4)
        return tflearn.lstm(tflearn.gru(net, 3, return_seq=True), 3)

    return fit(build, np.random.randint(1, 7, (8, 3)), lambda: "adam", 0)
