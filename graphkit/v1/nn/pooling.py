"""Max and average pools in one to three dimensions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops.nn import windows
from graphkit.v1.api import export, export_as
from graphkit.v1.nn import arguments
from graphkit.v1.nn.dilation import with_space_to_batch
from graphkit.v1.tensors.reductions import either

Pool = Callable[..., Tensor]


class MaxPoolWithArgmax(NamedTuple):
    output: Tensor
    argmax: Tensor


def _pool(
    kind: str, dims: int, x: Any, ksize: Any, strides: Any, padding: Any, layout: Any, name: str
) -> Tensor:
    first = arguments.channels_first(layout, dims)
    attrs = {"padding": arguments.text(padding), "data_format": windows.FORMATS[max(dims, 2) + 2][first]}
    if (kind, dims) == ("MaxPool", 2) and (is_symbolic(ksize) or is_symbolic(strides)):
        return raw.MaxPoolV2(x, ksize, strides, name=name, **attrs)
    ksize = arguments.per_axis(ksize, dims, first, "ksize")
    strides = arguments.per_axis(strides, dims, first, "strides")
    if dims > 1:
        return getattr(raw, kind + "3D" * (dims == 3))(x, ksize=ksize, strides=strides, name=name, **attrs)
    with name_scope(name, None, [x]) as scope:
        ksize, strides = arguments.with_height(ksize, first), arguments.with_height(strides, first)
        plane = getattr(raw, kind)(
            raw.ExpandDims(x, 1 + first), ksize=ksize, strides=strides, name=scope, **attrs
        )
        return raw.Squeeze(plane, squeeze_dims=(1 + first,))


def _classic(kind: str, public: str, *, doc: str) -> Pool:
    def function(
        value: Any,
        ksize: Any,
        strides: Any,
        padding: str,
        data_format: str = "NHWC",
        name: str | None = None,
        input: Any = None,
    ) -> Tensor:
        return _pool(
            kind,
            2,
            either("input", input, "value", value),
            ksize,
            strides,
            padding,
            data_format,
            name or kind,
        )

    return export_as(f"nn.{public}", function, doc=doc)


def _modern(kind: str, public: str, layout: str | None, default_name: str) -> Pool:
    def function(
        input: Any,
        ksize: Any,
        strides: Any,
        padding: str,
        data_format: str | None = layout,
        name: str | None = None,
    ) -> Tensor:
        spelled = layout or data_format
        dims = len(spelled) - 2 if spelled else arguments.spatial_dims(input)
        return _pool(kind, dims, input, ksize, strides, padding, data_format, name or default_name)

    function.__name__ = function.__qualname__ = public
    return export(f"nn.{public}")(function)


max_pool = _classic(
    "MaxPool",
    "max_pool",
    doc="The maximum of each window of a batch of images. `ksize` and `strides` are as in `[1, 2, 2, 1]`.",
)
avg_pool = _classic(
    "AvgPool",
    "avg_pool",
    doc="The mean of each window of a batch of images. SAME padding does not count toward the mean.",
)
max_pool1d = _modern("MaxPool", "max_pool1d", "NWC", "MaxPool1d")
max_pool2d = _modern("MaxPool", "max_pool2d", "NHWC", "MaxPool2d")
max_pool3d = _modern("MaxPool", "max_pool3d", "NDHWC", "MaxPool3D")
max_pool_v2 = _modern("MaxPool", "max_pool_v2", None, "MaxPool")
avg_pool1d = _modern("AvgPool", "avg_pool1d", "NWC", "AvgPool1D")
avg_pool3d = _modern("AvgPool", "avg_pool3d", "NDHWC", "AvgPool3D")
avg_pool_v2 = _modern("AvgPool", "avg_pool_v2", None, "AvgPool")


@export("nn.pool")
def pool(
    input: Any,
    window_shape: Any,
    pooling_type: str,
    padding: str,
    dilation_rate: Any = None,
    strides: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    if pooling_type not in ("MAX", "AVG"):
        raise ValueError(f'pooling_type must be "MAX" or "AVG", not {pooling_type!r}')
    window = arguments.integers(window_shape, "window_shape")
    if len(window) not in (1, 2, 3):
        raise ValueError(f"window_shape must have length 1, 2 or 3, but is {list(window)}")
    rates, ones = either("dilations", dilations, "dilation_rate", dilation_rate), [1] * len(window)
    rates = arguments.integers(ones if rates is None else rates, "dilation_rate")
    strides = arguments.integers(ones if strides is None else strides, "strides")
    windows.check_steps(len(window), dilation_rate=rates, strides=strides)
    if max(rates) > 1 and (padding == "SAME" or max(strides) > 1):
        raise ValueError("A pool with dilation_rate > 1 needs VALID padding and strides of 1")
    if any(stride > size for stride, size in zip(strides, window)):
        raise ValueError(f"strides {list(strides)} must not be larger than window_shape {list(window)}")
    with name_scope(name, f"{pooling_type.lower()}_pool", [input]) as scope:

        def undilated(x: Tensor, dims: int, padding: str) -> Tensor:
            return _pool(f"{pooling_type.title()}Pool", dims, x, window, strides, padding, data_format, scope)

        return with_space_to_batch(
            convert_to_tensor(input), rates, padding, undilated, data_format=data_format
        )


@export("nn.max_pool_with_argmax")
def max_pool_with_argmax(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    Targmax: Any = None,
    name: str | None = None,
    output_dtype: Any = None,
    include_batch_in_index: bool = False,
) -> Any:
    if data_format != "NHWC":
        raise ValueError(f'max_pool_with_argmax takes only the data_format "NHWC", not {data_format!r}')
    found = raw.MaxPoolWithArgmax(
        input,
        ksize=arguments.per_axis(ksize, 2, False, "ksize"),
        strides=arguments.per_axis(strides, 2, False, "strides"),
        padding=arguments.text(padding),
        Targmax=dtypes.as_dtype(either("output_dtype", output_dtype, "Targmax", Targmax) or dtypes.int64),
        include_batch_in_index=bool(include_batch_in_index),
        name=name,
    )
    return MaxPoolWithArgmax(*found)


@export("nn.dilation2d")
def dilation2d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
    filters: Any = None,
    dilations: Any = None,
) -> Tensor:
    rates = arguments.integers(either("dilations", dilations, "rates", rates), "rates")
    filter, strides = either("filters", filters, "filter", filter), arguments.integers(strides, "strides")
    return raw.Dilation2D(
        input, filter, strides=strides, rates=rates, padding=arguments.text(padding), name=name
    )


@export("nn.erosion2d")
def erosion2d(
    value: Any, kernel: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> Tensor:
    with name_scope(name, "erosion2d", [value, kernel]) as scope:
        return raw.Neg(
            dilation2d(raw.Neg(value), raw.ReverseV2(kernel, [0, 1]), strides, rates, padding, scope)
        )
