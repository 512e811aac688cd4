"""Saved iterators, against the run that was never interrupted."""

import gzip
import json
import os
import random
import sqlite3
import struct
import subprocess
import sys
import threading
from pathlib import Path

import google_crc32c
import numpy as np
import pytest
import tensorflow as tf

import graphkit
from graphkit.runtime.devices import Devices

Dataset, experimental = tf.data.Dataset, tf.data.experimental
SAMPLE = Path(__file__).parents[3] / "checkpoints" / "samples" / "iterator-v1" / "state"


class Job:
    """A pipeline in a graph and a session of its own."""

    def __init__(self, make):
        with tf.Graph().as_default():
            iterator = make().make_initializable_iterator()
            saveable = experimental.make_saveable_from_iterator(iterator)
            self.element, self.state = iterator.get_next(), saveable.specs[0].tensor
            self.fed = tf.placeholder(tf.string, [])
            self.restorer = saveable.restore([self.fed], None)
            self.sess = tf.Session()
            self.sess.run([tf.tables_initializer(), iterator.initializer])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.sess.close()

    def save(self):
        return self.sess.run(self.state)

    def restore(self, state):
        self.sess.run(self.restorer, {self.fed: state})
        return self

    def take(self, count):
        found = []
        for _ in range(count):
            try:
                found.append(np.asarray(self.sess.run(self.element)).tolist())
            except tf.errors.OpError as error:
                found.append(type(error).__name__)
        return found


# Random pipelines. Every element between two steps is one int64.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    for i, numbers in enumerate([range(7), [], range(20, 31)]):
        text = "".join(f"{n:03d}\n" for n in numbers).encode()
        (folder / f"{i}.txt").write_bytes(text)
        (folder / f"{i}.gz").write_bytes(gzip.compress(text))
        for kind in ("", "ZLIB"):
            with tf.io.TFRecordWriter(str(folder / f"{i}.record{kind}"), kind) as writer:
                for line in text.split():
                    writer.write(line)
    (folder / "3.csv").write_text("n\n1\n2\nthree\n4\n5\n")
    with sqlite3.connect(folder / "numbers.db") as database:
        database.execute("create table t (n integer)")
        database.executemany("insert into t values (?)", [(n,) for n in range(12)])
    database.close()
    return folder


def number(text):
    return tf.strings.to_number(text, tf.int64)


def same(x):
    return x


def summed(x):
    return tf.reduce_sum(x * tf.range(1, 1 + tf.size(x, out_type=tf.int64)))


def in_python(x):
    return tf.reshape(tf.py_func(lambda n: n + 1, [x], tf.int64, stateful=False), [])


def failing(x):
    with tf.control_dependencies([tf.assert_none_equal(x % 7, np.int64(3))]):
        return x + 0


def sources(folder):
    def paths(ending):
        return [str(folder / f"{i}.{ending}") for i in range(3)]

    fixed = tf.data.FixedLengthRecordDataset
    return [
        lambda: Dataset.range(19),
        lambda: Dataset.range(40, 3, -3),
        lambda: Dataset.range(0),
        lambda: Dataset.from_tensors(np.int64(5)),
        lambda: Dataset.from_tensor_slices(np.arange(23) ** 2),
        lambda: experimental.Counter(3, 2).take(17),
        lambda: experimental.RandomDataset(4).take(15).map(lambda x: x % 100),
        lambda: tf.data.TextLineDataset(paths("txt")).map(number),
        lambda: tf.data.TextLineDataset(["missing", *paths("gz")], "GZIP").map(number),
        lambda: tf.data.TFRecordDataset(paths("record"), num_parallel_reads=2).map(number),
        lambda: (
            tf.data.TFRecordDataset(paths("recordZLIB"), "ZLIB").shuffle(4, 1).batch(3).unbatch().map(number)
        ),
        lambda: fixed(paths("txt"), 4).map(number),
        lambda: experimental.CsvDataset(str(folder / "3.csv"), [tf.int64], header=True).map(same),
        lambda: experimental.SqlDataset(
            "sqlite", str(folder / "numbers.db"), "select n from t", (tf.int64,)
        ).map(same),
        lambda: (
            Dataset.list_files(str(folder / "*.txt"), seed=2).flat_map(tf.data.TextLineDataset).map(number)
        ),
    ]


