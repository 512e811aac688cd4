"""Ops on tensors in coordinate form, given as indices, values and a dense shape."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.registry import OPS, Array, Fails, Runs, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules
from graphkit.ops.scattering import checked_coordinates


def sizes(indices: Spec, values: Spec, shape: Spec) -> tuple[int | None, int | None]:
    """A sparse tensor's number of entries and rank."""
    count, rank = indices.dims(2, "indices")
    count = rules.equal_size(count, values.dims(1, "values")[0], "The numbers of indices and values")
    return count, rules.equal_size(rank, shape.dims(1, "dense_shape")[0], "The ranks of indices and shape")


def check_shape(xp: Backend, shape: Array) -> None:
    xp.check(shape >= 0, "The sizes of a sparse tensor must be >= 0, but are {}", shape)


def check_order(xp: Backend, indices: Array) -> None:
    """Fail the run unless the indices increase in row-major order."""
    if indices.shape[0] in (0, 1) or not indices.size:
        return
    steps = indices[1:] - indices[:-1]
    if not isinstance(steps.shape[0], int):  # An export's open size may be 0, which argmax does not take.
        steps = xp.concatenate([steps, xp.ones_like(steps, shape=(1, steps.shape[1]))])
    change = xp.take_along_axis(steps, xp.argmax(steps != 0, axis=1)[:, None], 1)[:, 0]
    advice = "Many sparse ops require sorted indices; use tf.sparse.reorder."
    xp.check(change >= 0, f"indices[{{}}] is out of order. {advice}", xp.argmax(change < 0) + 1)
    xp.check(change != 0, "indices[{}] is repeated", xp.argmax(change == 0) + 1)


def _to_dense_rule(indices: Spec, shape: Spec, values: Spec, default: Spec) -> Spec:
    rules.require_integers(indices, "sparse_indices")
    with rules.when_run(result := values.like(rules.requested_shape(shape))):
        default.dims(0, "default_value")
        if indices.shape is not None:
            count, rank = indices.like(indices.shape + (1,) * (2 - indices.rank)).dims(2, "sparse_indices")
            rules.equal_size(rank, shape.dims(1, "output_shape")[0], "The ranks of indices and shape")
            if values.shape != () and not shapes.compatible(values.shape, (count,)):
                raise ValueError("sparse_values must be a scalar, or a vector with one value for each index")
    return result


def _to_dense_grad(node: Operation, g: Tensor) -> Any:
    indices, shape, values, _ = node.inputs
    picked = raw.GatherNd(g, raw.Reshape(indices, [-1, raw.Size(shape)]))
    total = lambda x: raw.Sum(raw.Reshape(x, [-1]), [0])
    return [None, None, rules.unbroadcast(picked, values), total(g) - total(picked)]


@op("SparseToDense", _to_dense_rule, static=[1], same=[2, 3], grad=_to_dense_grad, fails=Fails([0]))
def _sparse_to_dense(
    xp: Backend,
    sparse_indices: Array,
    output_shape: Array,
    sparse_values: Array,
    default_value: Array,
    *,
    validate_indices: bool = True,
) -> Array:
    indices = sparse_indices.reshape(sparse_indices.shape + (1,) * (2 - sparse_indices.ndim))
    key = checked_coordinates(xp, indices, output_shape.tolist())
    if validate_indices:
        check_order(xp, indices)
    dense = xp.full(output_shape.tolist(), default_value, sparse_values.dtype)
    return xp.scatter(dense, key, sparse_values) if indices.shape[0] and dense.size else dense


def _matmul_rule(
    indices: Spec, values: Spec, shape: Spec, b: Spec, *, adjoint_a: bool, adjoint_b: bool
) -> Spec:
    rules.equal_size(sizes(indices, values, shape)[1], 2, "The rank of the sparse matrix and 2")
    rows, inner = (rules.requested_shape(shape) or (None, None))[:: -1 if adjoint_a else 1]
    b_inner, columns = b.dims(2, "The dense matrix")[:: -1 if adjoint_b else 1]
    rules.equal_size(inner, b_inner)
    return b.like((rows, columns))


