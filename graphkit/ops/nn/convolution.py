"""Convolutions. A forward op and the ops for its two gradients are each other's gradients."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphkit.graph import errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.registry import OPS, REQUIRED, Array, Bilinear, Kernel, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.nn import windows
from graphkit.ops.nn.convolver import Convolver, Geometry

Attrs = Mapping[str, Any]
Sizes = tuple[Any, ...]


def _paddings(attrs: Attrs, rank: int, first: bool) -> list[windows.Padding]:
    padding, explicit = attrs["padding"], tuple(attrs.get("explicit_paddings", ()))
    if padding != "EXPLICIT" or "explicit_paddings" not in attrs:
        windows.check_padding(padding)
        if explicit:
            raise ValueError(f'explicit_paddings needs the padding "EXPLICIT", not {padding!r}')
        return [padding] * (rank - 2)
    if len(explicit) != 2 * rank or min(explicit) < 0:
        raise ValueError(f"Explicit padding must be {rank} pairs of sizes >= 0, but is {list(explicit)}")
    batch, *space, channels = windows.to_last(list(zip(explicit[::2], explicit[1::2])), first)
    if any(batch + channels):
        raise ValueError(f"The batch and the channels cannot be padded, but the padding is {list(explicit)}")
    return space


@dataclass(frozen=True)
class Family:
    """The three ops of one kind of convolution."""

    forward: str
    backprop_input: str
    backprop_filter: str
    rank: int
    depthwise: bool = False

    def channels_first(self, attrs: Attrs) -> bool:
        return windows.is_channels_first(attrs["data_format"], self.rank)

    def steps(self, attrs: Attrs) -> list[tuple[int, int, windows.Padding]]:
        """The stride, dilation and padding along each spatial axis."""
        first = self.channels_first(attrs)
        windows.check_steps(self.rank, strides=attrs["strides"], dilations=attrs["dilations"])
        strides, dilations = (windows.to_last(attrs[name], first) for name in ("strides", "dilations"))
        if {strides[0], strides[-1], dilations[0], dilations[-1]} != {1}:
            raise ValueError(
                "Strides and dilations must be 1 along the batch and the channels, "
                f"but are {list(attrs['strides'])} and {list(attrs['dilations'])}"
            )
        return list(zip(strides[1:-1], dilations[1:-1], _paddings(attrs, self.rank, first)))

    def _features(self, channels: int | None, depth: int | None, last: int | None) -> int | None:
        if self.depthwise:
            depth = rules.equal_size(channels, depth, "The channels of the input and of the filter")
            return None if depth is None or last is None else depth * last
        if channels is not None and depth is not None and channels != depth:
            if not channels or not depth or channels % depth:
                raise ValueError(f"The input's {channels} channels are no multiple of the filter's {depth}")
            if last is not None and last % (channels // depth):
                raise ValueError(f"The {last} output channels do not divide into {channels // depth} groups")
        return last

    def output(self, x: Spec, w: Spec, attrs: Attrs) -> Sizes:
        first, steps = self.channels_first(attrs), self.steps(attrs)
        batch, *sizes, channels = windows.to_last(x.dims(self.rank), first)
        *taps, depth, last = w.dims(self.rank, "The filter")
        space = [windows.output_size(size, count, *step) for size, count, step in zip(sizes, taps, steps)]
        return windows.from_last([batch, *space, self._features(channels, depth, last)], first)

    def cost(self, w: Sizes, y: Sizes) -> int:
        """The multiply-adds of any of the three ops, from the shapes of the filter and of the output."""
        return math.prod(y) * math.prod(w[:-2] if self.depthwise else w[:-1])

    def check_backprop(self, x: Spec, w: Spec, g: Spec, attrs: Attrs) -> None:
        expected = self.output(x, w, attrs)
        if not shapes.compatible(expected, g.dims(self.rank, "out_backprop")):
            raise ValueError(
                f"Convolving {shapes.show(x.shape)} with {shapes.show(w.shape)} gives "
                f"{shapes.show(expected)}, but the tensor to take back has shape {shapes.show(g.shape)}"
            )

    def input_rule(self, sizes: Spec, w: Spec, g: Spec, **attrs: Any) -> Spec:
        """As in TensorFlow, sizes that do not fit are an error only if the node is run."""
        x = g.like(rules.requested_shape(sizes))
        self.steps(attrs)
        w.dims(self.rank, "The filter")
        return g.like(x.dims(self.rank, "The result"))

    def filter_rule(self, x: Spec, sizes: Spec, g: Spec, **attrs: Any) -> Spec:
        w = g.like(rules.requested_shape(sizes))
        self.check_backprop(x, w, g, attrs)
        return g.like(w.dims(self.rank))

    def _geometry(self, dtype: np.dtype, x: Sizes, w: Sizes, attrs: Attrs) -> Geometry:
        x = windows.to_last(x, self.channels_first(attrs))
        slides = [windows.slide(size, taps, *step) for size, taps, step in zip(x[1:], w, self.steps(attrs))]
        return Geometry(dtype, x, (*w[:-2], 1, w[-2] * w[-1]) if self.depthwise else w, slides)

    def _forward_geometry(self, x: Array, w: Array, **attrs: Any) -> Geometry:
        return self._geometry(x.dtype, x.shape, w.shape, attrs)

    def _input_geometry(self, sizes: Array, w: Array, g: Array, **attrs: Any) -> Geometry:
        x = tuple(sizes.tolist())
        if isinstance(sum((*x, *w.shape, *g.shape)), int):  # An export checks open sizes beforehand.
            with errors.as_invalid_argument():
                self.check_backprop(Spec(g.dtype, x), Spec(w.dtype, w.shape), Spec(g.dtype, g.shape), attrs)
        return self._geometry(g.dtype, x, w.shape, attrs)

    def _filter_geometry(self, x: Array, sizes: Array, g: Array, **attrs: Any) -> Geometry:
        return self._geometry(x.dtype, x.shape, tuple(sizes.tolist()), attrs)

    def geometries(self) -> dict[str, Callable[..., Geometry]]:
        """For each op, a function from a node's inputs and attributes to its geometry."""
        return {
            self.forward: self._forward_geometry,
            self.backprop_input: self._input_geometry,
            self.backprop_filter: self._filter_geometry,
        }

    def kernels(self, convolver: type[Convolver]) -> dict[str, Kernel]:
        """For each op, a kernel that sees to the layout and to empty arrays and leaves the rest to this."""

        def forward(xp: Backend, input: Array, filter: Array, **attrs: Any) -> Array:
            if not input.size or not filter.size:
                shape = self.output(Spec(input.dtype, input.shape), Spec(filter.dtype, filter.shape), attrs)
                return xp.zeros(shape, input.dtype)
            geometry, layout = self._forward_geometry(input, filter, **attrs), attrs["data_format"]
            x, w = windows.moved_last(xp, input, layout), filter.reshape(geometry.w)
            return windows.moved_back(xp, convolver(xp, geometry).forward(x, w), layout)

        def backprop_input(
            xp: Backend, input_sizes: Array, filter: Array, out_backprop: Array, **attrs: Any
        ) -> Array:
            geometry = self._input_geometry(input_sizes, filter, out_backprop, **attrs)
            if 0 in geometry.x or not out_backprop.size:
                return xp.zeros(input_sizes.tolist(), geometry.dtype)
            layout = attrs["data_format"]
            w, g = filter.reshape(geometry.w), windows.moved_last(xp, out_backprop, layout)
            return windows.moved_back(xp, convolver(xp, geometry).input_gradient(w, g), layout)

        def backprop_filter(
            xp: Backend, input: Array, filter_sizes: Array, out_backprop: Array, **attrs: Any
        ) -> Array:
            if not input.size or not out_backprop.size:
                return xp.zeros(filter_sizes.tolist(), input.dtype)
            geometry = self._filter_geometry(input, filter_sizes, out_backprop, **attrs)
            x, g = (windows.moved_last(xp, array, attrs["data_format"]) for array in (input, out_backprop))
            return convolver(xp, geometry).filter_gradient(x, g).reshape(filter_sizes.tolist())

        return {
            self.forward: forward,
            self.backprop_input: backprop_input,
            self.backprop_filter: backprop_filter,
        }