def steps(rng, other, seed, cache):
    """`other` makes a further pipeline, and `cache` a new file name."""
    a, b, flag = rng.randint(1, 5), rng.randint(1, 3), rng.random() < 0.5
    total = experimental.Reducer(lambda key: key, lambda sum, x: 3 * sum + x, same)

    def inner(x):
        return Dataset.range(x % 4).map(lambda y: x + y)

    def as_sparse(d):
        rows = d.map(lambda x: tf.range(x % 4) + x).apply(experimental.dense_to_sparse_batch(b, [4]))
        return rows.shuffle(a, seed).map(lambda x: summed(x.values))

    def as_ragged(d):
        rows = d.map(lambda x: tf.RaggedTensor.from_row_lengths([x, x + 1, 2], [1, 2]))
        return rows.shuffle(a, seed).map(lambda x: summed(x.values))

    def bucketed(d):
        by_length = experimental.bucket_by_sequence_length(tf.size, [2, 3], [a, b, 2])
        return (
            d.map(lambda x: tf.range(x % 5) + x).apply(by_length).map(lambda x: summed(tf.reshape(x, [-1])))
        )

    def capturing(d):
        captured = other()
        return d.take(3).flat_map(lambda x: captured.take(a + 2))

    return [
        lambda d: d.shuffle(a * b, seed),
        lambda d: d.shuffle(50, seed, flag),
        lambda d: d.shuffle(a, seed, flag).repeat(b),
        lambda d: d.shuffle(a, seed).batch(b).repeat(3).unbatch(),
        lambda d: d.apply(experimental.shuffle_and_repeat(a, b, seed)),
        lambda d: d.repeat(b),
        lambda d: d.repeat().take(45),
        lambda d: d.take(a * 4),
        lambda d: d.skip(a),
        lambda d: d.shard(b, a % b),
        lambda d: d.prefetch(a),
        lambda d: d.cache().repeat(2),
        lambda d: d.shuffle(9, seed).cache().repeat(2),
        # Another job may finish the file early, so its elements must not depend on the pass.
        lambda d: d.concatenate(Dataset.range(9).cache(cache()).repeat(2)),
        lambda d: d.batch(a, flag).map(summed),
        lambda d: d.map(lambda x: x * 2).batch(a).prefetch(1).unbatch(),
        lambda d: d.map(lambda x: tf.range(x % 3)).padded_batch(a, [None]).unbatch().map(summed),
        lambda d: d.map(in_python, b),
        lambda d: d.map(lambda x: x + 1, -1),
        lambda d: d.apply(experimental.map_and_batch(in_python, a)).map(summed),
        lambda d: d.map(failing, b if flag else None),
        lambda d: d.map(failing).apply(experimental.ignore_errors()),
        lambda d: d.filter(lambda x: x % 3 > 0),
        lambda d: d.apply(experimental.take_while(lambda x: tf.not_equal(x, 15))),
        lambda d: d.map(lambda x: x % 11).apply(experimental.unique()),
        lambda d: d.enumerate().map(lambda i, x: i * 100 + x),
        lambda d: Dataset.zip((d, other())).map(lambda x, y: x * 3 + y),
        lambda d: Dataset.zip((d, other())).shuffle(a, seed).batch(b).map(lambda x, y: summed(x * 3 + y)),
        lambda d: d.concatenate(other()),
        lambda d: experimental.sample_from_datasets([d, other()], seed=seed),
        lambda d: d.flat_map(inner),
        lambda d: d.interleave(lambda x: inner(failing(x)), a, b, 2 if flag else None),
        lambda d: d.interleave(lambda x: inner(x).shuffle(3, 7).cache().repeat(2).prefetch(1), b, a, 2),
        lambda d: d.map(lambda x: Dataset.range(x % 3).repeat(2)).shuffle(a, seed).flat_map(same),
        lambda d: d.window(a, b, 1 + flag).flat_map(lambda w: w.batch(a)).map(summed),
        lambda d: d.window(b, a, 1, flag).shuffle(3, seed).interleave(same, 2),
        lambda d: d.apply(experimental.scan(np.int64(0), lambda sum, x: ((sum + x) % 97, sum))),
        lambda d: d.apply(experimental.group_by_window(lambda x: x % b, lambda k, w: w.shuffle(3, 5), a)),
        lambda d: d.apply(experimental.group_by_reducer(lambda x: x % a, total)),
        lambda d: d.map(tf.as_string).shuffle(a, seed).map(number),
        as_sparse,
        as_ragged,
        bucketed,
        capturing,
    ]


