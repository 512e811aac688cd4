"""The functions of `tf.compat.v2` that also behave otherwise than TF1's."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

from graphkit.graph import convert, dtypes, graph
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph
from graphkit.graph.tensor import Tensor
from graphkit.v1 import namespace
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors.random import get_seed

tf: Any = namespace.module("")


@export("compat.v2.name_scope")
class name_scope:
    """A scope that may be entered again and again."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError(f"A name scope needs a string, not {name!r} (at {user_line()})")
        self.name = name
        self._open: list[contextlib.AbstractContextManager[str]] = []

    def __enter__(self) -> str:
        self._open.append(get_default_graph().name_scope(self.name))
        return self._open[-1].__enter__()

    def __exit__(self, *exception: Any) -> None:
        self._open.pop().__exit__(*exception)


@export("compat.v2.constant")
def constant(value: Any, dtype: Any = None, shape: Any = None, name: str = "Const") -> Tensor:
    """One value fills any shape. More must be exactly enough."""
    if shape is not None:
        count = convert.to_array(value)[0].size
        if count not in (1, math.prod(int(size) for size in shape)):
            raise TypeError(f"{count} values do not fill the shape {shape} (at {user_line()})")
    return convert.constant(value, dtype, shape, name)


@export("compat.v2.device")
def device(device_name: Any) -> Any:
    if callable(device_name):
        raise RuntimeError(f"tf.compat.v2.device takes a name, not a function (at {user_line()})")
    return get_default_graph().device(device_name)


@export("compat.v2.math.bincount")
def bincount(
    arr: Any,
    weights: Any = None,
    minlength: Any = None,
    maxlength: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    with graph.name_scope(name, "bincount", [arr]):
        return tf.math.bincount(arr, weights, minlength, maxlength, dtype)


def _channels_last(data_format: str) -> None:
    if data_format != "NHWC":
        raise ValueError(f"data_format must be 'NHWC', not {data_format!r} (at {user_line()})")


@export("compat.v2.nn.dilation2d")
def dilation2d(
    input: Any, filters: Any, strides: Any, padding: str, data_format: str, dilations: Any, name: Any = None
) -> Tensor:
    _channels_last(data_format)
    return tf.nn.dilation2d(input, filters, strides, dilations, padding, name)


@export("compat.v2.nn.erosion2d")
def erosion2d(
    value: Any, filters: Any, strides: Any, padding: str, data_format: str, dilations: Any, name: Any = None
) -> Tensor:
    _channels_last(data_format)
    return tf.nn.erosion2d(value, filters, strides, dilations, padding, name)


@export("compat.v2.nn.max_pool_with_argmax")
def max_pool_with_argmax(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    output_dtype: Any = dtypes.int64,
    include_batch_in_index: bool = False,
    name: str | None = None,
) -> Any:
    return tf.nn.max_pool_with_argmax(
        input, ksize, strides, padding, data_format, None, name, output_dtype, include_batch_in_index
    )


def _seeds(seed: int) -> tuple[int, int]:
    """A seed of 0 means none, whatever the graph's is."""
    return get_seed(seed) if seed else (0, 0)


def _fractional(kind: str) -> None:
    def pool(
        value: Any,
        pooling_ratio: Any,
        pseudo_random: bool = False,
        overlapping: bool = False,
        seed: int = 0,
        name: str | None = None,
    ) -> Any:
        old = getattr(tf.nn, kind)
        return old(value, pooling_ratio, pseudo_random, overlapping, bool(seed), *_seeds(seed), name)

    export_as(f"compat.v2.nn.{kind}", pool)


_fractional("fractional_avg_pool")
_fractional("fractional_max_pool")


@export("compat.v2.image.sample_distorted_bounding_box")
def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: int = 0,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: Any = None,
    use_image_if_no_bounding_boxes: Any = None,
    name: str | None = None,
) -> Any:
    limits = min_object_covered, aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    return tf.image.sample_distorted_bounding_box(image_size, bounding_boxes, *_seeds(seed), *limits, name)


def _sparse_reduction(kind: str) -> Callable[..., Any]:
    def reduce(
        sp_input: Any,
        axis: Any = None,
        keepdims: Any = None,
        output_is_sparse: bool = False,
        name: Any = None,
    ) -> Any:
        with graph.name_scope(name, kind, [sp_input]):
            return getattr(tf.sparse, kind + "_sparse" * bool(output_is_sparse))(sp_input, axis, keepdims)

    return export_as(f"compat.v2.sparse.{kind}", reduce)


_sparse_reduction("reduce_max")
_sparse_reduction("reduce_sum")
