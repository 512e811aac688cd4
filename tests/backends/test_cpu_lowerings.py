"""The CPU's lowerings and the reference kernels against the plain lowerings, which a GPU gets."""

import jax
import numpy as np
import pytest

from graphkit.backends.xla import options
from graphkit.backends.xla.namespace import XlaBackend
from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.registry import OPS
from graphkit.ops import philox
from graphkit.ops.nn.windows import slide

# Channels, channels per group, features, then each axis's size, taps, stride, dilation and padding.
CONVOLUTIONS = {
    "one channel": (1, 1, 20, (7, 3, 1, 1, "VALID"), (8, 3, 1, 1, "VALID")),
    "few channels": (3, 3, 17, (9, 7, 2, 1, "SAME"), (10, 7, 2, 1, "SAME")),
    "narrow": (16, 16, 16, (5, 3, 1, 1, "SAME"), (7, 3, 1, 1, "SAME")),
    "patches with a stride and a dilation": (2, 2, 5, (5, 2, 1, 2, "SAME"), (12, 3, 2, 1, (3, 0))),
    "phases": (6, 6, 5, (9, 4, 2, 1, "SAME"), (11, 4, 3, 1, "VALID")),
    "long and thin": (2, 2, 3, (32, 2, 1, 1, "SAME"), (16, 2, 1, 1, "SAME")),
    "two taps": (18, 18, 20, (5, 2, 1, 1, "VALID"), (6, 2, 1, 1, "VALID")),
    "many features": (5, 5, 40, (5, 2, 1, 2, "SAME"), (6, 3, 1, 1, (4, 0))),
    "one tap with a stride": (18, 18, 3, (6, 1, 2, 1, "SAME"), (6, 1, 2, 1, "SAME")),
    "dilated": (20, 20, 4, (6, 3, 1, 2, "SAME"), (4, 5, 1, 3, "SAME")),
    "whole rows": (1, 1, 6, (9, 3, 1, 1, "VALID"), (20, 20, 1, 1, "VALID")),
    "line": (12, 12, 20, (1, 1, 1, 1, "SAME"), (9, 5, 2, 1, "SAME")),
    "depthwise": (4, 1, 8, (7, 3, 2, 1, "SAME"), (8, 3, 1, 2, "SAME")),
    "grouped": (6, 2, 9, (5, 3, 1, 1, "SAME"), (5, 2, 2, 1, "VALID")),
}
# The padding, then each axis's size, taps and stride.
POOLS = {
    "tiles": ("VALID", (7, 2, 2), (6, 2, 2)),
    "overlapping": ("SAME", (7, 3, 2), (8, 3, 2)),
    "gaps": ("SAME", (8, 2, 3), (7, 1, 2)),
    "one axis at a time": ("SAME", (9, 5, 1), (9, 5, 3)),
    "global": ("VALID", (20, 20, 1), (3, 3, 1)),
    "long": ("VALID", (30, 20, 4), (3, 1, 1)),
}


def assert_all_agree(compute, *arrays):
    def compiled(platform):
        chosen = options.for_platform(platform)
        return jax.jit(lambda *xs: compute(XlaBackend(platform), *xs), compiler_options=chosen)(*arrays)

    plain = compiled("cuda")
    for found in (compiled("cpu"), compute(Backend(), *arrays)):
        for got, want in zip(found, plain):
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)


def apply(xp, name, *args, **attrs):
    return xp.apply(OPS[name], args, OPS[name].complete(attrs))


def small_integers(rng, *shapes):
    """Sums of these are exact, and maxima tie."""
    return [rng.integers(-3, 4, shape).astype(np.float32) for shape in shapes]


def check_convolution(rng, channels, depth, features, *axes):
    slides = [slide(*axis) for axis in axes]
    sizes, outs, taps = list(zip(*slides))[:3]

    attrs = {
        "strides": (1, *[s.stride for s in slides], 1),
        "dilations": (1, *[s.dilation for s in slides], 1),
        "padding": "EXPLICIT",
        "explicit_paddings": (0, 0, *[max(n, 0) for s in slides for n in s.pads], 0, 0),
    }

    def compute(xp, x, w, g):
        return (
            apply(xp, "Conv2D", x, w, **attrs),
            apply(xp, "Conv2DBackpropInput", np.array(x.shape), w, g, **attrs),
            apply(xp, "Conv2DBackpropFilter", x, np.array(w.shape), g, **attrs),
        )

    shapes = (2, *sizes, channels), (*taps, depth, features), (2, *outs, features)
    assert_all_agree(compute, *small_integers(rng, *shapes))


