"""Identity matrices, diagonals and bands."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import index_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.linalg import of_operators_too


@export("eye")
def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """An identity matrix, or a batch of them, float32 by default."""
    with name_scope(name, "eye", [num_rows, num_columns, batch_shape]) as scope:
        rows, columns = (
            arrays.cast(n, dtypes.int32) for n in (num_rows, num_rows if num_columns is None else num_columns)
        )
        matrix = arrays.cast(raw.Equal(arrays.range(rows)[:, None], arrays.range(columns)), dtype)
        batch = arrays.cast(index_tensor([] if batch_shape is None else batch_shape), dtypes.int32)
        return raw.BroadcastTo(matrix, raw.ConcatV2(batch, [rows, columns], 0), name=scope)


@export("diag")
def diag(diagonal: Any, name: str | None = None) -> Tensor:
    """A tensor with the given diagonal and zeros elsewhere, of twice the rank.

    `matrix_diag` takes a batch.
    """
    return raw.Diag(diagonal, name=name)


@export("diag_part")
def diag_part(input: Any, name: str | None = None) -> Tensor:
    return raw.DiagPart(input, name=name)


def _require_defaults(**arguments: tuple[Any, int]) -> None:
    for name, (value, default) in arguments.items():
        if not np.array_equal(folding.needed_value(value), default):
            raise UnsupportedError(
                f"`{name}` of a diagonal is not supported: TensorFlow 1.15 ignores it, later versions do not"
            )


@export("linalg.diag")
def matrix_diag(
    diagonal: Any,
    name: str | None = "diag",
    k: Any = 0,
    num_rows: Any = -1,
    num_cols: Any = -1,
    padding_value: Any = 0,
) -> Tensor:
    """Makes a diagonal matrix of each vector along the last axis."""
    _require_defaults(
        k=(k, 0), num_rows=(num_rows, -1), num_cols=(num_cols, -1), padding_value=(padding_value, 0)
    )
    return raw.MatrixDiag(diagonal, name=name)


@export("linalg.diag_part")
@of_operators_too
def matrix_diag_part(
    input: Any, name: str | None = "diag_part", k: Any = 0, padding_value: Any = 0
) -> Tensor:
    """`padding_value` is for bands of diagonals; the main one needs none."""
    _require_defaults(k=(k, 0))
    return raw.MatrixDiagPart(input, name=name)


@export("linalg.set_diag")
def matrix_set_diag(input: Any, diagonal: Any, name: str | None = "set_diag", k: Any = 0) -> Tensor:
    _require_defaults(k=(k, 0))
    return raw.MatrixSetDiag(input, diagonal, name=name)


@export("linalg.band_part")
def matrix_band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
    """Zeroes all but `num_lower` diagonals below the main one and `num_upper` above it.

    A negative count keeps them all.
    """
    return raw.MatrixBandPart(input, num_lower, num_upper, name=name)
