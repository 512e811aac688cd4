"""What datasets, summaries and restores must not run, and must not keep."""

import gc
import threading
import weakref

import numpy as np
import tensorflow as tf

from graphkit.eager.graph import EAGER
from graphkit.v1.state import trackable

Dataset = tf.data.Dataset


def is_pending(tensor):
    return tensor.trace is not None


def test_an_element_leaves_the_pending_calls_alone():
    iterator, v = iter(Dataset.range(3).map(lambda x: x + 1).batch(1)), tf.Variable(np.ones(3))
    v.assign_add(np.ones(3))
    y = v * 2
    next(iterator)
    assert is_pending(y)


def test_a_summary_that_is_not_recorded_reads_nothing(tmp_path):
    summary, step, v = tf.contrib.summary, tf.Variable(1), tf.Variable(np.ones(3))
    accuracy = tf.contrib.eager.metrics.Accuracy()
    accuracy(v, v)
    EAGER.calls.flush()
    with summary.create_file_writer(str(tmp_path)).as_default():
        with summary.record_summaries_every_n_global_steps(2, step):
            loss = tf.reduce_sum(v.assign_add(np.ones(3)))
            summary.scalar("loss", loss)
            accuracy(v, v)
    assert is_pending(loss)


def test_a_generator_and_its_threads_go_with_their_pipeline():
    def count():
        yield from range(100)

    before, alive = set(threading.enumerate()), weakref.ref(count)
    iterator = iter(Dataset.from_generator(count, tf.int32).map(lambda x: x + 1).prefetch(2))
    del count
    gc.collect()
    assert int(next(iterator)) == 1
    threads = set(threading.enumerate()) - before
    del iterator
    EAGER.runner.free()
    gc.collect()
    assert threads and not any(thread.is_alive() for thread in threads) and alive() is None


def test_a_restore_that_waits_keeps_nothing_alive(tmp_path):
    path = tf.train.Checkpoint(a=tf.Variable(1), b=[tf.Variable(2)]).save(str(tmp_path / "c"))
    root = tf.train.Checkpoint(a=tf.Variable(0), b=[])
    root.restore(path)
    alive = weakref.ref(root.a)
    del root
    gc.collect()
    tf.Variable(0).numpy()
    assert alive() is None and not trackable.watchers