def check_pool(rng, padding, *axes):
    axes = (2, 1, 1), *axes, (3, 1, 1)
    sizes, outs, ksize, strides = list(zip(*[slide(*axis, 1, padding) for axis in axes]))[:4]
    attrs = {"ksize": ksize, "strides": strides, "padding": padding}

    def compute(xp, x, g):
        y = apply(xp, "MaxPool", x, **attrs)
        return (
            y,
            apply(xp, "MaxPoolGrad", x, y, g, **attrs),
            apply(xp, "AvgPool", x, **attrs),
            apply(xp, "AvgPoolGrad", np.array(sizes), g, **attrs),
        )

    assert_all_agree(compute, *small_integers(rng, sizes, outs))


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions(name):
    check_convolution(np.random.default_rng(0), *CONVOLUTIONS[name])


@pytest.mark.parametrize("name", POOLS)
def test_pools(name):
    check_pool(np.random.default_rng(0), *POOLS[name])


def test_the_gradient_of_a_max_pool_of_integers():
    attrs = {"ksize": (1, 3, 3, 1), "strides": (1, 2, 2, 1), "padding": "SAME"}
    x, g = (a.astype(np.int32) for a in small_integers(np.random.default_rng(0), (2, 7, 8, 3), (2, 4, 4, 3)))
    assert_all_agree(lambda xp, x, g: [apply(xp, "MaxPoolGrad", x, g, g, **attrs)], x, g)


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_the_average_of_equal_numbers_is_that_number(platform):
    """In float32, 41 times its reciprocal is not 1."""
    attrs = {"ksize": (1, 41, 1, 1), "strides": (1, 1, 1, 1), "padding": "VALID"}

    def compute(x):
        xp, one = XlaBackend(platform), np.ones(1, np.float32)
        return apply(xp, "AvgPool", x, **attrs), apply(xp, "FusedBatchNorm", x, one, one, one, one)[1]

    with jax.enable_x64(True):  # As in a session.
        assert [y.item() for y in jax.jit(compute)(np.ones((1, 41, 1, 1), np.float32))] == [1, 1]


def test_a_long_and_thin_product():
    factors = small_integers(np.random.default_rng(0), (2048, 3), (2048, 5))
    assert_all_agree(lambda xp, a, b: [apply(xp, "MatMul", a, b, transpose_a=True)], *factors)


def test_softmax():
    def compute(xp, x):
        return (
            apply(xp, "Softmax", x),
            apply(xp, "LogSoftmax", x),
            *apply(xp, "SoftmaxCrossEntropyWithLogits", x, x * x),
            *apply(xp, "SparseSoftmaxCrossEntropyWithLogits", x, np.arange(4)),
        )

    with jax.enable_x64(True):
        assert_all_agree(compute, *small_integers(np.random.default_rng(0), (4, 7)))


@pytest.mark.parametrize("dtype", [dtypes.float16, dtypes.float32, dtypes.float64])
def test_uniform_numbers(dtype):
    draw = lambda xp, stream: apply(xp, "RandomUniform", stream, np.array([7, 9]), dtype=dtype)
    with jax.enable_x64(True):
        assert_all_agree(draw, philox.start({"seed": 1, "seed2": 2}))


def random_axis(rng, most_taps, most_dilation, padding=None):
    taps, stride, dilation = (int(rng.integers(1, most + 1)) for most in (most_taps, 3, most_dilation))
    padding = padding or str(rng.choice(["SAME", "VALID"]))
    least = 1 if padding == "SAME" else (taps - 1) * dilation + 1
    return least + int(rng.choice([0, 1, 2, 5, 12])), taps, int(rng.choice([1, stride])), dilation, padding


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_random_shapes(seed):
    rng = np.random.default_rng(seed)
    depth, features = rng.choice([1, 2, 3, 8, 16, 17, 40], 2).tolist()
    groups = int(rng.choice([1, 1, 1, 1, 3]))
    axes = [random_axis(rng, 5, rng.choice([1, 1, 2])) for _ in range(2)]
    check_convolution(rng, depth * groups, depth, features * groups, *axes)
    padding = str(rng.choice(["SAME", "VALID"]))
    check_pool(rng, padding, *[random_axis(rng, 6, 1, padding)[:3] for _ in range(2)])
