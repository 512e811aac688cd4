"""Iterators, readers and tables in checkpoints."""

import os
import tempfile

import numpy as np
import tensorflow as tf

Dataset, experimental = tf.data.Dataset, tf.data.experimental


def prefix():
    return os.path.join(tempfile.mkdtemp(), "model")


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (tf.errors.OpError, AssertionError) as error:
        return type(error).__name__


def take(sess, element, count, feeds=None):
    return [outcome(sess.run, element, feeds) for _ in range(count)]


def saver_with(*iterators):
    for iterator in iterators:
        saveable = experimental.make_saveable_from_iterator(iterator)
        tf.add_to_collection(tf.GraphKeys.SAVEABLE_OBJECTS, saveable)
    return tf.train.Saver()


def in_jobs(make, *counts):
    """The elements that each job gets. Each has a new graph, and resumes the one before."""
    path, found = prefix(), []
    for i, count in enumerate(counts):
        with tf.Graph().as_default(), tf.Session() as sess:
            iterator = (make[i] if isinstance(make, list) else make)().make_initializable_iterator()
            element, saver = iterator.get_next(), saver_with(iterator)
            sess.run([tf.tables_initializer(), tf.global_variables_initializer()])
            sess.run(iterator.initializer)
            if i:
                saver.restore(sess, path)
            found.append(take(sess, element, count))
            saver.save(sess, path, write_meta_graph=False)
    return found


def case_start_middle_and_end():
    return in_jobs(lambda: Dataset.range(5), 0, 2, 3, 1, 2)


def case_shuffle_repeat_batch_prefetch():
    return in_jobs(lambda: Dataset.range(10).shuffle(4, 3).repeat(3).batch(4).prefetch(2), 1, 2, 3, 3)


def case_shuffle_again_in_each_epoch():
    return in_jobs(lambda: Dataset.range(7).shuffle(7, 1).batch(3).repeat(3), 2, 2, 6)


def case_interleave_and_parallel_map():
    def make():
        mixed = Dataset.range(1, 6).interleave(lambda n: Dataset.range(n * 10, n * 11), 2, 2, 2)
        return mixed.map(lambda x: -x, 3)

    return in_jobs(make, 3, 4, 9)


def case_scan_zip_and_concatenate():
    def make():
        sums = Dataset.range(6).apply(experimental.scan(np.int64(0), lambda total, x: (total + x, total)))
        return Dataset.zip((sums, Dataset.range(2).concatenate(Dataset.range(50, 60))))

    return in_jobs(make, 1, 2, 4)


def case_buckets():
    def make():
        by_length = experimental.bucket_by_sequence_length(tf.size, [2, 4], [3, 2, 2])
        return Dataset.range(12).map(lambda n: tf.fill([n % 5], n)).apply(by_length)

    return in_jobs(make, 2, 2, 4)


def case_compressed_records():
    paths = [prefix(), prefix()]
    for i, path in enumerate(paths):
        with tf.io.TFRecordWriter(path, "GZIP") as writer:
            for j in range(3):
                writer.write(b"%d.%d" % (i, j))
    return in_jobs(lambda: tf.data.TFRecordDataset(paths, "GZIP"), 2, 1, 1, 3)


def case_functions_that_can_be_saved():
    def make():
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.arange(2), [7, 8]), -1)
        offset = tf.Variable(100)

        def function(x):
            with tf.control_dependencies([tf.assert_non_negative(x), tf.print(end="")]):
                return table.lookup(x) + offset

        return Dataset.range(3).map(function)

    return in_jobs(make, 1, 3)


def case_what_cannot_be_saved():
    def with_resource():
        offset = tf.Variable(np.int64(1), use_resource=True)
        return Dataset.range(3).map(lambda x: x + offset)

    def noisy():
        return Dataset.range(3).map(lambda x: tf.random_uniform([], seed=1))

    makers = [
        lambda: Dataset.from_generator(lambda: iter([1, 2]), tf.int32),
        lambda: Dataset.range(3).map(lambda x: tf.py_func(abs, [x], tf.int64)),
        lambda: Dataset.range(3).flat_map(lambda x: noisy()),
        noisy,
        with_resource,
    ]
    return [outcome(in_jobs, make, 1) for make in makers]


