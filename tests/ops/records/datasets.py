import os
import tempfile
import time

import numpy as np
import tensorflow as tf
from recording import Record, floats

FOLDER = tempfile.TemporaryDirectory()
Dataset, experimental = tf.data.Dataset, tf.data.experimental


def iterators(x):
    iterator = Dataset.from_tensor_slices(x).batch(2).make_initializable_iterator()
    with tf.control_dependencies([iterator.initializer]):
        handle = tf.identity(iterator.string_handle())
    fed = tf.data.Iterator.from_string_handle(handle, tf.float32, [None, 2])
    return fed.get_next(), Dataset.range(4, 9).make_one_shot_iterator().get_next()


def rewound(x):
    def second_time(save, restore):
        iterator = Dataset.from_tensor_slices(x).make_initializable_iterator()
        with tf.control_dependencies([iterator.initializer]), tf.control_dependencies([iterator.get_next()]):
            state = save(iterator)
        with tf.control_dependencies([state]), tf.control_dependencies([iterator.get_next()]):
            restored = restore(iterator, state)
        with tf.control_dependencies([restored]):
            return iterator.get_next()

    saveable = experimental.make_saveable_from_iterator
    return second_time(
        lambda it: saveable(it).specs[0].tensor, lambda it, state: saveable(it).restore([state], None)
    ), second_time(
        lambda it: tf.raw_ops.SerializeIterator(resource_handle=it._iterator_resource),
        lambda it, x: tf.raw_ops.DeserializeIterator(resource_handle=it._iterator_resource, serialized=x),
    )


def optionals(x):
    drawn = experimental.get_next_as_optional(Dataset.range(0).make_one_shot_iterator())
    given = experimental.Optional.from_value((x, tf.SparseTensor([[1]], [2], [3])))
    absent = experimental.Optional.none_from_structure(tf.TensorSpec([]))
    return [optional.has_value() for optional in (drawn, given, absent)], given.get_value()[0]


def whole(x):
    dataset = Dataset.from_tensor_slices(x)
    sparse = experimental.get_single_element(Dataset.from_tensors(tf.SparseTensor([[1]], [2], [3])))
    return dataset.reduce(tf.zeros(2), tf.add), experimental.cardinality(dataset), sparse


def written(words):
    path = os.path.join(FOLDER.name, "words")
    with tf.control_dependencies(
        [experimental.TFRecordWriter(path).write(Dataset.from_tensor_slices(words))]
    ):
        closed = tf.py_func(lambda: time.sleep(0.2), [], [])  # TensorFlow closes the file after the op ends.
    with tf.control_dependencies([closed]):
        return tf.read_file(path)


RECORDS = {
    "iterators": Record(
        "Dataset IteratorV2 LazyIterator MakeIterator IteratorGetNext IteratorToStringHandle "
        "IteratorFromStringHandleV2",
        iterators,
        floats(3, 2),
        grad=False,
    ),
    "rewound": Record(
        "IteratorState RestoreIterator SerializeIterator DeserializeIterator",
        rewound,
        floats(3, 2),
        grad=False,
    ),
    "optionals": Record(
        "IteratorGetNextAsOptional OptionalFromValue OptionalNone OptionalHasValue OptionalGetValue",
        optionals,
        floats(2),
        grad=False,
    ),
    "whole": Record(
        "DatasetFold DatasetCardinality DatasetToSingleElement DeserializeSparse",
        whole,
        floats(3, 2),
        grad=False,
    ),
    "written": Record("DatasetToTFRecord", written, np.array([b"a", b""], object)),
}
