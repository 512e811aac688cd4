"""What the Object Detection API's augmentations lean on."""

import tensorflow as tf
from tensorflow.python.ops import control_flow_ops


def case_random_crops_between_switch_and_merge():
    """The size and the pixels of the chosen crop come from one draw."""
    chosen, crops, sizes = tf.placeholder(tf.int32, []), [], []
    given = tf.placeholder_with_default(tf.ones([20, 30, 1]), [None, None, 1])
    for case in range(3):
        image = control_flow_ops.switch(given, tf.equal(chosen, case))[1]
        begin, size, _ = tf.image.sample_distorted_bounding_box(tf.shape(image), [[[0.2, 0.2, 0.6, 0.6]]])
        crops.append(tf.slice(image, begin, size) * case)
        sizes.append(size)
    crop, size = (control_flow_ops.merge(each)[0] for each in (crops, sizes))
    with tf.Session() as session:
        found = [session.run([crop, size], {chosen: case}) for case in range(3)]
    return [[pixels.max(), pixels.shape[:2] == tuple(drawn[:2])] for pixels, drawn in found]


def case_a_list_of_doubles_beside_floats():
    with tf.Session() as session:
        return session.run(tf.ones([2]) - [tf.constant(1) / 4, tf.constant(3) / 4])
