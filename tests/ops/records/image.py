import numpy as np
import tensorflow as tf
from recording import Record, floats, ints

image = tf.image
X, RGB = floats(1, 4, 5, 1), floats(3, 4, 3, low=-0.2, seed=1)
PIXELS = ints(5, 6, 3, high=256, dtype=np.uint8)
GIF = bytes.fromhex("474946383961 0100 0100 800000 102030 000000 2c 00000000 0100 0100 00 0202440100 3b")
BMP = b"BM:\0\0\0\0\0\0\0\x36\0\0\0(\0\0\0\x01\0\0\0\x01\0\0\0\x01\0\x18\0" + bytes(24) + b"\x01\x02\x03\0"
CORNERS = floats(12, 2, low=0, high=0.4)
BOXES = np.hstack([CORNERS, CORNERS + floats(12, 2, low=0.3, high=0.7, seed=1)])
SCORES = floats(12, low=0, seed=2)
CROPS = np.float32([[0, 0, 1, 1], [0.9, -0.21, 0.1, 0.72]])


def resizes(function, *flags):
    """Up, down and by whole factors, in each convention."""
    sizes = [(7, 3), (1, 10), (2, 5)]
    return lambda x: [
        function(x, size, **flag) for size in sizes for flag in ({}, {"align_corners": True}) + flags
    ]


def suppressed(boxes, scores):
    overlaps = 1 - abs(boxes[:, :1] - boxes[:, 0]) * 4
    return [
        image.non_max_suppression(boxes, scores, 9, 0.4, 0.1),
        image.non_max_suppression_padded(boxes, scores, 8, 0.3, pad_to_max_output_size=True),
        image.non_max_suppression_with_scores(boxes, scores, 9, 0.6, 0.1, 0.5),
        image.non_max_suppression_with_scores(boxes, scores, 9),
        image.non_max_suppression_overlaps(overlaps, scores, 9),
    ]


def suppressed_without_a_least_score(boxes, scores):
    return tf.raw_ops.NonMaxSuppressionV2(boxes=boxes, scores=scores, max_output_size=9, iou_threshold=0.4)


def combined(boxes, scores):
    by_class = tf.reshape(scores, [2, 3, 2])
    return [
        image.combined_non_max_suppression(tf.reshape(boxes, [2, 3, 2, 4]), by_class, 2, 5, 0.3),
        image.combined_non_max_suppression(
            tf.reshape(boxes[:6], [2, 3, 1, 4]), by_class, 1, 5, pad_per_class=True, clip_boxes=False
        ),
    ]


def jpegs(pixels):
    data = image.encode_jpeg(pixels, quality=90, chroma_downsampling=False)
    return [
        image.decode_jpeg(data, 3),
        image.decode_and_crop_jpeg(data, [1, 2, 3, 2], 1),
        image.extract_jpeg_shape(data),
        image.decode_image(data, dtype=tf.float32),
        image.adjust_jpeg_quality(pixels[..., :1], 50),
    ]


def pngs(pixels):
    data = image.encode_png(pixels)
    return [image.decode_png(data), image.decode_png(data, 1, tf.uint16), image.decode_image(data, 4)]


HALF = {"half_pixel_centers": True}
RECORDS = {
    "bilinear": Record("ResizeBilinear ResizeGrad", resizes(image.resize_bilinear, HALF), X),
    "nearest": Record("ResizeNearestNeighbor", resizes(image.resize_nearest_neighbor, HALF), X),
    "bicubic": Record("ResizeBicubic", resizes(image.resize_bicubic, HALF), X),
    "area": Record("ResizeArea", resizes(image.resize_area), X, grad=False),
    "large_factor": Record("ResizeGrad", lambda x: image.resize_bilinear(x, [2, 60]), X),
    "crop_and_resize": Record(
        "CropAndResize CropAndResizeGradImage CropAndResizeGradBoxes",
        lambda x, boxes: [
            image.crop_and_resize(x, boxes, [0, 0], [3, 7], extrapolation_value=9),
            image.crop_and_resize(x, boxes, [0, 0], [1, 2]),
        ],
        X,
        CROPS,
    ),
    "crop_nearest": Record(
        "CropAndResize", lambda x: image.crop_and_resize(x, CROPS, [0, 0], [3, 4], "nearest"), X
    ),
    "hsv": Record("RGBToHSV HSVToRGB", lambda x: [image.rgb_to_hsv(x), image.hsv_to_rgb(x)], abs(RGB)),
    "hue_and_saturation": Record(
        "AdjustHue AdjustSaturation",
        lambda x: [image.adjust_hue(x, -0.3), image.adjust_saturation(x, 0.4), image.adjust_saturation(x, 2)],
        RGB,
        grad=False,
    ),
    "suppression": Record(
        " ".join("NonMaxSuppression" + kind for kind in ("V3", "V4", "V5", "WithOverlaps")),
        suppressed,
        BOXES,
        SCORES,
        grad=False,
    ),
    "older_suppression": Record(
        "NonMaxSuppressionV2", suppressed_without_a_least_score, BOXES, SCORES, grad=False
    ),
    "combined_suppression": Record("CombinedNonMaxSuppression", combined, BOXES, SCORES, grad=False),
    "bipartite_match": Record(
        "BipartiteMatch",
        lambda x: [tf.contrib.image.bipartite_match(x, *limits) for limits in [(-1.0,), (2.0,), (4.0, 1)]],
        floats(4, 3),
        grad=False,
    ),
    "regions": Record(
        "ImageConnectedComponents",
        lambda x: tf.contrib.image.connected_components(tf.reshape(x, [5, 6, 3]) // 90),
        PIXELS,
        grad=False,
    ),
    "sampled_box": Record(
        "SampleDistortedBoundingBoxV2",
        lambda boxes: [
            image.sample_distorted_bounding_box([90, 120, 3], boxes[None, :2], seed, 7, 0.8)
            for seed in range(1, 7)
        ],
        BOXES,
        grad=False,
    ),
    "drawn_boxes": Record(
        "DrawBoundingBoxesV2",
        lambda boxes: [
            image.draw_bounding_boxes(tf.zeros([1, 6, 7, 3]), boxes[None] * 1.5 - 0.3),
            image.draw_bounding_boxes(tf.zeros([1, 4, 4, 1]), boxes[None, :2]),
        ],
        BOXES,
    ),
    "jpeg": Record(
        "EncodeJpeg EncodeJpegVariableQuality DecodeJpeg DecodeAndCropJpeg ExtractJpegShape DecodeImage",
        jpegs,
        PIXELS,
    ),
    "png": Record("EncodePng DecodePng", pngs, PIXELS),
    "gif_and_bmp": Record(
        "DecodeGif DecodeBmp",
        lambda gif, bmp: [
            image.decode_gif(gif),
            image.decode_bmp(bmp),
            image.decode_image(gif),
            image.decode_image(bmp),
        ],
        np.array(GIF, object),
        np.array(BMP, object),
    ),
}
