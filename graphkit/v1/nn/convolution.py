"""Convolutions in one to three dimensions: plain, dilated, transposed, depthwise and separable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops.nn import windows
from graphkit.v1.api import export
from graphkit.v1.nn import arguments
from graphkit.v1.nn.dilation import with_space_to_batch
from graphkit.v1.tensors.reductions import either

_ONES_2D, _ONES_3D = [1] * 4, [1] * 5


def _attrs(dims: int, strides: Any, padding: Any, data_format: Any, dilations: Any) -> dict[str, Any]:
    """The attributes of a convolution op. One dimension is a plane of height 1."""
    first = arguments.channels_first(data_format, dims)
    steps = {"strides": strides, "dilations": dilations}
    attrs: dict[str, Any] = {name: arguments.per_axis(v, dims, first, name) for name, v in steps.items()}
    if dims == 1:
        attrs = {name: arguments.with_height(value, first) for name, value in attrs.items()}
    attrs.update(padding=arguments.text(padding), data_format=windows.FORMATS[max(dims, 2) + 2][first])
    if dims == 2 and isinstance(padding, (list, tuple)):
        pairs = [arguments.integers(pair, "padding") for pair in padding]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError(f"An explicit padding is a list of pairs, not {padding}")
        attrs.update(padding="EXPLICIT", explicit_paddings=sum(pairs, ()))
    return attrs


@export("nn.conv2d")
def conv2d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = _ONES_2D,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    """Slides a filter `[height, width, in, out]` over a batch of images, without flipping it or adding a
    bias.
    """
    attrs = _attrs(2, strides, padding, data_format, dilations)
    return raw.Conv2D(input, either("filters", filters, "filter", filter), name=name, **attrs)


@export("nn.conv2d_backprop_input")
def conv2d_backprop_input(
    input_sizes: Any,
    filter: Any = None,
    out_backprop: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = _ONES_2D,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    filter, attrs = (
        either("filters", filters, "filter", filter),
        _attrs(2, strides, padding, data_format, dilations),
    )
    return raw.Conv2DBackpropInput(input_sizes, filter, out_backprop, name=name, **attrs)


@export("nn.conv2d_backprop_filter")
def conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = _ONES_2D,
    name: str | None = None,
) -> Tensor:
    attrs = _attrs(2, strides, padding, data_format, dilations)
    return raw.Conv2DBackpropFilter(input, filter_sizes, out_backprop, name=name, **attrs)


@export("nn.conv3d")
def conv3d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str = "NDHWC",
    dilations: Any = _ONES_3D,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    """Slides a filter `[depth, height, width, in, out]` over a batch of volumes."""
    attrs = _attrs(3, strides, padding, data_format, dilations)
    return raw.Conv3D(input, either("filters", filters, "filter", filter), name=name, **attrs)


@export("nn.conv3d_backprop_filter")
def conv3d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NDHWC",
    dilations: Any = _ONES_3D,
    name: str | None = None,
) -> Tensor:
    attrs = _attrs(3, strides, padding, data_format, dilations)
    return raw.Conv3DBackpropFilterV2(input, filter_sizes, out_backprop, name=name, **attrs)


@export("nn.conv1d")
def conv1d(
    value: Any = None,
    filters: Any = None,
    stride: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: Any = None,
    data_format: str | None = None,
    name: str | None = None,
    input: Any = None,
    dilations: Any = None,
) -> Tensor:
    """Slides a filter `[width, in, out]` over `[batch, length, channels]`."""
    value = either("input", input, "value", value)
    with name_scope(name, "conv1d", [value, filters]) as scope:
        attrs = _attrs(1, stride, padding, data_format, dilations)
        height = attrs["data_format"].index("H")
        plane = raw.Conv2D(raw.ExpandDims(value, height), raw.ExpandDims(filters, 0), name=scope, **attrs)
        return raw.Squeeze(plane, squeeze_dims=(height,))


@export("nn.convolution")
def convolution(
    input: Any,
    filter: Any,
    padding: Any,
    strides: Any = None,
    dilation_rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: Any = None,
    dilations: Any = None,
) -> Tensor:
    filter = either("filters", filters, "filter", filter)
    dilations = either("dilations", dilations, "dilation_rate", dilation_rate)
    with name_scope(name, "convolution", [input, filter]) as scope:
        input = convert_to_tensor(input, name="input")
        filter = convert_to_tensor(filter, name="filter", preferred_dtype=input.dtype)
        dims = arguments.spatial_dims(input, filter)
        attrs = _attrs(dims, strides, padding, data_format, dilations)
        if max(attrs["strides"]) > 1 and max(attrs["dilations"]) > 1:
            raise ValueError("strides > 1 not supported in conjunction with dilation_rate > 1")
        if dims == 1:
            return conv1d(input, filter, strides, padding, None, data_format, scope, dilations=dilations)
        return (raw.Conv2D if dims == 2 else raw.Conv3D)(input, filter, name=scope, **attrs)


@export("python.ops.nn_ops.convolution_internal")
def convolution_internal(
    input: Any,
    filters: Any,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
    call_from_convolution: bool = True,
) -> Tensor:
    return convolution(input, filters, padding, strides, dilations, name, data_format)


@export("python.ops.nn_ops.Convolution")
class Convolution:
    """`convolution` with its settings given beforehand, as layers keep it."""

    def __init__(
        self,
        input_shape: Any,
        filter_shape: Any,
        padding: Any,
        strides: Any = None,
        dilation_rate: Any = None,
        name: str | None = None,
        data_format: str | None = None,
    ) -> None:
        input_shape.assert_same_rank(filter_shape)
        self.input_shape, self.filter_shape, self.padding = input_shape, filter_shape, padding
        self.strides, self.dilation_rate = strides, dilation_rate
        self.name, self.data_format = name, data_format

    def __call__(self, inp: Any, filter: Any) -> Tensor:
        return convolution(
            inp, filter, self.padding, self.strides, self.dilation_rate, self.name, self.data_format
        )


@export("nn.atrous_conv2d")
def atrous_conv2d(value: Any, filters: Any, rate: Any, padding: Any, name: str | None = None) -> Tensor:
    """A convolution at stride 1 whose filter's taps are `rate` pixels apart."""
    return convolution(value, filters, padding, dilation_rate=rate, name=name)


