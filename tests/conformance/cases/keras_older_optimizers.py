"""The optimizers that programs import from tensorflow.python.keras."""

import numpy as np
import tensorflow as tf
from tensorflow.python.keras import optimizers

K = tf.keras.backend


def case_two_steps_with_the_defaults():
    found, rows = {}, tf.placeholder(tf.int32, [2])
    for name in "SGD RMSprop Adagrad Adadelta Adam Adamax Nadam".split():
        table = K.variable(np.float32([0.01, -0.02, 0.03]))
        updates = getattr(optimizers, name)().get_updates(K.sum(K.square(tf.gather(table, rows))), [table])
        step = K.function([rows], [rows + 0], updates)
        for fed in ([0, 2], [1, 2]):
            step([np.array(fed)])
        found[name] = 100 * K.eval(table)
    return found
