"""Pools, patches and resizes. A convolution needs nothing but the slides of `ops.nn.windows`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.lowerings.convolution import XlaConvolver
from graphkit.backends.xla.lowerings.pooling import XlaPooler
from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import lowering
from graphkit.backends.xla.symbols import Size, is_open, refitted
from graphkit.graph.registry import Array
from graphkit.ops import resizing
from graphkit.ops.nn import pooling, windows
from graphkit.ops.nn.convolution import FAMILIES
from graphkit.ops.nn.windows import Slides

_F32 = np.float32


def _pulled_back(function: Callable[[Array], Array], x: Array, g: Array) -> Array:
    y, pull_back = jax.vjp(function, x)
    return pull_back(refitted(g, y.shape))[0]


class _Convolver(XlaConvolver):
    """Pads first, which XLA undoes. JAX cannot transpose a convolution whose padding is open."""

    def forward(self, x: Array, w: Array) -> Array:
        if is_open(self.geometry.groups):
            raise NotImplementedError("XLA needs a fixed number of channels for a depthwise convolution")
        slides = self.geometry.slides
        x = windows.pad(self.xp, x, [s.pads for s in windows.whole(x.shape, slides)])
        inside = [s._replace(size=s.padded, before=0) for s in slides]
        return XlaConvolver(self.xp, self.geometry._replace(slides=inside)).forward(x, w)

    def input_gradient(self, w: Array, g: Array) -> Array:
        if is_open(math.prod(w.shape[:-2])):
            raise NotImplementedError("JAX needs a fixed size of the filter")
        return _pulled_back(lambda x: self.forward(x, w), jnp.zeros(self.geometry.x, g.dtype), g)

    def filter_gradient(self, x: Array, g: Array) -> Array:
        return _pulled_back(lambda w: self.forward(x, w), jnp.zeros(self.geometry.w, g.dtype), g)


class _Pooler(XlaPooler):
    def reduce_window(self, x: Array, slides: Slides, start: float, combine: Callable[..., Array]) -> Array:
        x = windows.pad(self.xp, x, [s.pads for s in slides], start)
        sizes, strides = [s.taps for s in slides], [s.stride for s in slides]
        return jax.lax.reduce_window(x, np.array(start, x.dtype), combine, sizes, strides, "VALID")

    def to_winners(self, x: Array, g: Array, slides: Slides) -> Array:
        return _pulled_back(lambda values: self.from_winners(x, values, slides), x, g)

    def total_gradient(self, g: Array, slides: Slides) -> Array:
        return _pulled_back(lambda x: self.total(x, slides), jnp.zeros([s.size for s in slides], g.dtype), g)

    def counts(self, slides: Slides, dtype: np.dtype) -> Array:
        counts = []
        for s in slides:
            starts = jnp.arange(s.out if any(s.pads) else 1) * s.stride - s.before
            counts.append(jnp.minimum(starts + s.taps, s.size) - jnp.maximum(starts, 0))
        return functools.reduce(jnp.multiply, jnp.meshgrid(*counts, indexing="ij", sparse=True)).astype(dtype)

    def average_gradient(self, g: Array, slides: Slides) -> Array:
        return super().average_gradient(refitted(g, [s.out for s in slides]), slides)


for _kernels in (pooling.kernels(_Pooler), *(family.kernels(_Convolver) for family in FAMILIES)):
    for _name, _kernel in _kernels.items():
        lowering(_name, target="open")(_kernel)


@lowering("ExtractImagePatches", "ExtractVolumePatches", target="open")
def _patches(
    xp: XlaBackend,
    x: Array,
    *,
    ksizes: Sequence[int],
    strides: Sequence[int],
    padding: str,
    rates: Sequence[int] = (1,) * 5,
) -> Array:
    slides = [windows.slide(*axis, padding) for axis in zip(x.shape, ksizes, strides, rates)]
    counts = [
        s.out if padding == "SAME" else jax.core.max_dim((s.size - s.span) // s.stride + 1, 0) for s in slides
    ]
    return jnp.concatenate([refitted(tap, counts) for tap in windows.taps(xp, x, slides)], -1)


@lowering("Dilation2D", target="open", when=lambda x, w, **attrs: is_open(w.shape[0] * w.shape[1]))
def _refuse_dilation(xp: XlaBackend, x: Array, w: Array, **attrs: object) -> Array:
    raise NotImplementedError("it needs a fixed size of the filter")


def _area(xp: XlaBackend, x: Array, axis: int, count: Size, scale: Array) -> Array:
    """By a matrix, as the number of pixels under a result is open. The last pixel stands for all after it."""
    size = x.shape[axis]
    edges, starts = (
        xp.rounded(jnp.arange(count + 1, dtype=_F32) * scale),
        jnp.arange(size, dtype=_F32)[:, None],
    )
    stops = jnp.where(starts == size - 1, np.inf, starts + 1)
    weights = jnp.maximum(jnp.minimum(stops, edges[1:]) - jnp.maximum(starts, edges[:-1]), 0) / scale
    return jnp.moveaxis(jnp.tensordot(x.astype(_F32), weights, (axis, 0), precision="highest"), -1, axis)


def _resized(xp: XlaBackend, x: Array, method: str, sizes: Sequence[Size], **flags: bool) -> Array:
    align, half_pixel = flags.get("align_corners", False), flags.get("half_pixel_centers", False)
    for axis in (2, 1):
        size, count = x.shape[axis], sizes[axis - 1]
        if not is_open(size) and not is_open(count):
            x = resizing.resampled(
                xp, method, x, resizing.table(method, size, count, align, half_pixel), axis
            )
            continue
        corner = (jnp.asarray(count) > 1) & align
        scale = xp.rounded(xp.divide(*((jnp.asarray(n) - corner).astype(_F32) for n in (size, count))))
        if method == "Area":
            x = _area(xp, x, axis, count, scale)
            continue
        sources, weights = resizing.METHODS[method](xp, size, count, scale, align, half_pixel)
        inside: Array = jnp.clip(sources, 0, size - 1).astype(np.int32)
        x = resizing.resampled(xp, method, x, (inside, weights.astype(_F32)), axis)
    return x


def _register_resize(method: str) -> None:
    @lowering(f"Resize{method}", target="open")
    def resize(xp: XlaBackend, images: Array, size: Array, **flags: bool) -> Array:
        return _resized(xp, images, method, size.tolist(), **flags)


for _method in resizing.METHODS:
    _register_resize(_method)


@lowering("ResizeGrad", target="open")
def _resize_grad(xp: XlaBackend, g: Array, size: Array, *, method: str, **flags: bool) -> Array:
    images = jnp.zeros((g.shape[0], *size.tolist(), g.shape[3]), _F32)
    return _pulled_back(lambda x: _resized(xp, x, method, g.shape[1:3], **flags), images, g.astype(_F32))
