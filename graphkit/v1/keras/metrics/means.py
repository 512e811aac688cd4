"""Metric functions, the classes that average them, and metrics by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.keras import losses
from graphkit.v1.keras.backend.algebra import argmax, mean
from graphkit.v1.keras.metrics.base import BY_NAME, MeanMetricWrapper, flattened, metric
from graphkit.v1.layers import serialization
from graphkit.v1.layers.config import floatx
from graphkit.v1.nn import weights
from graphkit.v1.tensors import arithmetic, arrays, math, sorting

BY_NAME.update({name: loss for name, loss in losses.BY_NAME.items() if inspect.isfunction(loss)})


def _matches(y_true: Any, y_pred: Tensor) -> Tensor:
    y_true = convert_to_tensor(y_true)
    return arrays.cast(arithmetic.equal(y_true, arrays.cast(y_pred, y_true.dtype)), floatx())


def _class_numbers(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = convert_to_tensor(y_true), convert_to_tensor(y_pred)
    return arrays.squeeze(y_true, [-1]) if y_true.spec.rank == (y_pred.spec.rank or -1) else y_true


@export("python.keras.metrics.accuracy")
def accuracy(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = map(convert_to_tensor, flattened(y_true, y_pred))
    y_pred.shape.assert_is_compatible_with(y_true.shape)
    return _matches(y_true, y_pred)


BY_NAME["accuracy"] = accuracy


@metric
def binary_accuracy(y_true: Any, y_pred: Any, threshold: Any = 0.5) -> Tensor:
    y_pred = convert_to_tensor(y_pred)
    return mean(_matches(y_true, y_pred > arrays.cast(threshold, y_pred.dtype)), -1)


@metric
def categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    return _matches(argmax(y_true), argmax(y_pred))


@metric
def sparse_categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    return _matches(_class_numbers(y_true, y_pred), argmax(y_pred))


@metric
def top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    return arrays.cast(sorting.in_top_k(y_pred, argmax(y_true), k), floatx())


@metric
def sparse_top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    labels = arrays.cast(_class_numbers(y_true, y_pred), dtypes.int32)
    return arrays.cast(sorting.in_top_k(y_pred, labels, k), floatx())


def _mean_class(class_name: str, function: Callable[..., Tensor], **defaults: Any) -> None:
    """Define the class that averages a function. `defaults` gives the constructor's parameters in order."""
    defaults = defaults or {"name": function.__name__, "dtype": None}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(key, kind, default=value) for key, value in defaults.items()]
    signature = inspect.Signature([inspect.Parameter("self", kind), *parameters])

    def __init__(*args: Any, **kwargs: Any) -> None:
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        MeanMetricWrapper.__init__(fn=function, **call.arguments)

    vars(__init__)["__signature__"] = signature
    globals()[class_name] = metric(type(class_name, (MeanMetricWrapper,), {"__init__": __init__}))


_mean_class("Accuracy", accuracy)
_mean_class("CategoricalAccuracy", categorical_accuracy)
_mean_class("SparseCategoricalAccuracy", sparse_categorical_accuracy)
_mean_class("MeanAbsoluteError", losses.mean_absolute_error)
_mean_class("MeanAbsolutePercentageError", losses.mean_absolute_percentage_error)
_mean_class("MeanSquaredError", losses.mean_squared_error)
_mean_class("MeanSquaredLogarithmicError", losses.mean_squared_logarithmic_error)
_mean_class("Hinge", losses.hinge)
_mean_class("SquaredHinge", losses.squared_hinge)
_mean_class("CategoricalHinge", losses.categorical_hinge)
_mean_class("LogCoshError", losses.logcosh)
_mean_class("Poisson", losses.poisson)
_mean_class("KLDivergence", losses.kullback_leibler_divergence)
_mean_class("BinaryAccuracy", binary_accuracy, name="binary_accuracy", dtype=None, threshold=0.5)
_mean_class("CosineSimilarity", losses.cosine_proximity, name="cosine_similarity", dtype=None, axis=-1)
for _name, _function in (
    ("TopKCategoricalAccuracy", top_k_categorical_accuracy),
    ("SparseTopKCategoricalAccuracy", sparse_top_k_categorical_accuracy),
):
    _mean_class(_name, _function, k=5, name=_function.__name__, dtype=None)
for _name, _entropy, _more in (
    ("BinaryCrossentropy", losses.binary_crossentropy, {"label_smoothing": 0}),
    ("CategoricalCrossentropy", losses.categorical_crossentropy, {"label_smoothing": 0}),
    ("SparseCategoricalCrossentropy", losses.sparse_categorical_crossentropy, {"axis": -1}),
):
    _mean_class(_name, _entropy, name=_entropy.__name__, dtype=None, from_logits=False, **_more)


def _relative_error(y_true: Tensor, y_pred: Tensor, normalizer: Any) -> Tensor:
    errors = math.abs(y_true - y_pred)
    errors, normalizer = weights.remove_squeezable_dimensions(errors, arrays.cast(normalizer, errors.dtype))
    return arithmetic.div_no_nan(errors, normalizer)


@metric
class MeanRelativeError(MeanMetricWrapper):
    def __init__(self, normalizer: Any, name: Any = None, dtype: Any = None) -> None:
        super().__init__(_relative_error, name, dtype, normalizer=normalizer)
        self.normalizer = normalizer


@export("keras.metrics.serialize")
def serialize(metric: Any) -> Any:
    return serialization.serialize_keras_object(metric)


@export("keras.metrics.deserialize")
def deserialize(config: Any, custom_objects: Any = None) -> Any:
    return serialization.deserialize_keras_object(config, BY_NAME, custom_objects, "metric function")


@export("keras.metrics.get")
def get(identifier: Any) -> Any:
    return serialization.resolve(identifier, deserialize, "metric function")