def random_pipeline(case, folder, seed, scratch):
    rng, names = random.Random(case), iter(range(99))

    def grown(depth):
        dataset = rng.choice(sources(folder))()
        for _ in range(rng.randint(depth // 2, depth)):
            choices = steps(rng, lambda: grown(1), seed, lambda: str(scratch / f"cache{next(names)}"))
            dataset = rng.choice(choices)(dataset)
        return dataset

    return grown(4)


@pytest.mark.parametrize(
    "case", [*range(40), *(pytest.param(case, marks=pytest.mark.slow) for case in range(40, 160))]
)
def test_a_random_pipeline_goes_on_as_if_never_interrupted(case, folder, tmp_path):
    """Odd cases leave their seeds to chance, which a state that is saved at the start settles."""
    rng, length = random.Random(-case), 70
    seed = None if case % 2 else case + 1
    for name in ("whole", "cut"):
        (tmp_path / name).mkdir()
    with Job(lambda: random_pipeline(case, folder, seed, tmp_path / "whole")) as job:
        state = None if seed else job.save()
        wanted = job.take(length)
    end = wanted.index("OutOfRangeError") if "OutOfRangeError" in wanted else length - 2
    stops = sorted([rng.randint(0, end) for _ in range(4)] + rng.sample([0, end, end + 1], 2))
    found = []
    for stop in [*stops, length]:
        with Job(lambda: random_pipeline(case, folder, seed, tmp_path / ("cut" if seed else "whole"))) as job:
            if state is not None:
                job.restore(state)
            found += job.take(stop - len(found))
            state = job.save()
            assert job.take(min(2, length - stop)) == wanted[stop : stop + 2], "saving disturbed the iterator"
    assert found == wanted


# Single properties


def test_unseeded_shuffles_lose_and_repeat_nothing():
    def make():
        files = Dataset.range(6).shuffle(6)
        return (
            files.interleave(lambda i: Dataset.range(i * 10, i * 10 + 10).shuffle(4), 2).shuffle(7).repeat(2)
        )

    found, state = [], None
    for count in (13, 41, 9, 58):
        with Job(make) as job:
            found += (job if state is None else job.restore(state)).take(count)
            state = job.save()
    assert sorted(found[:60]) == sorted(found[60:120]) == list(range(60)) != found[:60] != found[60:120]
    assert found[120] == "OutOfRangeError"


def test_no_function_runs_again_for_elements_that_were_made():
    seen = []

    def make():
        note = lambda x: tf.py_func(lambda n: seen.append(n) or n, [x], tf.int64, stateful=False)
        return Dataset.range(10**12).skip(50).map(note).shuffle(20, 1).batch(100)

    with Job(make) as job:
        job.take(3)
        state, made = job.save(), len(seen)
    seen.clear()
    with Job(make) as job:
        job.restore(state).take(1)
    assert seen == list(range(50 + made, 150 + made))


def test_saves_beside_a_reading_thread_are_each_whole():
    def make():
        inner = lambda x: Dataset.range(x * 5, x * 5 + 5).map(in_python, 2).prefetch(2)
        return Dataset.range(40).interleave(inner, 3, 2, 3).prefetch(3).map(in_python, 3).prefetch(2)

    with Job(make) as job:
        wanted, states = [], []
        reader = threading.Thread(target=lambda: wanted.extend(job.take(200)))
        reader.start()
        while reader.is_alive() or not states:
            states.append(job.save())
        assert sorted(wanted) == list(range(2, 202))
        for state in states[:: len(states) // 5 + 1]:
            rest = [x for x in job.restore(state).take(200) if x != "OutOfRangeError"]
            assert rest == wanted[200 - len(rest) :]


@pytest.mark.parametrize("saved_ahead", [False, True])
def test_elements_that_wait_on_a_device_are_saved(monkeypatch, saved_ahead):
    def make():
        return Dataset.range(9).map(lambda x: tf.fill([50000], x)).prefetch(1)

    monkeypatch.setattr(Devices, "takes_input_ahead", saved_ahead)
    with Job(make) as job:
        job.take(2)
        state = job.save()
    monkeypatch.setattr(Devices, "takes_input_ahead", not saved_ahead)
    with Job(make) as job:
        assert job.restore(state).take(8) == [*([n] * 50000 for n in range(2, 9)), "OutOfRangeError"]


def test_a_file_cache_is_finished_by_the_job_that_resumes(tmp_path):
    def make():
        return Dataset.range(8).shuffle(8).cache(str(tmp_path / "cache")).repeat(2)

    with Job(make) as job:
        first, state = job.take(3), job.save()
    with Job(make) as job:
        found = first + job.restore(state).take(13)
        assert sorted(found[:8]) == list(range(8)) and found[:8] == found[8:]
        assert os.listdir(tmp_path) == ["cache.cache.tfrecord"]
        assert job.restore(state).take(13) == found[3:]
        os.remove(tmp_path / "cache.cache.tfrecord")
        with pytest.raises(tf.errors.NotFoundError, match="cache.tfrecord, is gone"):
            job.restore(state).sess.run(job.element)


@pytest.mark.parametrize("kind, packed, size", [("", bytes, "6 bytes"), ("GZIP", gzip.compress, "3 records")])
def test_a_file_that_has_shrunk_is_an_error(tmp_path, kind, packed, size):
    path = tmp_path / "lines"
    path.write_bytes(packed(b"a\nb\nc\nd\n"))
    with Job(lambda: tf.data.TextLineDataset(str(path), kind)) as job:
        job.take(3)
        state = job.save()
        path.write_bytes(packed(b"a\nb\n"))
        with pytest.raises(tf.errors.DataLossError, match=f"lines .* at least {size}"):
            job.restore(state).sess.run(job.element)


def test_a_plain_record_file_is_not_read_up_to_its_place(tmp_path):
    path = tmp_path / "records"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for record in (b"a", b"b", b"c", b"d"):
            writer.write(record)
    with Job(lambda: tf.data.TFRecordDataset(str(path))) as job:
        job.take(2)
        state = job.save()
        path.write_bytes(bytes(34) + path.read_bytes()[34:-1])
        assert job.restore(state).take(1) == [b"c"]
        with pytest.raises(tf.errors.DataLossError, match="truncated record at 51"):
            job.sess.run(job.element)


def test_a_dataset_with_functions_as_an_element_is_refused():
    with Job(
        lambda: Dataset.range(3).map(lambda x: Dataset.range(2).map(lambda y: x + y)).flat_map(same)
    ) as job:
        assert job.take(1) == [0]
        with pytest.raises(graphkit.UnsupportedError, match="a dataset with a Map stage"):
            job.save()
        assert job.take(2) == [1, 1]


def test_the_hook_saves_at_the_models_steps_after_a_restore(tmp_path):
    def model_fn(features, mode):
        step = tf.group(features, tf.train.get_global_step().assign_add(1))
        return tf.estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=step)

    estimator = tf.estimator.Estimator(
        model_fn, str(tmp_path), tf.estimator.RunConfig(save_checkpoints_steps=2)
    )
    for _ in range(2):
        estimator.train(
            lambda: Dataset.range(99), [experimental.CheckpointInputPipelineHook(estimator)], steps=3
        )
    for name in ("model", "input"):
        assert sorted(x.stem[-1] for x in tmp_path.glob(f"{name}.ckpt-*.index")) == list("02356")


# The format


def sample_pipeline():
    words = Dataset.from_tensor_slices(list("abcdefgh")).shuffle(3, 1).cache()
    return Dataset.range(2).interleave(lambda _: words, 2).batch(3)


def test_the_sample_of_version_1_resumes():
    with Job(sample_pipeline) as job:
        wanted = job.take(7)
        assert job.restore(SAMPLE.read_bytes()).take(5) == wanted[2:]


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: sample_pipeline().repeat(), r"had the stages .*Batch\(\), and this has .*Repeat\("),
        (lambda: Dataset.range(3), r"had the types \['string'\], not \['int64'\]"),
        (lambda: sample_pipeline().unbatch(), r"had the shapes \[\(None,\)\]"),
    ],
)
def test_the_state_of_another_pipeline_is_refused_and_changes_nothing(make, message):
    with Job(make) as job, Job(make) as untouched:
        with pytest.raises(tf.errors.NotFoundError, match=f"saved from another pipeline: .*{message}"):
            job.restore(SAMPLE.read_bytes())
        assert job.take(3) == untouched.take(3)


