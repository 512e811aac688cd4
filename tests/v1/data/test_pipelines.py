"""What recorded answers cannot show: threads, shutdown, interrupts, and the work that a run does."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import tensorflow as tf

import graphkit
from graphkit.graph.registry import OPS
from graphkit.runtime.compiled import CompiledFunction

Dataset = tf.data.Dataset
PATIENCE = 30


def next_of(dataset):
    return dataset.make_one_shot_iterator().get_next()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


def own_threads():
    return [t for t in threading.enumerate() if t.name.startswith(("graphkit-data", "QueueRunnerThread"))]


def endless():
    return Dataset.from_generator(lambda: iter(range(10**9)), tf.int64, [])


def test_prefetch_fills_its_buffer_between_runs_and_no_more():
    made = []
    element = next_of(
        Dataset.from_generator(lambda: (made.append(n) or n for n in range(99)), tf.int32).prefetch(3)
    )
    with tf.Session() as sess:
        assert sess.run(element) == 0
        assert eventually(lambda: len(made) == 4)
        time.sleep(0.05)
        assert len(made) == 4


def test_parallel_calls_run_together_and_keep_their_order():
    together = threading.Barrier(3, timeout=PATIENCE)

    def meet(n):
        together.wait()
        return n

    element = next_of(Dataset.range(6).map(lambda n: tf.py_func(meet, [n], tf.int64), 3).batch(6))
    assert tf.Session().run(element).tolist() == list(range(6))


@pytest.mark.parametrize("ending", ["close", "drop", "restart"])
def test_threads_end_with_their_pass(ending):
    starved = endless().prefetch(2).filter(lambda n: n < 1).prefetch(1)
    iterator = tf.data.Iterator.from_structure(tf.int64)
    sess = tf.Session()
    sess.run(iterator.make_initializer(starved))
    assert sess.run(iterator.get_next()) == 0
    assert len(own_threads()) == 2
    if ending == "restart":
        sess.run(iterator.make_initializer(Dataset.range(1)))
    elif ending == "close":
        sess.close()
    else:
        del sess
        gc.collect()
    assert eventually(lambda: not own_threads())


def test_an_abandoned_inner_prefetch_leaves_no_thread():
    with tf.Session() as sess:
        assert sess.run(next_of(endless().prefetch(2).take(1).repeat(20).batch(20))).tolist() == [0] * 20
        assert eventually(lambda: len(own_threads()) <= 1)


def test_a_timeout_or_an_interrupt_loses_no_element():
    released = threading.Event()

    def generate():
        yield 0
        released.wait(PATIENCE)
        yield 1

    element = next_of(Dataset.from_generator(generate, tf.int32).prefetch(1).batch(2))
    with tf.Session() as sess:
        with pytest.raises(tf.errors.DeadlineExceededError):
            sess.run(element, options=tf.RunOptions(timeout_in_ms=50))
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            sess.run(element)
        released.set()
        assert sess.run(element).tolist() == [0, 1]


def test_an_interrupted_generator_is_not_taken_for_the_end_of_the_data():
    def generate():
        raise KeyboardInterrupt
        yield

    element = next_of(Dataset.from_generator(generate, tf.int32))
    with tf.Session() as sess:
        with pytest.raises(KeyboardInterrupt):
            sess.run(element)
        with pytest.raises(tf.errors.FailedPreconditionError, match="KeyboardInterrupt"):
            sess.run(element)


def test_an_interrupted_dequeue_puts_back_what_it_took():
    queue = tf.FIFOQueue(2, tf.int32, [])
    three = queue.dequeue_many(3)
    with tf.Session() as sess:
        sess.run([queue.enqueue_many([[1, 2]])])
        with pytest.raises(tf.errors.DeadlineExceededError):
            sess.run(three, options=tf.RunOptions(timeout_in_ms=10))
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            sess.run(three)
        assert sess.run(queue.dequeue_many(2)).tolist() == [1, 2]


@pytest.mark.parametrize("coordinator", [None, tf.train.Coordinator])
def test_queue_runners_end_with_their_session(coordinator):
    batch = tf.train.shuffle_batch([tf.train.range_input_producer(5).dequeue()], 2, 8, 2, num_threads=2)
    with tf.Session() as sess:
        tf.train.start_queue_runners(sess, coordinator and coordinator())
        assert sess.run(batch).shape == (2,)
    assert eventually(lambda: not own_threads())


def test_a_program_exits_with_its_pipelines_running():
    program = """
