"""Predictors, wrapped functions, Keras exports and the extenders of an Estimator."""

import os
import tempfile

import numpy as np
import tensorflow as tf

X = np.float32([[1, 2], [3, -4]])


def evaluate(fetches, times=1):
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
        return [sess.run(fetches) for _ in range(times)]


def folder():
    return os.path.join(tempfile.mkdtemp(), "1")


def saved(use_resource=True):
    path, words = folder(), os.path.join(tempfile.mkdtemp(), "words.txt")
    with open(words, "w") as file:
        file.write("a\nb\n")
    with tf.Graph().as_default(), tf.Session() as sess:
        x, word = tf.placeholder(tf.float32, [None, 2], "x"), tf.placeholder(tf.string, [None], "word")
        w = tf.get_variable("w", initializer=tf.zeros([2, 1]), use_resource=use_resource)
        number = tf.contrib.lookup.index_table_from_file(words).lookup(word)
        sess.run(w.assign([[2.0], [5.0]]))
        outputs = {"y": tf.matmul(x, w, name="y"), "number": number}
        tf.saved_model.simple_save(sess, path, {"x": x, "word": word}, outputs, tf.tables_initializer())
    os.remove(words)
    return path


def case_a_predictor_by_signature_and_by_names():
    path = saved()
    whole = tf.contrib.predictor.from_saved_model(path)
    part = tf.contrib.predictor.from_saved_model(path, input_names={"a": "x:0"}, output_names={"b": "y:0"})
    return [whole({"x": X, "word": ["b", "z"]}), part({"a": X}), whole.fetch_tensors["y"].name]


def refuse_an_input_that_the_predictor_lacks():
    tf.contrib.predictor.from_saved_model(saved())({"z": X})


def refuse_a_signature_with_names():
    tf.contrib.predictor.from_saved_model(saved(), "a", input_names={}, output_names={})


def trained(optimizer="Ftrl"):
    model = tf.estimator.LinearRegressor(
        [tf.feature_column.numeric_column("x", 2)], tempfile.mkdtemp(), optimizer=optimizer
    )
    return model.train(lambda: ({"x": tf.constant(X)}, tf.constant([1.0, 2.0])), steps=2)


def case_a_predictor_gives_forwarded_features():
    def receiver():
        fed = {"x": tf.placeholder(tf.float32, [None, 2]), "key": tf.placeholder(tf.int32, [None])}
        tags = tf.SparseTensor([[1, 0]], ["t"], [2, 1])
        return tf.estimator.export.ServingInputReceiver(dict(fed, tags=tags), fed)

    clipped = tf.contrib.estimator.clip_gradients_by_norm(tf.train.GradientDescentOptimizer(0.1), 0.5)
    model = tf.contrib.estimator.forward_features(trained(clipped), ["key", "tags"], {"tags": "-"})
    return tf.contrib.predictor.from_estimator(model, receiver, "predict")({"x": X, "key": [7, 9]})


def refuse_to_forward_a_feature_that_is_not_there():
    next(tf.contrib.estimator.forward_features(trained(), "key").predict(lambda: {"x": tf.constant(X)}))


def case_load_v2_restores_variables_and_tables():
    model = tf.saved_model.load_v2(saved())
    serve, x = model.signatures["serving_default"], tf.constant(X)
    outputs = serve(x=x, word=tf.constant(["b"]))
    pruned = model.prune("x:0", "y:0")(x * 2)
    slopes = tf.gradients(pruned, [x] + model.variables)
    return [list(model.signatures), [v.name for v in model.variables], evaluate([outputs, pruned, slopes])]


def refuse_several_inputs_by_position():
    tf.saved_model.load_v2(saved()).signatures["serving_default"](tf.constant(["b"]), tf.constant(X))


def case_calls_of_a_wrapped_function_share_its_variables():
    def count(x, step):
        total = tf.Variable(10.0, name="total", use_resource=True)
        return {"sum": total.assign_add(tf.reduce_sum(x) * step), "x": [x, None]}

    wrapped = tf.wrap_function(count, [tf.TensorSpec([None], tf.float32), 2.0])
    first = wrapped(tf.constant([1.0, 2.0]))
    with tf.control_dependencies([first["sum"]]):
        second = wrapped(tf.constant([5.0]))
    return [
        first["x"][1],
        [v.name for v in tf.global_variables()],
        evaluate([first["sum"], second["sum"]], 2),
    ]


def case_a_wrapped_function_uses_outer_tensors_and_loops():
    scale, offset = tf.Variable(3.0, use_resource=True), tf.constant(1.0) + 1

    def power(x):
        y = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, scale * y), [0, x])[1]
        return offset + tf.cond(y > 0, lambda: y, lambda: -y)

    wrapped = tf.wrap_function(power, [tf.TensorSpec([], tf.float32)])
    return evaluate([wrapped(tf.constant(2.0)), wrapped(tf.constant(-1.0))])


def case_a_wrapped_function_differentiates_by_an_outer_variable():
    v = tf.Variable(2.0, use_resource=True)
    wrapped = tf.wrap_function(lambda x: tf.gradients(x * v * v, [v, x]), [tf.TensorSpec([])])
    return evaluate(wrapped(tf.constant(3.0)))


def case_pruning_cuts_at_inner_tensors():
    def build():
        inner = tf.add(tf.placeholder(tf.float32, [2], "x"), 1.0, "inner")
        tf.nn.top_k(inner * 2, name="top")

    graph = tf.wrap_function(build, [])
    pruned = graph.prune(graph.graph.get_tensor_by_name("inner:0"), {"v": "top:0", "i": ["top:1"]})
    return evaluate(pruned(inner=tf.constant([1.0, 4.0])))


def refuse_an_argument_of_another_shape():
    tf.wrap_function(lambda x: x, [tf.TensorSpec([2], tf.float32)])(tf.zeros([3]))


def case_a_keras_export_is_served_and_loaded():
    tf.keras.backend.clear_session()
    layers, path = tf.keras.layers, folder()
    x = tf.keras.Input([2], name="rows")
    y = layers.Dense(2, name="out")(layers.Dropout(0.5)(layers.BatchNormalization()(x)))
    model = tf.keras.Model(x, y)
    model.set_weights([np.random.uniform(0.5, 1, w.shape) for w in model.get_weights()])
    model.compile("sgd", "mse")
    tf.keras.experimental.export_saved_model(model, path)
    keys = {name for name, _ in tf.train.list_variables(os.path.join(path, "variables", "variables"))}
    return [
        sorted(key for key in keys if "optimizer" not in key),
        tf.contrib.predictor.from_saved_model(path)({"rows": X}),
        tf.contrib.saved_model.load_keras_model(path).predict(X),
    ]
