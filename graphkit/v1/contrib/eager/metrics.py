"""`tf.contrib.eager.metrics`: objects that gather a statistic over their calls."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from graphkit.graph import dtypes, folding
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import executing_eagerly, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib import summary
from graphkit.v1.state import initializers, scopes
from graphkit.v1.state.trackable import Trackable
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arithmetic, arrays, checks, control_flow, math, modes, reductions
from graphkit.v1.tensors.program_order import in_program_order

_MODULE = "contrib.eager.metrics"


@export(f"{_MODULE}.Metric")
class Metric(Trackable):
    """A subclass makes its variables in `build`, updates them in `call` and reads them in `result`."""

    def __init__(self, name: str | None = None, use_global_variables: bool = False) -> None:
        self._name = name or type(self).__name__
        stem = re.sub(r"[^A-Za-z0-9.]", "_", self._name)
        with scopes.variable_scope(stem, use_resource=True, reuse=False) as scope:
            self._scope = scope
        self._built, self._use_global_variables = False, use_global_variables
        self._vars: list[Variable] = []
        self._initial_values: list[Tensor] = []

    @property
    def name(self) -> str:
        return self._name

    @property
    def variables(self) -> list[Variable]:
        return self._vars

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not (self._built or self._vars):  # A program may have called `build` itself.
            with modes.init_scope(), scopes.variable_scope(self._scope):
                self.build(*args, **kwargs)
        self._built = True
        if executing_eagerly():
            return self.call(*args, **kwargs)
        return in_program_order(lambda: self.call(*args, **kwargs))

    def add_variable(
        self, name: str, shape: Any = None, dtype: Any = None, initializer: Any = None
    ) -> Variable:
        if self._built:
            raise RuntimeError(f"A metric makes its variables in `build` (at {user_line()})")
        kind = GraphKeys.GLOBAL_VARIABLES if self._use_global_variables else GraphKeys.LOCAL_VARIABLES
        keys = [kind, GraphKeys.METRIC_VARIABLES]
        options: dict[str, Any] = {"trainable": False, "use_resource": True, "collections": keys}
        variable = scopes.get_variable(name, shape, dtype, initializer, **options)
        self._vars.append(variable)
        if executing_eagerly():
            self._initial_values.append(convert_to_tensor(variable.numpy(), variable.dtype))
        return self._track_trackable(variable, name, overwrite=True)

    def init_variables(self) -> Any:
        if get_default_graph().eager is None:
            return control_flow.group([variable.initializer for variable in self._vars])
        for variable, value in zip(self._vars, self._initial_values):
            variable.assign(value)
        return None

    def build(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define build")

    def call(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def result(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define result")

    def value(self) -> Any:
        """What an optimizer takes for a setting: a function eagerly, and a tensor in a graph."""
        return self.result if executing_eagerly() else self.result()

    def aggregate(self, metrics: Sequence[Metric]) -> None:
        if strangers := [other for other in metrics if type(other) is not type(self)]:
            raise TypeError(f"A {type(self).__name__} cannot take in {strangers[0]!r} (at {user_line()})")
        for i, variable in enumerate(self._vars):
            if any(other._vars[i].name != variable.name for other in metrics):
                raise ValueError(f"Not all the metrics have the variable {variable.name} (at {user_line()})")
            variable.assign_add(math.add_n([other._vars[i] for other in metrics]))


@export(f"{_MODULE}.Mean")
class Mean(Metric):
    """As in TensorFlow, the weights are summed as they are given, and not broadcast first."""

    def __init__(
        self, name: str | None = None, dtype: Any = dtypes.float64, use_global_variables: bool = False
    ) -> None:
        super().__init__(name, use_global_variables)
        self.dtype = dtype

    def build(self, *args: Any, **kwargs: Any) -> None:
        self.numer = self.add_variable("numer", (), self.dtype, initializers.Zeros())
        self.denom = self.add_variable("denom", (), self.dtype, initializers.Zeros())

    def call(self, values: Any, weights: Any = None) -> Any:
        if weights is None:
            self.denom.assign_add(arrays.cast(arrays.size(values), self.dtype))
            total = reductions.reduce_sum(values)
            self.numer.assign_add(arrays.cast(total, self.dtype))
            return total
        weights = arrays.cast(weights, self.dtype)
        weighted = arrays.cast(values, self.dtype) * weights
        self.denom.assign_add(reductions.reduce_sum(weights))
        self.numer.assign_add(reductions.reduce_sum(weighted))
        return weighted, weights

    def result(self, write_summary: Any = True) -> Tensor:
        mean = self.numer / self.denom

        def written() -> Tensor:
            summary.scalar(self.name, mean)
            return mean

        control_flow.smart_cond(write_summary, written, lambda: mean)
        return mean


class _Matches(Mean):
    """The share of predictions that match their labels."""

    def __init__(self, name: str | None = None, dtype: Any = dtypes.float64) -> None:
        super().__init__(name, dtype)

    def _sizes(self, predictions: Tensor) -> Tensor:
        """What the labels' shape must equal."""
        return arrays.shape(predictions)

    def _matches(self, labels: Any, predictions: Any) -> Tensor:
        return arithmetic.equal(labels, predictions)

    def call(self, labels: Any, predictions: Any, weights: Any = None) -> Any:  # type: ignore[override]
        sizes = arrays.shape(labels), self._sizes(predictions)
        # An assertion would run the pending calls.
        if not folding.constant_value(reductions.reduce_all(arithmetic.equal(*sizes))):
            checks.assert_equal(*sizes, message="The labels do not fit the shape of the predictions.")
        super().call(arrays.cast(self._matches(labels, predictions), self.dtype), weights)
        return (labels, predictions) if weights is None else (labels, predictions, weights)


@export(f"{_MODULE}.Accuracy")
class Accuracy(_Matches):
    pass


@export(f"{_MODULE}.CategoricalAccuracy")
class CategoricalAccuracy(_Matches):
    def _matches(self, labels: Any, predictions: Any) -> Tensor:
        return arithmetic.equal(reductions.argmax(labels, -1), reductions.argmax(predictions, -1))


@export(f"{_MODULE}.SparseAccuracy")
class SparseAccuracy(_Matches):
    def _sizes(self, predictions: Tensor) -> Tensor:
        return arrays.shape(predictions)[0]

    def _matches(self, labels: Any, predictions: Any) -> Tensor:
        return arithmetic.equal(arrays.cast(labels, dtypes.int64), reductions.argmax(predictions, -1))


@export(f"{_MODULE}.BinaryAccuracy")
class BinaryAccuracy(_Matches):
    def __init__(self, threshold: float, name: str | None = None, dtype: Any = dtypes.float64) -> None:
        super().__init__(name, dtype)
        self.threshold = threshold

    def _matches(self, labels: Any, predictions: Any) -> Tensor:
        return arithmetic.equal(
            arrays.cast(labels, dtypes.bool), convert_to_tensor(predictions) > self.threshold
        )