@export("nn.conv2d_transpose")
def conv2d_transpose(
    value: Any = None,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str = "NHWC",
    name: str | None = None,
    input: Any = None,
    filters: Any = None,
    dilations: Any = None,
) -> Tensor:
    """The transpose of `conv2d`, which enlarges images to `output_shape`.

    The filter is `[height, width, out, in]`.
    """
    value, filter = either("input", input, "value", value), either("filters", filters, "filter", filter)
    attrs = _attrs(2, strides, padding, data_format, dilations)
    return raw.Conv2DBackpropInput(output_shape, filter, value, name=name or "conv2d_transpose", **attrs)


@export("nn.conv3d_transpose")
def conv3d_transpose(
    value: Any,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str = "NDHWC",
    name: str | None = None,
    input: Any = None,
    filters: Any = None,
    dilations: Any = None,
) -> Tensor:
    value, filter = either("input", input, "value", value), either("filters", filters, "filter", filter)
    attrs = _attrs(3, strides, padding, data_format, dilations)
    return raw.Conv3DBackpropInputV2(output_shape, filter, value, name=name or "conv3d_transpose", **attrs)


@export("nn.conv1d_transpose")
def conv1d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "conv1d_transpose", [input, filters, output_shape]) as scope:
        attrs = _attrs(1, strides, padding, data_format, dilations)
        height, sizes = attrs["data_format"].index("H"), index_tensor(output_shape)
        sizes = raw.ConcatV2(sizes[:height], [1], sizes[height:], 0)
        filters, input = raw.ExpandDims(filters, 0), raw.ExpandDims(input, height)
        return raw.Squeeze(
            raw.Conv2DBackpropInput(sizes, filters, input, name=scope, **attrs), squeeze_dims=(height,)
        )


