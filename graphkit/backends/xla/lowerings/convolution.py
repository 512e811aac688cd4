"""Convolutions as XLA's own, and their gradients as its transposes."""

from __future__ import annotations

from collections.abc import Callable

import jax

from graphkit.backends.xla.registry import Target, lowering
from graphkit.graph.registry import Array, Sizes
from graphkit.ops.nn.convolution import FAMILIES
from graphkit.ops.nn.convolver import Convolver, Geometry
from graphkit.ops.nn.windows import Slides


def register(
    convolver: type[Convolver], target: Target, when: Callable[[Geometry], bool] | None = None
) -> None:
    """Make a convolver the lowering of every convolution op, for the geometries that `when` accepts."""

    def accepts(geometry: Callable[..., Geometry]) -> Callable[..., bool] | None:
        return None if when is None else lambda *args, **attrs: when(geometry(*args, **attrs))

    for family in FAMILIES:
        geometries = family.geometries()
        for name, kernel in family.kernels(convolver).items():
            lowering(name, target=target, when=accepts(geometries[name]))(kernel)


def convolve(x: Array, w: Array, slides: Slides) -> Array:
    space = "XYZ"[: len(slides)]
    return jax.lax.conv_general_dilated(
        x,
        w,
        [s.stride for s in slides],
        [s.pads for s in slides],
        rhs_dilation=[s.dilation for s in slides],
        dimension_numbers=(f"N{space}C", f"{space}IO", f"N{space}C"),
        feature_group_count=x.shape[-1] // w.shape[-2],
    )


def _transposed(linear: Callable[[Array], Array], shape: Sizes, g: Array) -> Array:
    return jax.linear_transpose(linear, jax.ShapeDtypeStruct(shape, g.dtype))(g)[0]


class XlaConvolver(Convolver):
    def forward(self, x: Array, w: Array) -> Array:
        return convolve(x, w, self.geometry.slides)

    def input_gradient(self, w: Array, g: Array) -> Array:
        return _transposed(lambda x: convolve(x, w, self.geometry.slides), self.geometry.x, g)

    def filter_gradient(self, x: Array, g: Array) -> Array:
        return _transposed(lambda w: convolve(x, w, self.geometry.slides), self.geometry.w, g)


register(XlaConvolver, "xla")
