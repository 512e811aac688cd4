"""TensorFlow Hub 0.7 with image and text modules, both made here and written by TensorFlow."""

REQUIRES = ["tensorflow-hub==0.7.0"]

import os
import tempfile

import numpy as np
import tensorflow as tf
import tensorflow_hub as hub

STORED = os.path.join(os.path.dirname(os.path.abspath(__file__)), "hub_modules")


def seeded(*shape):
    return tf.constant_initializer(np.random.RandomState(len(shape)).randn(*shape) / 2)


def image_module(training):
    images = tf.placeholder(tf.float32, [None, 4, 4, 3])
    decay = tf.contrib.layers.l2_regularizer(0.1)
    maps = tf.layers.conv2d(images, 2, 2, kernel_initializer=seeded(2, 2, 3, 2), kernel_regularizer=decay)
    maps = tf.nn.relu(tf.layers.batch_normalization(maps, momentum=0.5, training=training))
    hub.add_signature(
        inputs={"images": images}, outputs={"default": tf.reduce_mean(maps, [1, 2]), "maps": maps}
    )
    hub.attach_image_module_info(hub.ImageModuleInfo(default_image_size={"height": 4, "width": 4}))


def text_module():
    vocabulary = os.path.join(tempfile.mkdtemp(), "tokens.txt")
    with open(vocabulary, "w") as file:
        file.write("good\nbad\nfilm\n")
    texts = tf.placeholder(tf.string, [None])
    table = tf.contrib.lookup.index_table_from_file(vocabulary, num_oov_buckets=1)
    words = tf.string_split(tf.regex_replace(texts, r"\pP", ""))
    words, _ = tf.sparse_fill_empty_rows(words, "")
    halves = tf.fixed_size_partitioner(2)
    rows = tf.get_variable("rows", [4, 2], initializer=seeded(2, 2), partitioner=halves)
    hub.add_signature(inputs=texts, outputs=tf.nn.embedding_lookup_sparse(rows, table.lookup(words), None))


def recurrent_module():
    steps = tf.placeholder(tf.float32, [None, None, 1])
    cell = tf.nn.rnn_cell.GRUCell(1, kernel_initializer=tf.constant_initializer(0.5))
    hub.add_signature(inputs=steps, outputs=tf.nn.dynamic_rnn(cell, steps, dtype=tf.float32)[1])


def exported(folder, function):
    tags = (
        [({"train"}, {"training": True}), (set(), {"training": False})] if function is image_module else None
    )
    with tf.Graph().as_default(), tf.Session() as session:
        module = hub.Module(hub.create_module_spec(function, tags))
        session.run(tf.global_variables_initializer())
        module.export(folder, session)
    return folder


def both(function):
    """A module's folder as exported now, and as TensorFlow wrote it when the answers were recorded."""
    stored = os.path.join(STORED, function.__name__)
    if not os.path.exists(stored):
        exported(stored, function)
    for folder in (exported(os.path.join(tempfile.mkdtemp(), "module"), function), stored):
        with tf.Graph().as_default():
            yield folder


def fine_tuned(loss, *others):
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = tf.train.GradientDescentOptimizer(0.1).minimize(loss + tf.losses.get_regularization_loss())
    path = os.path.join(tempfile.mkdtemp(), "tuned")
    with tf.Session() as session:
        session.run([tf.global_variables_initializer(), tf.tables_initializer()])
        for _ in range(3):
            session.run(step)
        tf.train.Saver().save(session, path)
        return [session.run([loss, *others]), [name for name, _ in tf.train.list_variables(path)]]


def case_an_image_module_is_fine_tuned():
    found, images = [], np.random.rand(2, 4, 4, 3).astype("float32")
    for folder in both(image_module):
        module = hub.Module(folder, trainable=True, tags={"train"})
        maps = module({"images": images}, as_dict=True)["maps"]
        result = fine_tuned(tf.reduce_sum((module(images) - 1) ** 2), tf.reduce_sum(maps**2))
        found.append([result, hub.get_expected_image_size(module), sorted(module.variable_map)])
    return found


def case_a_text_module_with_a_vocabulary_file_is_fine_tuned():
    texts = ["good film!", "", "bad, odd"]
    return [fine_tuned(tf.reduce_sum(hub.Module(f, trainable=True)(texts) ** 2)) for f in both(text_module)]


def case_a_module_with_a_loop_is_fine_tuned():
    steps = np.random.rand(2, 3, 1).astype("float32")
    return [fine_tuned(tf.reduce_sum(hub.Module(f, trainable=True)(steps))) for f in both(recurrent_module)]


def case_a_module_is_applied_inside_a_loop():
    module = hub.Module(os.path.join(STORED, "image_module"))
    features = tf.map_fn(module, np.random.rand(2, 1, 4, 4, 3).astype("float32"))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return [session.run(features), len(tf.trainable_variables())]


def case_a_module_is_evaluated_as_a_function():
    with hub.eval_function_for_module(os.path.join(STORED, "text_module")) as embed:
        return embed(["good", "bad film"])


def case_columns_in_an_estimator_that_is_exported():
    columns = [
        hub.text_embedding_column("text", os.path.join(STORED, "text_module"), trainable=True),
        hub.image_embedding_column("image", os.path.join(STORED, "image_module")),
    ]
    features = {"text": np.array(["good", "bad film"]), "image": np.random.rand(2, 4, 4, 3).astype("float32")}

    def model(features, labels, mode):
        hub.register_module_for_export(hub.Module(os.path.join(STORED, "text_module")), "words")
        total = tf.reduce_sum(tf.feature_column.input_layer(features, columns), 1)
        loss = tf.reduce_sum(total**2)
        step = tf.train.GradientDescentOptimizer(0.05).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, total, loss, step)

    estimator = tf.estimator.Estimator(model, tempfile.mkdtemp())
    inputs = tf.estimator.inputs.numpy_input_fn(features, num_epochs=3, batch_size=2, shuffle=False)
    loss = estimator.train(inputs).evaluate(inputs)["loss"]
    parsed = tf.feature_column.make_parse_example_spec(columns)
    serving = tf.estimator.export.build_parsing_serving_input_receiver_fn(parsed)
    folder = hub.LatestModuleExporter("modules", serving).export(estimator, tempfile.mkdtemp())
    canned = tf.estimator.DNNClassifier([2], columns, tempfile.mkdtemp())
    canned.train(tf.estimator.inputs.numpy_input_fn(features, np.array([0, 1]), shuffle=False))
    return [loss, os.listdir(tf.compat.as_str(folder)), canned.get_variable_names()]
