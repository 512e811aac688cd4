"""tf.data: orders, structures, static shapes, files and errors."""

import collections
import gzip
import os
import sqlite3
import tempfile

import numpy as np
import tensorflow as tf

Dataset, experimental = tf.data.Dataset, tf.data.experimental
Pair = collections.namedtuple("Pair", "left right")


def drain(sess, element):
    """Every element, with the name of each error in its place."""
    found = []
    while len(found) < 100:
        try:
            found.append(sess.run(element))
        except tf.errors.OutOfRangeError:
            return found
        except tf.errors.OpError as error:
            found.append(type(error).__name__)
    raise AssertionError("the input never ended: %s" % found[-1:])


def read(*datasets):
    iterators = [tf.data.make_initializable_iterator(dataset) for dataset in datasets]
    elements = [iterator.get_next() for iterator in iterators]
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
        sess.run([iterator.initializer for iterator in iterators])
        return [
            [[str(x.shape) for x in tf.nest.flatten(element)], drain(sess, element)] for element in elements
        ]


def rows(count=7):
    return Dataset.range(count).map(lambda n: tf.range(n * 5 % 7))


def write(folder, name, data):
    path = os.path.join(folder, name)
    with open(path, "wb") as file:
        file.write(data)
    return path


def case_seeded_shuffles():
    shuffled = Dataset.range(7).shuffle(4, seed=3)
    return read(
        shuffled.repeat(3).batch(5),
        shuffled.repeat(1).batch(7),
        shuffled.batch(7).repeat(5),
        shuffled.shuffle(100, seed=1).batch(7).repeat(2),
        Dataset.range(7).shuffle(9, 3, reshuffle_each_iteration=False).repeat(2).batch(7),
        Dataset.zip((shuffled, shuffled)).batch(7).repeat(2),
        Dataset.range(2).flat_map(lambda _: shuffled).batch(7).repeat(2),
        Dataset.range(7).apply(experimental.shuffle_and_repeat(3, 2, seed=5)).batch(7),
        shuffled.cache().repeat(2).batch(7),
        experimental.RandomDataset(4).take(3),
    )


def case_choosing_elements():
    numbers = Dataset.range(2, 20, 3)
    datasets = [
        numbers.skip(1).take(3),
        numbers.skip(9),
        numbers.shard(4, 1),
        numbers.take(0).repeat(),
        numbers.repeat().take(8).batch(3, drop_remainder=True),
        numbers.concatenate(Dataset.range(3, 0, -1)).enumerate(5).batch(4),
        numbers.filter(lambda n: n > 9).prefetch(experimental.AUTOTUNE),
    ]
    with tf.Session() as sess:
        sizes = sess.run([experimental.cardinality(d) for d in datasets + [numbers.repeat()]])
    return [sizes, read(*datasets, numbers.take(-1), numbers.skip(-1))]


def case_structures():
    x = np.arange(6, dtype=np.float32).reshape(3, 2)
    slices = Dataset.from_tensor_slices(({"b": x, "a": [b"p", b"q", b"r"]}, Pair([1, 2, 3], [[4], [5], [6]])))
    return read(
        slices.batch(2),
        slices.map(lambda named, pair: [named["a"], pair.left + 1, 7]),
        slices.map(lambda named, pair: {"sum": [pair.left, pair.right[0]]}).batch(2).unbatch(),
        Dataset.from_tensors([[1, 2], [3, 4]]).repeat(2),
        Dataset.zip({"n": Dataset.range(9), "s": slices}).skip(1).batch(2),
    ) + [repr(slices.output_types), repr(slices.batch(2).output_shapes), repr(slices.element_spec[1])]


def case_a_map_gives_the_same_in_batches():
    x = np.arange(30, dtype=np.uint8).reshape(5, 6)
    slices = Dataset.from_tensor_slices((x, [0, 1, 2, 1, 0]))
    functions = [
        lambda a, b: (tf.transpose(tf.reshape(tf.cast(a, tf.float32) / 255, [2, 3])), tf.one_hot(b, 3)),
        lambda a, b: tf.cast(a, tf.int32) * b,
        lambda a, b: (b + [[1], [2]], tf.stack([b, -b], -1), tf.expand_dims(a, 0)),
        lambda a, b: (a, 1.5),
    ]
    return read(*[slices.map(f).shuffle(3, 1).batch(5) for f in functions])


def case_sparse_elements():
    matrix = tf.SparseTensor([[0, 1], [2, 0], [2, 3]], [b"a", b"b", b"c"], [3, 4])
    words = Dataset.from_tensor_slices(["a b", "", "c"]).map(lambda line: tf.string_split([line]))
    return read(
        Dataset.from_tensor_slices(matrix),
        Dataset.from_tensor_slices(matrix).batch(2).unbatch().batch(3, True),
        words.batch(2).batch(2),
        rows(3).apply(experimental.dense_to_sparse_batch(2, [6])),
    )


