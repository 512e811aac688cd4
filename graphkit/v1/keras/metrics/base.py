"""`Metric`, and the sums and means that most metrics are."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from graphkit.graph import nest
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import graph_of
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import backend, config
from graphkit.v1.layers.base import Layer
from graphkit.v1.nn import weights
from graphkit.v1.state.variables import VariableAggregation, VariableSynchronization
from graphkit.v1.tensors import arithmetic, arrays, checks, control_flow, math, reductions
from graphkit.v1.tensors.ragged.tensor import RaggedTensor

T = TypeVar("T", bound=Callable[..., Any])

BY_NAME: dict[str, Any] = {}
"""The functions and classes that a configuration may name."""


def metric(function_or_class: T) -> T:
    BY_NAME[function_or_class.__name__] = function_or_class
    return export(f"keras.metrics.{function_or_class.__name__}")(function_or_class)


def flattened(*values: Any) -> list[Any]:
    """Ragged tensors with the same rows as columns of their values. Others are left as they are."""
    given = [x for x in values if x is not None]
    if not any(isinstance(x, RaggedTensor) for x in given):
        return list(values)
    if not all(isinstance(x, RaggedTensor) for x in given):
        raise TypeError("A metric's labels, predictions and weights must be all ragged or all dense.")
    if len({x.ragged_rank for x in given}) > 1:
        raise ValueError("A metric's ragged inputs must have the same ragged rank.")
    pairs = (pair for x in given[1:] for pair in zip(given[0].nested_row_splits, x.nested_row_splits))
    same = [checks.assert_equal(*pair, message="A metric's ragged inputs have other rows") for pair in pairs]
    with given[0].graph.control_dependencies(same):
        return [None if x is None else arrays.expand_dims(x.flat_values, -1) for x in values]


def _writes(op: Operation) -> bool:
    return op.op_def.writes or any(_writes(inner) for region in op.regions for inner in region.ops)


def in_program_order(update_state: Callable[..., Any]) -> Callable[..., Any]:
    """Make a user's `update_state` run all of its writes, in order, as it would in a `tf.function`."""

    @functools.wraps(update_state)
    def update(*args: Any, **kwargs: Any) -> Any:
        graph = graph_of(nest.flatten([args, kwargs]))
        with graph.as_default():
            start = control_flow.no_op()
            count = len(graph.get_operations())
            returned = update_state(*args, **kwargs)
            last = None
            for op in graph.get_operations()[count:]:
                if op.region is start.region and op.inputs:
                    if last is not None:
                        op._add_control_input(last)
                    last = op if _writes(op) else last
            return control_flow.group(*[x for x in nest.flatten([last, returned]) if x is not None])

    return update


@export("keras.metrics.Metric")
class Metric(Layer):
    """Variables that `update_state` adds each batch to, and that `result` sums up."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)
        if not cls.update_state.__module__.startswith("graphkit."):
            self.update_state = in_program_order(self.update_state)
        return self

    def __init__(self, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__(name=name, dtype=dtype or config.floatx(), **kwargs)
        self.stateful = self.built = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        update = self.update_state(*args, **kwargs)
        with update.graph.as_default(), update.graph.control_dependencies([update]):
            result = arrays.identity(self.result())
        vars(result)["_metric_obj"] = self
        return result

    def update_state(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define update_state")

    def result(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define result")

    def reset_states(self) -> None:
        if variables := self.variables:
            zeros = {v._variable: np.zeros(v.shape.as_list(), v.dtype.base_dtype.numpy) for v in variables}
            backend.get_session(variables[:1]).load(zeros)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype}

    def add_weight(  # type: ignore[override]
        self,
        name: Any,
        shape: Any = (),
        aggregation: Any = VariableAggregation.SUM,
        synchronization: Any = VariableSynchronization.ON_READ,
        initializer: Any = None,
        dtype: Any = None,
    ) -> Any:
        options = {"synchronization": synchronization, "aggregation": aggregation}
        return super().add_weight(name, shape, dtype, initializer, trainable=False, collections=[], **options)

    def _zeros(self, name: str, shape: Any = (), dtype: Any = None) -> Any:
        return self.add_weight(name, shape, initializer="zeros", dtype=dtype)

    def _paired(self, y_true: Any, y_pred: Any) -> tuple[Tensor, Tensor]:
        """Labels and predictions in this metric's dtype, less a last axis of 1 that only one of them has."""
        y_true, y_pred = arrays.cast(y_true, self.dtype), arrays.cast(y_pred, self.dtype)
        if y_true.spec.rank and y_true.spec.shape[-1] in (1, None):
            y_true = weights.squeezed(y_true, y_pred)
        if y_pred.spec.rank and y_pred.spec.shape[-1] == 1:
            y_pred = weights.squeezed(y_pred, y_true)
        return y_true, y_pred

    def _weighted(self, values: Any, sample_weight: Any, reduce: Callable[..., Tensor]) -> tuple[Any, Any]:
        """Weighted values and the weight of each. `reduce` takes away the axes that the weights lack."""
        values, sample_weight = flattened(values, sample_weight)
        values = arrays.cast(values, self.dtype)
        if sample_weight is None:
            return values, arrays.ones_like(values)
        weight = weights.fitted(arrays.cast(sample_weight, self.dtype), values)
        if 0 < (weight.spec.rank or 0) < (values.spec.rank or 0):
            values = reduce(values, list(range(len(weight.shape), len(values.shape))))
        weight = weights.broadcast_weights(weight, values)
        return values * weight, weight


