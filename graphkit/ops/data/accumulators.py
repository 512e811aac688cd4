"""Accumulators, which sum the gradients that threads hand in until one asks for their mean."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Spec
from graphkit.graph.shapes import Shape
from graphkit.ops import rules
from graphkit.ops.data.common import scalar, stateful_op, wait_for
from graphkit.ops.values import single


def _require(ok: Any, problem: str) -> None:
    if not ok:
        raise errors.InvalidArgumentError.of(problem)


class Accumulator:
    """Drops a gradient from before its step. Each take starts the next step."""

    def __init__(self, shape: Shape, averages: bool) -> None:
        self.shape, self.averages = shape, averages
        self.step = self.count = 0
        self._total: Any = None
        self._changed, self._closed = threading.Condition(), False

    def _add(self, *gradient: Any) -> Any:
        """The total with one more gradient."""
        (values,) = gradient
        wanted = self._total.shape if self.count else self.shape
        _require(
            shapes.compatible(wanted, values.shape),
            f"The accumulator holds gradients of shape {shapes.show(wanted)}, not {values.shape}",
        )
        return self._total + values if self.count else np.array(values)

    def _result(self) -> Any:
        return self._total / self._total.dtype.type(self.count) if self.averages else self._total

    def apply(self, local_step: int, *gradient: Any) -> None:
        with self._changed:
            if local_step >= self.step:
                self._total = self._add(*gradient)
                self.count += 1
                self._changed.notify_all()

    def take(self, required: int, deadline: float | None) -> Any:
        _require(required > 0, f"num_required must be positive, but is {required}")
        with self._changed:
            wait_for(self._changed, lambda: self._closed or self.count >= required, deadline)
            if self._closed:
                raise errors.CancelledError.of("The wait for gradients was cancelled, as the session closed")
            result = self._result()
            self._total, self.count, self.step = None, 0, self.step + 1
            return result

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()


class _SparseAccumulator(Accumulator):
    """The total is the rows' indices, their sums, and how many gradients had each."""

    def _require_start(self, shape: tuple[Any, ...], what: str) -> None:
        """The accumulator's shape may leave out the last axes."""
        own = self.shape or ()
        _require(
            shapes.compatible(own, shape[: len(own)]),
            f"{what} {shapes.show(shape)} does not fit the accumulator's shape {shapes.show(self.shape)}",
        )

    def _add(self, *gradient: Any) -> Any:
        indices, values, dense_shape = gradient
        _require(indices.ndim == 1, f"The indices must be a vector, but have the shape {indices.shape}")
        _require(
            values.shape[:1] == indices.shape,
            f"The values of shape {values.shape} need a row for each of the {len(indices)} indices",
        )
        if dense_shape is not None:
            self._require_start(tuple(dense_shape.tolist()), "The dense shape")
        self._require_start((None, *values.shape[1:]), "The gradient's shape")
        limit = self.shape[0] if self.shape else None
        _require(limit is None or (indices < limit).all(), f"An index lies beyond the {limit} rows")
        counts = np.zeros(len(indices), np.int64)
        counts[np.unique(indices, return_index=True)[1]] = 1
        parts = indices, values, counts
        if self.count:
            earlier = self._total[1].shape[1:]
            _require(
                earlier == values.shape[1:], f"Rows of shape {values.shape[1:]} follow some of {earlier}"
            )
            indices, values, counts = map(np.concatenate, zip(self._total, parts))
        distinct, places = np.unique(indices, return_inverse=True)
        sums = np.zeros((len(distinct), *values.shape[1:]), values.dtype)
        np.add.at(sums, places, values)
        return distinct, sums, np.bincount(places, counts, len(distinct))

    def _result(self) -> Any:
        indices, sums, counts = self._total
        rows = self.shape[0] if self.shape and self.shape[0] is not None else -1
        if self.averages:
            sums = (sums.T / counts.astype(sums.dtype)).T
        return indices, sums, np.array([rows, *sums.shape[1:]])


def _handle_rule(*, reduction_type: str) -> Spec:
    if reduction_type not in ("MEAN", "SUM"):
        raise ValueError(f"reduction_type must be 'MEAN' or 'SUM', not {reduction_type!r}")
    return Spec(dtypes.resource, ())


def _define(name: str, kind: type[Accumulator]) -> None:
    @stateful_op(name, _handle_rule)
    def kernel(
        xp: Backend, *, dtype: DType, shape: Shape, shared_name: str = "", reduction_type: str = "MEAN"
    ) -> Accumulator:
        return xp.resource((name, shared_name or xp.node), lambda: kind(shape, reduction_type == "MEAN"))


_define("ResourceConditionalAccumulator", Accumulator)
_define("SparseConditionalAccumulator", _SparseAccumulator)
stateful_op("ResourceAccumulatorNumAccumulated", scalar(dtypes.int32))(lambda xp, handle: handle.count)


@stateful_op("ResourceAccumulatorSetGlobalStep", rules.no_outputs)
def _set_step(xp: Backend, handle: Accumulator, new_global_step: Array) -> None:
    handle.step = single(new_global_step, "The step")


@stateful_op("ResourceAccumulatorApplyGradient", rules.no_outputs)
def _apply(xp: Backend, handle: Accumulator, local_step: Array, gradient: Array) -> None:
    handle.apply(single(local_step, "The step"), gradient)


@stateful_op("SparseAccumulatorApplyGradient", rules.no_outputs)
def _apply_sparse(
    xp: Backend,
    handle: Accumulator,
    local_step: Array,
    gradient_indices: Array,
    gradient_values: Array,
    gradient_shape: Array,
    *,
    has_known_shape: bool,
) -> None:
    dense_shape = gradient_shape.ravel() if has_known_shape else None
    handle.apply(single(local_step, "The step"), gradient_indices, gradient_values, dense_shape)


def _sparse_rule(*inputs: Spec, dtype: DType) -> list[Spec]:
    return [Spec(dtypes.int64, None), Spec(dtype, None), Spec(dtypes.int64, None)]


@stateful_op("ResourceAccumulatorTakeGradient", lambda *inputs, dtype: Spec(dtype, None))
@stateful_op("SparseAccumulatorTakeGradient", _sparse_rule)
def _take(xp: Backend, handle: Accumulator, num_required: Array, *, dtype: DType) -> Any:
    return handle.take(single(num_required, "num_required"), xp.deadline)