def test_every_flipped_or_missing_byte_is_noticed():
    state = SAMPLE.read_bytes()
    with Job(sample_pipeline) as job:
        for i in range(len(state)):
            for damaged in (state[:i], state[:i] + bytes([state[i] ^ 4]) + state[i + 1 :]):
                with pytest.raises(
                    (tf.errors.DataLossError, graphkit.UnsupportedError), match="damaged|version"
                ):
                    job.restore(damaged)


@pytest.mark.parametrize(
    "tree",
    [
        {"pickle": "cos\nsystem\n"},
        {"array": ["float32", 10**6, 10**6]},
        {"array": ["string", 1]},
        {"bytes": -1},
        {"stage": ["Generator", "", [], {"dict": [["token", "pyfunc_0"]]}, None]},
        [[], [], [], 1, 2],
    ],
)
def test_nonsense_with_a_right_checksum_is_refused(tree):
    text = json.dumps(tree).encode()
    body = struct.pack("<Q", len(text)) + text + bytes(8)
    with Job(sample_pipeline) as job, pytest.raises(tf.errors.DataLossError, match="damaged"):
        job.restore(b"graphkit iterator\n" + struct.pack("<II", 1, google_crc32c.value(body)) + body)


# With real TensorFlow

WITH_A_VARIABLE = """
import sys, tensorflow as tf
iterator = tf.data.Dataset.range(20).map(lambda x: x * 3).shuffle(4, 1).make_one_shot_iterator()
element = tf.identity(iterator.get_next(), "element")
weight = tf.Variable([1.5, 2.5], name="weight")
saveable = tf.data.experimental.make_saveable_from_iterator(iterator)
tf.add_to_collection(tf.GraphKeys.SAVEABLE_OBJECTS, saveable)
with tf.Session() as sess:
    sess.run(weight.initializer)
    first = [sess.run(element) for _ in range(5)]
    tf.train.Saver().save(sess, sys.argv[1])
    print([int(x) for x in first + [sess.run(element) for _ in range(15)]])
"""
READ = """
import sys, tensorflow as tf
tf.Variable([0.0, 0.0], name="weight")
with tf.Session() as sess:
    tf.train.Saver(tf.global_variables()).restore(sess, sys.argv[1])
    print(sess.run("weight:0").tolist())
"""


