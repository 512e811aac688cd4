"""Staging areas across runs."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib.staging import StagingArea
from tensorflow.python.ops.data_flow_ops import MapStagingArea


def pipelined(**limits):
    x = tf.placeholder(tf.float32, [None])
    area, total = StagingArea([tf.float32], **limits), tf.Variable(0.0)
    put = area.put(x * 2)
    step = total.assign_add(tf.reduce_sum(area.get()[0]))
    with tf.Session() as sess:
        sess.run([total.initializer, put], {x: [1.0]})
        return [sess.run([put, step], {x: np.ones(n)})[1] for n in (2, 3, 4)]


def case_a_step_trains_on_what_the_last_one_staged():
    return pipelined()


def case_a_step_makes_room_for_its_own_put():
    return [pipelined(capacity=1), pipelined(memory_limit=16)]


def case_areas_share_by_name_and_keep_shapes():
    first, second = [StagingArea([tf.int32], [[None, 2]], shared_name="both") for _ in range(2)]
    with tf.Session() as sess:
        sess.run(first.put([tf.constant([[1, 2]])]))
        return [str(second.get()[0].shape), sess.run(second.get()), first.name, StagingArea([tf.int32]).name]


def case_a_map_gives_named_components_and_the_lowest_key_first():
    area, key = (
        MapStagingArea([tf.int64, tf.string], names=["n", "w"], ordered=True),
        tf.placeholder(tf.int64),
    )
    put = area.put(key, {"n": key * 2, "w": tf.as_string(key)})
    with tf.Session() as sess:
        for value in (5, -1, 3, 5):
            sess.run(put, {key: value})
        return [
            sess.run(area.peek(3, ["w"])),
            [list(sess.run(area.get())) for _ in range(3)],
            sess.run(area.size()),
        ]


def refuse_another_dtype():
    StagingArea([tf.float32]).put([tf.constant(1)])


def refuse_another_shape():
    StagingArea([tf.float32], [[2]]).put([tf.zeros([3])])


def refuse_a_list_for_named_components():
    StagingArea([tf.float32], names=["a"]).put([tf.zeros([])])


def refuse_what_exceeds_the_memory_limit():
    tf.Session().run(StagingArea([tf.float32], memory_limit=8).put([tf.zeros([3])]))


def refuse_a_component_that_was_taken():
    area, sess = MapStagingArea([tf.int32, tf.int32]), tf.Session()
    sess.run(area.put(1, [tf.constant(1), tf.constant(2)], [0, 1]))
    for _ in range(2):
        sess.run(area.get(1, [0])[1])


def case_one_run_puts_into_a_full_area_and_takes_from_it():
    x = tf.placeholder(tf.int32, [])
    area = tf.contrib.staging.StagingArea([tf.int32], capacity=1)
    put, got = area.put([x]), area.get()
    with tf.Session() as sess:
        sess.run(put, {x: 0})
        return [sess.run([put, got], {x: i})[1] for i in (1, 2)], sess.run(area.size())
