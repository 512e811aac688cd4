"""Bad input is the user's error, with a message that says why. Any other fault of a kernel is graphkit's."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.graph.build import raw
from graphkit.graph.registry import OPS
from graphkit.runtime import settings

Dataset = tf.data.Dataset
SAME = {"strides": [1, 1, 1, 1], "padding": "SAME"}


def late(value, dtype=None):
    """A tensor whose value and shape only a run finds out."""
    return tf.placeholder_with_default(tf.constant(value, dtype), None)


def long(value):
    return late(value, tf.int64)


def ones(*shape):
    return late(np.ones(shape, np.float32))


def sparse(indices, values, shape):
    return tf.SparseTensor(long(indices), late(values), long(shape))


def first(dataset):
    return tf.data.experimental.get_single_element(dataset.take(1))


def ragged():
    """Vectors of 1, 2 and 3 elements."""
    return Dataset.range(1, 4).map(lambda n: tf.fill([n], n))


def after(step, then):
    with tf.control_dependencies([step]):
        return then()


def read_from(reader, *elements):
    queue = tf.FIFOQueue(1, [x.dtype for x in elements])
    return after(queue.enqueue(elements), lambda: reader.read(queue))


def example(**features):
    lists = {key: tf.train.Feature(int64_list={"value": values}) for key, values in features.items()}
    return tf.train.Example(features={"feature": lists}).SerializeToString()


def parse(serialized, shape, dtype=tf.int64):
    return tf.parse_single_example(serialized, {"a": tf.FixedLenFeature(shape, dtype)})


def table():
    return tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1)


def save(names, specs, *tensors):
    return raw.SaveV2("checkpoint", names, specs, *tensors)


NUMERIC = {
    "Cannot reshape": lambda: tf.reshape(ones(2, 3), late([4])),
    "Convolving": lambda: tf.nn.conv2d_backprop_input(
        [1, 5, 5, 1], ones(2, 2, 1, 1), ones(1, 3, 3, 1), **SAME
    ),
    "window is larger": lambda: tf.nn.max_pool(ones(1, 2, 2, 1), [1, 3, 3, 1], [1, 1, 1, 1], "VALID"),
    r"indices holds 5": lambda: raw.GatherGrad(ones(2, 1), late([5]), 1, [2, 3]),
    r"begin\[0\] in \[0, 1\]": lambda: raw.SliceGrad([3], late([2]), ones(2)),
    "Dimension|compatible": lambda: raw.StridedSliceGrad([4], [0], [2], [1], ones(3)),
    "larger than the input": lambda: raw.MirrorPadGrad(ones(2), [[2, 2]], mode="REFLECT"),
    "out of range": lambda: tf.unsorted_segment_sum(ones(2), late([0, 3]), 2),
    "not invertible": lambda: tf.linalg.solve(ones(2, 2), ones(2, 1)),
    "labels holds 3": lambda: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[3], logits=ones(1, 3)),
}
HOST = {
    # Sparse tensors and images
    "must be >= 0, but are": lambda: tf.sets.size(sparse(np.zeros((0, 2)), np.zeros(0, np.int32), [-1, 2])),
    "sizes of a sparse": lambda: tf.sparse.fill_empty_rows(sparse(np.zeros((0, 1)), [], [-1]), 0.0),
    r"indices\[:, 0\] holds 4": lambda: tf.sparse.cross([sparse([[4, 0]], ["a"], [1, 1])]),
    "numbers of indices": lambda: tf.serialize_many_sparse(sparse([[0, 0], [0, 1]], [1], [1, 2])),
    "3 serialized parts": lambda: tf.deserialize_many_sparse(late("a"), tf.int32),
    "no SparseTensor": lambda: tf.deserialize_many_sparse([[tf.serialize_tensor(long(1))] * 3], tf.int64),
    "image_size": lambda: tf.image.sample_distorted_bounding_box(late([-4, 4, 3]), [[[0, 0, 1.0, 1]]]),
    "quality must be a scalar": lambda: raw.EncodeJpegVariableQuality(
        np.ones((2, 2, 3), np.uint8), late([1, 2])
    ),
    # Strings
    "could not correctly convert": lambda: tf.strings.to_number("one"),
    "out of range for string": lambda: tf.strings.substr("abc", 5, 1),
    "Invalid character": lambda: tf.io.decode_base64("a+b/"),
    "Invalid base64": lambda: tf.io.decode_base64("a"),
    "The fill": lambda: tf.as_string(1.5, width=4, fill="z"),
    "Invalid pattern": lambda: tf.strings.regex_full_match("abc", r"\x{zz}"),
    "pattern must be a scalar": lambda: tf.strings.regex_full_match("abc", late(["a", "b"])),
    "Could not create converter": lambda: tf.strings.unicode_transcode("a", "no such", "UTF-8"),
    "Invalid formatting": lambda: tf.strings.unicode_transcode(b"\xff", "UTF-8", "UTF-8", errors="strict"),
    "replacement_char": lambda: tf.strings.unicode_transcode(b"\xff", "UTF-8", "UTF-8", replacement_char=-1),
    # Files and parsers
    "zero bytes": lambda: tf.read_file(b"\x89PNG\0"),
    "contents must be a scalar": lambda: tf.write_file("file", late(["a", "b"])),
    "same size": lambda: tf.decode_raw(["ab", "c"], tf.uint8),
    "not a multiple": lambda: tf.decode_raw("abc", tf.int32),
    "as TensorProto": lambda: tf.parse_tensor(b"\xff", tf.int32),
    "Type mismatch": lambda: tf.parse_tensor(tf.serialize_tensor(1.0), tf.int32),
    "parsing JSON": lambda: tf.decode_json_example(b"{\xff"),
    "as Example": lambda: parse(b"\xff", []),
    "is required": lambda: parse(example(), []),
    "2 values for the shape": lambda: parse(example(a=[1, 2]), [3]),
    "Data types don't match": lambda: parse(example(a=[1]), [], tf.string),
    "for 1 tensors": lambda: save(["a", "b"], ["", ""], ones(2)),
    "specification is not valid": lambda: save(["a"], ["four"], ones(2)),
    "The slice of a": lambda: save(["a"], ["4 0,3"], ones(2)),
    # Summaries and Python functions
    "not the same shape": lambda: tf.summary.scalar("a", ones(2)),
    "4-D": lambda: tf.summary.image("a", ones(2, 2)),
    "WAV file": lambda: tf.summary.audio("a", ones(1, 4, 0), 100),
    "not UTF-8": lambda: raw.HistogramSummary(b"\xff", ones(2)),
    "summary inputs": lambda: tf.summary.merge([tf.constant(b"\xff")]),
    "is no array": lambda: tf.py_func(lambda: [[[1], [1, 2]]], [], tf.int64),
    "does not fit Tout": lambda: tf.py_function(lambda: "one", [], tf.int64),
    # Queues, readers and tables
    "Shape mismatch": lambda: tf.FIFOQueue(1, tf.float32, [[2]]).enqueue(ones(3)),
    "first dimension": lambda: tf.FIFOQueue(9, [tf.float32] * 2).enqueue_many([ones(3), ones(2)]),
    "Cannot dequeue -1": lambda: tf.FIFOQueue(1, tf.float32, [[]]).dequeue_many(late(-1)),
    "min_after_dequeue": lambda: tf.RandomShuffleQueue(2, 2, tf.float32).size(),
    "queue holds -1": lambda: tf.QueueBase.from_list(late(-1), [tf.FIFOQueue(1, tf.float32)]).size(),
    "file names alone": lambda: read_from(tf.IdentityReader(), late("a"), late("b")),
    "file name must be a scalar": lambda: read_from(tf.WholeFileReader(), late(["a", "b"])),
    "skip_header_lines": lambda: read_from(tf.TextLineReader(-1), late("a")),
    "for value, got": lambda: table().insert(late(["a"]), long([1, 2])),
    "for default value": lambda: raw.LookupTableFindV2(table().resource_handle, ["a"], long([1, 2])),
    # Datasets
    "non-zero": lambda: first(Dataset.range(0, 5, long(0))),
    "0th dimension": lambda: first(Dataset.from_tensor_slices((ones(2), ones(3)))),
    "greater than zero": lambda: first(Dataset.range(5).batch(long(0))),
    "count must be a scalar": lambda: first(Dataset.range(5).repeat(long([1, 2]))),
    "Index must be between": lambda: first(Dataset.range(5).shard(2, long(2))),
    "buffer_size": lambda: first(Dataset.range(5).prefetch(long(-2))),
    "different shapes": lambda: first(ragged().batch(2)),
    "result of a predicate": lambda: first(Dataset.from_tensors(ones(2)).filter(lambda x: x > 0)),
    "must be a string without": lambda: first(tf.data.TextLineDataset(b"a\0")),
    "sqlite": lambda: first(tf.data.experimental.SqlDataset("other", "a", "b", (tf.int32,))),
    "string_handle must be": lambda: tf.data.Iterator.from_string_handle(
        late(["a", "b"]), tf.int32
    ).get_next(),
}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_is_refused(build, message, error=tf.errors.InvalidArgumentError):
    fetches = build()
    with tf.Session() as session, pytest.raises(error, match=message):
        session.run(fetches)


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
@pytest.mark.parametrize("message", NUMERIC)
def test_numeric_ops(message, engine):
    with settings.using(engine=engine):
        assert_is_refused(NUMERIC[message], message)


@pytest.mark.parametrize("message", HOST)
def test_host_ops(message):
    assert_is_refused(HOST[message], message)


def test_an_element_that_is_too_large_to_pad_is_lost_data():
    assert_is_refused(lambda: first(ragged().padded_batch(3, [2])), "Cannot pad", tf.errors.DataLossError)


def test_a_cache_of_other_elements_is_lost_data():
    tf.Session().run(Dataset.range(1).cache("cache").reduce(np.int64(0), tf.add))
    pairs = Dataset.range(1).map(lambda n: (n, n)).cache("cache")
    assert_is_refused(lambda: first(pairs), "2 components", tf.errors.DataLossError)


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
def test_a_transform_of_no_length_is_empty(engine):
    spectrum = tf.signal.rfft(ones(2, 4), late([0]))
    with settings.using(engine=engine), tf.Session() as session:
        assert [y.shape for y in session.run([spectrum, tf.signal.irfft(spectrum, late([0]))])] == [
            (2, 0)
        ] * 2


@pytest.mark.parametrize("engine", ["numpy", "native", "xla"])
@pytest.mark.parametrize("fault", [ValueError, TypeError, IndexError])
def test_a_fault_in_a_kernel_is_not_the_users(fault, engine, monkeypatch):
    def kernel(xp, a, b):
        raise fault("a slip")

    monkeypatch.setattr(OPS["Cross"], "kernel", kernel)
    with settings.using(engine=engine):
        assert_is_refused(lambda: tf.cross(ones(3), ones(3)), "(?s)graphkit.*a slip", tf.errors.InternalError)


def test_ignore_errors_skips_bad_input():
    numbers = Dataset.from_tensor_slices(["one", "2"]).map(tf.strings.to_number)
    assert tf.Session().run(first(numbers.apply(tf.data.experimental.ignore_errors()))) == 2