def case_changed_arguments_and_functions_take_effect():
    def maker(stop, factor, size, epochs):
        return lambda: Dataset.range(stop).map(lambda x: x * factor).repeat(epochs).batch(size)

    return in_jobs([maker(5, 2, 2, 2), maker(6, 3, 3, 3)], 1, 7)


def case_other_stages_are_refused():
    others = [lambda: Dataset.range(9).shuffle(3), lambda: Dataset.from_tensor_slices([1.0, 2.0])]
    return [outcome(in_jobs, [lambda: Dataset.range(9), other], 1, 1) for other in others]


def case_saving_and_restoring_need_the_initializer():
    iterator = Dataset.range(4).make_initializable_iterator()
    saver, path = saver_with(iterator), prefix()
    with tf.Session() as sess:
        early = outcome(saver.save, sess, path)
        sess.run(iterator.initializer)
        saver.save(sess, path)
    with tf.Session() as sess:
        return early, outcome(saver.restore, sess, path)


def case_one_shot_beside_a_variable():
    iterator = Dataset.range(9).make_one_shot_iterator()
    total = tf.Variable(np.int64(0), name="total")
    step, path = total.assign_add(iterator.get_next()), prefix()
    saveable = tf.contrib.data.make_saveable_from_iterator(iterator)
    saver = tf.train.Saver([total, saveable])
    with tf.Session() as sess:
        sess.run(total.initializer)
        take(sess, step, 3)
        saver.save(sess, path)
        ahead = take(sess, step, 2)
        saver.restore(sess, path)
        again = take(sess, step, 2)
    with tf.Session() as sess:
        saver.restore(sess, path)
        return ahead, again, take(sess, step, 2), saveable.name, tf.train.list_variables(path)


def case_reinitializable():
    stop = tf.placeholder(tf.int64, [])
    iterator = tf.data.Iterator.from_structure(tf.int64, [])
    train, test = map(iterator.make_initializer, [Dataset.range(stop).repeat(2), Dataset.range(70, 72)])
    element, saver, path = iterator.get_next(), saver_with(iterator), prefix()
    with tf.Session() as sess:
        sess.run(train, {stop: 3})
        found = take(sess, element, 2)
        saver.save(sess, path)
        sess.run(test)
        found += take(sess, element, 1)
        sess.run(train, {stop: 3})
        saver.restore(sess, path)
        found += take(sess, element, 5)
        sess.run(train, {stop: 2})
        return found + take(sess, element, 1)


def case_string_handles():
    iterators = [Dataset.range(start, start + 9).make_one_shot_iterator() for start in (0, 50)]
    handle = tf.placeholder(tf.string, [])
    element = tf.data.Iterator.from_string_handle(handle, tf.int64, []).get_next()
    saver, path, found = saver_with(*iterators), prefix(), []
    for resumes in (False, True):
        with tf.Session() as sess:
            if resumes:
                saver.restore(sess, path)
            for count, iterator in enumerate(iterators, 2):
                found += take(sess, element, count, {handle: sess.run(iterator.string_handle())})
            saver.save(sess, path)
    return found


def case_through_the_meta_graph():
    dataset = Dataset.range(12).map(lambda x: x * 2).shuffle(3, 5).batch(2)
    iterator, path = dataset.make_one_shot_iterator(), prefix()
    element, saver = tf.identity(iterator.get_next(), "element"), saver_with(iterator)
    with tf.Session() as sess:
        first = take(sess, element, 2)
        saver.save(sess, path)
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.train.import_meta_graph(path + ".meta").restore(sess, path)
        return first, take(sess, "element:0", 5)


def case_raw_ops():
    iterator = Dataset.range(9).make_one_shot_iterator()
    element, handle = iterator.get_next(), iterator._iterator_resource
    state = tf.raw_ops.SerializeIterator(resource_handle=handle)
    with tf.control_dependencies([state]):
        passed = iterator.get_next()
    with tf.control_dependencies([passed]):
        back = tf.raw_ops.DeserializeIterator(resource_handle=handle, serialized=state)
    with tf.Session() as sess:
        return state.dtype.name, sess.run(element), sess.run([passed, back])[0], sess.run(element)