def _define(family: Family, **more_attrs: Any) -> None:
    def convolved(node: Operation, x: Tensor, w: Tensor) -> Tensor:
        return getattr(raw, family.forward)(x, w, **node.attrs)

    def for_input(node: Operation, x: Tensor, w: Tensor, g: Tensor) -> Tensor:
        return getattr(raw, family.backprop_input)(shape_of(x), w, g, **node.attrs)

    def for_filter(node: Operation, x: Tensor, w: Tensor, g: Tensor) -> Tensor:
        return getattr(raw, family.backprop_filter)(x, shape_of(w), g, **node.attrs)

    def forward_grad(node: Operation, g: Tensor) -> Any:
        x, w = node.inputs
        return [for_input(node, x, w, g), for_filter(node, x, w, g)]

    def input_grad(node: Operation, x: Tensor) -> Any:
        _, w, g = node.inputs
        return [None, for_filter(node, x, w, g), convolved(node, x, w)]

    def filter_grad(node: Operation, w: Tensor) -> Any:
        x, _, g = node.inputs
        return [for_input(node, x, w, g), None, convolved(node, x, w)]

    def forward_rule(x: Spec, w: Spec, **attrs: Any) -> Spec:
        return x.like(family.output(x, w, attrs))

    kernels = family.kernels(Convolver)
    kind = Bilinear.DEPTHWISE if family.depthwise else Bilinear.CONVOLUTION
    op(
        family.forward,
        forward_rule,
        same=[0, 1],
        kinds="if",
        grad=forward_grad,
        bilinear=kind,
        cost=lambda i, o: family.cost(i[1], o[0]),
    )(kernels[family.forward])
    op(
        family.backprop_input,
        family.input_rule,
        static=[0],
        same=[1, 2],
        grad=input_grad,
        bilinear=kind,
        cost=lambda i, o: family.cost(i[1], i[2]),
    )(kernels[family.backprop_input])
    op(
        family.backprop_filter,
        family.filter_rule,
        static=[1],
        same=[0, 2],
        kinds="if",
        grad=filter_grad,
        bilinear=kind,
        cost=lambda i, o: family.cost(o[0], i[2]),
    )(kernels[family.backprop_filter])

    defaults = {"data_format": windows.FORMATS[family.rank][0], "dilations": (1,) * family.rank}
    for name in kernels:
        OPS[name].attrs = {"strides": REQUIRED, "padding": REQUIRED, **defaults, **more_attrs}


PLANAR = Family("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter", 4)
VOLUMETRIC = Family("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2", 5)
DEPTHWISE = Family(
    "DepthwiseConv2dNative",
    "DepthwiseConv2dNativeBackpropInput",
    "DepthwiseConv2dNativeBackpropFilter",
    4,
    True,
)
FAMILIES = PLANAR, VOLUMETRIC, DEPTHWISE
_define(PLANAR, use_cudnn_on_gpu=True, explicit_paddings=())
_define(VOLUMETRIC)
_define(DEPTHWISE)
