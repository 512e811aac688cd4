"""A convolution and its two gradients, in any number of dimensions, with the channels last.

`x` is (batch, *sizes, channels), `w` is (*taps, channels / groups, features), and `g` is like the output.
NumPy makes one matrix product per tap, and XLA has its own convolution. On a CPU, that is slow with few
channels, with a dilated input and for a depthwise filter, so those shapes are rearranged first.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops import products
from graphkit.ops.nn import windows
from graphkit.ops.nn.windows import Slide

Sizes = tuple[int, ...]
Slides = Sequence[Slide]

_SMALL_PATCH = 32
_MOST_COPIES = 9  # Of a line with many channels, when it is cut into patches.
_PARTS = 4
_MOST_TAPS = 49  # Of forms that are written out tap by tap.


def _native(xp: Backend, x: Array, w: Array, slides: Slides) -> Array:
    space = "XYZ"[: len(slides)]
    return xp.lax.conv_general_dilated(
        x,
        w,
        [s.stride for s in slides],
        [s.pads for s in slides],
        rhs_dilation=[s.dilation for s in slides],
        dimension_numbers=(f"N{space}C", f"{space}IO", f"N{space}C"),
        feature_group_count=x.shape[-1] // w.shape[-2],
        precision="highest",
    )


def _transposed(xp: Backend, linear: Callable[[Array], Array], shape: Sizes, g: Array) -> Array:
    return xp.jax.linear_transpose(linear, xp.jax.ShapeDtypeStruct(shape, g.dtype))(g)[0]


def _kind(xp: Backend, dtype: np.dtype, x: Sizes, w: Sizes, slides: Slides) -> str:
    """Which family of forms suits the shapes of the input and the filter."""
    if not xp.traced:
        return "numpy"
    if xp.platform != "cpu" or dtype not in (np.float32, np.float64) or len(slides) != 2:
        return "native"
    if x[-1] != w[-2]:
        return "depthwise" if w[-2] == 1 and w[0] * w[1] <= _MOST_TAPS else "native"
    across = slides[1]
    whole_rows = across.taps == across.size and across.out == 1 and across.before == 0
    return "rows" if whole_rows and across.dilation == 1 and x[1] > 1 else "plane"


def _as_line(x: Sizes, w: Sizes, slides: Slides) -> tuple[Sizes, Sizes, Slides]:
    """A filter as wide as the input, as over text, slides along one line whose channels are the rows."""
    return (x[0], 1, x[1], x[2] * x[3]), (1, w[0], w[1] * w[2], w[3]), [Slide(1, 1), slides[0]]


def _grouped(x: Array, groups: int) -> Array:
    return x.reshape(-1, groups, x.shape[-1] // groups).transpose(1, 0, 2)


def _taps(xp: Backend, x: Array, slides: Slides) -> list[Array]:
    return windows.taps(xp, x, windows.whole(x, slides))


def _patches(xp: Backend, x: Array, slides: Slides) -> Array:
    """A matrix with a row per window. Neighbouring taps of a row of the filter are copied as one run."""
    (down, across), (batch, *_, channels) = slides, x.shape
    if down.taps * across.taps == 1:
        return _taps(xp, x, slides)[0].reshape(-1, channels)
    x = windows.settled(xp, windows.pad(xp, x, [s.pads for s in windows.whole(x, slides)]))
    count = lambda n: xp.arange(n, dtype=np.int32)
    rows = count(down.out)[:, None, None] * down.stride + count(down.taps) * down.dilation
    starts = (rows * across.padded + count(across.out)[:, None] * across.stride) * channels
    numbers = xp.lax.GatherDimensionNumbers((0, 4), (), (1,))
    sizes = batch, across.taps * channels
    runs = xp.lax.gather(x.reshape(batch, -1), starts[..., None], numbers, sizes, mode="promise_in_bounds")
    return windows.settled(xp, runs.reshape(-1, down.taps * across.taps * channels))


def _suits_patches(w: Sizes, slides: Slides) -> bool:
    return slides[1].dilation == 1 and (math.prod(w[:3]) <= _SMALL_PATCH or w[:2] == (1, 1))


def _plane(xp: Backend, x: Array, w: Array, slides: Slides) -> Array:
    if not _suits_patches(w.shape, slides):
        return _native(xp, x, w, slides)
    y = _patches(xp, x, slides) @ w.reshape(-1, w.shape[-1])
    return y.reshape(x.shape[0], *[s.out for s in slides], w.shape[-1])


def forward(xp: Backend, x: Array, w: Array, slides: Slides) -> Array:
    kind, groups = _kind(xp, x.dtype, x.shape, w.shape, slides), x.shape[-1] // w.shape[-2]
    shape = (x.shape[0], *[s.out for s in slides], w.shape[-1])
    if kind == "numpy":
        pairs = zip(_taps(xp, x, slides), w.reshape(-1, *w.shape[-2:]))
        y: Array = sum(_grouped(a, groups) @ _grouped(b, groups) for a, b in pairs)
        return y.transpose(1, 0, 2).reshape(shape)
    if kind == "depthwise":
        pairs = zip(_taps(xp, xp.repeat(x, w.shape[-1] // groups, -1), slides), w.reshape(-1, w.shape[-1]))
        return windows.settled(xp, functools.reduce(xp.add, [a * b for a, b in pairs]))
    if kind == "rows":
        x_shape, w_shape, slides = _as_line(x.shape, w.shape, slides)
        return _plane(xp, x.reshape(x_shape), w.reshape(w_shape), slides).reshape(shape)
    return (_plane if kind == "plane" else _native)(xp, x, w, slides)


def _by_shifts(xp: Backend, w: Array, g: Array, slides: Slides) -> Array:
    """With many features, one matrix product gives every tap's share, and these are added where they fall."""
    features = w.shape[-1]
    shares = g.reshape(-1, features) @ windows.settled(xp, w.reshape(-1, features).T)
    shares = windows.settled(xp, shares.reshape(*g.shape[:-1], -1))
    placed = []
    for taps, share in zip(np.ndindex(w.shape[:2]), xp.split(shares, w.shape[0] * w.shape[1], -1)):
        starts = [tap * s.dilation - s.before for tap, s in zip(taps, slides)]
        pads = [(start, s.size - s.out - start) for start, s in zip(starts, slides)]
        placed.append(windows.pad(xp, share, [(0, 0), *pads, (0, 0)]))
    return windows.settled(xp, functools.reduce(xp.add, placed))


