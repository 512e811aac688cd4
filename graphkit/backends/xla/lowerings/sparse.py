"""The product of a sparse matrix as a gather and a scatter."""

from __future__ import annotations

from graphkit.backends.xla.registry import lowering
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops.sparse import Product


@lowering("SparseTensorDenseMatMul")
def _matmul(
    xp: Backend,
    a_indices: Array,
    a_values: Array,
    a_shape: Array,
    b: Array,
    *,
    adjoint_a: bool,
    adjoint_b: bool,
) -> Array:
    return Product.of(xp, a_indices, a_values, a_shape, b, adjoint_a, adjoint_b).by_segments(xp)