@pytest.mark.reference
def test_tensorflows_state_is_refused_and_its_meta_graph_saves_ours(reference_python, tmp_path):
    prefix = str(tmp_path / "model")
    wanted = json.loads(subprocess.check_output([reference_python("tf1"), "-c", WITH_A_VARIABLE, prefix]))
    saver = tf.train.import_meta_graph(f"{prefix}.meta")
    with tf.Session() as sess:
        with pytest.raises(tf.errors.InvalidArgumentError, match="iterator's state .* TensorFlow wrote"):
            saver.restore(sess, prefix)
        tf.train.Saver(tf.global_variables()).restore(sess, prefix)
        assert [sess.run("element:0") for _ in range(7)] == wanted[:7]
        saver.save(sess, f"{prefix}-ours")
    with tf.Session() as sess:
        saver.restore(sess, f"{prefix}-ours")
        assert [sess.run("element:0") for _ in range(13)] == wanted[7:]


@pytest.mark.reference
def test_tensorflow_reads_the_variables_beside_a_state(reference_python, tmp_path):
    (tmp_path / "save.py").write_text(WITH_A_VARIABLE)
    prefix = str(tmp_path / "model")
    for command in (
        ["run", tmp_path / "save.py", f"{prefix}-ours"],
        ["convert", "--to", "tf", f"{prefix}-ours", prefix],
    ):
        subprocess.run([sys.executable, "-m", "graphkit", *command], check=True)
    assert json.loads(subprocess.check_output([reference_python("tf1"), "-c", READ, prefix])) == [1.5, 2.5]
