"""What all metrics are made of: totals in local variables, and a formula over them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn.weights import broadcast_weights, fitted, remove_squeezable_dimensions
from graphkit.v1.state.assignments import assign_add
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors.arrays import cast, zeros
from graphkit.v1.tensors.modes import require_graph

Metric = tuple[Any, Any]
"""What is so far, and what is after one more batch."""


@export("python.ops.metrics_impl.metric_variable")
def metric_variable(shape: Any, dtype: Any, validate_shape: bool = True, name: str | None = None) -> Any:
    collections = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    start = lambda: zeros(shape, dtype)
    return Variable(start, trainable=False, collections=collections, validate_shape=validate_shape, name=name)


def running(name: str, amount: Tensor, shape: Any = ()) -> Metric:
    """A total of an amount per batch."""
    total = metric_variable(shape, amount.dtype, name=name)
    return convert_to_tensor(total), assign_add(total, amount)


def derived(formula: Callable[..., Tensor], totals: Sequence[Metric]) -> Metric:
    value, update = (formula(*side) for side in zip(*totals))
    return raw.Identity(value, name="value"), raw.Identity(update, name="update_op")


def published(metric: Metric, metrics_collections: Any, updates_collections: Any) -> Metric:
    require_graph("tf.metrics", "tf.keras.metrics")
    for tensor, collections in zip(metric, (metrics_collections, updates_collections)):
        if collections:
            tensor.graph.add_to_collections(collections, tensor)
    return metric


def ratio(total: Tensor, count: Tensor) -> Tensor:
    """0 unless the count is positive."""
    return raw.DivNoNan(total, raw.Maximum(count, 0))


def aligned(labels: Any, predictions: Any) -> tuple[Tensor, Tensor]:
    labels, predictions = remove_squeezable_dimensions(labels, predictions)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def weights_for(values: Tensor, weights: Any, dtype: Any = dtypes.float32) -> Tensor:
    """A weight for each value."""
    return broadcast_weights(fitted(cast(1 if weights is None else weights, dtype), values), values)
