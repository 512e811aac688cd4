"""`tf.sparse`: making sparse tensors and moving their entries."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding, shapes
from graphkit.graph.build import raw
from graphkit.graph.composite import IndexedSlices, SparseTensor
from graphkit.graph.convert import constant, convert_to_tensor, index_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.registry import OPS, Spec
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, checks, indexing, sorting

as_sparse = SparseTensor.from_value
_KEYWORDS_ONLY: Any = object()


def _longs(value: Any) -> Tensor:
    return arrays.to_int64(index_tensor(value))


@export("sparse.placeholder")
def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    """An input that is a SparseTensor. Feed it a `SparseTensorValue`, or `(indices, values, shape)`."""

    def part(label: str, dtype: Any, shape: shapes.Shape) -> Tensor:
        return raw.Placeholder(dtype=as_dtype(dtype), shape=shape, name=name and f"{name}/{label}")

    if isinstance(shape, Tensor):
        dense_shape = _longs(shape)
    else:
        listed = isinstance(shape, (list, tuple, np.ndarray))
        sizes = shapes.plain([None if n == -1 else n for n in shape] if listed else shape)
        if shapes.is_known(sizes):
            dense_shape = constant(sizes, dtypes.int64, name=name and f"{name}/shape")
        else:
            dense_shape = part("shape", dtypes.int64, (None if sizes is None else len(sizes),))
    values = part("values", dtype, (None,))
    return SparseTensor(part("indices", dtypes.int64, (None, *dense_shape.spec.dims(1))), values, dense_shape)


@export("sparse.from_dense")
def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    with name_scope(name, "dense_to_sparse", [tensor]):
        tensor = convert_to_tensor(tensor)
        indices = raw.Where(raw.NotEqual(tensor, arrays.zeros([], tensor.dtype)))
        return SparseTensor(
            indices, raw.GatherNd(tensor, indices), arrays.shape(tensor, out_type=dtypes.int64)
        )


@export("sparse.eye")
def sparse_eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = dtypes.float32, name: str | None = None
) -> SparseTensor:
    with name_scope(name, "eye", [num_rows, num_columns]):
        rows, columns = _longs(num_rows), _longs(num_rows if num_columns is None else num_columns)
        steps = arrays.range(raw.Minimum(rows, columns))
        return SparseTensor(raw.Pack(steps, steps, axis=1), arrays.ones_like(steps, dtype), [rows, columns])


@export("sparse_to_dense")
def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "SparseToDense", [sparse_indices, output_shape, sparse_values]) as scope:
        indices = index_tensor(sparse_indices, "sparse_indices")
        shape = convert_to_tensor(output_shape, name="output_shape", dtype_hint=indices.dtype)
        return raw.SparseToDense(
            indices, shape, sparse_values, default_value, validate_indices=bool(validate_indices), name=scope
        )


@export("sparse.to_dense")
def sparse_tensor_to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    x = as_sparse(sp_input)
    default = rules.zero(x.dtype.numpy) if default_value is None else default_value
    return sparse_to_dense(x.indices, x.dense_shape, x.values, default, validate_indices, name)


@export("sparse.to_indicator")
def sparse_to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> Tensor:
    ids = as_sparse(sp_input)
    with name_scope(name, "SparseToIndicator", [ids]) as scope:
        ones = SparseTensor(ids.indices, arrays.ones_like(ids.values, dtypes.bool), ids.dense_shape)
        return sparse_tensor_to_dense(
            sparse_merge(ids, ones, vocab_size, already_sorted=True), False, False, scope
        )


@export("sparse.merge")
def sparse_merge(
    sp_ids: Any, sp_values: Any, vocab_size: Any, name: str | None = None, already_sorted: bool = False
) -> SparseTensor:
    many = isinstance(sp_ids, list) or type(sp_ids) is tuple
    if many != (isinstance(vocab_size, (list, tuple))):
        raise TypeError("vocab_size must be a list exactly when sp_ids is one")
    all_ids, sizes = (
        ([as_sparse(x) for x in sp_ids], vocab_size) if many else ([as_sparse(sp_ids)], [vocab_size])
    )
    if len(all_ids) != len(sizes):
        raise ValueError("sp_ids and vocab_size have to have equal lengths.")
    with name_scope(name, "SparseMerge", all_ids):
        indices = raw.ConcatV2(all_ids[0].indices[:, :-1], *[_longs(x.values)[:, None] for x in all_ids], 1)
        shape = raw.ConcatV2(all_ids[0].dense_shape[:-1], [_longs(size) for size in sizes], 0)
        merged = SparseTensor(indices, as_sparse(sp_values).values, shape)
        return merged if already_sorted else sparse_reorder(merged)


@export("sparse.reorder")
def sparse_reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    x = as_sparse(sp_input)
    indices, values = raw.SparseReorder(*x.parts(), name=name)
    return SparseTensor(indices, values, x.dense_shape)


@export("sparse.reshape")
def sparse_reshape(sp_input: Any, shape: Any, name: str | None = None) -> SparseTensor:
    x = as_sparse(sp_input)
    with name_scope(name, "SparseReshape", [x]) as scope:
        shape = _longs(shape)
        indices, new_shape = raw.SparseReshape(x.indices, x.dense_shape, shape, name=scope)
        try:
            (known,) = OPS["Reshape"].infer([Spec(x.dtype, x.shape.plain), folding.known_spec(shape)], {})
        except ValueError:
            if x.shape.is_fully_defined():
                raise
            known = Spec(x.dtype, None)
        if known.shape:  # Keep what is known of the sizes visible.
            new_shape = [new_shape[axis] if size is None else size for axis, size in enumerate(known.shape)]
        return SparseTensor(indices, x.values, new_shape)


@export("sparse.expand_dims")
def sparse_expand_dims(sp_input: Any, axis: Any = None, name: str | None = None) -> SparseTensor:
    x = as_sparse(sp_input)
    with name_scope(name, "expand_dims", [x]):
        axis = arrays.to_int32(-1 if axis is None else axis) % (arrays.rank(x) + 1)
        zeros = arrays.zeros([arrays.shape(x.indices)[0], 1], dtypes.int64)
        indices = raw.ConcatV2(x.indices[:, :axis], zeros, x.indices[:, axis:], 1)
        return SparseTensor(
            indices, x.values, raw.ConcatV2(x.dense_shape[:axis], [1], x.dense_shape[axis:], 0)
        )


@export("sparse.transpose")
def sparse_transpose(sp_input: Any, perm: Any = None, name: str | None = None) -> SparseTensor:
    x = as_sparse(sp_input)
    with name_scope(name, "SparseTranspose", [x]):
        perm = arrays.range(arrays.rank(x))[::-1] if perm is None else perm
        indices, shape = indexing.gather(x.indices, perm, axis=1), indexing.gather(x.dense_shape, perm)
        return sparse_reorder(SparseTensor(indices, x.values, shape))


@export("sparse.concat")
def sparse_concat(
    axis: Any,
    sp_inputs: Any,
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: Any = None,
    expand_nonconcat_dims: Any = None,
) -> SparseTensor:
    axis = arrays.either("axis", axis, "concat_dim", concat_dim)
    parts = [as_sparse(x) for x in sp_inputs]
    if len(parts) == 1:
        return parts[0]
    with name_scope(name, "SparseConcat", parts):
        rank = arrays.rank(parts[0])
        along = raw.Equal(arrays.range(rank), arrays.range(rank)[axis])
        all_sizes = raw.Pack(*[x.dense_shape for x in parts])
        lengths, largest = all_sizes * arrays.to_int64(along), raw.Max(all_sizes, [0])
        agree = along | raw.Equal(all_sizes, largest) | bool(expand_nonconcat_dim or expand_nonconcat_dims)
        message = ["Input shapes must match but along the axis; they are", all_sizes]
        with control_dependencies([raw.Assert(raw.All(agree, [0, 1]), *message, summarize=-1)]):
            starts = itertools.accumulate(arrays.unstack(lengths), initial=arrays.zeros_like(largest))
            indices = raw.ConcatV2(*[x.indices + start for x, start in zip(parts, starts)], 0)
            values = raw.ConcatV2(*[x.values for x in parts], 0)
        return sparse_reorder(
            SparseTensor(indices, values, raw.SelectV2(along, raw.Sum(lengths, [0]), largest))
        )


@export("sparse.slice")
def sparse_slice(sp_input: Any, start: Any, size: Any, name: str | None = None) -> SparseTensor:
    x = as_sparse(sp_input)
    with name_scope(name, "SparseSlice", [x]) as scope:
        return SparseTensor(*raw.SparseSlice(*x.parts(), _longs(start), _longs(size), name=scope))


@export("sparse.split")
def sparse_split(
    keyword_required: Any = _KEYWORDS_ONLY,
    sp_input: Any = None,
    num_split: Any = None,
    axis: Any = None,
    name: str | None = None,
    split_dim: Any = None,
) -> list[SparseTensor]:
    axis = arrays.either("axis", axis, "split_dim", split_dim)
    if keyword_required is not _KEYWORDS_ONLY or any(x is None for x in (sp_input, num_split, axis)):
        raise ValueError("tf.sparse_split needs sp_input, num_split and axis, all as keyword arguments")
    x = as_sparse(sp_input)
    with name_scope(name, "SparseSplit", [x]):
        axes = arrays.range(arrays.rank(x))
        along, total = raw.Equal(axes, axes[axis]), x.dense_shape[axis]
        edges = [total // num_split * i + raw.Minimum(total % num_split, i) for i in range(num_split + 1)]
        return [
            sparse_slice(x, raw.SelectV2(along, start, 0), raw.SelectV2(along, stop - start, x.dense_shape))
            for start, stop in itertools.pairwise(edges)
        ]


@export("sparse.retain")
def sparse_retain(sp_input: Any, to_retain: Any) -> SparseTensor:
    """A SparseTensor of the same shape, with only the entries for which `to_retain` is true."""
    x = as_sparse(sp_input)
    to_retain = convert_to_tensor(to_retain)
    shapes.merge(to_retain.spec.dims(1, "to_retain"), x.values.spec.shape)
    kept = raw.Where(raw.Reshape(to_retain, [-1]))[:, 0]
    return SparseTensor(indexing.gather(x.indices, kept), indexing.gather(x.values, kept), x.dense_shape)


@export("sparse.reset_shape")
def sparse_reset_shape(sp_input: Any, new_shape: Any = None) -> SparseTensor:
    x = as_sparse(sp_input)
    if new_shape is None:
        return SparseTensor(x.indices, x.values, raw.Maximum(raw.Max(x.indices, [0]) + 1, 0))
    shape = _longs(new_shape)
    shapes.merge(shape.spec.shape, x.dense_shape.spec.shape)
    if folding.constant_value(raw.All(shape >= x.dense_shape, [0])) == np.False_:
        raise ValueError(f"The new shape must be at least as large as {x.shape} along every axis")
    with control_dependencies([checks.assert_less_equal(x.dense_shape, shape)]):
        return SparseTensor(x.indices, x.values, raw.Identity(shape))


@export("sparse.fill_empty_rows")
def sparse_fill_empty_rows(
    sp_input: Any, default_value: Any, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    x = as_sparse(sp_input)
    indices, values, empty, _ = raw.SparseFillEmptyRows(*x.parts(), default_value, name=name)
    return SparseTensor(indices, values, x.dense_shape), empty


@export("sparse.mask")
def sparse_mask(a: IndexedSlices, mask_indices: Any, name: str | None = None) -> IndexedSlices:
    with name_scope(name, "sparse_mask", [a, mask_indices]):
        indices, kept = sorting.setdiff1d(a.indices, mask_indices)
        return IndexedSlices(indexing.gather(a.values, kept), indices, a.dense_shape)
