"""Pools over random regions, which shrink an image by a ratio that need not be whole."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.reductions import reduce_sum


class FractionalPool(NamedTuple):
    output: Tensor
    row_pooling_sequence: Tensor
    col_pooling_sequence: Tensor


def _regions(cuts: Tensor, size: Tensor, width: Tensor, overlapping: bool) -> tuple[Tensor, Tensor]:
    """A row of `width` cells for each region, in which its last cell repeats, and which of them are new."""
    cuts = cast(cuts, dtypes.int32)
    cells = cuts[:-1, None] + raw.Range(0, width, 1)
    last = raw.Minimum(cuts[1:, None] - int(not overlapping), size - 1)
    return raw.Minimum(cells, last), cells <= last


def maxima(x: Tensor, rows: Tensor, columns: Tensor, _: Tensor) -> Tensor:
    window = [1, raw.Shape(rows)[1], raw.Shape(columns)[1], 1]
    tiles = raw.GatherV2(raw.GatherV2(x, raw.Reshape(rows, [-1]), 1), raw.Reshape(columns, [-1]), 2)
    if None not in (known := (1, rows.spec.dims(2)[1], columns.spec.dims(2)[1], 1)):
        return raw.MaxPool(tiles, ksize=known, strides=known, padding="VALID")
    return raw.MaxPoolV2(tiles, window, window, padding="VALID")


def averages(x: Tensor, rows: Tensor, columns: Tensor, new: Tensor) -> Tensor:
    tiles = raw.SelectV2(new, raw.GatherV2(raw.GatherV2(x, columns, 2), rows, 1), 0)
    return raw.Div(reduce_sum(tiles, [2, 4]), reduce_sum(cast(new, x.dtype), [1, 3]))


def pooled(combine: Callable[..., Tensor], x: Tensor, cuts: Any, widths: Any, overlapping: bool) -> Tensor:
    """Pool the regions between these cuts of the rows and the columns, which are at most `widths` wide."""
    (batch, _, _, channels), sizes = x.spec.dims(4), raw.Shape(x)[1:3]
    (rows, new_rows), (columns, new_columns) = (
        _regions(cuts[i], sizes[i], widths[i], overlapping) for i in (0, 1)
    )
    y = combine(x, rows, columns, new_rows[:, :, None, None, None] & new_columns[:, :, None])
    y.set_shape([batch, rows.spec.dims(2)[0], columns.spec.dims(2)[0], channels])
    return y


def _define(public: str, default_name: str, combine: Callable[..., Tensor]) -> Callable[..., FractionalPool]:
    def function(
        value: Any,
        pooling_ratio: Any,
        pseudo_random: bool = False,
        overlapping: bool = False,
        deterministic: bool = False,
        seed: int = 0,
        seed2: int = 0,
        name: str | None = None,
    ) -> FractionalPool:
        ratios = [float(ratio) for ratio in pooling_ratio]
        if len(ratios) != 4 or min(ratios) < 1 or ratios[::3] != [1, 1]:
            raise ValueError(f"pooling_ratio must be [1, rows, columns, 1], with none under 1, not {ratios}")
        if (seed or seed2) and not deterministic:
            raise ValueError("seed and seed2 must be 0 unless deterministic is true")
        with name_scope(name, default_name, [value]) as scope:
            x = convert_to_tensor(value, name="value")
            x.spec.dims(4)
            sizes = raw.Shape(x)[1:3]
            counts = cast(cast(sizes, dtypes.float32) / ratios[1:3], dtypes.int32)
            cuts = raw.PoolingRegions(
                sizes,
                counts,
                pseudo_random=pseudo_random,
                deterministic=deterministic,
                seed=seed,
                seed2=seed2,
            )
            widths = sizes // raw.Maximum(counts, 1) + (2 if overlapping else 1)
            return FractionalPool(
                raw.Identity(pooled(combine, x, cuts, widths, overlapping), name=scope), *cuts
            )

    function.__name__ = function.__qualname__ = public
    return export(f"nn.{public}")(function)


fractional_max_pool = _define("fractional_max_pool", "FractionalMaxPool", maxima)
fractional_avg_pool = _define("fractional_avg_pool", "FractionalAvgPool", averages)
