"""Keras models that read a dataset, a generator and single batches."""

import numpy as np
import tensorflow as tf
from tensorflow.keras import layers

words, labels = np.random.randint(9, size=(8, 3)), np.random.rand(8, 1).astype("float32")
inputs = layers.Input([3], dtype="int64")
hidden = layers.LSTM(3, dropout=0.2, recurrent_dropout=0.2, return_sequences=True)(
    layers.Embedding(9, 4, mask_zero=True)(inputs)
)
hidden = layers.GRU(2, dropout=0.2, recurrent_dropout=0.2)(hidden)
hidden = layers.GaussianNoise(0.1)(layers.BatchNormalization()(hidden))
model = tf.keras.Model(inputs, layers.Dense(1, "sigmoid", kernel_regularizer="l2")(hidden))
model.compile("rmsprop", "binary_crossentropy", ["mae"])
model.fit(tf.data.Dataset.from_tensor_slices((words, labels)).shuffle(8).batch(4), verbose=0)
model.fit_generator(((words[:4], labels[:4]) for _ in range(100)), 2, verbose=0)
model.train_on_batch(words[:4], labels[:4])
model.evaluate(words, labels, 4, verbose=0)