def case_padding_and_buckets():
    def buckets(**options):
        return rows().apply(experimental.bucket_by_sequence_length(tf.size, [3, 8], [2, 3, 1], **options))

    both = rows(4).map(lambda row: {"row": row, "text": tf.fill([tf.size(row) % 2, 2], "x")})
    return read(
        both.padded_batch(3, {"row": [-1], "text": [None, 3]}),
        rows(4).padded_batch(2, tf.TensorShape([6]), np.int64(-1), True),
        rows(4).padded_batch(2, [4]),
        buckets(),
        buckets(pad_to_bucket_boundary=True, padding_values=np.int64(9), drop_remainder=True),
    )


def case_windows_and_interleaving():
    def inner(n):
        return Dataset.range(10 * n, 10 * n + n * 3 % 5).map(lambda x: x + 1)

    numbers = Dataset.range(7)
    layouts = [(3,), (3, 2), (2, 3, 1, True), (3, 1, 2), (3, 1, 2, True)]
    return read(
        *[numbers.window(*layout).flat_map(lambda window: window.batch(9)) for layout in layouts],
        numbers.enumerate().window(3).flat_map(lambda a, b: Dataset.zip((a, b)).batch(3)),
        numbers.apply(tf.contrib.data.sliding_window_batch(3, window_shift=2)),
        numbers.interleave(inner, 3, 2).batch(99),
        numbers.interleave(inner, 2, num_parallel_calls=2).batch(99),
        numbers.apply(experimental.parallel_interleave(inner, 3, 2)).batch(99),
    )


