"""Input code in the forms that tutorials and research scripts give it."""

import os
import tempfile

import numpy as np
import tensorflow as tf
from datasets import read, write
from queue_inputs import drain

Dataset = tf.data.Dataset


def case_translation_pairs_in_buckets():
    table = tf.contrib.lookup.index_table_from_tensor(["<s>", "a", "b"], default_value=0)
    lines = Dataset.from_tensor_slices(["a b", "b", "", "a c b a", "b b"])
    start = tf.cast(table.lookup(tf.constant("<s>")), tf.int32)
    pairs = Dataset.zip((lines, lines.skip(1))).shard(1, 0)
    pairs = pairs.map(lambda a, b: (tf.string_split([a]).values, tf.string_split([b]).values), 4)
    pairs = pairs.filter(lambda a, b: tf.logical_and(tf.size(a) > 0, tf.size(b) > 0)).prefetch(8)
    pairs = pairs.map(
        lambda a, b: (tf.cast(table.lookup(a[:3]), tf.int32), tf.cast(table.lookup(b), tf.int32))
    )
    pairs = pairs.map(lambda a, b: (a, tf.concat(([start], b), 0), tf.size(a)))

    def batch(key, window):
        sizes = (tf.TensorShape([None]), tf.TensorShape([None]), tf.TensorShape([]))
        return window.padded_batch(2, sizes, (start, start, 0))

    grouped = pairs.apply(tf.contrib.data.group_by_window(lambda a, b, n: tf.to_int64(n // 3), batch, 2))
    iterator = grouped.make_initializable_iterator()
    with tf.Session() as sess:
        sess.run(tf.tables_initializer())
        sess.run(iterator.initializer)
        return [sess.run(iterator.get_next()) for _ in range(2)]


def case_control_flow_and_python_in_a_map():
    def work(n):
        doubled = tf.cond(n > 1, lambda: n * 2, lambda: -n)
        total = tf.while_loop(lambda i, s: i < n, lambda i, s: (i + 1, s + i), (np.int64(0), np.int64(0)))[1]
        return doubled, total, tf.map_fn(lambda x: x + n, tf.range(n))

    numbers = Dataset.range(4)
    return read(
        numbers.map(work),
        numbers.map(
            lambda n: tuple(tf.py_func(lambda x: (x * 1.5, b"%d" % x), [n], [tf.float64, tf.string]))
        ),
        numbers.map(lambda n: tf.py_func(lambda x: np.float32([x, x]), [n], [tf.float32])).batch(3),
        numbers.flat_map(lambda n: Dataset.from_generator(range, tf.int64, [], args=[n])).batch(np.int32(4)),
        numbers.map(lambda n: tf.random_uniform([2], seed=1)).batch(4),
    )


def case_sizes_that_are_fed():
    size, x = tf.placeholder(tf.int64), tf.placeholder(tf.float32, [None, 2])
    dataset = Dataset.from_tensor_slices((x, x[:, 0])).shuffle(size, seed=size).batch(size).repeat()
    iterator = tf.data.Iterator.from_structure(dataset.output_types, dataset.output_shapes)
    start, batch = iterator.make_initializer(dataset), iterator.get_next()
    with tf.Session() as sess:
        sess.run(start, {size: 3, x: np.arange(10).reshape(5, 2)})
        return [sess.run(batch) for _ in range(3)] + [sess.run(batch[0] * 2, {batch[0]: [[1, 2]]})]


def case_generators_with_loose_shapes():
    def generate():
        yield [1, 2], 3, ["a"]
        yield np.array([4]), True, np.array(["b", "c"])

    types = tf.int32, tf.float32, tf.string
    dataset = Dataset.from_generator(generate, types, ([None], (), (None,)))
    return read(
        dataset.padded_batch(2, ([None], (), [None]), (0, 0.0, "<pad>")),
        Dataset.from_generator(generate, types),
    )


def case_binary_images_through_a_queue():
    with tempfile.TemporaryDirectory() as folder:
        write(folder, "data_batch_1.bin", bytes(range(39)))
        names = tf.train.match_filenames_once(os.path.join(folder, "*.bin"))
        queue = tf.train.string_input_producer(names, num_epochs=1)
        record = tf.decode_raw(tf.FixedLengthRecordReader(record_bytes=13).read(queue).value, tf.uint8)
        label = tf.cast(tf.strided_slice(record, [0], [1]), tf.int32)
        image = tf.transpose(tf.reshape(tf.strided_slice(record, [1], [13]), [3, 2, 2]), [1, 2, 0])
        label.set_shape([1])
        image = tf.image.per_image_standardization(tf.cast(image, tf.float32))
        return drain(tf.train.batch([image, label], batch_size=3, capacity=3.0 * 2))


def case_csv_lines_through_a_queue():
    with tempfile.TemporaryDirectory() as folder:
        path = write(folder, "a.csv", b"x,y\r\n1.5,a\r\n,b\r\n3,c")
        queue = tf.train.string_input_producer([path], num_epochs=2, shuffle=False)
        _, lines = tf.TextLineReader(skip_header_lines=1).read_up_to(queue, 2)
        columns = tf.decode_csv(tf.expand_dims(lines, -1), [[0.0], [""]])
        return drain(tf.train.batch(tuple(columns), 3, enqueue_many=True, shapes=[[1], [1]]))


def case_a_queue_that_is_fed():
    x, y = tf.placeholder(tf.float32), tf.placeholder(tf.int32, [None])
    queue = tf.PaddingFIFOQueue(4, ["float32", tf.int32], shapes=[(None, 1), [None]])
    with tf.Session() as sess:
        for n in (1, 2):
            sess.run(queue.enqueue([x, y]), {x: np.ones((n, 1)), y: range(3 - n)})
        return sess.run(queue.dequeue_many(tf.placeholder_with_default(2, [])))


def case_summary_names():
    with tf.name_scope("tower"):
        tf.summary.scalar("loss", 1)
        tf.summary.scalar("loss", tf.Variable(2.0), collections=["eval"])
        tf.summary.histogram(
            "w:0/grad (raw)", tf.IndexedSlices(tf.ones([1, 2]), tf.constant([0]), tf.constant([2, 2]))
        )
    merged = [
        tf.summary.merge_all(),
        tf.summary.merge_all("eval"),
        tf.summary.merge([tf.get_collection("eval")]),
    ]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        tags = [[value.tag for value in tf.Summary.FromString(data).value] for data in sess.run(merged)]
    return [tags, [x.name for x in merged], tf.summary.merge_all("none")]


def case_a_batch_of_sequence_examples():
    def record(length):
        example = tf.train.SequenceExample()
        example.context.feature["n"].int64_list.value.append(length)
        for step in range(length):
            example.feature_lists.feature_list["x"].feature.add().float_list.value.extend([step, 1])
            example.feature_lists.feature_list["ids"].feature.add().int64_list.value.extend(range(step + 1))
        return example.SerializeToString()

    lists = {"x": tf.FixedLenSequenceFeature([2], tf.float32), "ids": tf.VarLenFeature(tf.int64)}
    with tf.Session() as sess:
        return sess.run(
            tf.io.parse_sequence_example(
                [record(1), record(3)], {"n": tf.FixedLenFeature([], tf.int64)}, lists
            )
        )