def _matmul_grad(node: Operation, g: Tensor) -> Any:
    indices, values, shape, b = node.inputs
    adjoint_a, adjoint_b = node.attrs["adjoint_a"], node.attrs["adjoint_b"]
    adjoint = lambda x: rules.conj(raw.Transpose(x, [1, 0])) if adjoint_b else x
    rows, inner = indices[:, int(adjoint_a)], indices[:, 1 - adjoint_a]
    of_values = raw.Sum(raw.GatherV2(g, rows, 0) * rules.conj(raw.GatherV2(adjoint(b), inner, 0)), [1])
    of_b = raw.SparseTensorDenseMatMul(indices, values, shape, g, adjoint_a=not adjoint_a)
    return [None, rules.conj(of_values) if adjoint_a else of_values, None, adjoint(of_b)]


class Product(NamedTuple):
    """The checked factors of a sparse matrix times a dense one, with the adjoints taken."""

    rows: Array
    columns: Array
    values: Array
    shape: list[int]
    dense: Array

    @classmethod
    def of(
        cls,
        xp: Backend,
        indices: Array,
        values: Array,
        shape: Array,
        b: Array,
        adjoint_a: bool,
        adjoint_b: bool,
    ) -> Product:
        sizes = shape.tolist()
        rows, columns = checked_coordinates(xp, indices, sizes)
        if adjoint_a:
            rows, columns, values, sizes = columns, rows, values.conj(), sizes[::-1]
        return cls(rows, columns, values, sizes, b.T.conj() if adjoint_b else b)

    def by_segments(self, xp: Backend) -> Array:
        """Each entry scales a row of the dense matrix, and those of one row are added."""
        if not self.dense.size:
            return xp.zeros((self.shape[0], self.dense.shape[1]), self.dense.dtype)
        terms = self.values[:, None] * xp.take(self.dense, self.columns, 0, mode="clip")
        return xp.apply(OPS["UnsortedSegmentSum"], (terms, self.rows, np.array(self.shape[0])), {})


def _check_entries(
    xp: Backend, indices: Array, values: Spec, shape: Array, b: Spec, **adjoints: bool
) -> None:
    checked_coordinates(xp, indices, shape.tolist())


@op(
    "SparseTensorDenseMatMul",
    _matmul_rule,
    static=[2],
    same=[1, 3],
    grad=_matmul_grad,
    cost=lambda inputs, outputs: inputs[1][0] * outputs[0][1],
    accumulates=True,
    fails=Fails([0], _check_entries),
)
def _matmul(
    xp: Backend,
    a_indices: Array,
    a_values: Array,
    a_shape: Array,
    b: Array,
    *,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
) -> Array:
    product = Product.of(xp, a_indices, a_values, a_shape, b, adjoint_a, adjoint_b)
    if not b.size or b.dtype.char not in "fdFD":
        return product.by_segments(xp)
    from scipy.sparse import coo_matrix

    return coo_matrix((product.values, (product.rows, product.columns)), product.shape) @ product.dense


def _reorder_rule(indices: Spec, values: Spec, shape: Spec) -> list[Spec]:
    count, rank = sizes(indices, values, shape)
    return [indices.like((count, rank)), values.like((count,))]


def _moved_back(node: Operation, _: Any, g: Tensor, *others: Any) -> Any:
    """The gradient of the values, for an op that only moves or drops entries."""
    indices, values, *rest = node.inputs
    count = raw.Size(values)
    sources = getattr(raw, node.type)(indices, raw.Range(0, count, 1), *rest)[1]
    return [None, raw.UnsortedSegmentSum(g, sources, count)]