def case_experimental_transformations():
    numbers = Dataset.range(7)
    total = experimental.Reducer(lambda key: np.int64(0), lambda a, b: a + b, lambda a: a * 2)
    letters = [Dataset.from_tensors(letter).repeat(4) for letter in "abc"]
    return read(
        numbers.apply(experimental.scan([0], lambda state, n: (tf.concat([state, [1]], 0), state))).take(3),
        numbers.apply(experimental.take_while(lambda n: n < 2)),
        numbers.map(lambda n: n // 3).apply(experimental.unique()),
        numbers.apply(experimental.group_by_window(lambda n: 2 - n % 3, lambda key, w: w.batch(5), 3)),
        numbers.apply(experimental.group_by_reducer(lambda n: n % 2, total)),
        numbers.apply(experimental.map_and_batch(lambda n: n * n, 4, drop_remainder=True)),
        experimental.Counter(5, -2, tf.int32).take(3),
        experimental.choose_from_datasets(letters, Dataset.range(3).repeat()).batch(99),
        experimental.sample_from_datasets(letters, [0.5, 0.2, 0.3], seed=1).batch(99),
    )


def case_an_error_spoils_one_element():
    text = Dataset.from_tensor_slices(["1", "x", "3", "4", "5"])
    numbers = text.map(tf.string_to_number)

    def checked(n):
        tf.Assert(tf.not_equal(n, 1), [n])
        return n

    def generate():
        yield 1
        yield [2, 3]
        yield 4
        raise KeyError("stop")

    return read(
        numbers.prefetch(2),
        text.map(tf.string_to_number, 2),
        numbers.apply(experimental.ignore_errors()).batch(3),
        rows(4).batch(2),
        Dataset.range(3).map(checked),
        Dataset.from_generator(generate, tf.int32, []),
    )


def case_generators_tables_and_variables():
    def generate(count, word):
        row = np.zeros(2)
        for n in range(count):
            yield {"row": row + n, "word": word * n}, n

    types = ({"row": tf.float32, "word": tf.string}, tf.int64)
    table = tf.contrib.lookup.index_table_from_tensor(["", "ab"], 2)
    scale = tf.Variable(3, dtype=tf.int64, use_resource=True)
    dataset = Dataset.from_generator(generate, types, args=(3, "ab"))
    mapped = dataset.map(lambda named, n: (table.lookup(named["word"]), n * scale))
    iterators = [d.make_initializable_iterator() for d in (dataset.repeat(2).batch(4), mapped)]
    with tf.Session() as sess:
        sess.run([scale.initializer, tf.tables_initializer()])
        sess.run([iterator.initializer for iterator in iterators])
        return [drain(sess, iterator.get_next()) for iterator in iterators]


def case_iterators_switch_between_datasets():
    first, second = Dataset.range(3).shuffle(3, 2), Dataset.range(10, 12)
    iterator = tf.data.Iterator.from_structure(tf.int64, [])
    handle = tf.placeholder(tf.string, [])
    fed = tf.data.Iterator.from_string_handle(handle, first.output_types).get_next()
    with tf.Session() as sess:
        found = []
        for dataset in (first, second, first):
            sess.run(iterator.make_initializer(dataset))
            found.append(drain(sess, iterator.get_next()))
        handles = sess.run([d.make_one_shot_iterator().string_handle() for d in (first, second)])
        return found + [sess.run(fed, {handle: handles[i]}) for i in (0, 1, 0, 1, 0)]


def case_an_iterator_in_a_loop():
    iterator = Dataset.range(9).make_one_shot_iterator()
    total = tf.while_loop(
        lambda i, total: i < 3, lambda i, total: (i + 1, total + iterator.get_next()), (0, np.int64(0))
    )
    with tf.Session() as sess:
        return [sess.run(total) for _ in range(2)]


def case_text_and_fixed_length_files():
    with tempfile.TemporaryDirectory() as folder:
        texts = [b"\xef\xbb\xbfa\r\nb\rc\n\nd", b"", b"e\n\n"]
        paths = [write(folder, "%d.txt" % i, text) for i, text in enumerate(texts)]
        packed = write(folder, "a.gz", gzip.compress(b"HHabcdefF"))
        plain = write(folder, "a.bin", b"HHabcdefF")
        listed = Dataset.list_files(os.path.join(folder, "*.txt"), seed=1)
        return read(
            tf.data.TextLineDataset(paths),
            tf.data.TextLineDataset(listed).batch(9),
            tf.data.TextLineDataset(paths, num_parallel_reads=2).batch(9),
            tf.data.TextLineDataset(packed, "GZIP"),
            tf.data.FixedLengthRecordDataset([plain, plain], 3, 2, 1),
            tf.data.FixedLengthRecordDataset(packed, 2, 2, 1, compression_type="GZIP"),
            tf.data.TextLineDataset(paths).cache(os.path.join(folder, "cache")).repeat(2).batch(99),
        )


def case_csv_files():
    with tempfile.TemporaryDirectory() as folder:
        path = write(folder, "a.csv", b'n,x,word,big\r\n1,2,"a,\nb",1\r\n,0.5,c,9999999999\r\n3,,,2\r\n')
        made = dict(file_pattern=path, batch_size=2, num_epochs=2, shuffle_seed=1)
        return read(
            experimental.CsvDataset(path, [tf.int32, [1.5], "", tf.int64], header=True),
            experimental.CsvDataset(path, [[""]], select_cols=[2]).batch(9),
            experimental.make_csv_dataset(**made, label_name="n"),
            experimental.make_csv_dataset(**made, select_columns=["word", 0], shuffle=False),
        )


def case_record_files_and_databases():
    with tempfile.TemporaryDirectory() as folder:
        path, database = os.path.join(folder, "a.tfrecord"), os.path.join(folder, "a.db")
        with tf.io.TFRecordWriter(path) as writer:
            for n in range(5):
                example = tf.train.Example()
                example.features.feature["n"].int64_list.value.append(n)
                example.features.feature["raw"].bytes_list.value.append(bytes([n, 1, 2, 3]))
                writer.write(example.SerializeToString())
        with open(path, "rb") as file:
            short = write(folder, "short", file.read()[:-3])
        with sqlite3.connect(database) as connection:
            connection.executescript("create table t (a, b); insert into t values ('x', 1.5), (null, 2)")
        features = {"n": tf.FixedLenFeature([], tf.int64), "raw": tf.FixedLenFeature([], tf.string)}

        def parse(record):
            parsed = tf.parse_single_example(record, features)
            return tf.reshape(tf.decode_raw(parsed["raw"], tf.uint8), [2, 2]), parsed["n"]

        return read(
            tf.data.TFRecordDataset([path]).map(parse).shuffle(3, 1).batch(2),
            tf.data.TFRecordDataset([short, path]).apply(experimental.ignore_errors()).map(parse).batch(9),
            experimental.make_batched_features_dataset(
                path, 3, features, label_key="n", num_epochs=1, shuffle_seed=2
            ),
            experimental.SqlDataset("sqlite", database, "select * from t", (tf.string, tf.float64)),
        )


def first(dataset):
    with tf.Session() as sess:
        sess.run(dataset.make_one_shot_iterator().get_next())


def refuse_slices_of_different_lengths():
    Dataset.from_tensor_slices(([1, 2], [1, 2, 3]))


def refuse_batch_of_zero():
    first(Dataset.range(3).batch(0))


def refuse_pattern_that_matches_nothing():
    read(Dataset.list_files(os.path.join(os.path.dirname(__file__), "*.absent")))


def refuse_missing_file():
    first(tf.data.TFRecordDataset(__file__ + ".absent"))


def refuse_file_that_holds_no_records():
    first(tf.data.TFRecordDataset(__file__))


def refuse_one_shot_iterator_over_a_placeholder():
    Dataset.from_tensors(tf.placeholder(tf.int32)).make_one_shot_iterator()


def refuse_predicate_that_is_no_scalar():
    rows().filter(lambda row: row > 0)


def refuse_flat_map_that_gives_no_dataset():
    rows().flat_map(lambda row: row)


def refuse_initializer_of_another_dtype():
    tf.data.Iterator.from_structure(tf.int32).make_initializer(Dataset.range(3))


def refuse_concatenation_of_different_dtypes():
    Dataset.range(3).concatenate(Dataset.from_tensors(1.0))


def refuse_padded_shape_of_another_rank():
    rows().padded_batch(2, [None, None])
