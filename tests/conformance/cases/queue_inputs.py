"""Input producers, batches, queue runners, and the errors of queues, tables and parsers."""

import numpy as np
import tensorflow as tf


def drain(fetches):
    found = []
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coordinator)
        with coordinator.stop_on_exception():
            while len(found) < 50:
                found.append(sess.run(fetches))
        coordinator.request_stop()
        coordinator.join(threads)
    return found


def numbers(count=7, **options):
    return tf.train.range_input_producer(count, 1, shuffle=False, **options).dequeue()


def run(*fetches, **options):
    with tf.Session() as sess:
        return [sess.run(fetch, options=tf.RunOptions(**options)) for fetch in fetches]


def case_seeded_slices_for_two_epochs():
    row = tf.train.slice_input_producer([np.arange(10).reshape(5, 2), list("abcde")], 2, seed=1)
    batch = tf.train.batch(row, 4, capacity=2)
    names = [x.op.name for x in tf.get_collection(tf.GraphKeys.SUMMARIES) + tf.local_variables() + batch]
    return [names, [x.shape.as_list() for x in batch], drain(batch)]


def case_padded_and_sparse_batches():
    n = numbers(5)
    row = {"dense": tf.range(n), "sparse": tf.SparseTensor([[1]], [n], [3])}
    return drain(tf.train.batch(row, 2, dynamic_pad=True, allow_smaller_final_batch=True))


def case_batches_of_kept_elements():
    n = numbers()
    return drain(tf.train.maybe_batch([n], n % 3 > 0, 2))


def case_batches_of_kept_rows():
    rows = tf.range(numbers(5))
    return drain(tf.train.maybe_batch([rows], rows > 0, 4, enqueue_many=True, allow_smaller_final_batch=True))


def case_shuffled_batches_from_several_threads_hold_everything_once():
    sources = [[numbers(20)], [numbers(9) + 20]]
    batches = drain(tf.train.shuffle_batch_join(sources, 4, 10, 5, allow_smaller_final_batch=True))
    return [list(map(len, batches)), np.sort(np.concatenate(batches))]


def case_a_failed_dequeue_loses_nothing():
    queue = tf.FIFOQueue(5, tf.int32, [])
    with tf.Session() as sess:
        sess.run(queue.enqueue_many([[1, 2, 3]]))
        sess.run(queue.close())
        try:
            sess.run(queue.dequeue_many(4))
        except tf.errors.OutOfRangeError:
            return sess.run(queue.dequeue_many(3))


def refuse_to_hide_a_threads_error():
    drain(tf.train.batch([tf.string_to_number(tf.train.string_input_producer(["x"]).dequeue())], 2))


def refuse_waiting_past_the_timeout():
    run(tf.FIFOQueue(1, tf.int32).dequeue(), timeout_in_ms=20)


def refuse_enqueue_after_close():
    queue = tf.FIFOQueue(1, tf.int32)
    run(queue.close(), queue.enqueue(1))


def refuse_batch_of_unknown_shapes():
    tf.train.batch([tf.range(numbers())], 2)


def refuse_dequeue_many_without_shapes():
    queue = tf.FIFOQueue(1, tf.int32)
    run(queue.enqueue(1), queue.dequeue_many(1))


def refuse_uninitialised_table():
    run(tf.contrib.lookup.index_table_from_tensor(["a"]).lookup(tf.constant("a")))


def refuse_vocabulary_with_a_word_twice():
    run(tf.contrib.lookup.index_table_from_tensor(["a", "a"]).initializer)


def refuse_keys_of_another_dtype():
    tf.contrib.lookup.index_table_from_tensor(["a"]).lookup(tf.constant(1))


def refuse_missing_feature():
    run(tf.parse_single_example(b"", {"x": tf.FixedLenFeature([], tf.int64)}))


def refuse_raw_bytes_that_do_not_divide():
    run(tf.decode_raw(b"abc", tf.int16))


def refuse_scalar_summary_of_a_vector():
    run(tf.summary.scalar("loss", [1.0, 2.0]))


def refuse_histogram_of_nan():
    run(tf.summary.histogram("weights", [np.nan]))