@export("nn.conv_transpose")
def conv_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "conv_transpose", [input, filters, output_shape]) as scope:
        output_shape = index_tensor(output_shape)
        (rank,) = output_shape.spec.dims(1, "output_shape")
        if rank not in (3, 4, 5):
            raise ValueError(f"output_shape must have length 3, 4 or 5, not {rank}")
        choices: list[Callable[..., Tensor]] = [conv1d_transpose, conv2d_transpose, conv3d_transpose]
        return choices[rank - 3](
            input, filters, output_shape, strides, padding, data_format, dilations=dilations, name=scope
        )


@export("nn.atrous_conv2d_transpose")
def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: Any, padding: Any, name: str | None = None
) -> Tensor:
    name = name or "atrous_conv2d_transpose"
    return conv2d_transpose(value, filters, output_shape, 1, padding, name=name, dilations=rate)


@export("nn.depthwise_conv2d_native")
def depthwise_conv2d_native(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = _ONES_2D,
    name: str | None = None,
) -> Tensor:
    return raw.DepthwiseConv2dNative(
        input, filter, name=name, **_attrs(2, strides, padding, data_format, dilations)
    )


@export("nn.depthwise_conv2d_backprop_input")
def depthwise_conv2d_backprop_input(
    input_sizes: Any,
    filter: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = _ONES_2D,
    name: str | None = None,
) -> Tensor:
    attrs = _attrs(2, strides, padding, data_format, dilations)
    return raw.DepthwiseConv2dNativeBackpropInput(input_sizes, filter, out_backprop, name=name, **attrs)


@export("nn.depthwise_conv2d_backprop_filter")
def depthwise_conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = _ONES_2D,
    name: str | None = None,
) -> Tensor:
    attrs = _attrs(2, strides, padding, data_format, dilations)
    return raw.DepthwiseConv2dNativeBackpropFilter(input, filter_sizes, out_backprop, name=name, **attrs)


@export("nn.depthwise_conv2d")
def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: Any = None,
    dilations: Any = None,
) -> Tensor:
    """Convolves each channel alone, with a filter `[height, width, in, multiplier]`.

    The result has `in * multiplier` channels.
    """
    rate = either("dilations", dilations, "rate", rate)
    with name_scope(name, "depthwise", [input, filter]) as scope:
        attrs = _attrs(2, strides, padding, data_format, rate)
        if max(attrs["strides"]) == 1 or max(attrs["dilations"]) == 1:
            return raw.DepthwiseConv2dNative(input, filter, name=scope, **attrs)

        def strided(blocks: Tensor, _: int, padding: str) -> Tensor:
            return depthwise_conv2d_native(blocks, filter, strides, padding, data_format, name=scope)

        return with_space_to_batch(input, rate, padding, strided, raw.Shape(filter), data_format=data_format)


@export("nn.separable_conv2d")
def separable_conv2d(
    input: Any,
    depthwise_filter: Any,
    pointwise_filter: Any,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: Any = None,
    dilations: Any = None,
) -> Tensor:
    """Convolves each channel alone, and then mixes the channels by a 1x1 filter."""
    with name_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as scope:
        pointwise_filter = convert_to_tensor(pointwise_filter, name="pointwise_filter")
        if not pointwise_filter.shape.is_compatible_with([1, 1, None, None]):
            raise ValueError(f"The pointwise filter must be 1 by 1, but has shape {pointwise_filter.shape}")
        spread = depthwise_conv2d(
            input, depthwise_filter, strides, padding, rate, "depthwise", data_format, dilations
        )
        return conv2d(spread, pointwise_filter, 1, "VALID", data_format=data_format, name=scope)
