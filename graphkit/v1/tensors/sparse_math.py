"""`tf.sparse` and `tf.sets`: arithmetic on sparse tensors, and their operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor, convert_to_tensor_or_composite
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors import arrays, indexing, sparse
from graphkit.v1.tensors.sparse import as_sparse


@export("sparse.matmul")
def sparse_tensor_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The dense product of a sparse matrix and a dense one. Only the first may be sparse."""
    a = as_sparse(sp_a)
    with name_scope(name, "SparseTensorDenseMatMul", [a, b]):
        return raw.SparseTensorDenseMatMul(
            *a.parts(), b, adjoint_a=bool(adjoint_a), adjoint_b=bool(adjoint_b)
        )


def _distinct(indices: Tensor, shape: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The distinct rows of `indices` in order, each row's place among them, and their number."""
    rows, places = raw.UniqueV2(indices, [0])
    # TensorFlow 1 infers the wrong rank for both, so an exported graph must not rely on their shapes.
    places = raw.Reshape(places, [-1])
    count = raw.Size(raw.Unique(places)[0])
    rows = raw.Reshape(rows, [count, raw.Size(shape)])
    rows, order = raw.SparseReorder(rows, arrays.range(count), shape)
    return rows, indexing.gather(raw.InvertPermutation(order), places), count


def _same_shape(a: Tensor, b: Tensor) -> Any:
    same = raw.All(raw.Equal(a, b), [0])
    return control_dependencies([raw.Assert(same, "Operands' shapes do not match:", a, b, summarize=-1)])


def _on_union(function: Callable[..., Tensor], a: Any, b: Any) -> SparseTensor:
    """An elementwise function of two sparse tensors, wherever either has an entry."""
    a, b = as_sparse(a), as_sparse(b)
    a.shape.assert_is_compatible_with(b.shape)
    with _same_shape(a.dense_shape, b.dense_shape):
        indices, places, count = _distinct(raw.ConcatV2(a.indices, b.indices, 0), a.dense_shape)
    middle = arrays.size(a.values)
    left = raw.UnsortedSegmentSum(a.values, places[:middle], count)
    right = raw.UnsortedSegmentSum(b.values, places[middle:], count)
    return SparseTensor(indices, function(left, right), a.dense_shape)


@export("sparse.add")
def sparse_add(a: Any, b: Any, threshold: Any = None, thresh: Any = None) -> Any:
    threshold = arrays.either("threshold", threshold, "thresh", thresh)
    a, b = sorted(map(convert_to_tensor_or_composite, (a, b)), key=lambda x: not isinstance(x, SparseTensor))
    if not isinstance(a, SparseTensor):
        raise TypeError("At least one input should be SparseTensor; do you mean to use tf.add()?")
    with name_scope(None, "SparseAdd", [a, b]):
        if not isinstance(b, SparseTensor):
            with _same_shape(a.dense_shape, arrays.shape(b, out_type=dtypes.int64)):
                return raw.TensorScatterAdd(b, a.indices, a.values)
        total = _on_union(raw.AddV2, a, b)
        return total if threshold is None else sparse.sparse_retain(total, ~(abs(total.values) < threshold))


@export("sparse.maximum")
def sparse_maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    with name_scope(name, "SparseSparseMaximum", [sp_a, sp_b]):
        return _on_union(raw.Maximum, sp_a, sp_b)


@export("sparse.minimum")
def sparse_minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    with name_scope(name, "SparseSparseMinimum", [sp_a, sp_b]):
        return _on_union(raw.Minimum, sp_a, sp_b)


@export("sparse.softmax")
def sparse_softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    x = as_sparse(sp_input)
    with name_scope(name, "SparseSoftmax", [x]):
        _, rows, count = _distinct(x.indices[:, :-1], x.dense_shape[:-1])
        largest = raw.StopGradient(raw.UnsortedSegmentMax(x.values, rows, count))
        weights = raw.Exp(x.values - indexing.gather(largest, rows))
        totals = indexing.gather(raw.UnsortedSegmentSum(weights, rows, count), rows)
        return SparseTensor(x.indices, weights / totals, x.dense_shape)


def _reduced(how: str, x: SparseTensor, axis: Any, keepdims: Any, to_dense: bool) -> Any:
    """Reduce the entries that are present."""
    axes = arrays.range(arrays.rank(x))
    chosen = axes if axis is None else raw.Reshape(arrays.to_int32(index_tensor(axis)), [-1])
    chosen = indexing.gather(axes, raw.SelectV2(chosen < 0, chosen + arrays.rank(x), chosen))
    gone = raw.Any(raw.Equal(axes[:, None], chosen), [1])
    indices, shape = raw.SelectV2(gone, 0, x.indices), raw.SelectV2(gone, 1, x.dense_shape)
    kept = axes if keepdims else _false_places(gone)
    new_shape = indexing.gather(shape, kept)
    if to_dense and how == "Sum":
        return raw.Reshape(raw.ScatterNd(indices, x.values, shape), new_shape)
    indices, places, count = _distinct(indices, shape)
    values = getattr(raw, f"UnsortedSegment{how}")(x.values, places, count)
    if to_dense:
        return raw.Reshape(raw.ScatterNd(indices, values, shape), new_shape)
    return SparseTensor(indexing.gather(indices, kept, axis=1), values, new_shape)


def _false_places(flags: Tensor) -> Tensor:
    """Like `where(~flags)`, but known early if the flags are."""
    free = arrays.to_int32(~flags)
    return raw.TopKV2(free, raw.Sum(free, [0]))[1]


def _reducer(how: str, public: str, to_dense: bool) -> Callable[..., Any]:
    def function(
        sp_input: Any,
        axis: Any = None,
        keepdims: Any = None,
        reduction_axes: Any = None,
        keep_dims: Any = None,
    ) -> Any:
        axis = arrays.either("axis", axis, "reduction_axes", reduction_axes)
        keepdims = arrays.either("keepdims", keepdims, "keep_dims", keep_dims)
        with name_scope(None, f"SparseReduce{how}", [sp_input]):
            return _reduced(how, as_sparse(sp_input), axis, keepdims, to_dense)

    return export_as(public, function)


sparse_reduce_sum = _reducer("Sum", "sparse_reduce_sum", to_dense=True)
sparse_reduce_max = _reducer("Max", "sparse_reduce_max", to_dense=True)
sparse_reduce_sum_sparse = _reducer("Sum", "sparse_reduce_sum_sparse", to_dense=False)
sparse_reduce_max_sparse = _reducer("Max", "sparse_reduce_max_sparse", to_dense=False)


def with_dense(function: Callable[..., Tensor], label: str) -> Callable[..., SparseTensor]:
    """An operator between the entries of a sparse tensor and a dense one that broadcasts to its shape."""

    def operator(x: SparseTensor, dense: Any) -> SparseTensor:
        with name_scope(None, label, [x]):
            dense = convert_to_tensor(dense, x.dtype, "y")
            if dense.spec.shape != ():
                sizes = arrays.shape(dense, out_type=dtypes.int64)
                first = arrays.rank(x) - arrays.rank(dense)
                with _same_shape(
                    raw.SelectV2(raw.Equal(sizes, 1), x.dense_shape[first:], sizes), x.dense_shape[first:]
                ):
                    dense = raw.GatherNd(dense, x.indices[:, first:] * arrays.to_int64(sizes > 1))
            return SparseTensor(x.indices, function(x.values, dense), x.dense_shape)

    return operator


@export("python.ops.sparse_ops.sparse_dense_cwise_add")
def sparse_dense_cwise_add(sp_t: SparseTensor, dense_t: Any) -> SparseTensor:
    return with_dense(raw.AddV2, "add")(sp_t, dense_t)


def _as_sets(x: Any) -> SparseTensor:
    x = convert_to_tensor_or_composite(x)
    if x.dtype.kind not in "iuS":
        raise TypeError(f"Sets hold integers or strings, not {x.dtype.name}")
    if isinstance(x, SparseTensor):
        return x
    everywhere = raw.Where(arrays.ones_like(x, dtypes.bool))
    return SparseTensor(everywhere, raw.Reshape(x, [-1]), arrays.shape(x, out_type=dtypes.int64))


def _set_operation(a: Any, b: Any, operation: str, validate: bool) -> SparseTensor:
    parts = [*_as_sets(a).parts(), *_as_sets(b).parts()]
    return SparseTensor(
        *raw.SparseToSparseSetOperation(*parts, set_operation=operation, validate_indices=validate)
    )


@export("sets.size")
def set_size(a: Any, validate_indices: bool = True) -> Tensor:
    return raw.SetSize(*_as_sets(as_sparse(a)).parts(), validate_indices=validate_indices)


@export("sets.intersection")
def set_intersection(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    return _set_operation(a, b, "intersection", validate_indices)


@export("sets.union")
def set_union(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    return _set_operation(a, b, "union", validate_indices)


@export("sets.difference")
def set_difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> SparseTensor:
    return _set_operation(a, b, "a-b" if aminusb else "b-a", validate_indices)


@export("edit_distance")
def edit_distance(
    hypothesis: Any, truth: Any, normalize: bool = True, name: str | None = "edit_distance"
) -> Tensor:
    """The Levenshtein distance between the rows of two SparseTensors, by default over the length of the
    truth.
    """
    parts = [*as_sparse(hypothesis).parts(), *as_sparse(truth).parts()]
    return raw.EditDistance(*parts, normalize=bool(normalize), name=name)
