"""`tf.keras.losses`."""

from __future__ import annotations

import math as scalars
from collections.abc import Callable
from typing import Any, TypeVar

from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.keras.backend import entropy
from graphkit.v1.keras.backend.algebra import clip, mean
from graphkit.v1.layers import backend, serialization
from graphkit.v1.layers.config import epsilon, floatx
from graphkit.v1.nn import weights
from graphkit.v1.nn.activations import softplus
from graphkit.v1.nn.normalization import l2_normalize
from graphkit.v1.tensors import arithmetic, arrays, indexing, math, reductions, replicas

T = TypeVar("T", bound=Callable[..., Any])

BY_NAME: dict[str, Any] = {}
"""The functions and classes that a configuration may name."""


def _loss(*aliases: str) -> Callable[[T], T]:
    def register(loss: T) -> T:
        BY_NAME.update(dict.fromkeys((loss.__name__, *aliases), loss))
        return export(f"keras.losses.{loss.__name__}")(loss)

    return register


def _alike(y_true: Any, y_pred: Any) -> tuple[Tensor, Tensor]:
    y_pred = convert_to_tensor(y_pred)
    return arrays.cast(y_true, y_pred.dtype.base_dtype), y_pred


@_loss("mse", "MSE")
def mean_squared_error(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = _alike(y_true, y_pred)
    return mean(arithmetic.squared_difference(y_pred, y_true), -1)


@_loss("mae", "MAE")
def mean_absolute_error(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = _alike(y_true, y_pred)
    return mean(math.abs(y_pred - y_true), -1)


@_loss("mape", "MAPE")
def mean_absolute_percentage_error(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = _alike(y_true, y_pred)
    return 100.0 * mean(math.abs((y_true - y_pred) / clip(math.abs(y_true), epsilon(), None)), -1)


@_loss("msle", "MSLE")
def mean_squared_logarithmic_error(y_true: Any, y_pred: Any) -> Tensor:
    return mean_squared_error(*(math.log(clip(y, epsilon(), None) + 1.0) for y in _alike(y_true, y_pred)))


def _margins(y_true: Any, y_pred: Any) -> Tensor:
    """How far each prediction falls short of its label. Labels that are all 0 or 1 stand for -1 and 1."""
    y_true, y_pred = _alike(y_true, y_pred)
    is_binary = reductions.reduce_all(arithmetic.equal(y_true, 0) | arithmetic.equal(y_true, 1))
    signs = indexing.where_v2(is_binary, 2.0 * y_true - 1.0, y_true)
    return arithmetic.maximum(1.0 - signs * y_pred, 0.0)


@_loss()
def hinge(y_true: Any, y_pred: Any) -> Tensor:
    return mean(_margins(y_true, y_pred), -1)


@_loss()
def squared_hinge(y_true: Any, y_pred: Any) -> Tensor:
    return mean(math.square(_margins(y_true, y_pred)), -1)


@_loss()
def categorical_hinge(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = _alike(y_true, y_pred)
    right = reductions.reduce_sum(y_true * y_pred, -1)
    best_wrong = reductions.reduce_max((1.0 - y_true) * y_pred, -1)
    return arithmetic.maximum(0.0, best_wrong - right + 1.0)


@export("python.keras.losses.huber_loss")
def huber_loss(y_true: Any, y_pred: Any, delta: Any = 1.0) -> Tensor:
    error = math.abs(arrays.cast(y_pred, floatx()) - arrays.cast(y_true, floatx()))
    near = arithmetic.minimum(error, delta)
    return 0.5 * near * near + delta * (error - near)


BY_NAME["huber_loss"] = huber_loss


@_loss()
def logcosh(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = _alike(y_true, y_pred)
    error = y_pred - y_true
    return mean(error + softplus(-2.0 * error) - scalars.log(2), -1)


def _smoothed(labels: Tensor, smoothing: Any, classes: Callable[[], Any]) -> Tensor:
    if not is_symbolic(smoothing) and not smoothing:
        return labels
    smoothing = arrays.cast(smoothing, labels.dtype)
    return labels * (1.0 - smoothing) + smoothing / arrays.cast(classes(), labels.dtype)


@_loss()
def categorical_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: Any = 0
) -> Tensor:
    y_true, y_pred = _alike(y_true, y_pred)
    # TensorFlow 1.15 counts the classes along axis 1 at any rank.
    labels = _smoothed(y_true, label_smoothing, lambda: arrays.shape(y_true)[1])
    return entropy.categorical_crossentropy(labels, y_pred, from_logits)


@_loss()
def sparse_categorical_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, axis: int = -1
) -> Tensor:
    return entropy.sparse_categorical_crossentropy(y_true, y_pred, from_logits, axis)


@_loss()
def binary_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: Any = 0
) -> Tensor:
    y_true, y_pred = _alike(y_true, y_pred)
    labels = _smoothed(y_true, label_smoothing, lambda: 2)
    return mean(entropy.binary_crossentropy(labels, y_pred, from_logits), -1)


@_loss("kld", "KLD")
def kullback_leibler_divergence(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = (clip(y, epsilon(), 1.0) for y in _alike(y_true, y_pred))
    return reductions.reduce_sum(y_true * math.log(y_true / y_pred), -1)


@_loss()
def poisson(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = _alike(y_true, y_pred)
    return mean(y_pred - y_true * math.log(y_pred + epsilon()), -1)


@_loss("cosine", "cosine_similarity")
def cosine_proximity(y_true: Any, y_pred: Any, axis: int = -1) -> Tensor:
    y_true, y_pred = _alike(y_true, y_pred)
    return reductions.reduce_sum(l2_normalize(y_true, axis) * l2_normalize(y_pred, axis), axis)


@export("compat.v2.keras.losses.Reduction", "python.keras.utils.losses_utils.ReductionV2")
class Reduction:
    AUTO = "auto"
    NONE = "none"
    SUM = "sum"
    SUM_OVER_BATCH_SIZE = "sum_over_batch_size"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return cls.AUTO, cls.NONE, cls.SUM, cls.SUM_OVER_BATCH_SIZE

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"Invalid reduction {key!r}; expected one of {cls.all()}")


@export("python.keras.utils.losses_utils.compute_weighted_loss")
def compute_weighted_loss(
    losses: Any, sample_weight: Any = None, reduction: str = Reduction.SUM_OVER_BATCH_SIZE, name: Any = None
) -> Tensor:
    Reduction.validate(reduction)
    with name_scope(name, "weighted_loss", [losses]):
        losses = convert_to_tensor(losses)
        if sample_weight is not None:
            fitted = weights.fitted(arrays.cast(sample_weight, losses.dtype), losses)
            losses *= weights.broadcast_weights(fitted, losses)
        if reduction == Reduction.NONE:
            return losses
        total = reductions.reduce_sum(losses)
        replicas.note_reduction(reduction)
        if reduction == Reduction.SUM:
            return total
        return arithmetic.div_no_nan(total, arrays.cast(arrays.size(losses), total.dtype), name="value")


@export("keras.losses.Loss")
class Loss:
    """`call` gives a loss for each sample; calling the object weights and reduces them."""

    def __init__(self, reduction: str = Reduction.AUTO, name: Any = None) -> None:
        Reduction.validate(reduction)
        self.reduction = reduction
        self.name = name

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        with name_scope((self.name or type(self).__name__).strip("<>_") or "loss", values=[y_true, y_pred]):
            return compute_weighted_loss(self.call(y_true, y_pred), sample_weight, self.reduction)

    def call(self, y_true: Any, y_pred: Any) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def get_config(self) -> dict[str, Any]:
        return {"reduction": self.reduction, "name": self.name}

    @classmethod
    def from_config(cls, config: Any) -> Any:
        return cls(**config)


@export("python.keras.losses.LossFunctionWrapper")
class LossFunctionWrapper(Loss):
    def __init__(self, fn: Any, reduction: str = Reduction.AUTO, name: Any = None, **kwargs: Any) -> None:
        super().__init__(reduction, name)
        self.fn = fn
        self._fn_kwargs = kwargs
        vars(self).update(kwargs)

    def call(self, y_true: Any, y_pred: Any) -> Tensor:
        return self.fn(y_true, y_pred, **self._fn_kwargs)

    def get_config(self) -> dict[str, Any]:
        settings = {key: backend.get_value(value) for key, value in self._fn_kwargs.items()}
        return {**super().get_config(), **settings}


def _plain_class(class_name: str, function: Callable[..., Tensor]) -> None:
    """Define the class of a loss that has no settings."""

    def __init__(self: Any, reduction: str = Reduction.AUTO, name: Any = function.__name__) -> None:
        LossFunctionWrapper.__init__(self, function, reduction, name)

    globals()[class_name] = _loss()(type(class_name, (LossFunctionWrapper,), {"__init__": __init__}))


_plain_class("MeanSquaredError", mean_squared_error)
_plain_class("MeanAbsoluteError", mean_absolute_error)
_plain_class("MeanAbsolutePercentageError", mean_absolute_percentage_error)
_plain_class("MeanSquaredLogarithmicError", mean_squared_logarithmic_error)
_plain_class("Hinge", hinge)
_plain_class("SquaredHinge", squared_hinge)
_plain_class("CategoricalHinge", categorical_hinge)
_plain_class("Poisson", poisson)
_plain_class("LogCosh", logcosh)
_plain_class("KLDivergence", kullback_leibler_divergence)


@_loss()
class BinaryCrossentropy(LossFunctionWrapper):
    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: Any = 0,
        reduction: str = Reduction.AUTO,
        name: Any = "binary_crossentropy",
    ) -> None:
        super().__init__(
            binary_crossentropy, reduction, name, from_logits=from_logits, label_smoothing=label_smoothing
        )


@_loss()
class CategoricalCrossentropy(LossFunctionWrapper):
    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: Any = 0,
        reduction: str = Reduction.AUTO,
        name: Any = "categorical_crossentropy",
    ) -> None:
        super().__init__(
            categorical_crossentropy,
            reduction,
            name,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
        )


@_loss()
class SparseCategoricalCrossentropy(LossFunctionWrapper):
    def __init__(
        self,
        from_logits: bool = False,
        reduction: str = Reduction.AUTO,
        name: Any = "sparse_categorical_crossentropy",
    ) -> None:
        super().__init__(sparse_categorical_crossentropy, reduction, name, from_logits=from_logits)


@_loss()
class CosineSimilarity(LossFunctionWrapper):
    def __init__(
        self, axis: int = -1, reduction: str = Reduction.AUTO, name: Any = "cosine_similarity"
    ) -> None:
        super().__init__(cosine_proximity, reduction, name, axis=axis)


@_loss()
class Huber(LossFunctionWrapper):
    def __init__(self, delta: Any = 1.0, reduction: str = Reduction.AUTO, name: Any = "huber_loss") -> None:
        super().__init__(huber_loss, reduction, name, delta=delta)


@export("keras.losses.serialize")
def serialize(loss: Any) -> Any:
    return serialization.serialize_keras_object(loss)


@export("keras.losses.deserialize")
def deserialize(name: Any, custom_objects: Any = None) -> Any:
    return serialization.deserialize_keras_object(name, BY_NAME, custom_objects, "loss function")


@export("keras.losses.get")
def get(identifier: Any) -> Any:
    return serialization.resolve(identifier, deserialize, "loss function")
