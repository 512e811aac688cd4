"""The many ways in which TensorFlow lets callers spell layouts, strides and paddings."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from graphkit.graph.convert import convert_to_tensor
from graphkit.ops.nn import windows

_LAYOUTS = {1: ("NWC", "NCW", "NHWC", "NCHW"), 2: windows.FORMATS[4], 3: windows.FORMATS[5]}


def text(value: Any) -> Any:
    return value.decode() if isinstance(value, bytes) else value


def channels_first(data_format: Any, dims: int) -> bool:
    if data_format is not None and text(data_format) not in _LAYOUTS[dims]:
        raise ValueError(f"data_format must be one of {_LAYOUTS[dims]}, not {data_format!r}")
    return data_format is not None and text(data_format)[1] == "C"


def integers(value: Any, name: str) -> tuple[int, ...]:
    """An integer or a sequence of them, as a tuple. As in TensorFlow, `size / 2` will do for one."""
    try:
        items = value if np.iterable(value) else [value]
        return tuple(int(x) if isinstance(x, (float, np.floating)) else operator.index(x) for x in items)
    except TypeError:
        raise TypeError(f"{name} must be an integer or a list of integers, not {value!r}") from None


def per_axis(value: Any, dims: int, first: bool, name: str) -> tuple[int, ...]:
    """A number for every axis, from one for all spatial axes, one for each, or one for every axis."""
    values = integers(1 if value is None else value, name)
    if len(values) == dims + 2:
        return values
    if len(values) not in (1, dims):
        raise ValueError(f"{name} must have length 1, {dims} or {dims + 2}, but is {list(values)}")
    return windows.from_last([1, *values * (dims // len(values)), 1], first)


def spatial_dims(*tensors: Any) -> int:
    """How many spatial axes there are, by the first of the tensors whose rank is known."""
    ranks = [rank for x in tensors if (rank := convert_to_tensor(x).spec.rank) is not None]
    if not ranks or ranks[0] not in (3, 4, 5):
        raise ValueError(
            f"The input must be known to be rank 3, 4 or 5, but its rank is {ranks[:1] or 'unknown'}"
        )
    return ranks[0] - 2


def with_height(steps: tuple[int, ...], first: bool) -> tuple[int, ...]:
    """Steps for one spatial axis, as those for a plane of height 1."""
    return (*steps[: 1 + first], 1, *steps[1 + first :])
