"""Slices, `[]`, gathers, scatters and masks."""

from __future__ import annotations

import builtins
import contextlib
import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.eager.tensors import EagerTensor
from graphkit.graph import build, dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor, index_tensor, is_symbolic, size_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import beside, executing_eagerly, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.v1.api import export, export_value
from graphkit.v1.tensors import arrays

export_value("newaxis", None)
_WHOLE = builtins.slice(None)


def _spelt_out(x: Tensor, begin: Tensor, size: Tensor) -> Tensor:
    """`size` without a -1, if it has those only where the offset is constant and other offsets are not."""
    starts, lengths = (
        rules.vector(folding.known_spec(v), "Each of begin and size") or [] for v in (begin, size)
    )
    if None not in starts or -1 not in lengths or len(starts) != len(lengths):
        return size
    totals, given = arrays.sizes_of(x, len(starts)), size.op.inputs if size.op.type == "Pack" else size
    sizes = [
        raw.Maximum(total - start, 0) if length == -1 and start is not None else given[axis]
        for axis, (total, start, length) in enumerate(zip(totals, starts, lengths))
    ]
    return convert_to_tensor(sizes, size.dtype)


@export("slice")
def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    """The block of a tensor that starts at `begin` and has the shape `size`. A size of -1 reaches the end."""
    with name_scope(name, "Slice", [input_, begin, size]) as scope:
        x, begin = convert_to_tensor(input_, name="input"), index_tensor(begin, "begin")
        return raw.Slice(x, begin, _spelt_out(x, begin, index_tensor(size, "size")), name=scope)


@export("strided_slice")
def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    masks = dict(
        begin_mask=begin_mask,
        end_mask=end_mask,
        ellipsis_mask=ellipsis_mask,
        new_axis_mask=new_axis_mask,
        shrink_axis_mask=shrink_axis_mask,
    )
    with name_scope(name, "StridedSlice", [input_]) as scope:
        begin, end = index_tensor(begin, "begin"), index_tensor(end, "end")
        strides = arrays.ones_like(begin) if strides is None else index_tensor(strides, "strides")
        result = raw.StridedSlice(input_, begin, end, strides, name=scope, **masks)

    def assign(val: Any, name: str | None = None) -> Tensor:
        if var is None:
            raise ValueError("Sliced assignment is only supported for variables")
        name = name or f"{result.op.name}/_assign"
        written = raw.StridedSliceAssign(var, begin, end, strides, val, name=name, **masks)
        return var if written.is_eager else written

    if var is not None:
        result.assign = assign
    return result


def _index(item: Any) -> Any:
    """One index or bound, as an int or a scalar tensor."""
    if type(item) is int:
        return item
    if is_symbolic(item) and not isinstance(item, (list, tuple)):
        item = convert_to_tensor(item)
        if item.dtype.is_integer and item.spec.rank in (None, 0):
            return item
    elif hasattr(item, "__index__") and np.ndim(item) == 0 and not isinstance(item, (bool, np.bool_)):
        return operator.index(item)
    raise TypeError(
        "Only integers, slices (`:`), ellipsis (`...`), tf.newaxis (`None`) and scalar tf.int32/tf.int64 "
        f"tensors are valid indices, got {item!r}; use tf.gather for a list of indices"
    )


def _varies(index: Any) -> bool:
    return isinstance(index, Tensor) and folding.constant_value(index) is None


def _subscript(x: Tensor, key: list[Any], var: Any, name: str | None) -> Any:
    """One StridedSlice node for a key whose indices are ints and tensors."""
    (begin, end, strides), masks = _bounds(key)
    return strided_slice(x, begin, end, strides, **masks, var=var, name=name)


