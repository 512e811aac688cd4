"""The ready-made estimators: one or two towers over feature columns, under a head."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.estimator.estimator import Estimator
from graphkit.v1.estimator.head_kinds import RegressionHead, classification_head
from graphkit.v1.estimator.heads import Head
from graphkit.v1.estimator.spec import EstimatorSpec, ModeKeys
from graphkit.v1.layers import scoped_layers as layers
from graphkit.v1.layers.feature_columns.models import input_layer, linear_model
from graphkit.v1.nn.activations import relu, zero_fraction
from graphkit.v1.state import collections, initializers, scopes
from graphkit.v1.state.partitions import fixed_size_partitioner
from graphkit.v1.summary.values import histogram, scalar
from graphkit.v1.train import optimizers
from graphkit.v1.train.global_step import get_global_step
from graphkit.v1.train.optimizer import Optimizer

_OPTIMIZERS: dict[str, Callable[[float], Optimizer]] = {
    "Adagrad": optimizers.AdagradOptimizer,
    "Adam": optimizers.AdamOptimizer,
    "Ftrl": optimizers.FtrlOptimizer,
    "RMSProp": optimizers.RMSPropOptimizer,
    "SGD": optimizers.GradientDescentOptimizer,
}
# TensorFlow keeps these models' variables as single parts, which shows in the slots' names in checkpoints.
_WHOLE = fixed_size_partitioner(1)
Features = Mapping[str, Any]


class _Tower(NamedTuple):
    """A part of a model, with a variable scope and an optimizer of its own."""

    scope: str
    logits: Callable[[Features, str, Head], Tensor]
    optimizer: Any
    default_rate: float
    partitioner: Any = _WHOLE

    def minimize(self, loss: Tensor) -> Any:
        given = self.optimizer
        if isinstance(given, str) and given in _OPTIMIZERS:
            given = _OPTIMIZERS[given](self.default_rate)
        optimizer = given() if callable(given) else given
        if not isinstance(optimizer, Optimizer):
            raise ValueError(
                f"Expected an Optimizer or one of {list(_OPTIMIZERS)}, got {given!r} (at {user_line()})"
            )
        return optimizer.minimize(loss, var_list=collections.trainable_variables(f"{self.scope}/"))


def _described(values: Tensor, tag: str) -> Tensor:
    scalar(f"{tag}/fraction_of_zero_values", zero_fraction(values))
    histogram(f"{tag}/activation", values)
    return values


def _network(
    columns: Iterable[Any],
    hidden_units: Sequence[int],
    activation: Any,
    dropout: Any,
    batch_norm: bool,
    partitioner: Any,
) -> Callable[..., Tensor]:
    columns = list(columns)

    def logits(features: Features, mode: str, head: Head) -> Tensor:
        training = mode == ModeKeys.TRAIN
        with scopes.variable_scope("input_from_feature_columns", partitioner=partitioner):
            net = input_layer(features, columns)
        for i, units in enumerate(hidden_units):
            with scopes.variable_scope(f"hiddenlayer_{i}") as scope:
                net = layers.dense(net, units, activation, name=scope)
                if dropout is not None and training:
                    net = layers.dropout(net, dropout, training=True)
                if batch_norm:
                    net = layers.batch_normalization(
                        net, momentum=0.999, training=training, name=f"batchnorm_{i}"
                    )
            _described(net, scope.name)
        return _described(layers.dense(net, head.logits_dimension, name="logits"), "dnn/logits")

    return logits


def _linear(columns: Iterable[Any], combiner: str) -> Callable[..., Tensor]:
    columns = list(columns)
    return lambda features, mode, head: linear_model(features, columns, head.logits_dimension, combiner)


def _bias_alone(features: Features, mode: str, head: Head) -> Tensor:
    first = next(iter(features.values()))
    rows = (first.dense_shape if isinstance(first, SparseTensor) else raw.Shape(first))[:1]
    bias = scopes.get_variable("bias", [head.logits_dimension], initializer=initializers.Zeros())
    return raw.ExpandDims(raw.Fill(rows, 1.0), 1) * bias


def _wide_and_deep(
    linear_columns: Any, linear_optimizer: Any, combiner: str, dnn_optimizer: Any, *network: Any
) -> list[_Tower]:
    dnn_columns, hidden_units, *_, partitioner = network
    linear_columns, towers = list(linear_columns or ()), []
    if dnn_columns and hidden_units:
        towers.append(_Tower("dnn", _network(*network), dnn_optimizer, 0.001))
    elif dnn_columns or not linear_columns:
        raise ValueError(
            f"Give linear_feature_columns, or dnn_feature_columns with dnn_hidden_units (at {user_line()})"
        )
    if linear_columns:
        rate = min(0.005, 1 / math.sqrt(len(linear_columns)))
        towers.append(
            _Tower("linear", _linear(linear_columns, combiner), linear_optimizer, rate, partitioner or _WHOLE)
        )
    return towers


def _model(head: Head, *towers: _Tower, slot_scope: str | None = None) -> Callable[..., EstimatorSpec]:
    def train(loss: Tensor) -> Any:
        with scopes.variable_scope(slot_scope or scopes.get_variable_scope()):
            steps = [tower.minimize(loss) for tower in towers]
        with control_dependencies(steps):
            return get_global_step().assign_add(1)

    def model_fn(features: Features, labels: Any, mode: str) -> EstimatorSpec:
        if not isinstance(features, dict):
            raise ValueError(f"The features must be a dictionary, not {features!r:.200} (at {user_line()})")
        parts = []
        for tower in towers:
            with scopes.variable_scope(tower.scope, partitioner=tower.partitioner):
                parts.append(tower.logits(features, mode, head))
        return head.create_estimator_spec(features, mode, raw.AddN(*parts), labels, train_op_fn=train)

    return model_fn


@export("estimator.BaselineClassifier")
class BaselineClassifier(Estimator):
    def __init__(
        self,
        model_dir: Any = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: Any = "Ftrl",
        config: Any = None,
        loss_reduction: str = "weighted_sum",
    ) -> None:
        head = classification_head(n_classes, label_vocabulary, weight_column, loss_reduction)
        model = _model(head, _Tower("baseline", _bias_alone, optimizer, 0.3, None))
        super().__init__(model, model_dir, config)


@export("estimator.BaselineRegressor")
class BaselineRegressor(Estimator):
    def __init__(
        self,
        model_dir: Any = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        optimizer: Any = "Ftrl",
        config: Any = None,
        loss_reduction: str = "weighted_sum",
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction).older()
        model = _model(head, _Tower("baseline", _bias_alone, optimizer, 0.3, None))
        super().__init__(model, model_dir, config)


@export("estimator.DNNClassifier")
class DNNClassifier(Estimator):
    def __init__(
        self,
        hidden_units: Sequence[int],
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: Any = "Adagrad",
        activation_fn: Any = relu,
        dropout: Any = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = "weighted_sum",
        batch_norm: bool = False,
    ) -> None:
        head = classification_head(n_classes, label_vocabulary, weight_column, loss_reduction)
        network = _network(
            feature_columns, hidden_units, activation_fn, dropout, batch_norm, input_layer_partitioner
        )
        model = _model(head, _Tower("dnn", network, optimizer, 0.05), slot_scope="dnn")
        super().__init__(model, model_dir, config, warm_start_from=warm_start_from)


@export("estimator.DNNLinearCombinedClassifier")
class DNNLinearCombinedClassifier(Estimator):
    def __init__(
        self,
        model_dir: Any = None,
        linear_feature_columns: Any = None,
        linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Any = None,
        dnn_optimizer: Any = "Adagrad",
        dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Any = relu,
        dnn_dropout: Any = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = "weighted_sum",
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = classification_head(n_classes, label_vocabulary, weight_column, loss_reduction)
        network = (dnn_feature_columns, dnn_hidden_units, dnn_activation_fn, dnn_dropout, batch_norm)
        linear = (linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        model = _model(head, *_wide_and_deep(*linear, dnn_optimizer, *network, input_layer_partitioner))
        super().__init__(model, model_dir, config, warm_start_from=warm_start_from)


@export("estimator.DNNLinearCombinedRegressor")
class DNNLinearCombinedRegressor(Estimator):
    def __init__(
        self,
        model_dir: Any = None,
        linear_feature_columns: Any = None,
        linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Any = None,
        dnn_optimizer: Any = "Adagrad",
        dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Any = relu,
        dnn_dropout: Any = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = "weighted_sum",
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction).older()
        network = (dnn_feature_columns, dnn_hidden_units, dnn_activation_fn, dnn_dropout, batch_norm)
        linear = (linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        model = _model(head, *_wide_and_deep(*linear, dnn_optimizer, *network, input_layer_partitioner))
        super().__init__(model, model_dir, config, warm_start_from=warm_start_from)


@export("estimator.DNNRegressor")
class DNNRegressor(Estimator):
    def __init__(
        self,
        hidden_units: Sequence[int],
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        optimizer: Any = "Adagrad",
        activation_fn: Any = relu,
        dropout: Any = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = "weighted_sum",
        batch_norm: bool = False,
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction).older()
        network = _network(
            feature_columns, hidden_units, activation_fn, dropout, batch_norm, input_layer_partitioner
        )
        model = _model(head, _Tower("dnn", network, optimizer, 0.05), slot_scope="dnn")
        super().__init__(model, model_dir, config, warm_start_from=warm_start_from)


@export("estimator.LinearClassifier")
class LinearClassifier(Estimator):
    def __init__(
        self,
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Sequence[str] | None = None,
        optimizer: Any = "Ftrl",
        config: Any = None,
        partitioner: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = "weighted_sum",
        sparse_combiner: str = "sum",
    ) -> None:
        head = classification_head(n_classes, label_vocabulary, weight_column, loss_reduction)
        tower = _Tower(
            "linear", _linear(feature_columns, sparse_combiner), optimizer, 0.2, partitioner or _WHOLE
        )
        model = _model(head, tower, slot_scope="linear")
        super().__init__(model, model_dir, config, warm_start_from=warm_start_from)


@export("estimator.LinearRegressor")
class LinearRegressor(Estimator):
    def __init__(
        self,
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        optimizer: Any = "Ftrl",
        config: Any = None,
        partitioner: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = "weighted_sum",
        sparse_combiner: str = "sum",
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction).older()
        tower = _Tower(
            "linear", _linear(feature_columns, sparse_combiner), optimizer, 0.2, partitioner or _WHOLE
        )
        model = _model(head, tower, slot_scope="linear")
        super().__init__(model, model_dir, config, warm_start_from=warm_start_from)


@export("estimator.BaselineEstimator")
class BaselineEstimator(Estimator):
    def __init__(self, head: Any, model_dir: Any = None, optimizer: Any = "Ftrl", config: Any = None) -> None:
        super().__init__(
            _model(head, _Tower("baseline", _bias_alone, optimizer, 0.3, None)), model_dir, config
        )


@export("estimator.DNNEstimator")
class DNNEstimator(Estimator):
    def __init__(
        self,
        head: Any,
        hidden_units: Sequence[int],
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        optimizer: Any = "Adagrad",
        activation_fn: Any = relu,
        dropout: Any = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        warm_start_from: Any = None,
        batch_norm: bool = False,
    ) -> None:
        network = _network(
            feature_columns, hidden_units, activation_fn, dropout, batch_norm, input_layer_partitioner
        )
        model = _model(head, _Tower("dnn", network, optimizer, 0.05), slot_scope="dnn")
        super().__init__(model, model_dir, config, warm_start_from=warm_start_from)


@export("estimator.DNNLinearCombinedEstimator")
class DNNLinearCombinedEstimator(Estimator):
    def __init__(
        self,
        head: Any,
        model_dir: Any = None,
        linear_feature_columns: Any = None,
        linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Any = None,
        dnn_optimizer: Any = "Adagrad",
        dnn_hidden_units: Sequence[int] | None = None,
        dnn_activation_fn: Any = relu,
        dnn_dropout: Any = None,
        input_layer_partitioner: Any = None,
        config: Any = None,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        network = (dnn_feature_columns, dnn_hidden_units, dnn_activation_fn, dnn_dropout, False)
        linear = (linear_feature_columns, linear_optimizer, linear_sparse_combiner)
        model = _model(head, *_wide_and_deep(*linear, dnn_optimizer, *network, input_layer_partitioner))
        super().__init__(model, model_dir, config)


@export("estimator.LinearEstimator")
class LinearEstimator(Estimator):
    def __init__(
        self,
        head: Any,
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        optimizer: Any = "Ftrl",
        config: Any = None,
        partitioner: Any = None,
        sparse_combiner: str = "sum",
    ) -> None:
        tower = _Tower(
            "linear", _linear(feature_columns, sparse_combiner), optimizer, 0.2, partitioner or _WHOLE
        )
        super().__init__(_model(head, tower, slot_scope="linear"), model_dir, config)