import time, graphkit as tf
def stuck():
    yield 1
    time.sleep(999)
first = tf.data.Dataset.from_generator(stuck, tf.int32).prefetch(2).make_one_shot_iterator().get_next()
second = tf.train.batch([tf.train.range_input_producer(5, shuffle=False).dequeue()], 2)
sess = tf.Session()
tf.train.start_queue_runners(sess, tf.train.Coordinator())
print(*sess.run([first, second]))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "1 [0 1]\n", "")


def test_fed_arrays_may_change_afterwards():
    x = tf.placeholder(tf.float32, [2])
    iterator = Dataset.from_tensor_slices(x).map(lambda v: v + x[0]).make_initializable_iterator()
    queue, fed = tf.FIFOQueue(1, tf.float32), np.float32([1, 2])
    with tf.Session() as sess:
        sess.run([iterator.initializer, queue.enqueue(x)], {x: fed})
        fed[:] = 0
        assert sess.run(iterator.get_next()) == 2
        assert sess.run(queue.dequeue()).tolist() == [1, 2]


def test_a_one_shot_iterator_evaluates_its_dataset_once():
    calls = []
    source = tf.py_func(lambda: calls.append(1) or np.arange(3), [], tf.int64, stateful=False)
    element = next_of(Dataset.from_tensor_slices(source))
    with tf.Session() as sess:
        assert [sess.run(element) for _ in range(3)] == [0, 1, 2]
    assert calls == [1]


def test_a_simple_map_runs_once_for_each_batch(monkeypatch):
    calls, decode = [], OPS["DecodeRaw"].kernel
    monkeypatch.setattr(
        OPS["DecodeRaw"], "kernel", lambda *args, **attrs: calls.append(1) or decode(*args, **attrs)
    )
    records = Dataset.from_tensor_slices([bytes([n, 0]) for n in range(6)])
    element = next_of(
        records.map(lambda x: tf.reshape(tf.decode_raw(x, tf.int16), []) * 2).shuffle(1).batch(6)
    )
    assert tf.Session().run(element).tolist() == [0, 2, 4, 6, 8, 10]
    assert calls == [1]


def test_a_record_that_spoils_a_batch_gives_its_own_error():
    numbers = Dataset.from_tensor_slices([b"ab", b"abc"]).map(lambda x: tf.decode_raw(x, tf.int16))
    with pytest.raises(tf.errors.InvalidArgumentError, match="length 3"):
        tf.Session().run(next_of(numbers.batch(2)))


def test_mapping_over_images_never_compiles(monkeypatch):
    monkeypatch.setattr(CompiledFunction, "compile_and_run", lambda *args: pytest.fail("compiled"))

    def augment(n):
        image = tf.image.decode_png(tf.image.encode_png(tf.fill([8 + n % 5, 9, 3], tf.cast(n, tf.uint8))))
        image = tf.image.random_flip_left_right(tf.image.resize_images(image, [8, 8]))
        image = tf.image.random_contrast(tf.image.resize_image_with_crop_or_pad(image, 6, 6), 0.5, 1.5)
        return tf.image.random_hue(tf.random_crop(image, [4, 4, 3]), 0.1)

    images = tf.Session().run(next_of(Dataset.from_tensor_slices(tf.range(40)).map(augment).batch(40)))
    np.testing.assert_allclose(images.mean((1, 2, 3)), np.arange(40), atol=1e-3)


def test_a_queue_runner_never_compiles_light_work(monkeypatch):
    monkeypatch.setattr(CompiledFunction, "compile_and_run", lambda *args: 1 / 0)
    n = tf.train.range_input_producer(40, shuffle=False).dequeue()
    batch = tf.train.batch([tf.cast(n, tf.float32) / 2], 40)
    with tf.Session() as sess:
        tf.train.start_queue_runners(sess)
        halves = sess.run(batch, options=tf.RunOptions(timeout_in_ms=1000 * PATIENCE))
    np.testing.assert_array_equal(halves, np.arange(40) / 2)