def _bounds(key: Sequence[Any]) -> tuple[list[Tensor], dict[str, Any]]:
    """The begin, end and strides of a StridedSlice, and its masks."""
    masks = dict.fromkeys(("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"), 0)
    rows: list[tuple[Any, ...]] = []
    for i, item in enumerate(key):
        if isinstance(item, builtins.slice):
            masks["begin_mask"] |= (item.start is None) << i
            masks["end_mask"] |= (item.stop is None) << i
            given = (item.start, 0), (item.stop, 0), (item.step, 1)
            rows.append(tuple(default if bound is None else bound for bound, default in given))
        elif item is None or item is ...:
            masks["new_axis_mask" if item is None else "ellipsis_mask"] |= 1 << i
            rows.append((0, 0, 1))
        else:
            masks["shrink_axis_mask"] |= 1 << i
            rows.append((item, item + 1, 1))
    wide = any(b.dtype.size == 8 if isinstance(b, Tensor) else abs(b) >= 2**31 for row in rows for b in row)
    dtype = dtypes.int64 if wide else dtypes.int32
    return [convert_to_tensor([row[i] for row in rows], dtype, "stack") for i in range(3)], masks


@functools.lru_cache(1024)
def _eager_bounds(*key: Any) -> tuple[list[Tensor], dict[str, Any]]:
    return _bounds([builtins.slice(*item) if type(item) is tuple else item for item in key])


def _literal(key: Any) -> list[Any] | None:
    """A key that Python has written out, as loops do at each turn, with tuples for its slices."""
    found = []
    for item in key if type(key) is tuple else (key,):
        parts = (item.start, item.stop, item.step) if type(item) is builtins.slice else (item,)
        if not all([type(part) is int or part is None for part in parts]) and item is not ...:
            return None
        found.append(parts if len(parts) == 3 else item)
    return found


def _parsed(item: Any) -> Any:
    if isinstance(item, builtins.slice):
        if item.start is item.stop is item.step is None:
            return item
        bounds = (item.start, item.stop, item.step)
        unknown = [bound is None or getattr(bound, "value", 0) is None for bound in bounds]
        return builtins.slice(*[None if absent else _index(bound) for bound, absent in zip(bounds, unknown)])
    return item if item is None or item is ... else _index(item)


def _is_window(item: Any) -> bool:
    """Whether both ends of a slice move, so that its length may well stay the same."""
    return (
        isinstance(item, builtins.slice) and item.step is None and _varies(item.start) and _varies(item.stop)
    )


def _is_successor(stop: Tensor, start: Tensor) -> bool:
    terms = stop.op.inputs if stop.op.type in ("Add", "AddV2") else []
    return start in terms and any(folding.constant_value(term) == 1 for term in terms)


def _window(item: builtins.slice, size: Any) -> tuple[Tensor, Any]:
    """The offset and length of a slice, cut to the axis as in Python."""
    ends, size = [arrays.to_int64(i) for i in (item.start, item.stop)], arrays.to_int64(size)
    start, stop = (raw.SelectV2(i < 0, i + size, i) for i in ends)
    in_loop = start.op.region and any(region.kind == "loop" for region in start.op.region.lineage())
    if in_loop and _is_successor(item.stop, item.start):
        return start, 1  # A loop compiles whole only if its sizes are fixed, so this one must lie inside.
    start, stop = (raw.Minimum(raw.Maximum(i, 0), size) for i in (start, stop))
    return start, raw.Maximum(stop - start, 0)


def _without_offsets(x: Tensor, items: list[Any]) -> tuple[Tensor, list[Any]]:
    """Take run-time indices and windows by nodes of their own, which need no compile for each offset."""
    if any(map(_varies, items)) and any(isinstance(i, builtins.slice) and i != _WHOLE for i in items):
        indices = [i if i is ... or _varies(i) else _WHOLE for i in items if i is not None]
        x, items = _subscript(x, indices, None, None), [item for item in items if not _varies(item)]
    axes = [item for item in items if item is not None]
    if not any(map(_is_window, items)) or x.spec.rank is None or len(axes) - axes.count(...) > x.spec.rank:
        return x, items
    at = axes.index(...) if ... in axes else len(axes)
    axes[at : at + 1] = [_WHOLE] * (x.spec.rank - len(axes) + (at < len(axes)))
    spans = [_window(item, n) if _is_window(item) else (0, n) for item, n in zip(axes, arrays.sizes_of(x))]
    begin, size = (convert_to_tensor(column, dtypes.int64) for column in zip(*spans))
    return raw.Slice(x, begin, size), [_WHOLE if _is_window(item) else item for item in items]