def _by_phases(xp: Backend, w: Array, g: Array, slides: Slides) -> Array:
    """With strides, one convolution of stride 1 gives each block of cells, as channels, with no dilation."""
    (down, across), (channels, features) = slides, w.shape[-2:]
    taps = [-(-s.taps // s.stride) for s in slides]
    blocks = [-(-(s.size + s.before) // s.stride) for s in slides]
    w = windows.pad(xp, w, [*[(0, n * s.stride - s.taps) for n, s in zip(taps, slides)], (0, 0), (0, 0)])
    w = xp.flip(w.reshape(taps[0], down.stride, taps[1], across.stride, channels, features), (0, 2))
    w = windows.settled(xp, w.transpose(0, 2, 5, 1, 3, 4).reshape(*taps, features, -1))
    y = _plane(xp, g, w, [Slide(s.out, size, n, 1, 1, n - 1) for s, size, n in zip(slides, blocks, taps)])
    y = y.reshape(-1, *blocks, down.stride, across.stride * channels).swapaxes(2, 3)
    y = y.reshape(-1, blocks[0] * down.stride, blocks[1] * across.stride, channels)
    return y[:, down.before : down.before + down.size, across.before : across.before + across.size]


def input_gradient(xp: Backend, shape: Sizes, w: Array, g: Array, slides: Slides) -> Array:
    kind, groups = _kind(xp, g.dtype, shape, w.shape, slides), shape[-1] // w.shape[-2]
    if kind == "numpy":
        by_tap = w.reshape(-1, *w.shape[-2:])

        def term(tap: Array, g: Array) -> Array:
            return (_grouped(g, groups) @ _grouped(by_tap[tap], groups).mT).transpose(1, 0, 2)

        spread = windows.whole(np.broadcast_to(0, shape), slides)
        return windows.spread(xp, [g], lambda *args: term(*args).reshape(*g.shape[:-1], -1), spread)
    if kind == "depthwise":
        rows = windows.pad(xp, w.reshape(-1, w.shape[-1]), [(0, 1), (0, 0)])  # The tap -1 finds zeros.

        def product(tap: Array, g: Array) -> Array:
            return g * windows.settled(xp, rows[tap.ravel()]).reshape(*tap.shape[:-2], -1, 1)

        return windows.spread(xp, [g], product, windows.whole(g, slides)).reshape(*shape, -1).sum(-1)
    if kind == "rows":
        x_shape, w_shape, slides = _as_line(shape, w.shape, slides)
        return input_gradient(xp, x_shape, w.reshape(w_shape), g.swapaxes(1, 2), slides).reshape(shape)
    if kind == "plane" and all(s.stride == 1 for s in slides):
        if 1 < w.shape[0] * w.shape[1] <= _MOST_TAPS and math.prod(w.shape[:3]) <= 2 * w.shape[3]:
            return _by_shifts(xp, w, g, slides)
        back = [Slide(s.out, s.size, s.taps, 1, s.dilation, s.span - 1 - s.before) for s in slides]
        return _plane(xp, g, windows.settled(xp, xp.flip(w, (0, 1)).mT), back)
    if kind == "plane" and all(s.dilation == 1 and s.taps >= s.stride for s in slides):
        return _by_phases(xp, w, g, slides)
    return _transposed(xp, lambda x: _native(xp, x, w, slides), shape, g)


def filter_gradient(xp: Backend, x: Array, shape: Sizes, g: Array, slides: Slides) -> Array:
    kind, groups = _kind(xp, x.dtype, x.shape, shape, slides), x.shape[-1] // shape[-2]
    if kind == "numpy":
        pieces = [_grouped(a, groups).mT @ _grouped(g, groups) for a in _taps(xp, x, slides)]
        return xp.stack(pieces).transpose(0, 2, 1, 3).reshape(shape)
    if kind == "rows":
        x_shape, w_shape, slides = _as_line(x.shape, shape, slides)
        return filter_gradient(xp, x.reshape(x_shape), w_shape, g.swapaxes(1, 2), slides).reshape(shape)
    x, g = windows.settled(xp, x), windows.settled(xp, g)  # Transposing is slow inside a fused loop.
    if kind == "depthwise":
        cells = _taps(xp, xp.repeat(x, shape[-1] // groups, -1), slides)
        # Adding parts of the batch first keeps the slices in one loop, where a sum alone would copy them.
        parts = math.gcd(x.shape[0], _PARTS)
        slopes = xp.split(g, parts)
        shares = [functools.reduce(xp.add, map(xp.multiply, xp.split(a, parts), slopes)) for a in cells]
        return xp.stack([windows.settled(xp, share).sum((0, 1, 2)) for share in shares]).reshape(shape)
    is_line = shape[0] == 1 and shape[1] <= _MOST_COPIES and slides[1].dilation == 1
    if kind == "plane" and (is_line or _suits_patches(shape, slides)):
        return products.of_columns(xp, _patches(xp, x, slides), g.reshape(-1, shape[-1])).reshape(shape)
    return _transposed(xp, lambda w: _native(xp, x, w, slides), shape, g)
