"""State that input pipelines, queues and tables keep or share, and what they refuse."""

import os
import tempfile
import threading

import tensorflow as tf


def run(fetches):
    with tf.Session() as sess:
        return sess.run(fetches)


def case_tables_from_one_file_share_their_contents():
    path = os.path.join(tempfile.mkdtemp(), "words.txt")
    with open(path, "w") as file:
        file.write("oak\nelm\n")
    first, second = (
        tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1, 2), -1)
        for _ in range(2)
    )
    with tf.Session() as sess:
        sess.run(first.initializer)
        return sess.run(second.lookup(tf.constant(["elm"])))


def case_dataset_of_tensor_arrays():
    data = tf.data.Dataset.range(1, 3).map(lambda n: tf.TensorArray(tf.int64, size=1).write(0, n))
    return run(data.map(lambda array: array.stack()).batch(2).make_one_shot_iterator().get_next())


def case_failed_assert_ends_a_run_that_waits_on_a_queue():
    queue = tf.FIFOQueue(2, tf.int32, shapes=[[]])
    taken = queue.dequeue()
    with tf.control_dependencies([tf.Assert(False, ["stop"])]):
        put = queue.enqueue(1)
    close = queue.close(cancel_pending_enqueues=True)
    with tf.Session() as sess:
        rescue = threading.Timer(5, sess.run, [close])  # Ends the wait, if it would last for ever.
        rescue.start()
        try:
            sess.run([taken, put])
        except tf.errors.OpError as error:
            return type(error).__name__
        finally:
            rescue.cancel()


def case_two_iterators_over_a_seeded_map_draw_alike():
    tf.set_random_seed(3)
    data = tf.data.Dataset.range(4).map(lambda _: tf.random_uniform([], seed=5)).batch(4)
    with tf.Session() as sess:
        drawn = []
        for _ in range(2):
            iterator = data.make_initializable_iterator()
            sess.run(iterator.initializer)
            drawn.append(sess.run(iterator.get_next()))
    return drawn


def through_a_handle(data, dtype, shape):
    handle = tf.placeholder(tf.string, [])
    element = tf.data.Iterator.from_string_handle(handle, dtype, shape).get_next()
    with tf.Session() as sess:
        sess.run(element, {handle: sess.run(data.make_one_shot_iterator().string_handle())})


def refuse_iterator_handle_of_another_shape():
    through_a_handle(tf.data.Dataset.from_tensors(1), tf.int32, tf.TensorShape([None]))


def refuse_table_of_keys_and_values_of_unequal_length():
    keys, values = tf.constant(["a", "b", "c"]), tf.constant([1, 2], tf.int64)
    tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), -1)


def case_a_mapped_function_counts_in_a_variable():
    count = tf.get_variable("count", initializer=10, use_resource=True)
    data = tf.data.Dataset.range(5).map(lambda _: count.assign_add(1)).filter(lambda n: n > 11)
    iterator = data.make_initializable_iterator()
    element = iterator.get_next()
    with tf.Session() as sess:
        sess.run(count.initializer)
        sess.run(iterator.initializer)
        return [sess.run(count), sess.run(element), sess.run(element), sess.run(count)]


def case_a_seeded_map_goes_on_drawing_when_it_repeats():
    data = tf.data.Dataset.range(2).map(lambda _: tf.random_uniform([], seed=5)).repeat(2).batch(4)
    iterator = data.make_initializable_iterator()
    element = iterator.get_next()
    with tf.Session() as sess:
        return [(sess.run(iterator.initializer), sess.run(element))[1] for _ in range(2)]


def refuse_a_shared_queue_of_another_capacity():
    sizes = [tf.FIFOQueue(capacity, tf.int32, shared_name="both").size() for capacity in (2, 3)]
    with tf.Session() as sess:
        return [sess.run(size) for size in sizes]


def refuse_batches_from_dicts_with_other_keys():
    tf.train.batch_join([{"a": 1}, {"b": 1}], 2)


def case_slices_of_a_list_of_datasets():
    inner = [tf.data.Dataset.range(n) for n in (1, 3, 2)]
    data = tf.data.Dataset.from_tensor_slices(inner).flat_map(lambda each: each).batch(9)
    return run(data.make_one_shot_iterator().get_next())


def case_libraries_compare_the_specs_of_elements():
    from tensorflow.python.data.util import structure

    spec = structure.type_spec_from_value({"x": tf.zeros([2]), "y": (1, "a")})
    types = {"x": tf.float32, "y": (tf.int32, tf.string)}
    classes = tf.nest.map_structure(lambda _: tf.Tensor, types)
    others = [{"x": tf.TensorShape([n]), "y": (tf.TensorShape([]),) * 2} for n in (None, 3)]
    others = [structure.convert_legacy_structure(types, shapes, classes) for shapes in others]
    return [structure.are_compatible(spec, other) for other in [*others, spec["x"]]]


def refuse_unbatching_components_of_other_lengths():
    tf.data.Dataset.from_tensors(([1, 2], [1, 2, 3])).unbatch()


def case_a_function_reads_a_dataset_whose_result_it_drops():
    count = tf.Variable(0, use_resource=True)

    @tf.function
    def read():
        tf.data.Dataset.range(4).map(lambda _: count.assign_add(1)).reduce(0, lambda a, b: a + b)
        return 1

    with tf.Session() as sess:
        return [sess.run(fetch) for fetch in (count.initializer, read(), count)]