def getitem(operand: Any, key: Any) -> Tensor:
    if type(operand) is EagerTensor and executing_eagerly() and (literal := _literal(key)):
        bounds, masks = _eager_bounds(*literal)
        return raw.StridedSlice(operand, *bounds, **masks)
    if isinstance(key, (bool, Tensor, np.ndarray)) and as_dtype(getattr(key, "dtype", bool)).is_bool:
        return boolean_mask(operand, key)
    with name_scope(None, "strided_slice", [operand]) as scope:
        x = convert_to_tensor(operand)
        items = [_parsed(item) for item in (key if isinstance(key, (list, tuple)) else [key])]
        result = _subscript(*_without_offsets(x, items), None, scope)

    def assign(val: Any, name: str | None = None) -> Tensor:
        with x.graph.as_default():
            return _subscript(x, items, operand, None).assign(val, name or f"{result.op.name}/_assign")

    if not isinstance(operand, Tensor):
        result.assign = assign
    return result


def _where_rows_are_read(params: Any, are_rows: bool) -> contextlib.AbstractContextManager[None]:
    """A resource variable gives rows on its own device, so that the rest of it stays there."""
    return beside(params) if are_rows and getattr(params, "_is_resource", False) else contextlib.nullcontext()


@export("gather")
def gather(
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    name: str | None = None,
    axis: Any = None,
    batch_dims: int = 0,
) -> Tensor:
    """The slices of `params` at `indices` along `axis`, the first by default.

    On a CPU an index out of range raises, even -1, whatever `validate_indices` says.
    """
    with name_scope(name, "GatherV2", [params, indices]) as scope:
        indices, batch_dims = index_tensor(indices, "indices"), batch_dims or 0
        if batch_dims < 0:
            if indices.spec.rank is None:
                raise ValueError("A negative batch_dims needs indices of known rank")
            batch_dims += indices.spec.rank
        axis = batch_dims if axis is None else axis
        with _where_rows_are_read(params, not is_symbolic(axis) and not np.any(axis)):
            return raw.GatherV2(unread(params), indices, axis, batch_dims=batch_dims, name=scope)


def unread(table: Any) -> Any:
    """An eager variable itself, since a read of it that a tape holds would be a copy of the whole table."""
    is_variable = getattr(table, "is_eager", False) and not isinstance(table, Tensor)
    return table._ref() if is_variable and table.graph.is_eager else table


@export("batch_gather")
def batch_gather(params: Any, indices: Any, name: str | None = None) -> Tensor:
    return gather(params, indices, name=name or "BatchGather", batch_dims=-1)


def _with_batch_indices(indices: Tensor, count: int) -> Tensor:
    """Indices that also say where along their first `count` axes each of them is."""
    if count < 0 or count >= (indices.spec.rank or count + 1):
        raise ValueError(f"batch_dims = {count} must be in [0, rank(indices) = {indices.spec.rank})")
    sizes = raw.ConcatV2(arrays.shape(indices)[:-1], [1], 0)
    counters = []
    for axis in range(count):
        line = raw.SelectV2(raw.Equal(arrays.range(arrays.rank(indices)), axis), -1, 1)
        counter = arrays.range(sizes[axis], dtype=indices.dtype)
        counters.append(raw.BroadcastTo(raw.Reshape(counter, line), sizes))
    return raw.ConcatV2(*counters, indices, -1)


