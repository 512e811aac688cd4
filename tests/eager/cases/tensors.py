"""Eager tensors and variables as values of Python and NumPy."""

import copy

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()


def case_the_first_element_of_a_list_decides_its_dtype():
    wide, narrow = np.zeros(2), np.zeros(2, "uint8")
    lists = [np.float64(1), 2.0], [2.0, np.float64(1)], [wide, wide], [[1.0, 2.0], wide], [narrow], [wide[:0]]
    return [tf.constant(value).dtype.name for value in lists]


def case_text():
    values = [[1, 2], [3, 4]], 1.5, "a"
    return [str(tf.constant(x)) for x in values] + [repr(tf.Variable(1.0, name="v")), format(tf.constant(3))]


def case_numpy_takes_tensors():
    x, three = tf.constant([[1, 2], [3, 4]]) * 1, tf.constant(3)
    return [
        [np.mean(x), np.concatenate([x, x]), np.argmax(x, 1), np.where(x > 2)[0], np.array([three, three])],
        [[10, 20, 30, 40][three], (np.ones((2, 2), "int32") + x).numpy(), sum(x).numpy(), max(x[0]).numpy()],
    ]


def case_arrays_are_copies():
    x = tf.ones(3) * 2
    v = tf.Variable(x)
    before, twin = v.numpy(), copy.deepcopy(v)
    x.numpy()[0] = v.numpy()[0] = 5
    v.assign_add(x)
    return [x.numpy(), before, twin.numpy(), v.numpy()]


def case_subscripts():
    x = tf.reshape(tf.sin(tf.range(12.0)), [3, 4])
    found = (
        x[::-1, None, ..., 1:3],
        x[-1, 2],
        x[:0],
        x[tf.argmax(x[:, 0])],
        x[x > 0],
        x[np.int64(1), : tf.rank(x)],
    )
    return [y.numpy() for y in found]


def case_rows_that_were_gathered_keep_their_values():
    table = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
    with tf.GradientTape() as tape:
        rows = tf.gather(table, [1])
        table.assign(table * 10)
        loss = rows * rows
    return [rows.numpy(), tf.convert_to_tensor(tape.gradient(loss, table)).numpy()]
