"""TensorFlow's kernels for ragged tensors, which take and give the splits first and the values last."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.translation import import_rule
from graphkit.v1.tensors.ragged import factories, rows
from graphkit.v1.tensors.ragged.tensor import RaggedTensor, nested


def _outputs(value: RaggedTensor) -> list[Tensor]:
    return [*value.nested_row_splits, value.flat_values]


@import_rule("RaggedGather")
def _gather(*inputs: Tensor, **attrs: Any) -> list[Tensor]:
    *splits, values, indices = inputs
    return _outputs(rows.gather(nested(values, splits), indices))


@import_rule("RaggedRange")
def _range(
    starts: Tensor, limits: Tensor, deltas: Tensor, *, Tsplits: Any = dtypes.int64, **attrs: Any
) -> list[Tensor]:
    return _outputs(factories.ragged_range(starts, limits, deltas, row_splits_dtype=Tsplits))


@import_rule("RaggedTensorToSparse")
def _to_sparse(*inputs: Tensor, **attrs: Any) -> list[Tensor]:
    return nested(inputs[-1], inputs[:-1]).to_sparse().parts()