@export("gather_nd")
def gather_nd(params: Any, indices: Any, name: str | None = None, batch_dims: int = 0) -> Tensor:
    """The elements or slices of `params` at the coordinates that the last axis of `indices` holds."""
    with name_scope(name, "GatherNd", [params, indices]) as scope:
        indices = index_tensor(indices, "indices")
        known = folding.needed_value(batch_dims)
        if known is None or np.size(known) != 1:
            raise TypeError(f"batch_dims must be one integer that is known beforehand, not {batch_dims}")
        count = operator.index(np.ravel(known)[0])
        with _where_rows_are_read(params, not count):
            return raw.GatherNd(params, _with_batch_indices(indices, count) if count else indices, name=scope)


@export("python.ops.array_ops.batch_gather_nd")
def batch_gather_nd(params: Any, indices: Any, batch_dims: int, name: str | None = None) -> Tensor:
    return gather_nd(params, indices, name or "BatchGatherND", batch_dims)


@export("scatter_nd")
def scatter_nd(indices: Any, updates: Any, shape: Any, name: str | None = None) -> Tensor:
    """A tensor of zeros of `shape`, with `updates` at `indices`. Updates at one index add up."""
    with name_scope(name, "ScatterNd", [indices, updates, shape]) as scope:
        indices = index_tensor(indices, "indices")
        shape = convert_to_tensor(shape, name="shape", dtype_hint=indices.dtype)
        return raw.ScatterNd(indices, updates, shape, name=scope)


