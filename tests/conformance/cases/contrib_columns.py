"""The feature columns of tf.contrib.layers."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib.layers.python.ops import sparse_ops

L = tf.contrib.layers


def rows(*lists):
    indices = [[i, j] for i, row in enumerate(lists) for j in range(len(row))]
    return tf.SparseTensor(indices, [x for row in lists for x in row], [len(lists), max(map(len, lists))])


def features():
    return {
        "age": tf.constant([[18.0, 70.0], [35.0, 1.0], [50.0, 40.0]]),
        "hours": tf.constant([3, 4, 5]),
        "job": rows(["cook", "vet"], [], ["pilot"]),
        "share": rows([0.5, 2.0], [], [3.0]),
        "town": tf.constant([["ely"], ["rye"], ["hull"]]),
        "zip": rows(*np.int64([[11], [25], [3]]).tolist()),
    }


AGE = L.real_valued_column("age", 2)
HOURS = L.real_valued_column("hours", dtype=tf.int32, normalizer=lambda x: x * 2)
DECADE = L.bucketized_column(AGE, [20, 40, 40, 60])
JOB = L.sparse_column_with_hash_bucket("job", 7, combiner="sqrtn")
TOWN = L.sparse_column_with_keys("town", ["rye", "ely"])
ZIP = L.sparse_column_with_integerized_feature("zip", 4)
SHARE = L.weighted_sparse_column(JOB, "share")


def run(tensor):
    with tf.Session() as session:
        session.run(tf.tables_initializer())
        variables = sorted(tf.global_variables(), key=lambda v: v.name)
        for variable in variables:
            variable.load(np.random.normal(size=variable.shape.as_list()), session)
        return [["%s %s" % (v.name, v.shape) for v in variables], session.run(tensor)]


def case_input_layer():
    columns = [
        HOURS,
        AGE,
        DECADE,
        L.one_hot_column(TOWN),
        L.one_hot_column(SHARE),
        L.embedding_column(SHARE, 2),
    ]
    columns += L.shared_embedding_columns([ZIP, L.sparse_column_with_integerized_feature("hours", 4)], 2)
    columns += [L.scattered_embedding_column("job", 11, 3, L.SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY)]
    return run(L.input_from_feature_columns(features(), columns))


def case_weighted_sum():
    crosses = [L.crossed_column([TOWN, DECADE], 9), L.crossed_column([JOB, ZIP], 13, hash_key=5)]
    keyed = L.sparse_column_with_hash_bucket("town", 5, hash_keys=[[1, 2], [3, 4]])
    columns = [AGE, HOURS, DECADE, JOB, SHARE, TOWN, keyed, L.crossed_column([crosses[0], ZIP], 5)] + crosses
    return run(L.weighted_sum_from_feature_columns(features(), columns, 2)[0])


def case_joint_weighted_sum():
    return run(
        L.joint_weighted_sum_from_feature_columns(features(), [TOWN, L.crossed_column([JOB, ZIP], 5)], 2)[0]
    )


def case_columns_in_core_models():
    wide = tf.feature_column.linear_model(features(), [AGE, DECADE, SHARE])
    return run([wide, tf.feature_column.input_layer(features(), [AGE, L.embedding_column(JOB, 2)])])


def case_sequences():
    given = {"job": rows(["cook", "vet"], ["pilot"]), "age": tf.reshape(tf.range(8.0), [2, 2, 2])}
    return run(
        L.sequence_input_from_feature_columns(given, [AGE, L.one_hot_column(JOB), L.embedding_column(JOB, 2)])
    )


def case_parsing():
    example = tf.train.Example()
    example.features.feature["town"].bytes_list.value.append(b"ely")
    age = L.bucketized_column(L.real_valued_column("age", 2, default_value=30), [20, 40])
    found = L.parse_feature_columns_from_examples([example.SerializeToString()], [age, TOWN])
    return run([found["age"], found[age], found[TOWN].values])


def case_sparse_helpers():
    ids = sparse_ops.indicators_to_sparse_ids([[0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 0, 0]])
    return run([tf.sparse.to_dense(ids, -1), sparse_ops.sparse_row_envelope(ids)])


def refuse_ids_in_an_input_layer():
    L.input_from_feature_columns(features(), [JOB])


def refuse_an_embedding_in_a_linear_model():
    L.weighted_sum_from_feature_columns(features(), [L.embedding_column(JOB, 2)], 1)


def refuse_sharing_between_other_ids():
    L.shared_embedding_columns([JOB, ZIP], 2)


def refuse_a_fractional_default_of_integers():
    L.real_valued_column("a", dtype=tf.int32, default_value=0.5)


def case_placeholders():
    made = L.make_place_holder_tensors_for_base_features([DECADE, JOB])
    return [made["age"].name, str(made["age"].shape), made["job"].dtype.name]
