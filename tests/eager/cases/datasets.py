"""tf.data under eager execution."""

import os
import tempfile

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()

Dataset = tf.data.Dataset


def values(elements):
    return [tf.nest.map_structure(lambda x: x.numpy(), element) for element in elements]


def case_every_epoch_of_a_seeded_shuffle():
    tf.set_random_seed(5)
    shuffled = [Dataset.range(6).shuffle(6), Dataset.range(6).shuffle(4, seed=2).repeat(2)]
    tf.set_random_seed(None)
    return [[values(dataset.batch(12)) for _ in range(2)] for dataset in shuffled]


def case_an_unseeded_shuffle_keeps_its_order_and_a_draw_does_not():
    shuffled, drawn = Dataset.range(50).shuffle(50), Dataset.range(4).map(lambda x: tf.random.uniform([]))
    return [values(dataset) == values(dataset) for dataset in (shuffled, drawn)]


def case_structures_and_windows():
    rows = Dataset.from_tensor_slices({"x": np.arange(5.0), "y": (list("abcde"), np.eye(5, 2))}).batch(3)
    sparse = next(iter(Dataset.from_tensors(tf.SparseTensor([[1]], [7], [3])).batch(1)))
    windows = [values(window) for window in Dataset.range(5).window(3, 2)]
    return [values(rows), tf.sparse.to_dense(sparse).numpy(), windows]


def case_an_iterator_ends_in_its_own_way():
    iterator = Dataset.range(2).make_one_shot_iterator()
    found = values([iterator.get_next(), iterator.next()])
    try:
        iterator.get_next()
    except tf.errors.OutOfRangeError:
        found.append(next(iterator, "ended"))
    return [found, values(tf.contrib.eager.Iterator(Dataset.range(2)))]


def case_functions_capture_tensors_variables_and_tables():
    def make():
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [5]), -1)
        offset, dropped = tf.constant(3) * 2, tf.Variable(100)
        words = Dataset.from_tensor_slices(["a", "b", "a"])
        return words.map(lambda x: table.lookup(x) * scale + offset + dropped)

    scale = tf.Variable(1)
    dataset = make()
    scale.assign(2)
    first = values(dataset)
    scale.assign_add(1)
    return [first, values(dataset), dataset.reduce(0, lambda total, x: total + x).numpy()]


def case_a_generator_goes_on_after_its_dataset_is_dropped():
    count = lambda n: ((i, [i] * i) for i in range(n))
    iterator = iter(Dataset.from_generator(count, (tf.int32, tf.int64), args=[3]).prefetch(1))
    return values(iterator)


def case_functions_take_datasets_and_iterators():
    traces, kept = [], iter(Dataset.range(10, 20))

    @tf.function(autograph=False)
    def step(iterator, dataset):
        traces.append(1)
        return next(iterator) - next(iterator), next(kept), dataset.reduce(np.int64(0), tf.add)

    return [values(step(iter(Dataset.range(0, 99, n)), Dataset.range(n)) for n in (3, 4)), len(traces)]


def case_records_are_written_and_read():
    path = os.path.join(tempfile.mkdtemp(), "r")
    tf.data.experimental.TFRecordWriter(path).write(Dataset.range(3).map(tf.as_string))
    return values(tf.data.TFRecordDataset(path))


def case_an_iterator_is_restored():
    make = lambda: iter(Dataset.range(9).shuffle(4, seed=1).map(lambda x: x * 2).batch(2))
    iterator = make()
    next(iterator)
    path = tf.train.Checkpoint(it=iterator).save(os.path.join(tempfile.mkdtemp(), "c"))
    root = tf.train.Checkpoint()
    root.restore(path)
    root.it = make()
    return [values(iterator), values(root.it)]


def refuse_an_element_whose_function_fails():
    values(Dataset.range(3).map(lambda i: tf.gather([1], i)))


def refuse_an_initializable_iterator():
    Dataset.range(3).make_initializable_iterator()
