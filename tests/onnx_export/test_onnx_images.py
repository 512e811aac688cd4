"""Windows, resizing and suppression at many sizes. The session is held to TensorFlow's answers elsewhere."""

import itertools

import numpy as np
import pytest
import tensorflow as tf


def floats(*shape):
    return np.random.randn(*shape).astype(np.float32)


@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
@pytest.mark.parametrize("taps, stride", [(1, 2), (2, 3), (3, 2), (4, 1), (4, 3)])
def test_same_padding_at_every_size(taps, stride, data_format, exported):
    x, first = tf.placeholder(tf.float32, [None, None, None, 2]), data_format == "NCHW"
    y, w = tf.transpose(x, [0, 3, 1, 2]) if first else x, floats(taps, taps, 2, 2)
    strides = [1, 1, stride, stride] if first else [1, stride, stride, 1]
    convolved = tf.nn.conv2d(y, w, strides, "SAME", data_format=data_format)
    outputs = [
        convolved,
        tf.nn.conv2d(y, w, 1, "SAME", data_format=data_format, dilations=stride),
        tf.nn.conv2d_transpose(convolved, w, tf.shape(y), strides, "SAME", data_format),
        tf.nn.depthwise_conv2d(y, w, strides, "SAME", data_format=data_format),
        tf.nn.atrous_conv2d(x, w, stride, "SAME"),
        *(pool(y, taps, strides, "SAME", data_format) for pool in (tf.nn.max_pool, tf.nn.avg_pool)),
    ]
    model = exported([x], outputs)
    for size in range(1, 7):
        model.agrees(floats(2, size, size + 4, 2))


def test_zeros_around_a_pool_count(exported):
    x = tf.placeholder(tf.float32, [None, 4, 4, 2])
    padded = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])
    for pool, padding in itertools.product((tf.nn.max_pool, tf.nn.avg_pool), ("VALID", "SAME")):
        exported([x], pool(padded, 3, 2, padding)).agrees(-abs(floats(2, 4, 4, 2)))


@pytest.mark.parametrize("corners, centres", [(False, False), (True, False), (False, True)])
def test_resizing_between_any_sizes(corners, centres, exported):
    x, size = tf.placeholder(tf.float32, [None, None, None, 2]), tf.placeholder(tf.int32, [2])
    methods = [tf.image.resize_bilinear, tf.image.resize_nearest_neighbor, tf.image.resize_bicubic]
    outputs = [resize(x, size, corners, half_pixel_centers=centres) for resize in methods]
    model = exported([x, size], [outputs, tf.image.resize_area(x, size, corners)], samples={"x1": [3, 4]})
    for before, after in itertools.product([(1, 2), (6, 14), (26, 7)], [(1, 1), (9, 21), (22, 6), (6, 14)]):
        model.agrees(floats(1, *before, 2), after)


def grid_boxes(*shape):
    """On a coarse grid, so that many overlaps are exactly a threshold; some are flipped or have no area."""
    return np.random.randint(0, 5, (*shape, 4)) / 4


@pytest.mark.parametrize("threshold", [0, 0.25, 1 / 3, 0.5, 1])
def test_suppression_at_the_threshold_and_with_ties(threshold, exported):
    inputs = boxes, scores, limit = [tf.placeholder(tf.float32, shape) for shape in ([None, 4], [None], [])]
    outputs = [
        tf.image.non_max_suppression(boxes, scores, 9, limit),
        tf.image.non_max_suppression_padded(boxes, scores, 30, threshold, 0.25, True),
        tf.image.non_max_suppression_with_scores(boxes, scores, 9, limit, -0.3, soft_nms_sigma=0.5),
        tf.image.non_max_suppression_overlaps(tf.matmul(boxes, boxes, False, True) / 4, scores, 9, limit),
    ]
    model = exported(inputs, outputs)
    for count in (0, 1, 12, 40):
        model.agrees(grid_boxes(count), np.random.randint(-2, 4, count) / 4, threshold)


@pytest.mark.parametrize("shared", [1, 3])
def test_combined_suppression(shared, exported):
    boxes, scores = (
        tf.placeholder(tf.float32, [None, None, shared, 4]),
        tf.placeholder(tf.float32, [None, None, 3]),
    )
    outputs = [
        tf.image.combined_non_max_suppression(boxes, scores, 3, 11, 0.5, 0.25, pad) for pad in (False, True)
    ]
    model = exported([boxes, scores], outputs)
    for batch, count in [(1, 1), (3, 20)]:
        model.agrees(grid_boxes(batch, count, shared) * 1.5, np.random.randint(0, 5, (batch, count, 3)) / 4)