@export("tensor_scatter_update")
def tensor_scatter_update(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
    return raw.TensorScatterUpdate(tensor, indices, updates, name=name)


@export("tensor_scatter_add")
def tensor_scatter_add(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
    return raw.TensorScatterAdd(tensor, indices, updates, name=name)


@export("tensor_scatter_sub")
def tensor_scatter_sub(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
    return raw.TensorScatterSub(tensor, indices, updates, name=name)


@export("dynamic_partition")
def dynamic_partition(
    data: Any, partitions: Any, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    return list(
        build.node("DynamicPartition", [data, partitions], name, num_partitions=int(num_partitions)).outputs
    )


@export("dynamic_stitch")
def dynamic_stitch(indices: Any, data: Any, name: str | None = None) -> Tensor:
    if len(indices) != len(data) or not len(data):
        raise ValueError(f"There are {len(indices)} index tensors for {len(data)} data tensors")
    with name_scope(name, "DynamicStitch", [*indices, *data]) as scope:
        dtype = next((x.dtype for x in data if isinstance(x, Tensor)), None)
        indices, data = [index_tensor(ids) for ids in indices], [convert_to_tensor(x, dtype) for x in data]
        known = [folding.constant_value(ids) for ids in indices]
        if all(np.ndim(ids) == 1 for ids in known):
            places = np.concatenate(known)
            if np.array_equal(np.sort(places), np.arange(places.size)):  # A gather compiles; a stitch cannot.
                for ids, x in zip(known, data):
                    x.shape[:1].assert_is_compatible_with(ids.shape)
                return gather(arrays.concat(data, 0), np.argsort(places), name=scope)
        result = raw.DynamicStitch(*indices, *data, name=scope)
        if result.spec.rank and all(ids is not None for ids in known):
            result.set_shape([max(np.max(ids, initial=-1) for ids in known) + 1, *result.shape[1:]])
        return result


@export("python.ops.data_flow_ops.parallel_dynamic_stitch")
def parallel_dynamic_stitch(indices: Any, data: Any, name: str | None = None) -> Tensor:
    return dynamic_stitch(indices, data, name or "ParallelDynamicStitch")


@export("unravel_index")
def unravel_index(indices: Any, dims: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "UnravelIndex", [indices, dims]) as scope:
        indices = index_tensor(indices, "indices")
        dims = convert_to_tensor(dims, indices.dtype, "dims")
        in_range = raw.All(raw.Reshape((indices >= 0) & (indices < raw.Prod(dims, [0])), [-1]), [0])
        with indices.graph.control_dependencies(
            [raw.Assert(in_range, "index is out of bound", indices, dims)]
        ):
            strides = raw.Cumprod(dims, 0, exclusive=True, reverse=True)
            return arrays.transpose(raw.ExpandDims(indices, -1) // strides % dims, name=scope)


@export("one_hot")
def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """Turns indices into vectors of length `depth`, on a new last axis by default.

    An index out of range gives only `off_value`.
    """
    with name_scope(name, "one_hot", [indices, depth, on_value, off_value]) as scope:
        given = [
            None if x is None else convert_to_tensor(x, dtype_hint=None if hasattr(x, "dtype") else dtype)
            for x in (on_value, off_value)
        ]
        found = {x.dtype for x in given if x is not None} | (
            {as_dtype(dtype)} if dtype is not None else set()
        )
        if len(found) > 1:
            raise TypeError(
                f"on_value, off_value and dtype must agree, but are {sorted(t.name for t in found)}"
            )
        dtype = found.pop() if found else dtypes.float32
        on, off = (constant(default, dtype) if x is None else x for x, default in zip(given, (1, 0)))
        return raw.OneHot(
            size_tensor(indices),
            depth,
            on,
            off,
            axis=-1 if axis is None else axis,
            name=scope,
        )


def _where(kind: str, condition: Any, x: Any, y: Any, name: str | None) -> Tensor:
    if (x is None) != (y is None):
        raise ValueError("x and y must both be non-None or both be None.")
    if x is None:
        return raw.Where(condition, name=name)
    with name_scope(name, kind, [condition, x, y]) as scope:
        condition = convert_to_tensor(condition, name="condition", dtype_hint=dtypes.bool)
        return getattr(raw, kind)(condition, x, y, name=scope)


@export("where")
def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """Elements of `x` where `condition` is true and of `y` elsewhere, or without them the true indices.

    Nothing broadcasts, but a vector condition chooses whole rows.
    """
    return _where("Select", condition, x, y, name)


@export("where_v2")
def where_v2(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    return _where("SelectV2", condition, x, y, name)


@export("boolean_mask")
def boolean_mask(
    tensor: Any, mask: Any, name: str | None = "boolean_mask", axis: int | None = None
) -> Tensor:
    """The slices of a tensor where `mask` is true.

    The axes that the mask covers become one, whose size depends on the data.
    """
    with name_scope(name, "boolean_mask", [tensor, mask]):
        tensor, mask = convert_to_tensor(tensor, name="tensor"), convert_to_tensor(mask, name="mask")
        if not mask.spec.rank:
            raise ValueError("The mask cannot be a scalar, and its rank must be known.")
        if (first := 0 if axis is None else arrays.static_int(axis)) is None:
            raise TypeError("The axis of boolean_mask must be known while the graph is built.")
        last = first + mask.spec.rank
        tensor.shape[first:last].assert_is_compatible_with(mask.shape)
        if mask.spec.rank > 1 or tensor.is_eager:  # It also makes a tape's gradient dense.
            sizes = arrays.shape(tensor)
            tensor = raw.Reshape(tensor, raw.ConcatV2(sizes[:first], [raw.Size(mask)], sizes[last:], 0))
        return gather(tensor, raw.Where(raw.Reshape(mask, [-1]))[:, 0], axis=first)


@export("sequence_mask")
def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = dtypes.bool, name: str | None = None
) -> Tensor:
    """Booleans that are true at the first `lengths[i]` positions of each row.

    `maxlen` defaults to the longest length.
    """
    with name_scope(name, "SequenceMask", [lengths, maxlen]):
        lengths = convert_to_tensor(lengths)
        if maxlen is None:
            maxlen = raw.Maximum(raw.Max(raw.Reshape(lengths, [-1]), [0]), 0)
        maxlen = convert_to_tensor(maxlen)
        if maxlen.spec.rank not in (None, 0):
            raise ValueError("maxlen must be scalar for sequence_mask")
        mask = arrays.range(maxlen) < arrays.cast(raw.ExpandDims(lengths, -1), maxlen.dtype)
        return mask if dtype is None else arrays.cast(mask, dtype)
