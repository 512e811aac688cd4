"""Import rules for ops whose public functions graphkit composes from other ops."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import constant
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.assembly import Assembly
from graphkit.graphdef.signatures import signature
from graphkit.graphdef.translation import IMPORT_RULES, import_rule
from graphkit.v1.image import geometry, resampling
from graphkit.v1.state.assignments import is_assignable
from graphkit.v1.tensors import linalg_solvers, segments, sparse, sparse_math
from graphkit.v1.tensors.control_flow import while_loop
from graphkit.v1.train.training_ops import UPDATES


@import_rule("Bincount")
def _bincount(values: Tensor, size: Tensor, weights: Tensor) -> Tensor:
    """No weights at all stand for weights of one."""
    values, weights = raw.Reshape(values, [-1]), raw.Reshape(weights, [-1])
    ones = raw.Fill([raw.Size(values) - raw.Size(weights)], constant(1, weights.dtype))
    return segments.bincount(values, raw.ConcatV2(weights, ones, 0), size, size)


@import_rule("SparseConcat")
def _sparse_concat(*parts: Tensor, concat_dim: int, N: int) -> Any:
    return sparse.sparse_concat(concat_dim, [SparseTensor(*parts[i::N]) for i in range(N)]).parts()


@import_rule("SparseSplit")
def _sparse_split(axis: Tensor, *parts: Tensor, num_split: int) -> Any:
    pieces = sparse.sparse_split(sp_input=SparseTensor(*parts), num_split=num_split, axis=axis)
    return [piece.parts()[i] for i in range(3) for piece in pieces]


@import_rule("TridiagonalMatMul")
def _tridiagonal_product(above: Tensor, main: Tensor, below: Tensor, rhs: Tensor) -> Tensor:
    return linalg_solvers.tridiagonal_matmul(raw.ConcatV2(above, main, below, -2), rhs)


@import_rule("ExtractGlimpse")
def _glimpse(*inputs: Tensor, centered: bool, normalized: bool, uniform_noise: bool, noise: str) -> Tensor:
    if noise not in (("", "uniform") if uniform_noise else ("", "uniform", "gaussian", "zero")):
        raise ValueError(f"Its noise cannot be {noise!r}")
    images, size, offsets = inputs
    noise = noise or ("uniform" if uniform_noise else "gaussian")
    return geometry.glimpse(images, size, offsets, centered, normalized, noise, None)


import_rule("ScaleAndTranslate")(resampling.scale_and_translate)


@import_rule("For")
def _for(start: Tensor, limit: Tensor, delta: Tensor, *values: Tensor, body: Any, assembly: Assembly) -> Any:
    def step(turn: Tensor, *old: Tensor) -> list[Tensor]:
        return [
            turn + 1,
            *assembly.library.call(assembly, body.name, [start + turn * delta, *old])[: len(old)],
        ]

    count, free = raw.Size(raw.Range(start, limit, delta)), [TensorShape(None)] * len(values)
    return while_loop(lambda turn, *_: turn < count, step, [0, *values], [TensorShape([]), *free])[1:]


def _update(op_type: str, apply: Callable[..., Any]) -> Callable[..., Any]:
    known = signature(op_type)
    written = [x.is_ref or x.type is dtypes.resource for x in known.inputs] if known else []

    def rule(*inputs: Any, **attrs: Any) -> Any:
        for x in itertools.compress(inputs, written):
            if not is_assignable(x):
                raise ValueError(f"{op_type} writes to {x!r:.200}, which is not a variable")
        return apply(*inputs, **attrs)

    return rule


def _sparse_reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def rule(*inputs: Tensor, keep_dims: bool) -> Any:
        found = function(SparseTensor(*inputs[:3]), inputs[3], keep_dims)
        return found.parts() if isinstance(found, SparseTensor) else found

    return rule


def _on_values(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs: function(SparseTensor(*inputs[:3]), *inputs[3:]).values


def _on_pair(function: Callable[..., Any], outputs: int) -> Callable[..., Any]:
    return lambda *xs: function(SparseTensor(*xs[:3]), SparseTensor(*xs[3:6]), *xs[6:]).parts()[:outputs]


def _set_operation(a: Tensor, *b: Tensor, set_operation: str, validate_indices: bool) -> Any:
    other = SparseTensor(*b) if len(b) == 3 else b[0]
    return sparse_math._set_operation(a, other, set_operation, validate_indices).parts()


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "DenseToDenseSetOperation": _set_operation,
    "DenseToSparseSetOperation": _set_operation,
    "SparseAdd": _on_pair(sparse_math.sparse_add, 3),
    "SparseSparseMaximum": _on_pair(sparse_math.sparse_maximum, 2),
    "SparseSparseMinimum": _on_pair(sparse_math.sparse_minimum, 2),
    "SparseSoftmax": _on_values(sparse_math.sparse_softmax),
    "SparseDenseCwiseAdd": _on_values(sparse_math.sparse_dense_cwise_add),
    "SparseDenseCwiseMul": _on_values(lambda a, b: a * b),
    "SparseDenseCwiseDiv": _on_values(lambda a, b: a / b),
    "SparseReduceSum": _sparse_reduction(sparse_math.sparse_reduce_sum),
    "SparseReduceMax": _sparse_reduction(sparse_math.sparse_reduce_max),
    "SparseReduceSumSparse": _sparse_reduction(sparse_math.sparse_reduce_sum_sparse),
    "SparseReduceMaxSparse": _sparse_reduction(sparse_math.sparse_reduce_max_sparse),
}
IMPORT_RULES.update(_FUNCTIONS)
IMPORT_RULES.update({op_type: _update(op_type, apply) for op_type, apply in UPDATES.items()})
