"""Every form of a convolution or pool against XLA's plain one, which the GPU path uses."""

import jax
import numpy as np
import pytest

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.compiler import options
from graphkit.graph.backend import Backend
from graphkit.ops.nn.forms import convolution, pooling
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
# Each axis's size, taps, stride and padding.
POOLS = {
    "tiles": ((7, 2, 2, "VALID"), (6, 2, 2, "VALID")),
    "overlapping": ((7, 3, 2, "SAME"), (8, 3, 2, "SAME")),
    "gaps": ((8, 2, 3, "SAME"), (7, 1, 2, "VALID")),
    "one axis at a time": ((9, 5, 1, "SAME"), (9, 5, 3, "SAME")),
    "global": ((20, 20, 1, "VALID"), (3, 3, 1, "VALID")),
    "long": ((30, 20, 4, "VALID"), (3, 1, 1, "VALID")),
}


def assert_forms_agree(compute, *arrays):
    def compiled(platform):
        chosen = options.for_platform(platform)
        return jax.jit(lambda *xs: compute(XlaBackend(platform), *xs), compiler_options=chosen)(*arrays)

    plain = compiled("cuda")
    for found in (compiled("cpu"), compute(Backend(), *arrays)):
        for got, want in zip(found, plain):
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)


def small_integers(rng, *shapes):
    """Sums of these are exact, and maxima tie."""
    return [rng.integers(-3, 4, shape).astype(np.float32) for shape in shapes]


def check_convolution(rng, channels, depth, features, *axes):
    slides = [slide(*axis) for axis in axes]
    sizes, outs, taps = list(zip(*slides))[:3]

    def compute(xp, x, w, g):
        return (
            convolution.forward(xp, x, w, slides),
            convolution.input_gradient(xp, x.shape, w, g, slides),
            convolution.filter_gradient(xp, x, w.shape, g, slides),
        )

    shapes = (2, *sizes, channels), (*taps, depth, features), (2, *outs, features)
    assert_forms_agree(compute, *small_integers(rng, *shapes))


def check_pool(rng, *axes):
    axes = (2, 1, 1, "VALID"), *axes, (3, 1, 1, "VALID")
    slides = [slide(size, taps, stride, 1, padding) for size, taps, stride, padding in axes]
    sizes, outs = list(zip(*slides))[:2]

    def compute(xp, x, g):
        maxima = pooling.maximum(xp, x, slides), pooling.to_winners(xp, x, g, slides)
        return *maxima, pooling.average(xp, x, slides), pooling.average_gradient(xp, g, slides)

    assert_forms_agree(compute, *small_integers(rng, sizes, outs))


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolution_forms(name):
    check_convolution(np.random.default_rng(0), *CONVOLUTIONS[name])


@pytest.mark.parametrize("name", POOLS)
def test_pool_forms(name):
    check_pool(np.random.default_rng(0), *POOLS[name])


def random_axis(rng, most_taps, most_dilation):
    taps, stride, dilation = (int(rng.integers(1, most + 1)) for most in (most_taps, 3, most_dilation))
    padding = str(rng.choice(["SAME", "VALID"]))
    least = 1 if padding == "SAME" else (taps - 1) * dilation + 1
    return least + int(rng.choice([0, 1, 2, 5, 12])), taps, int(rng.choice([1, stride])), dilation, padding


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100))
def test_forms_on_random_shapes(seed):
    rng = np.random.default_rng(seed)
    depth, features = rng.choice([1, 2, 3, 8, 16, 17, 40], 2).tolist()
    groups = int(rng.choice([1, 1, 1, 1, 3]))
    axes = [random_axis(rng, 5, rng.choice([1, 1, 2])) for _ in range(2)]
    check_convolution(rng, depth * groups, depth, features * groups, *axes)
    axes = [random_axis(rng, 6, 1) for _ in range(2)]
    check_pool(rng, *[(size, taps, stride, padding) for size, taps, stride, _, padding in axes])
