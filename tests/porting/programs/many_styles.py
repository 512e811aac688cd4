"""Unseeded models in several graphs and sessions, with each way to feed and to run them."""

import tempfile

import numpy as np
import tensorflow as tf

rng = np.random.RandomState()
rows, labels = np.random.rand(8, 4).astype("float32"), np.random.randint(3, size=8)


def classify(x, y):
    hidden = tf.layers.batch_normalization(tf.layers.dense(x, 5), training=True)
    loss = tf.losses.sparse_softmax_cross_entropy(y, tf.layers.dense(tf.nn.dropout(hidden, 0.8), 3))
    step = tf.train.get_or_create_global_step()
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        return loss, tf.train.AdamOptimizer(tf.train.exponential_decay(0.01, step, 2, 0.5)).minimize(
            loss, step
        )


with tf.Graph().as_default():
    batches = tf.data.Dataset.from_tensor_slices((rows, labels)).shuffle(8).batch(4)
    loss, train = classify(*batches.make_one_shot_iterator().get_next())
    with tf.train.MonitoredTrainingSession() as session:
        while not session.should_stop():
            session.run({"loss": loss, "train": train, "step": tf.train.get_global_step()})

with tf.Graph().as_default(), tf.Session() as session:
    batch = tf.train.shuffle_batch(tf.train.slice_input_producer([rows, labels]), 4, 16, 4)
    noise = tf.py_func(lambda: rng.rand(4, 3, 1).astype("float32"), [], tf.float32)
    sequence = tf.reshape(noise, [4, 3, 1]) * batch[0][:, None]
    cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.GRUCell(3), output_keep_prob=0.5)
    outputs, _ = tf.nn.dynamic_rnn(cell, sequence, dtype=tf.float32)
    tf.global_variables_initializer().run()
    coordinator = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(coord=coordinator)
    outputs.eval()
    session.make_callable(outputs)()
    coordinator.request_stop()
    coordinator.join(threads)

layers = [tf.keras.layers.Dense(5, input_shape=[4]), tf.keras.layers.Dropout(0.3), tf.keras.layers.Dense(3)]
model = tf.keras.Sequential(layers + [tf.keras.layers.Softmax()])
model.compile("adam", "sparse_categorical_crossentropy", ["accuracy"])
model.fit(rows, labels, batch_size=4, verbose=0)
model.predict(rows)


def model_fn(features, labels, mode):
    loss, train = classify(features["x"], labels)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    estimator = tf.estimator.Estimator(model_fn, folder)
    input_fn = tf.estimator.inputs.numpy_input_fn({"x": rows}, labels, 4, shuffle=True)
    estimator.train(input_fn, steps=2)
    estimator.evaluate(input_fn, steps=1)