@op("SparseReorder", _reorder_rule, runs=Runs.HOST, grad=_moved_back)
def _reorder(xp: Backend, input_indices: Array, input_values: Array, input_shape: Array) -> Any:
    order = np.lexsort(input_indices.T[::-1]) if input_indices.size else slice(None)
    return input_indices[order], input_values[order]


def _slice_rule(indices: Spec, values: Spec, shape: Spec, start: Spec, size: Spec) -> list[Spec]:
    rank = sizes(indices, values, shape)[1]
    for bound in (start, size):
        rank = rules.equal_size(rank, *bound.dims(1, "Each of start and size"))
    return [indices.like((None, rank)), values.like((None,)), shape.like((rank,))]


@op("SparseSlice", _slice_rule, runs=Runs.HOST, grad=_moved_back)
def _slice(xp: Backend, indices: Array, values: Array, shape: Array, start: Array, size: Array) -> Any:
    inside = ((indices >= start) & (indices < start + size)).all(axis=1)
    return indices[inside] - start, values[inside], np.clip(shape - start, 0, size)


def _reshape_rule(indices: Spec, shape: Spec, new_shape: Spec) -> list[Spec]:
    count, rank = indices.dims(2, "indices")
    rules.equal_size(rank, *shape.dims(1, "dense_shape"))
    new_rank = new_shape.dims(1, "The new shape")
    return [indices.like((count, *new_rank)), shape.like(new_rank)]


@op("SparseReshape", _reshape_rule, runs=Runs.HOST, grad=None)
def _reshape(xp: Backend, input_indices: Array, input_shape: Array, new_shape: Array) -> Any:
    total, given = math.prod(input_shape.tolist()), math.prod(new_shape[new_shape != -1].tolist())
    shape = np.where(new_shape == -1, total // max(given, 1), new_shape)
    fits = (new_shape == -1).sum() <= 1 and (shape >= 0).all() and math.prod(shape.tolist()) == total
    xp.check(fits, f"Cannot reshape a SparseTensor of shape {input_shape} to {new_shape}")
    if np.array_equal(shape, input_shape):
        return input_indices, shape
    strides = lambda sizes: np.cumprod(np.append(sizes, 1)[::-1])[::-1][1:]
    flat = input_indices @ strides(input_shape)
    return flat[:, None] // strides(shape) % shape, shape


def _fill_rule(indices: Spec, values: Spec, shape: Spec, default: Spec) -> list[Spec]:
    count, rank = sizes(indices, values, shape)
    default.dims(0, "default_value")
    rows = Spec(dtypes.bool, (shape.partial[0] if shape.partial else None,))
    return [indices.like((None, rank)), values.like((None,)), rows, indices.like((count,))]


def _fill_grad(node: Operation, _: Any, g: Tensor, *others: Any) -> Any:
    kept = raw.GatherV2(g, node.outputs[3], 0)
    return [None, kept, None, raw.Sum(g, [0]) - raw.Sum(kept, [0])]


@op("SparseFillEmptyRows", _fill_rule, static=[2], same=[1, 3], runs=Runs.HOST, grad=_fill_grad)
def _fill_empty_rows(
    xp: Backend, indices: Array, values: Array, dense_shape: Array, default_value: Array
) -> Any:
    xp.check(dense_shape.size > 0, "The sparse tensor must be at least rank 1")
    check_shape(xp, dense_shape)
    xp.check_range(indices[:, 0], dense_shape[0], "indices[:, 0]")
    empty = np.bincount(indices[:, 0], minlength=dense_shape[0]) == 0
    added = np.pad(np.argwhere(empty), ((0, 0), (0, dense_shape.size - 1)))
    all_indices = np.concatenate([indices, added])
    all_values = np.concatenate([values, np.broadcast_to(default_value, len(added))])
    order = np.argsort(all_indices[:, 0], kind="stable")
    return all_indices[order], all_values[order], empty, np.argsort(order)[: len(values)]
