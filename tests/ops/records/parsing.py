import gzip
import os
import tempfile

import numpy as np
import tensorflow as tf
from recording import Record, floats

FOLDER = tempfile.TemporaryDirectory()


def feature(values):
    kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
    return tf.train.Feature(**{kind: {"value": values}})


def example(**features):
    message = tf.train.Example(features={"feature": {k: feature(v) for k, v in features.items()}})
    return message.SerializeToString()


EXAMPLES = np.array(
    [
        example(ids=[3, -1], x=floats(20).tolist(), word=[b"a\0"], at=[4, 1], weight=[0.5, 2.0]),
        example(x=floats(20, seed=1).tolist(), word=[b"b"], pair=[1, 2]),
        example(ids=[7], x=[0.0] * 20, word=[b""]),
    ],
    object,
)
FEATURES = {
    "ids": tf.VarLenFeature(tf.int64),
    "none": tf.VarLenFeature(tf.string),
    "x": tf.FixedLenFeature([4, 5], tf.float32),
    "word": tf.FixedLenFeature([], tf.string),
    "pair": tf.FixedLenFeature([2], tf.int64, [8, 9]),
}
SEQUENCE = tf.train.SequenceExample(
    context={"feature": {"n": feature([2]), "tags": feature([b"p", b"q"])}},
    feature_lists={
        "feature_list": {
            "x": tf.train.FeatureList(feature=[feature([1.0, 2.0]), feature([3.0, 4.0])]),
            "ids": tf.train.FeatureList(feature=[feature([1]), tf.train.Feature(), feature([2, 3])]),
        }
    },
).SerializeToString()


def parse_sequence(record):
    context = {"n": tf.FixedLenFeature([], tf.int64), "tags": tf.VarLenFeature(tf.string)}
    context["absent"] = tf.FixedLenFeature([], tf.string, "none")
    lists = {"x": tf.FixedLenSequenceFeature([2], tf.float32), "ids": tf.VarLenFeature(tf.int64)}
    lists["optional"] = tf.FixedLenSequenceFeature([], tf.int64, allow_missing=True)
    return tf.parse_single_sequence_example(record, context, lists)


def files(text):
    path = os.path.join(FOLDER.name, "new", "file.bin")
    with tf.control_dependencies([tf.write_file(path, text)]):
        return tf.read_file(tf.matching_files(path[:-3] + "*")[0])


def serialized_sparse(values):
    x = tf.SparseTensor([[0, 1], [2, 0], [2, 3]], values, [3, 4])
    twice = tf.stack([tf.serialize_sparse(x)] * 2)
    return [tf.deserialize_many_sparse(y, tf.int32) for y in (twice, tf.serialize_many_sparse(x))]


def initialized_table(words):
    table = tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int32, shared_name="initialized")
    filled = tf.raw_ops.InitializeTableV2(table_handle=table, keys=["b", "a"], values=[4, 5])
    with tf.control_dependencies([filled]):
        found = tf.raw_ops.LookupTableFindV2(table_handle=table, keys=words, default_value=-1)
    return tf.reshape(found, tf.shape(words))


def static_tables(words):
    path = os.path.join(FOLDER.name, "vocabulary.txt")
    with open(path, "wb") as file:
        file.write(b"a\t5\r\nb\t6\nc c\t7")
    lookup = tf.contrib.lookup
    by_column = tf.lookup.TextFileInitializer(path, tf.string, 0, tf.float32, 1)
    ids = [
        lookup.index_table_from_tensor(["b", "a"], num_oov_buckets=5),
        lookup.index_table_from_file(path, key_column_index=0, vocab_size=2, default_value=9),
        tf.lookup.StaticHashTable(by_column, 0.5),
        tf.lookup.StaticVocabularyTable(None, 10),
    ]
    numbers = lookup.index_table_from_tensor(
        [10, 20], 3, hasher_spec=lookup.StrongHashSpec([1, 2]), dtype=tf.int32
    )
    return [
        [(table.lookup(words), table.size()) for table in ids],
        ids[0].lookup(tf.string_split(words)),
        numbers.lookup(tf.constant([20, 5, 6])),
        lookup.index_to_string_table_from_file(path).lookup(tf.constant([2, 0, 3], tf.int64)),
    ]


def mutable_table(keys, default, values):
    row = np.shape(default)
    table = tf.contrib.lookup.MutableHashTable(tf.string, tf.float32, default)
    with tf.control_dependencies([table.insert(keys[:2], values)]):
        removed = table.remove(keys[:1])
    with tf.control_dependencies([removed]):
        found = [table.lookup(keys), table.size(), *table.export()]
    return [tf.ensure_shape(x, shape) for x, shape in zip(found, [(4, *row), (), (1,), (1, *row)])]


