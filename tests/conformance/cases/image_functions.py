"""tf.image, apart from what the records of its primitive ops hold."""

import numpy as np
import tensorflow as tf

image = tf.image
BYTES = np.random.RandomState(0).randint(0, 256, (3, 4, 3)).astype(np.uint8)
BATCH = np.random.RandomState(1).uniform(0, 1, (3, 5, 4, 1)).astype(np.float32)
RGB = np.float32(BYTES[:2, :2] / 255)


def run(fetches, feed=None):
    with tf.Session() as sess:
        return sess.run(fetches, feed)


def fed(value, shape=None):
    return tf.placeholder_with_default(value, shape)


def geometry(x):
    return [
        image.flip_left_right(x),
        image.flip_up_down(x),
        image.transpose_image(x),
        [image.rot90(x, k) for k in (1, 2, -1)],
        image.rot90(x, fed(3, [])),
        image.crop_to_bounding_box(x, fed(1, []), 2, 2, 1),
        image.pad_to_bounding_box(x, 1, 0, 6, 5),
        image.resize_image_with_crop_or_pad(x, 2, 7),
        image.resize_image_with_pad(x, 4, 9),
    ]


def case_geometry_of_a_batch():
    return run(geometry(tf.constant(BATCH[:2])))


def case_geometry_of_an_image_of_unknown_rank():
    return run(geometry(fed(BATCH[0])))


def case_static_shapes():
    x = tf.placeholder(tf.uint8, [None, None, 3])
    made = [
        image.resize_images(x, [8, 9]),
        image.resize_image_with_crop_or_pad(x, 4, 5),
        image.resize_image_with_pad(x, 4, 5),
        image.central_crop(x, 0.5),
        image.random_flip_left_right(x),
        image.rgb_to_grayscale(x),
        image.grayscale_to_rgb(x[..., :1]),
        image.crop_to_bounding_box(x, 0, 0, 2, 3),
        image.per_image_standardization(x),
        image.decode_jpeg("", 3),
        image.decode_png(""),
        image.decode_image(""),
        image.random_hue(x, 0.1),
    ]
    return [[str(y.shape), y.dtype.name] for y in made]


def case_resizes_and_their_dtypes():
    made = [image.resize_images(BYTES, [2, 5], method) for method in range(4)]
    fitted = image.resize_images(fed(BYTES, [None, None, 3]), [2, 2], preserve_aspect_ratio=True)
    return run(
        [
            made,
            fitted,
            image.resize_images(BYTES, [3, 4]),
            image.central_crop(BATCH, 0.5),
            image.central_crop(fed(BYTES, [None] * 3), 0.4),
        ]
    )


def case_a_flat_image_stays_exactly_flat():
    white = fed(np.full((7, 9, 1), 255, np.uint8), [7, 9, 1])
    return run(tf.reduce_min(tf.cast(image.resize_images(white, [61, 47]), tf.uint8)))


def case_gradient_of_a_resize():
    x = tf.constant(BATCH[:1])
    return run(tf.gradients(image.resize_bilinear(x, [3, 7]) ** 2, x))


def case_dtype_conversions():
    sources = [BYTES[0], np.float32([0, 0.5, 1]), np.uint16([0, 300, 65535]), np.int16([0, 200, 32767])]
    made = [image.convert_image_dtype(x, t) for x in sources for t in (tf.uint8, tf.int16, tf.float64)]
    return run([made, image.convert_image_dtype([-0.5, 1.5], tf.uint8, saturate=True)])


def case_colour_spaces():
    spaces = [image.rgb_to_yiq, image.yiq_to_rgb, image.rgb_to_yuv, image.yuv_to_rgb, image.rgb_to_grayscale]
    return run(
        [
            [f(tf.constant(RGB)) for f in spaces],
            image.rgb_to_grayscale(BYTES),
            image.grayscale_to_rgb(tf.constant(BYTES[..., :1])),
        ]
    )


def case_adjustments():
    changes = [
        (image.adjust_brightness, 0.3),
        (image.adjust_contrast, 1.7),
        (image.adjust_gamma, 0.5),
        (image.adjust_hue, 0.21),
        (image.adjust_saturation, 0.63),
    ]
    standardized = [image.per_image_standardization(x) for x in (BATCH, BYTES, tf.ones([2, 2, 1]))]
    return run([[f(x, amount) for f, amount in changes for x in (RGB, BYTES)], standardized])


def case_seeded_augmentations():
    tf.set_random_seed(3)
    made = [
        image.random_flip_left_right(RGB, 1),
        image.random_flip_up_down(BATCH, 2),
        image.random_brightness(RGB, 0.5, 3),
        image.random_contrast(RGB, 0.2, 2, 4),
        image.random_hue(RGB, 0.4, 5),
        image.random_saturation(RGB, 0.5, 1.5, 6),
        image.random_jpeg_quality(BYTES[..., :1], 10, 90, 7),
        image.sample_distorted_bounding_box(
            [50, 40, 3], tf.zeros([1, 0, 4]), 8, use_image_if_no_bounding_boxes=True
        ),
    ]
    with tf.Session() as sess:
        return [sess.run(made) for _ in range(3)]


def case_edges_and_variation():
    x = tf.constant(BATCH[:1])
    return run(
        [
            image.sobel_edges(x),
            image.image_gradients(x),
            image.total_variation(x),
            image.total_variation(x[0]),
        ]
    )


def case_similarity():
    noise = np.random.RandomState(2).uniform(0, 1, (2, 2, 13, 14, 2)).astype(np.float32)
    a, b = tf.constant(noise[0]), tf.constant(noise[0] * 0.8 + noise[1] * 0.2)
    multiscale = image.ssim_multiscale(a, b, 1.0, (0.2, 0.3, 0.5), filter_size=3)
    grad = tf.gradients(multiscale, a)[0][0, -2:, -2:]
    return run(
        [
            image.psnr(a, b, 1.0),
            image.psnr(tf.constant(BYTES), BYTES // 2, 255),
            image.ssim(a, b[0], 1.0),
            multiscale,
            grad,
        ]
    )


def case_glimpses():
    return run(
        [
            image.extract_glimpse(BATCH, [2, 2], [[0, 0], [0.3, -0.2], [-0.5, 0.4]]),
            image.extract_glimpse(BATCH[:1], [3, 1], [[3, 2]], centered=False, normalized=False),
        ]
    )


def case_suppression_at_the_thresholds():
    boxes = [[0, 0, 1, 2], [0, 0, 1, 1], [5, 5, 4, 4], [4, 4, 5, 5], [7, 7, 7, 7]]
    return run(
        [
            image.non_max_suppression(boxes, [0.9, 0.8, 0.5, 0.6, 0.2], 9, limit, 0.2)
            for limit in (0.5, 0.0, 1.0)
        ]
    )


def refuse_crop_outside_the_image():
    image.crop_to_bounding_box(BYTES, 2, 0, 2, 2)


def refuse_fed_crop_outside_the_image():
    run(image.crop_to_bounding_box(BYTES, fed(2, []), 0, 2, 2))


def refuse_resize_of_unknown_rank():
    image.resize_images(fed(BYTES), [2, 2])


def refuse_bytes_that_are_no_image():
    run(image.decode_jpeg("not an image"))


def refuse_box_of_a_missing_image():
    run(image.crop_and_resize(BATCH, [[0, 0, 1, 1]], [3], [2, 2]))
