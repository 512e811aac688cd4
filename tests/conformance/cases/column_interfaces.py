"""Feature columns as libraries use them: subclassed, called directly, and written as configurations."""

import collections
import json

import numpy as np
import tensorflow as tf
from tensorflow.python.feature_column import feature_column as old
from tensorflow.python.feature_column import feature_column_v2 as new
from tensorflow.python.feature_column import sequence_feature_column, serialization

fc = tf.feature_column
ROWS = tf.constant_initializer(np.arange(6.0).reshape(3, 2))


def run(fetches):
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
        return sess.run(fetches)


def names(variables):
    return sorted(variable.name for variable in variables)


class Scaled(old._DenseColumn, new.DenseColumn, collections.namedtuple("Scaled", "key")):
    """Both interfaces, as in TensorFlow Hub."""

    name = property(lambda self: self.key + "_scaled")
    parents = property(lambda self: [self.key])
    variable_shape = _variable_shape = tf.TensorShape([1])
    parse_example_spec = _parse_example_spec = {}
    _is_v2_column = True

    def _transform_feature(self, inputs):
        return inputs.get(self.key)

    def _get_dense_tensor(self, inputs, weight_collections=None, trainable=None):
        return inputs.get(self) * tf.get_variable("factor", initializer=2.0, collections=weight_collections)

    def create_state(self, state_manager):
        state_manager.create_variable(self, "factor", [], tf.float32, initializer=tf.constant_initializer(3))

    def transform_feature(self, transformation_cache, state_manager):
        return transformation_cache.get(self.key, state_manager)

    def get_dense_tensor(self, transformation_cache, state_manager):
        return transformation_cache.get(self, state_manager) * state_manager.get_variable(self, "factor")

    def _get_config(self):
        return {"key": self.key}

    @classmethod
    def _from_config(cls, config, custom_objects=None, columns_by_name=None):
        return cls(**config)


class Parity(old._CategoricalColumn):
    """The older interface alone."""

    name, _num_buckets, _parse_example_spec = "parity", 2, {"id": tf.VarLenFeature(tf.int64)}

    def _transform_feature(self, inputs):
        ids = inputs.get("id")
        return tf.SparseTensor(ids.indices, ids.values % 2, ids.dense_shape)

    def _get_sparse_tensors(self, inputs, weight_collections=None, trainable=None):
        return self.IdWeightPair(inputs.get(self), None)


def features():
    ids = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], tf.constant([2, 1, 0], tf.int64), [2, 2])
    return {"x": [1.0, 4.0], "id": ids, "other": [[1], [2]], "count": [[2, 0], [0, 0]]}


def identity(key="id"):
    return fc.categorical_column_with_identity(key, 3)


def case_a_column_of_the_programs_own():
    layer = tf.keras.layers.DenseFeatures([Scaled("x")], name="layer")
    outputs = [fc.input_layer(features(), [Scaled("x")]), layer(features())]
    return run(outputs), names(tf.global_variables()), names(layer.weights)


def case_an_older_column_inside_the_built_in_ones():
    columns = [fc.indicator_column(Parity()), fc.embedding_column(Parity(), 3, initializer=ROWS)]
    spec = fc.make_parse_example_spec(columns)
    outputs = [fc.input_layer(features(), columns), fc.linear_model(features(), [Parity()])]
    return run(outputs), list(spec), new.is_feature_column_v2(columns), names(tf.global_variables())


def case_columns_called_directly():
    weighted = fc.weighted_categorical_column(identity("other"), "x")
    cache, builder = new.FeatureTransformationCache(features()), old._LazyBuilder(features())
    bucketized = fc.bucketized_column(fc.numeric_column("x"), [2])
    return run(
        [
            weighted.get_sparse_tensors(cache, None),
            bucketized.get_dense_tensor(cache, None),
            bucketized._get_sparse_tensors(builder).id_tensor,
            fc.embedding_column(identity(), 2, initializer=ROWS)._get_dense_tensor(builder),
            old._transform_features(features(), [bucketized])[bucketized],
        ]
    )


def case_integer_weights_of_zero_are_missing():
    weighted = fc.weighted_categorical_column(identity("other"), "count", tf.int32)
    return run(weighted.get_sparse_tensors(new.FeatureTransformationCache(features()), None).weight_tensor)


def case_linear_model_as_a_keras_model():
    model = new.LinearModel([fc.numeric_column("x"), identity()], units=2)
    output = model(features())
    with tf.Session() as sess:
        sess.run([v.assign(tf.ones(v.shape)) for v in model.variables])
        return sess.run(output), names(model.variables), model.bias.name


def case_input_layer_shares_between_calls():
    layer = old.InputLayer([fc.embedding_column(identity(), 2, initializer=ROWS)])
    return run([layer(features()), layer(features())]), names(layer.variables)


def case_shared_embeddings_in_a_layer():
    columns = new.shared_embedding_columns_v2([identity(), identity("other")], 2, initializer=ROWS)
    return run(tf.keras.layers.DenseFeatures(columns)(features())), names(tf.global_variables())


def case_sequences():
    column = fc.embedding_column(fc.sequence_categorical_column_with_identity("id", 3), 2, initializer=ROWS)
    steps, lengths = tf.contrib.feature_column.sequence_input_layer(features(), [column])
    joined = sequence_feature_column.concatenate_context_input(tf.constant([[7.0], [8.0]]), steps)
    return run([joined, lengths]), names(tf.global_variables())


def case_configurations():
    source = fc.numeric_column("x", default_value=1.0)
    columns = [fc.crossed_column([fc.bucketized_column(source, [1, 2]), "id"], 5), source, Scaled("x")]
    configs = serialization.serialize_feature_columns(columns)
    read = serialization.deserialize_feature_columns(configs, {"Scaled": Scaled})
    return json.dumps(configs, sort_keys=True), read == columns, read[0].keys[0].source_column is read[1]


def refuse_sharing_between_kinds():
    fc.shared_embedding_columns([identity(), fc.categorical_column_with_hash_bucket("other", 3)], 2)


def refuse_weights_under_the_key_of_the_ids():
    fc.make_parse_example_spec([fc.weighted_categorical_column(identity(), "id")])
