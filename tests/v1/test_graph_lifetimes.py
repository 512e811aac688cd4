"""A graph that the program has dropped must be freed, whatever was built or run in it."""

import gc
import itertools
import time
import weakref

import numpy as np
import pytest

import graphkit as tf
from graphkit.v1.layers import backend as layers_backend

keras = tf.keras
X, Y = np.ones((4, 3), np.float32), np.ones((4, 1), np.float32)


def fitted(model, x=X, **options):
    model.compile("adam", "mse", ["mae"])
    model.fit(x, Y, verbose=0, **options)
    model.predict(x)
    return model


def sequential(folder):
    layers = [
        keras.layers.Dense(2, input_shape=[3]),
        keras.layers.BatchNormalization(),
        keras.layers.Dense(1),
    ]
    callbacks = [keras.callbacks.TensorBoard(folder), keras.callbacks.EarlyStopping("loss")]
    model = fitted(keras.Sequential(layers), callbacks=callbacks)
    model.save(f"{folder}/model.h5")
    keras.models.load_model(f"{folder}/model.h5")


def local_layer_class(folder):
    scale = tf.constant(2.0)

    class Scaled(keras.layers.Layer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.scale = scale

        def call(self, inputs):
            return inputs * scale

    inputs = keras.Input([3])
    fitted(
        keras.Model(inputs, keras.layers.Lambda(lambda x: x * scale)(keras.layers.Dense(1)(Scaled()(inputs))))
    )


def replaced_call(folder):
    layer = keras.layers.Dense(1)
    inner = layer.call
    layer.call = lambda inputs: inner(inputs)
    layer(tf.constant(X))


def saver(folder):
    x = tf.placeholder(tf.float32, [None, 3])
    with tf.variable_scope("model"):
        y = tf.layers.dense(x, 1)
    step = tf.train.AdamOptimizer().minimize(tf.reduce_sum(y))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(step, {x: X})
        saver = tf.train.Saver()
        path = saver.save(sess, f"{folder}/model")
        saver.restore(sess, path)
        tf.train.Checkpoint(v=tf.global_variables()[0]).save(f"{folder}/objects")
        tf.saved_model.simple_save(sess, f"{folder}/saved", {"x": x}, {"y": y})
        tf.saved_model.load(sess, ["serve"], f"{folder}/saved", import_scope="again")


def monitored(folder):
    step = tf.train.get_or_create_global_step().assign_add(1)
    tf.summary.scalar("step", step)
    batch = tf.train.batch([tf.constant(1)], 2)
    with tf.train.MonitoredTrainingSession(checkpoint_dir=folder) as sess:
        sess.run([step, batch])


def supervised(folder):
    step = tf.train.get_or_create_global_step().assign_add(1)
    with tf.train.Supervisor(logdir=folder).managed_session() as sess:
        sess.run(step)


def open_writer(folder):
    tf.summary.FileWriter(folder, tf.get_default_graph())


def pipeline(folder):
    scale = tf.constant(2, tf.int64)
    data = tf.data.Dataset.from_generator(lambda: range(100), tf.int64).map(lambda x: x * scale).prefetch(2)
    batch = tf.data.make_one_shot_iterator(data).get_next()
    with tf.Session() as sess:
        sess.run(tf.py_func(lambda x: x + scale.shape.ndims, [batch], tf.int64))
    tf.get_default_graph().as_graph_def()


def estimator(folder):
    def inputs():
        return tf.data.Dataset.from_tensors(({"x": X}, Y))

    model = tf.estimator.DNNRegressor([2], [tf.feature_column.numeric_column("x", 3)], folder)
    model.train(inputs).evaluate(inputs)
    list(model.predict(inputs))
    receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(
        {"x": tf.FixedLenFeature([3], tf.float32)}
    )
    model.export_saved_model(folder, receiver)
    return model  # A search keeps its estimators, and each call has a graph of its own.


def contrib_summaries(folder):
    writer = tf.contrib.summary.create_file_writer(folder)
    with writer.as_default(), tf.contrib.summary.always_record_summaries():
        tf.contrib.summary.scalar("one", 1.0, step=tf.constant(0, tf.int64))


def writer_set_as_default(folder):
    tf.contrib.summary.create_file_writer(folder).set_as_default()


PROGRAMS = [
    sequential,
    local_layer_class,
    replaced_call,
    saver,
    monitored,
    supervised,
    open_writer,
    pipeline,
    estimator,
    contrib_summaries,
    writer_set_as_default,
]


@pytest.mark.parametrize("clear", [keras.backend.clear_session, tf.reset_default_graph])
@pytest.mark.parametrize("program", PROGRAMS)
def test_a_dropped_graph_is_freed(program, clear, tmp_path, monkeypatch):
    graphs, init = weakref.WeakSet(), tf.Graph.__init__

    def watched(graph):
        init(graph)
        graphs.add(graph)

    monkeypatch.setattr(tf.Graph, "__init__", watched)
    tf.reset_default_graph()
    kept = program(str(tmp_path))
    # Closing releases what the runtime holds for a session, which leaves the API's own references.
    if (state := layers_backend.state()).session:
        state.session.close()
    del state
    clear()
    gc.collect()
    assert set(graphs) == {tf.get_default_graph()}, kept


def test_keras_keeps_a_session_that_only_it_was_given():
    session = tf.Session()
    keras.backend.set_session(session)
    given = weakref.ref(session)
    del session
    gc.collect()
    assert keras.backend.get_session() is given()


def test_clear_session_frees_a_model_whose_pipeline_still_has_a_thread():
    def train():
        batches = lambda: itertools.repeat((X, Y))
        data = tf.data.Dataset.from_generator(batches, (tf.float32, tf.float32), (X.shape, Y.shape))
        model = keras.Sequential([keras.layers.Dense(1, input_shape=[3])])
        model.compile("sgd", "mse")
        model.fit(data.prefetch(2), steps_per_epoch=2, verbose=0)

    graph = weakref.ref(tf.get_default_graph())
    train()
    keras.backend.clear_session()
    deadline = time.monotonic() + 20
    while graph() is not None and time.monotonic() < deadline:
        gc.collect()
    assert graph() is None