def bucketized(x):
    column = tf.feature_column.bucketized_column(tf.feature_column.numeric_column("x"), [0, 1])
    return tf.feature_column.input_layer({"x": x}, [column])


def image_summary(x):
    def pictures(data):
        values = tf.Summary.FromString(data).value
        return [
            np.array(column, object)
            for column in zip(*[(v.tag, v.image.encoded_image_string) for v in values])
        ]

    spoilt = tf.concat([tf.abs(x), x[:, :1] * np.nan], 1)
    merged = tf.summary.merge([tf.summary.image("signed", x), tf.summary.image("spoilt", spoilt, 1)])
    tags, files = tf.py_func(pictures, [merged], [tf.string, tf.string])
    return tags, [tf.image.decode_png(files[i]) for i in range(3)]


WORDS = np.array([b"a", b"b", b"c c", b"z"], object)

RECORDS = {
    "batch": Record("ParseExample", lambda s: tf.parse_example(s, FEATURES), EXAMPLES),
    "empty_batch": Record("ParseExample", lambda s: tf.parse_example(s, FEATURES), EXAMPLES[:0]),
    "padded_and_merged": Record(
        "ParseExample",
        lambda s: tf.parse_example(
            s,
            {
                "ids": tf.FixedLenSequenceFeature([], tf.int64, True, -7),
                "merged": tf.SparseFeature("at", "weight", tf.float32, 6),
            },
        ),
        EXAMPLES,
    ),
    "single": Record(
        "ParseSingleExample", lambda s: [tf.parse_single_example(s[i], FEATURES) for i in (0, 1)], EXAMPLES
    ),
    "sequence": Record("ParseSingleSequenceExample", parse_sequence, np.array(SEQUENCE, object)),
    "json": Record(
        "DecodeJSONExample",
        tf.decode_json_example,
        np.array([b'{"features": {"feature": {"a": {"bytesList": {"value": ["YQ=="]}}}}}'], object),
    ),
    "raw": Record(
        "DecodeRaw DecodePaddedRaw",
        lambda s: [
            *[tf.decode_raw(s, tf.int16), tf.decode_raw(s[0], tf.int32, little_endian=False)],
            tf.compat.v2.io.decode_raw(s, tf.uint8, fixed_length=6),
        ],
        np.array([b"\1\0\2\0", b"\xff\xfeab"], object),
    ),
    "compressed": Record(
        "DecodeCompressed",
        lambda s: tf.decode_compressed(s, "GZIP"),
        np.array([gzip.compress(b"abc")], object),
    ),
    "csv": Record(
        "DecodeCSV",
        lambda s: [
            tf.decode_csv(s, [[0], [""], [1.5]], na_value="?"),
            tf.decode_csv(s[0], [[]], select_cols=[2]),
        ],
        np.array([b'1,"a,""b",2', b"?,,"], object),
    ),
    "tensor": Record(
        "SerializeTensor ParseTensor",
        lambda x: [tf.serialize_tensor(x), tf.parse_tensor(tf.serialize_tensor(x), x.dtype)],
        floats(2, 2),
        grad=False,
    ),
    "sparse": Record(
        "SerializeSparse SerializeManySparse DeserializeManySparse", serialized_sparse, np.int32([1, 2, 3])
    ),
    "files": Record("WriteFile MatchingFiles ReadFile", files, np.array(b"\0text", object)),
    "static_tables": Record(
        "HashTableV2 LookupTableImportV2 InitializeTableFromTextFileV2 LookupTableFindV2 LookupTableSizeV2",
        static_tables,
        WORDS,
    ),
    "initialized_table": Record("InitializeTableV2", initialized_table, WORDS),
    "mutable_tables": Record(
        "MutableHashTableV2 MutableHashTableOfTensorsV2 LookupTableInsertV2 LookupTableRemoveV2 "
        "LookupTableExportV2",
        lambda keys: [mutable_table(keys, -1.0, [1.0, 2.0]), mutable_table(keys, [0.0, 0.5], floats(2, 2))],
        WORDS,
    ),
    "buckets": Record("Bucketize", bucketized, np.float32([-1, 0, 0.5, 2, np.nan])),
    "image_summary": Record("ImageSummary", image_summary, floats(2, 3, 4, 3), grad=False),
    "summaries": Record(
        "ScalarSummary HistogramSummary AudioSummaryV2 TensorSummaryV2 MergeSummary",
        lambda x: [
            tf.summary.scalar("a loss:0", x[0, 0], family="f"),
            tf.summary.histogram("values", tf.round(x * 8)),
            tf.summary.audio("sound", x, 8000, max_outputs=1),
            tf.summary.text("text", tf.constant(["a", "b"])),
            tf.summary.tensor_summary("tensor", x, "about"),
            tf.summary.merge_all(),
        ],
        floats(2, 4),
    ),
}
