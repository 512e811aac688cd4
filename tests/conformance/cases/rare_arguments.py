"""Arguments that few programs give, and that change a result, a name or an error."""

import collections
import tempfile

import tensorflow as tf
from tensorflow.python.framework import tensor_shape
from tensorflow.python.util import nest


def outcome(call):
    try:
        return call()
    except (TypeError, ValueError) as error:
        return type(error).__name__


def scope(tensor):
    return tensor.name.split("/")[0]


def case_tensor_proto_broadcasts_only_one_value():
    def made(values, **options):
        return outcome(lambda: tf.make_ndarray(tf.make_tensor_proto(values, shape=[2, 2], **options)))

    values = [7, [7], [[7]], [1, 2], [1, 2, 3, 4], [1, 2, 3, 4, 5]]
    both = made([[1, 2], [3, 4]], allow_broadcast=True, verify_shape=True)
    return [made(x, allow_broadcast=True) for x in values], made([1, 2]), both


def case_pandas_target_must_not_be_a_feature():
    import pandas

    x = pandas.DataFrame({"a": [1.0, 2.0], "target": [0, 1]})

    def features(y, **options):
        make = tf.estimator.inputs.pandas_input_fn
        return outcome(lambda: sorted(make(x, y, shuffle=False, **options)()[0]))

    return [features(x.a), features(x.a, target_column="label"), features(x.a, target_column=3)]


def case_backend_rnn_stops_after_input_length():
    def add(inputs, states):
        return inputs + states[0], [inputs + states[0]]

    x, fed = tf.reshape(tf.range(8.0), [2, 4, 1]), tf.placeholder(tf.int32, [])
    results = [
        tf.keras.backend.rnn(add, x, [tf.ones([2, 1])], input_length=length, **options)
        for length in (2, 4, 9, fed)
        for options in ({}, {"go_backwards": True}, {"unroll": True})
    ]
    with tf.Session() as sess:
        return sess.run([(last, every, states[0]) for last, every, states in results], {fed: 3})


def case_sizes_of_a_ragged_tensor_take_a_name():
    x = tf.ragged.constant([[[1], [2, 3]], []])
    return [
        scope(x.nrows(name="a")),
        scope(x.row_starts(name="b")),
        scope(x.row_limits(name="c")),
        scope(x.row_lengths(name="d")),
        scope(x.nested_row_lengths(name="e")[1]),
        scope(x.nested_value_rowids(name="f")[1]),
        scope(x.row_starts()),
    ]


def case_decoding_helpers_take_a_name():
    seq2seq, inputs, outputs = tf.contrib.seq2seq, tf.ones([2, 3, 4]), tf.ones([2, 4])
    helpers = [
        seq2seq.TrainingHelper(inputs, [3, 2]),
        seq2seq.ScheduledEmbeddingTrainingHelper(inputs, [3, 2], tf.ones([4, 4]), 0.5),
        seq2seq.ScheduledOutputTrainingHelper(inputs, [3, 2], 0.5),
        seq2seq.CustomHelper(
            lambda: (tf.zeros([2], tf.bool), outputs),
            lambda time, outputs, state: tf.argmax(outputs, 1),
            lambda time, outputs, state, sample_ids: (sample_ids > 0, outputs, state),
        ),
    ]
    names = []
    for helper in helpers:
        started, time = helper.initialize(name="start")[0], tf.constant(0)
        ids = helper.sample(time=time, outputs=outputs, state=())
        ended = helper.next_inputs(time=time, outputs=outputs, state=(), sample_ids=ids, name="next")[0]
        names.append([scope(started), scope(ids), scope(ended)])
    return names


def case_summary_ops_take_a_name():
    summary = tf.contrib.summary
    with tempfile.TemporaryDirectory() as folder, summary.create_file_writer(folder).as_default():
        return [
            summary.flush(name="a").name,
            summary.graph(tf.constant(""), step=0, name="b").name,
            summary.import_event(tf.constant(""), name="c").name,
        ]


def case_strict_named_tuples():
    point = collections.namedtuple("Point", "x")
    values = [point(1), type("Child", (point,), {})(1), (1,)]
    return [[nest._is_namedtuple(x, strict) for x in values] for strict in (False, True)]


def case_unknown_shape_refuses_other_keywords():
    return [tensor_shape.unknown_shape(ndims=2).ndims, outcome(lambda: tensor_shape.unknown_shape(dims=2))]


def case_older_run_config_keeps_its_settings():
    config = tf.contrib.learn.RunConfig(protocol="grpc", session_creation_timeout_secs=5)
    return config.protocol, config.session_creation_timeout_secs
