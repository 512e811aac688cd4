"""tf.feature_column: values, variable names and gradients."""

import os
import tempfile

import numpy as np
import tensorflow as tf

fc = tf.feature_column


def features():
    return {
        "age": [18.0, 35.0, 70.0],
        "point": [[1, 2], [3, 4], [5, 6]],
        "colour": ["red", "", "mauve"],
        "tags": tf.SparseTensor([[0, 0], [0, 1], [2, 0], [2, 1]], ["a", "b", "b", "b"], [3, 2]),
        "shares": tf.SparseTensor([[0, 0], [0, 1], [2, 0], [2, 1]], [0.5, 2.0, 1.0, 3.0], [3, 2]),
        "id": tf.constant([[2, -1], [9, 0], [1, 1]]),
    }


def columns():
    age = fc.bucketized_column(fc.numeric_column("age"), [18, 40.5])
    colour = fc.categorical_column_with_vocabulary_list("colour", ["blue", "red"], num_oov_buckets=2)
    tags = fc.categorical_column_with_hash_bucket("tags", 5)
    return [
        age,
        colour,
        fc.bucketized_column(fc.numeric_column("point", 2), [2, 5]),
        fc.weighted_categorical_column(tags, "shares"),
        fc.categorical_column_with_identity("id", 4, default_value=3),
        fc.crossed_column([fc.crossed_column([age, "tags"], 3), colour], 7),
    ]


def evaluate(outputs):
    """The outputs with distinct numbers in every variable, and the gradients."""
    variables = tf.trainable_variables()
    gradients = tf.gradients(tf.square(tf.nest.flatten(outputs)[0]), variables) if variables else []
    with tf.Session() as sess:
        sess.run(tf.tables_initializer())
        for i, variable in enumerate(sorted(variables, key=lambda v: v.name)):
            variable.load(np.random.RandomState(i).uniform(-1, 1, variable.shape.as_list()), sess)
        named = {v.name: tf.convert_to_tensor(g) for v, g in zip(variables, gradients)}
        return [sess.run([outputs, named]), str(tf.nest.flatten(outputs)[0].shape[1:])]


def case_input_layer():
    dense = [fc.numeric_column("point", [2], normalizer_fn=lambda x: x * 2), *columns()[:3:2]]
    dense += [fc.indicator_column(column) for column in columns()]
    dense += [fc.embedding_column(column, 2, "sqrtn", max_norm=0.9) for column in columns()[1:4]]
    return evaluate(fc.input_layer(features(), dense))


def case_linear_model():
    found = {}
    everything = columns() + [fc.numeric_column("age"), fc.embedding_column(columns()[1], 2)]
    with tf.variable_scope("wide", partitioner=tf.fixed_size_partitioner(2)):
        logits = fc.linear_model(features(), everything, 2, "mean", cols_to_vars=found)
    names = {getattr(key, "name", key): sorted(v.name for v in found[key]) for key in found}
    return [evaluate(logits), names, len(tf.model_variables())]


def case_shared_embeddings_and_vocabulary_files():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "words")
        with open(path, "w") as file:
            file.write("b\nred\n")
        both = [fc.categorical_column_with_vocabulary_file(key, path) for key in ("tags", "colour")]
        return evaluate(fc.input_layer(features(), fc.shared_embedding_columns(both, 3)))


def case_embedding_from_a_checkpoint():
    with tempfile.TemporaryDirectory() as folder:
        with tf.Graph().as_default(), tf.Session() as sess:
            sess.run(tf.Variable(np.arange(8, dtype=np.float32).reshape(4, 2), name="old").initializer)
            tf.train.Saver().save(sess, os.path.join(folder, "model"))
        column = fc.embedding_column(columns()[4], 2, ckpt_to_load_from=folder, tensor_name_in_ckpt="old")
        output = fc.input_layer(features(), [column])
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            return sess.run(output)


def case_keras_layer_rebuilt_from_its_config():
    layer = tf.keras.layers.DenseFeatures([columns()[0], fc.embedding_column(columns()[1], 2)], name="inputs")
    return evaluate(tf.keras.layers.DenseFeatures.from_config(layer.get_config())(features()))


def case_sequences():
    tags = fc.sequence_categorical_column_with_vocabulary_list("tags", ["b", "a"])
    given = [fc.embedding_column(tags, 2), fc.indicator_column(tags), fc.sequence_numeric_column("shares")]
    return evaluate(tf.keras.experimental.SequenceFeatures(given, name="steps")(features()))


def case_parse_example_spec():
    spec = fc.make_parse_example_spec(columns() + [fc.numeric_column("n", [2], 3, tf.int64)])
    return {key: repr(feature) for key, feature in spec.items()}


def refuse_id_out_of_range():
    evaluate(fc.linear_model(features(), [fc.categorical_column_with_identity("id", 4)]))


def refuse_categorical_column_in_an_input_layer():
    fc.input_layer(features(), [columns()[1]])


def refuse_missing_feature():
    fc.input_layer(features(), [fc.numeric_column("height")])


def refuse_feature_of_another_dtype():
    fc.linear_model(features(), [fc.categorical_column_with_hash_bucket("id", 4)])
