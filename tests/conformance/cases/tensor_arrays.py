"""TensorArrays with gaps, uneven elements and growth, and gradients at the edges of loops."""

import tensorflow as tf


def run(fetches, feeds=None):
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
        return sess.run(fetches, feeds)


def case_tensor_array_of_uneven_rows_with_a_partial_element_shape():
    rows = tf.TensorArray(tf.float32, size=2, infer_shape=False, element_shape=[None, 2])
    return run(rows.write(0, tf.ones([3, 2])).write(1, tf.zeros([1, 2])).concat())


def refuse_element_that_breaks_the_given_shape_without_inference():
    tf.TensorArray(tf.float32, size=2, infer_shape=False, element_shape=[None, 2]).write(0, tf.ones([1, 3]))


def case_tensor_array_concat_fills_unwritten_places():
    return run(tf.TensorArray(tf.float32, size=3).write(2, [[7.0, 8.0]]).concat())


def case_concat_fills_places_of_a_fed_shape_and_passes_gradients():
    x = tf.placeholder(tf.float32, [None, 2])
    joined = tf.TensorArray(tf.float32, size=3).write(1, x).concat()
    loss = tf.reduce_sum(tf.matmul(joined, joined, transpose_a=True))
    return run([joined, tf.gradients(loss, x)], {x: [[1.0, 2.0], [3.0, 4.0]]})


def case_concat_of_an_array_that_was_never_written():
    return run(tf.TensorArray(tf.int32, size=2, element_shape=[2, 3]).concat())


def refuse_concat_of_uneven_elements_with_a_gap():
    rows = tf.TensorArray(tf.float32, size=3, infer_shape=False)
    run(rows.write(0, [1.0]).write(2, [2.0, 3.0]).concat())


def case_gradient_of_a_tensor_array_split_that_grew():
    x = tf.constant([1.0, 2.0])
    parts = tf.TensorArray(tf.float32, size=2, dynamic_size=True).split(x, [1, 1]).write(2, [9.0])
    return run(tf.gradients(tf.square(parts.concat()), x))


def case_gradient_of_an_uneven_split_that_is_partly_read():
    x = tf.constant([1.0, 2.0, 3.0])
    parts = tf.TensorArray(tf.float32, size=2, dynamic_size=True, infer_shape=False).split(x, [1, 2])
    return run(tf.gradients(tf.square(parts.write(2, [9.0]).read(1)), x))


def refuse_split_into_fewer_parts_than_places():
    run(tf.TensorArray(tf.float32, size=2).split([1.0], [1]).flow)


def refuse_split_by_a_scalar():
    lengths = tf.placeholder(tf.int64)
    run(tf.TensorArray(tf.float32, size=1).split([1.0], lengths).flow, {lengths: 1})


def case_static_shapes_after_split_and_gather():
    even = tf.TensorArray(tf.float32, size=2).split(tf.ones([6, 4]), [3, 3])
    return [even.read(0).shape.as_list(), even.gather([1]).shape.as_list()]


def case_array_rebuilt_from_its_handle_still_grows():
    first = tf.TensorArray(tf.int32, size=0, dynamic_size=True).write(0, 4)
    again = tf.TensorArray(tf.int32, handle=first.handle, flow=first.flow)
    return run(again.write(1, 5).stack())


def refuse_handle_with_a_size():
    first = tf.TensorArray(tf.int32, size=1)
    tf.TensorArray(tf.int32, size=1, handle=first.handle, flow=first.flow)


def case_writes_to_a_gradient_array_add_up():
    array = tf.TensorArray(tf.float32, size=2).unstack([1.0, 2.0])
    return run(array.grad("mine").write(0, 3.0).write(0, 4.0).stack())


def case_gradient_of_a_scalar_with_a_one_element_seed():
    x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    return run(tf.gradients(tf.reduce_sum(x * x), x, grad_ys=tf.constant([0.5])))


def case_stopped_loop_variable_gives_zeros_and_an_unused_one_none():
    kept, stopped, unused = (tf.Variable(value) for value in (2.0, 3.0, 4.0))
    step = lambda sums, x: (sums[0] + kept * x, sums[1] + stopped * x, sums[2] + unused * x)
    first, second, _ = tf.scan(step, tf.constant([1.0, 2.0]), (0.0, 0.0, 0.0))
    found = tf.gradients(first + tf.stop_gradient(second), [kept, stopped, unused])
    return [None if grad is None else run(grad) for grad in found]


def refuse_stack_of_nothing_without_a_shape():
    run(tf.TensorArray(tf.float32, 0, dynamic_size=True).stack())