def test_summaries_and_a_pipeline_leave_the_step_one_program():
    data = np.ones((8, 4), np.float32), np.ones((8, 1), np.float32)
    x, y = next_of(Dataset.from_tensor_slices(data).batch(2, True))
    hidden = tf.nn.relu(tf.matmul(x, w := tf.Variable(tf.ones([4, 1]))))
    loss, optimizer = tf.reduce_mean(tf.square(hidden - y)), tf.train.AdamOptimizer()
    train = optimizer.apply_gradients(
        pairs := optimizer.compute_gradients(loss), tf.train.create_global_step()
    )
    for name, tensor in {"weight": w, "gradient": pairs[0][0], "hidden": hidden, "input": x}.items():
        tf.summary.histogram(name, tensor)
        tf.summary.scalar(f"{name}/sparsity", tf.nn.zero_fraction(tensor))
        tf.summary.image(f"{name}/picture", tensor[None, :, :, None])
    tf.summary.scalar("loss", loss)
    tf.summary.text("step", tf.as_string(tf.train.get_global_step()))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        assert len(graphkit.lower(sess, [train, tf.summary.merge_all()]).segments) == 1


def test_a_pipeline_survives_a_meta_graph():
    doubled = Dataset.range(4).map(lambda n: n * 2).shuffle(1).batch(2)
    tf.add_to_collection("outputs", next_of(doubled))
    tf.add_to_collection(
        "outputs", tf.train.batch([tf.train.range_input_producer(5, shuffle=False).dequeue()], 3)
    )
    saved = tf.train.export_meta_graph()
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.train.import_meta_graph(saved, import_scope="copy")
        tf.train.start_queue_runners(sess)
        assert [x.tolist() for x in sess.run(tf.get_collection("outputs"))] == [[0, 2], [0, 1, 2]]


def test_a_mutable_table_is_saved_and_restored(tmp_path):
    table = tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1)
    saver = tf.train.Saver()
    with tf.Session() as sess:
        sess.run(table.insert(["a", "b"], [1, 2]))
        path = saver.save(sess, str(tmp_path / "model"))
    with tf.Session() as sess:
        saver.restore(sess, path)
        assert sess.run(table.lookup(["b", "c"])).tolist() == [2, -1]


def test_a_file_cache_is_kept_only_when_complete(tmp_path):
    def read(source, count):
        with tf.Session() as sess:
            return sess.run(next_of(source.cache(tmp_path / "cache").batch(count))).tolist()

    assert read(Dataset.range(5), 2) == [0, 1]
    gc.collect()
    assert not list(tmp_path.iterdir())
    assert read(Dataset.range(3), 9) == read(Dataset.range(7, 9), 9) == [0, 1, 2]


@pytest.mark.parametrize(
    "text, read, message",
    [
        (b"a\n\nb\n", lambda path: tf.contrib.lookup.index_table_from_file(path).init, "file, line 2"),
        (
            b"1\r\nx\r\n",
            lambda path: next_of(tf.data.experimental.CsvDataset(path, [0]).batch(2)),
            "file, line 2",
        ),
        (b"abcde", lambda path: next_of(tf.data.FixedLengthRecordDataset(path, 2)), "file has 5 bytes"),
        (
            b"\x0a\xff",
            lambda path: tf.parse_single_example(tf.read_file(path), {"x": tf.VarLenFeature(tf.int64)}),
            "Could not parse",
        ),
    ],
)
def test_bad_files_are_named(tmp_path, text, read, message):
    (tmp_path / "file").write_bytes(text)
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        tf.Session().run(read(tmp_path / "file"))


def test_an_empty_vocabulary_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(tf.errors.OutOfRangeError, match="file is empty"):
        tf.Session().run(tf.contrib.lookup.index_table_from_file(tmp_path / "file").init)