@metric
class Sum(Metric):
    def __init__(self, name: Any = "sum", dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total = self._zeros("total")

    def update_state(self, values: Any, sample_weight: Any = None) -> Any:
        values, _ = self._weighted(values, sample_weight, reductions.reduce_sum)
        return self.total.assign_add(reductions.reduce_sum(values))

    def result(self) -> Any:
        return arrays.identity(self.total)


@metric
class Mean(Metric):
    def __init__(self, name: Any = "mean", dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total, self.count = self._zeros("total"), self._zeros("count")

    def update_state(self, values: Any, sample_weight: Any = None) -> Any:
        values, weight = self._weighted(values, sample_weight, reductions.reduce_mean)
        with values.graph.control_dependencies([self.total.assign_add(reductions.reduce_sum(values))]):
            return self.count.assign_add(reductions.reduce_sum(weight))

    def result(self) -> Any:
        return arithmetic.div_no_nan(self.total, self.count)


@metric
class MeanTensor(Metric):
    """The mean of each element, over tensors of one shape."""

    def __init__(self, name: Any = "mean_tensor", dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total: Any = None
        self.count: Any = None

    def update_state(self, values: Any, sample_weight: Any = None) -> Any:
        values = convert_to_tensor(values)
        if self.total is None:
            self.total, self.count = self._zeros("total", values.shape), self._zeros("count", values.shape)
            backend.get_session([values])  # No initializer that the program made before now covers them.
        elif not values.shape.is_compatible_with(self.total.shape):
            raise ValueError(f"{self.name} averages tensors of shape {self.total.shape}, not {values.shape}")
        values, weight = self._weighted(values, sample_weight, reductions.reduce_mean)
        with values.graph.control_dependencies([self.total.assign_add(values)]):
            return self.count.assign_add(weight)

    def result(self) -> Any:
        if self.total is None:
            raise ValueError(f"{self.name} has no result before its first update_state")
        return arithmetic.div_no_nan(self.total, self.count)


@export("python.keras.metrics.MeanMetricWrapper")
class MeanMetricWrapper(Mean):
    """The mean of a function of labels and predictions."""

    def __init__(self, fn: Any, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__(name, dtype)
        self._fn, self._fn_kwargs = fn, kwargs

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:  # type: ignore[override]
        y_true, y_pred, sample_weight = flattened(y_true, y_pred, sample_weight)
        return super().update_state(self._fn(*self._paired(y_true, y_pred), **self._fn_kwargs), sample_weight)

    def get_config(self) -> dict[str, Any]:
        settings = {key: backend.get_value(value) for key, value in self._fn_kwargs.items()}
        return {**super().get_config(), **settings}


@metric
class RootMeanSquaredError(MeanMetricWrapper):
    def __init__(self, name: Any = "root_mean_squared_error", dtype: Any = None) -> None:
        super().__init__(arithmetic.squared_difference, name, dtype)

    def result(self) -> Any:
        return math.sqrt(super().result())
