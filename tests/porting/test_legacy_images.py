"""The expected values are those of SciPy 1.2.3."""

import numpy as np
import pytest

from graphkit.porting.legacy import images as misc

GREY = np.array([[0, 1, 2, 3], [4, 5, 6, 9]], np.float32)
COLOUR = np.arange(12.0).reshape(2, 2, 3)


@pytest.mark.parametrize(
    ("compute", "dtype", "expected"),
    [
        (lambda: misc.bytescale(GREY), "uint8", [[0, 28, 57, 85], [113, 142, 170, 255]]),
        (
            lambda: misc.bytescale(GREY, cmin=2, cmax=6, high=200, low=100),
            "uint8",
            [[100, 100, 100, 125], [150, 175, 200, 200]],
        ),
        (lambda: misc.bytescale(GREY * 0 + 7), "uint8", [[0, 0, 0, 0], [0, 0, 0, 0]]),
        (lambda: misc.imresize(GREY, (1, 2)), "uint8", [[77, 134]]),
        (lambda: misc.imresize(GREY, 50, "nearest"), "uint8", [[142, 255]]),
        (lambda: misc.imresize(GREY, 0.5, "bicubic", "F"), "float32", [[2.5496, 4.8719]]),
        (lambda: misc.imresize(COLOUR, (1, 1)), "uint8", [[[105, 128, 151]]]),
        (lambda: misc.imrotate(GREY, 180), "uint8", [[255, 170, 142, 113], [85, 57, 28, 0]]),
        (
            lambda: misc.fromimage(misc.toimage(COLOUR.T)),
            "uint8",
            [[[0, 23, 46], [139, 162, 185]], [[70, 93, 116], [209, 232, 255]]],
        ),
        (
            lambda: misc.fromimage(misc.toimage(COLOUR), flatten=True),
            "float32",
            [[18.745, 88.745], [157.745, 227.745]],
        ),
        (
            lambda: misc.fromimage(misc.toimage(GREY[:1], mode="P")),
            "uint8",
            [[[0, 0, 0], [85, 85, 85], [170, 170, 170], [255, 255, 255]]],
        ),
        (
            lambda: misc.fromimage(misc.toimage(GREY, mode="I", high=900)),
            "int32",
            [[0, 100, 200, 300], [400, 500, 600, 900]],
        ),
        (lambda: misc.imfilter(np.eye(3), "smooth"), "uint8", [[255, 0, 0], [0, 137, 0], [0, 0, 255]]),
    ],
)
def test_pixels(compute, dtype, expected):
    pixels = compute()
    assert pixels.dtype == dtype
    np.testing.assert_allclose(pixels, expected, atol=1e-4)


def test_a_saved_image_has_its_channels_last(tmp_path):
    pixels = np.arange(18, dtype=np.uint8).reshape(3, 2, 3)
    misc.imsave(tmp_path / "a.png", pixels)
    np.testing.assert_array_equal(misc.imread(tmp_path / "a.png"), pixels)


@pytest.mark.parametrize(
    ("shape", "mode"), [((5,), None), ((5, 5, 1), None), ((5, 5), "RGB"), ((5, 5, 3), "RGBA")]
)
def test_an_array_that_is_no_image_is_refused(shape, mode):
    with pytest.raises(ValueError, match="image"):
        misc.toimage(np.zeros(shape), mode=mode)
