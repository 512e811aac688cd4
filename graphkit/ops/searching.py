"""Ops that find, order and deduplicate elements."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw, shape_of
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import ALL, Array, Runs, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules

_HOST: dict[str, Any] = {"runs": Runs.HOST, "grad": None}


@op("Where", lambda x: Spec(dtypes.int64, (None, x.rank)), kinds="biufc", **_HOST)
def _where(xp: Backend, input: Array) -> Array:
    return np.argwhere(input)


def _distinct(x: Array, axis: int | None = None) -> tuple[Array, Array, Array]:
    """Distinct elements in order of first appearance, each element's place among them, and their counts."""
    if axis is not None and x.dtype == object:
        codes = np.unique(x, return_inverse=True)[1].reshape(x.shape)  # NumPy compares no slices of objects.
    else:
        codes = x
    _, first, places, counts = np.unique(
        codes, return_index=True, return_inverse=True, return_counts=True, axis=axis, equal_nan=False
    )
    order = np.argsort(first)
    return np.take(x, first[order], axis or 0), np.argsort(order)[places.reshape(-1)], counts[order]


def _unique_rule(x: Spec, *, out_idx: DType) -> list[Spec]:
    return [x.like((None,)), Spec(out_idx, x.dims(1))]


@op("Unique", _unique_rule, **_HOST)
def _unique(xp: Backend, x: Array, *, out_idx: DType = dtypes.int32) -> Any:
    return _distinct(x)[:2]


@op(
    "UniqueWithCounts",
    lambda x, *, out_idx: [*_unique_rule(x, out_idx=out_idx), Spec(out_idx, (None,))],
    **_HOST,
)
def _unique_with_counts(xp: Backend, x: Array, *, out_idx: DType = dtypes.int32) -> Any:
    return _distinct(x)


def _unique_slices_rule(x: Spec, axis: Spec, *, out_idx: DType) -> list[Spec]:
    rules.require_integers(axis, "The axis")
    if x.shape is None or axis.value is None:
        return [x.like(None), Spec(out_idx, (None,))]
    if axis.value.size > 1 or (not axis.value.size and x.rank != 1):
        raise ValueError(f"Expected one axis, or none for a vector, but got {axis.value.tolist()}")
    along = rules.axis_in(axis.value.item() if axis.value.size else 0, x.rank)
    return [x.like(rules.replaced(x.shape, along, None)), Spec(out_idx, (x.shape[along],))]


@op("UniqueV2", _unique_slices_rule, static=[1], **_HOST)
def _unique_slices(xp: Backend, x: Array, axis: Array, *, out_idx: DType = dtypes.int32) -> Any:
    return _distinct(x, axis.item() if x.ndim > 1 else None)[:2]


def _list_diff_rule(x: Spec, y: Spec, *, out_idx: DType) -> list[Spec]:
    x.dims(1, "x")
    y.dims(1, "y")
    return [x.like((None,)), Spec(out_idx, (None,))]


@op("ListDiff", _list_diff_rule, same=ALL, **_HOST)
def _list_diff(xp: Backend, x: Array, y: Array, *, out_idx: DType = dtypes.int32) -> Any:
    kept = np.flatnonzero(~np.isin(x, y))
    return x[kept], kept


def _top_k_rule(x: Spec, k: Spec) -> list[Spec]:
    count = rules.count(k, "k")
    rules.require_rank(x, 1)
    if x.shape and count is not None and x.shape[-1] is not None and x.shape[-1] < count:
        raise ValueError(f"The input must have last dimension >= k = {count} but is {x.shape[-1]}")
    shape = None if x.shape is None else rules.replaced(x.shape, -1, count)
    return [x.like(shape), Spec(dtypes.int32, shape)]


def _top_k_grad(node: Operation, g: Tensor, _: Any) -> Any:
    return [raw.GatherGrad(g, node.outputs[1], -1, shape_of(node.inputs[0]), batch_dims=-1)]


def _smallest(keys: Array, count: int) -> Array:
    """The start of a stable argsort, without sorting the rest unless there are ties at the cut."""
    if 0 < count < keys.shape[-1] // 4:
        chosen = keys <= np.partition(keys, count - 1)[..., count - 1 : count]
        if np.all(chosen.sum(axis=-1) == count):
            places = (np.flatnonzero(chosen) % keys.shape[-1]).reshape(*keys.shape[:-1], count)
            return np.take_along_axis(places, _smallest(np.take_along_axis(keys, places, -1), count), -1)
    return np.argsort(keys, axis=-1, kind="stable")[..., :count]


@op("TopKV2", _top_k_rule, static=[1], kinds="iuf", grad=_top_k_grad)
def _top_k(xp: Backend, input: Array, k: Array, *, sorted: bool = True) -> Any:
    """Of equal elements the earlier comes first, and NaN comes last. The result is always sorted."""
    order = _smallest(~input if input.dtype.kind in "iu" else -input, int(k))
    return np.take_along_axis(input, order, -1), order


def _in_top_k_rule(predictions: Spec, targets: Spec, k: Spec) -> Spec:
    rules.require_integers(targets, "targets")
    rules.count(k, "k")
    return Spec(
        dtypes.bool, [rules.equal_size(predictions.dims(2, "predictions")[0], *targets.dims(1, "targets"))]
    )


@op("InTopKV2", _in_top_k_rule, same=[1, 2], kinds="f", grad=None)
def _in_top_k(xp: Backend, predictions: Array, targets: Array, k: Array) -> Array:
    """Ties at the boundary are all in. A row with a bad target or a score that is not finite is out."""
    classes = predictions.shape[1]
    if not classes:
        return xp.zeros(targets.shape, bool)
    score = xp.take_along_axis(predictions, xp.clip(targets, 0, classes - 1)[:, None], 1)
    valid = (targets >= 0) & (targets < classes) & xp.isfinite(predictions).all(axis=1)
    return valid & ((predictions > score).sum(axis=1) < k)


def _bound_rule(sequences: Spec, values: Spec, *, out_type: DType) -> Spec:
    rows, count = values.dims(2, "values")
    return Spec(out_type, (rules.equal_size(rows, sequences.dims(2, "sorted_inputs")[0]), count))


def _bound(name: str, side: Literal["left", "right"]) -> None:
    @op(name, _bound_rule, same=ALL, grad=None)
    def kernel(xp: Backend, sorted_inputs: Array, values: Array, *, out_type: DType = dtypes.int32) -> Array:
        """Nothing is less or greater than NaN, so its bounds are the start and the end."""
        rows = [np.searchsorted(sequence, wanted, side) for sequence, wanted in zip(sorted_inputs, values)]
        places = np.reshape(rows, values.shape)
        return np.where(values != values, 0, places) if side == "left" else places


_bound("LowerBound", "left")
_bound("UpperBound", "right")


def _bucketize_rule(x: Spec, *, boundaries: list[float]) -> Spec:
    with rules.when_run(result := Spec(dtypes.int32, x.shape)):
        if sorted(boundaries) != list(boundaries):
            raise ValueError(f"The boundaries must be sorted, but are {list(boundaries)}")
    return result


@op("Bucketize", _bucketize_rule, kinds="if", grad=None)
def _bucketize(xp: Backend, input: Array, *, boundaries: list[float]) -> Array:
    if input.dtype.kind == "i":
        input = input.astype(np.float32)
    return xp.sum(~(input[..., None] < np.array(boundaries, np.float32)), axis=-1)