def case_monitored_training_session():
    folder, found = tempfile.mkdtemp(), []
    for _ in range(2):
        with tf.Graph().as_default():
            iterator = Dataset.range(20).shuffle(5, 2).make_one_shot_iterator()
            step = tf.train.create_global_step().assign_add(1)
            element = iterator.get_next()
            saveable = experimental.make_saveable_from_iterator(iterator)
            tf.add_to_collection(tf.GraphKeys.SAVEABLE_OBJECTS, saveable)
            with tf.train.MonitoredTrainingSession(checkpoint_dir=folder) as sess:
                found += take(sess, [element, step], 3)
    return found


def case_object_based_checkpoint():
    def build():
        iterator = Dataset.range(9).shuffle(3, 4).make_one_shot_iterator()
        table = tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1)
        element = iterator.get_next()
        step = [element, table.insert(tf.as_string(element), element * 2)]
        return tf.train.Checkpoint(input=iterator, seen=table), step, table

    with tf.Graph().as_default(), tf.Session() as sess:
        checkpoint, step, table = build()
        first = [sess.run(step)[0] for _ in range(3)]
        path = checkpoint.save(prefix())
    with tf.Graph().as_default(), tf.Session() as sess:
        checkpoint, step, table = build()
        checkpoint.restore(path).assert_consumed().run_restore_ops()
        known = sess.run(table.lookup(tf.as_string(tf.range(9))))
        return first, known, [sess.run(step)[0] for _ in range(6)], tf.train.list_variables(path)


def case_checkpoint_without_the_iterator():
    weight, iterator = tf.Variable(1.0), Dataset.range(4, 9).make_initializable_iterator()
    with tf.Session() as sess:
        sess.run(weight.initializer)
        path = tf.train.Checkpoint(weight=weight).save(prefix())
        status = tf.train.Checkpoint(weight=weight, input=iterator).restore(path)
        status.initialize_or_restore()
        return outcome(status.assert_existing_objects_matched), sess.run(iterator.get_next())


def case_estimator_hook():
    def model_fn(features, mode):
        seen = tf.Variable(np.int64(0), name="seen")
        updates = [seen.assign(seen * 10 + features), tf.train.get_global_step().assign_add(1)]
        return tf.estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=tf.group(updates))

    def trained(folder, kind):
        estimator = tf.estimator.Estimator(model_fn, folder)
        estimator.train(lambda: Dataset.range(1, 10).prefetch(2), kind and [kind(estimator)], steps=2)
        return estimator.get_variable_value("seen")

    folder = tempfile.mkdtemp()
    hooks = experimental.CheckpointInputPipelineHook, tf.contrib.data.CheckpointInputPipelineHook
    found = [trained(folder, kind) for kind in (*hooks, None, hooks[0])]
    latest = [tf.train.latest_checkpoint(folder, name) for name in (None, "checkpoint_input")]
    return found, [os.path.basename(path) for path in latest]


def case_reader_state():
    reader, queue = tf.IdentityReader("reader"), tf.FIFOQueue(9, tf.string, shapes=())
    key, state, fed = reader.read(queue).key, reader.serialize_state(), tf.placeholder(tf.string)
    counts, restore = (
        [reader.num_records_produced(), reader.num_work_units_completed()],
        reader.restore_state(fed),
    )
    with tf.Session() as sess:
        sess.run(queue.enqueue_many([["a", "b", "c", "d"]]))
        found = [sess.run(state), take(sess, key, 2), sess.run(counts)]
        saved = sess.run(state)
        sess.run(key)
        sess.run(restore, {fed: saved})
        found += [saved, sess.run(counts), sess.run(key), sess.run(state)]
        for damaged in (saved[1:], saved[:-1], saved + b"junk", [saved, saved]):
            found += [outcome(sess.run, restore, {fed: damaged}), sess.run(counts)]
        return found


def case_which_readers_can_be_saved():
    readers = [tf.WholeFileReader(), tf.TextLineReader(), tf.TFRecordReader(), tf.FixedLengthRecordReader(2)]
    with tf.Session() as sess:
        return [
            (r.supports_serialize, outcome(sess.run, r.serialize_state()), outcome(r.restore_state("").run))
            for r in readers
        ]
