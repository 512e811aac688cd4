"""Dilating any sliding-window function, by moving space into the batch and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.folding import constant_value
from graphkit.graph.tensor import Tensor
from graphkit.ops.nn import windows
from graphkit.v1.api import export


@export("nn.with_space_to_batch")
def with_space_to_batch(
    input: Any,
    dilation_rate: Any,
    padding: str,
    op: Callable[..., Tensor],
    filter_shape: Any = None,
    spatial_dims: Any = None,
    data_format: str | None = None,
) -> Tensor:
    """Calls `op(input, number of spatial axes, padding)` so that its window is dilated."""
    input = convert_to_tensor(input, name="input")
    rates = convert_to_tensor(dilation_rate, dtypes.int32, "dilation_rate")
    (count,) = rates.spec.dims(1, "dilation_rate")
    if count is None:
        raise ValueError("The length of dilation_rate must be known")
    start = 2 if data_format is not None and data_format.startswith("NC") else 1
    axes = list(range(start, start + count) if spatial_dims is None else spatial_dims)
    if axes != sorted(set(axes)) or len(axes) != count or axes[0] < 1:
        raise ValueError(f"spatial_dims must be {count} increasing positive integers, not {axes}")
    input.shape.with_rank_at_least(axes[-1] + 1)
    known = constant_value(rates)
    if known is not None and known.min() < 1:
        raise ValueError(f"dilation_rate must be positive, but is {known}")
    if known is not None and known.max() == 1:
        return op(input, count, padding)
    windows.check_padding(padding)
    if padding == "SAME" and filter_shape is None:
        raise ValueError("filter_shape must be given for SAME padding")

    shape = raw.Shape(input)
    blocks: list[Any] = [1] * axes[-1]
    pads: list[Any] = np.zeros((axes[-1], 2), int).tolist()
    crops = list(pads)
    for i, axis in enumerate(axes):
        margin: Any = (convert_to_tensor(filter_shape)[i] - 1) * rates[i] if padding == "SAME" else 0
        surplus = -(shape[axis] + margin) % rates[i]
        blocks[axis - 1] = rates[i]
        pads[axis - 1] = [margin // 2, margin - margin // 2 + surplus]
        crops[axis - 1] = [0, surplus]
    return raw.BatchToSpaceND(op(raw.SpaceToBatchND(input, blocks, pads), count, "VALID"), blocks, crops)
