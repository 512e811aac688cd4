"""A convolution and its two gradients, in any number of dimensions, with the channels last.

`x` is (batch, *sizes, channels), `w` is (*taps, channels / groups, features), and `g` is like the output.
"""

from __future__ import annotations

from collections.abc import Sequence

from graphkit.ir.backend import Backend
from graphkit.ir.registry import Array
from graphkit.ops.nn import windows
from graphkit.ops.nn.windows import Slide


def _native(xp: Backend, x: Array, w: Array, slides: Sequence[Slide]) -> Array:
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


def _grouped(x: Array, groups: int) -> Array:
    return x.reshape(-1, groups, x.shape[-1] // groups).transpose(1, 0, 2)


def forward(xp: Backend, x: Array, w: Array, slides: Sequence[Slide]) -> Array:
    if xp.traced:
        return _native(xp, x, w, slides)
    groups = x.shape[-1] // w.shape[-2]
    pairs = zip(windows.taps(xp, x, windows.whole(x, slides)), w.reshape(-1, *w.shape[-2:]))
    y: Array = sum(_grouped(a, groups) @ _grouped(b, groups) for a, b in pairs)
    return y.transpose(1, 0, 2).reshape(x.shape[0], *[s.out for s in slides], -1)


def input_gradient(xp: Backend, shape: tuple[int, ...], w: Array, g: Array, slides: Sequence[Slide]) -> Array:
    if xp.traced:
        like = xp.jax.ShapeDtypeStruct(shape, g.dtype)
        return xp.jax.linear_transpose(lambda x: _native(xp, x, w, slides), like)(g)[0]
    groups = shape[-1] // w.shape[-2]
    pieces = [_grouped(g, groups) @ _grouped(b, groups).mT for b in w.reshape(-1, *w.shape[-2:])]
    pieces = [piece.transpose(1, 0, 2).reshape(*g.shape[:-1], -1) for piece in pieces]
    return windows.spread(xp, pieces, windows.whole(pieces[0], slides))


def filter_gradient(
    xp: Backend, x: Array, shape: tuple[int, ...], g: Array, slides: Sequence[Slide]
) -> Array:
    if xp.traced:
        like = xp.jax.ShapeDtypeStruct(shape, g.dtype)
        return xp.jax.linear_transpose(lambda w: _native(xp, x, w, slides), like)(g)[0]
    groups = x.shape[-1] // shape[-2]
    pieces = [
        _grouped(a, groups).mT @ _grouped(g, groups) for a in windows.taps(xp, x, windows.whole(x, slides))
    ]
    return xp.stack(pieces).transpose(0, 2, 1, 3).reshape(shape)
