"""The Keras layers that read columns."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.feature_columns import configs, models, protocols
from graphkit.v1.layers.feature_columns.features import FeatureTransformationCache, sorted_columns
from graphkit.v1.layers.feature_columns.protocols import CategoricalColumn, DenseColumn, SequenceDenseColumn
from graphkit.v1.layers.feature_columns.state import LayerState
from graphkit.v1.state.initializers import Zeros
from graphkit.v1.state.scopes import get_variable, pure_variable_scope
from graphkit.v1.tensors import arrays


class _FeatureLayer(Layer):
    _is_feature_layer = True
    _accepts: tuple[Any, str]

    def __init__(self, feature_columns: Any, trainable: bool = True, name: Any = None, **kwargs: Any) -> None:
        partitioner = kwargs.pop("partitioner", None)
        super().__init__(trainable=trainable, name=name, dtype=kwargs.pop("dtype", "float32"), **kwargs)
        # Set past the tracking of attributes, which would wrap the columns.
        vars(self)["_feature_columns"] = sorted_columns(feature_columns, *self._accepts)
        self._state_manager = LayerState(self, trainable, partitioner)

    _feature_columns: list[Any]

    def _create_state(self, column: Any) -> None:
        column.create_state(self._state_manager)

    def build(self, _: Any) -> None:
        for column in self._feature_columns:
            with pure_variable_scope(f"{self.name}/{models.scope_name(column)}"):
                self._create_state(column)
        self.built = True

    def _width(self) -> int:
        return sum(protocols.shape_of(column).num_elements() or 0 for column in self._feature_columns)

    def get_config(self) -> dict[str, Any]:
        columns = configs.serialize_feature_columns(self._feature_columns)
        return super().get_config() | {"feature_columns": columns}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        columns = configs.deserialize_feature_columns(config["feature_columns"], custom_objects)
        return cls(**config | {"feature_columns": columns})


def _leading_sizes(input_shape: Any, count: int) -> list[Any]:
    """The sizes of the batch and the steps, which a dict of shapes leaves open."""
    return [None] * count if isinstance(input_shape, dict) else [input_shape[i] for i in range(count)]


@export("keras.layers.DenseFeatures", "compat.v2.keras.layers.DenseFeatures")
class DenseFeatures(_FeatureLayer):
    _accepts = DenseColumn, models.MAKE_DENSE

    def call(self, features: Any, cols_to_output_tensors: Any = None) -> Tensor:
        cache = FeatureTransformationCache(features)
        outputs = [models.rows(column, cache, self._state_manager) for column in self._feature_columns]
        if cols_to_output_tensors is not None:
            cols_to_output_tensors.update(zip(self._feature_columns, outputs))
        return arrays.concat(outputs, -1)

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (*_leading_sizes(input_shape, 1), self._width())


@export("keras.experimental.SequenceFeatures")
class SequenceFeatures(_FeatureLayer):
    _accepts = SequenceDenseColumn, models.MAKE_DENSE

    def call(self, features: Any) -> tuple[Tensor, Tensor]:
        """The inputs at each step, and the length of each sequence."""
        cache = FeatureTransformationCache(features)
        return models.joined_steps(
            [models.steps(column, cache, self._state_manager) for column in self._feature_columns]
        )

    def compute_output_shape(self, input_shape: Any) -> Any:
        return (*_leading_sizes(input_shape, 2), self._width())


class _LinearModelLayer(_FeatureLayer):
    _accepts = (DenseColumn, CategoricalColumn), models.MAKE_LINEAR

    def __init__(
        self,
        feature_columns: Any,
        units: int = 1,
        sparse_combiner: str = "sum",
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(feature_columns, trainable, name, **kwargs)
        self._units, self._sparse_combiner = units, sparse_combiner
        self.bias: Any = None

    def _create_state(self, column: Any) -> None:
        super()._create_state(column)
        shape = models.linear_inputs(column), self._units
        self._state_manager.create_variable(column, "weights", shape, dtypes.float32, initializer=Zeros())

    def build(self, _: Any) -> None:
        super().build(None)
        with pure_variable_scope(self.name):
            options = {"trainable": self.trainable, "use_resource": True, "getter": get_variable}
            self.bias = self.add_weight("bias_weights", [self._units], dtypes.float32, Zeros(), **options)

    def call(self, features: Any) -> Tensor:
        cache, state = FeatureTransformationCache(features), self._state_manager
        sums = [
            models.weighted_sum(c, cache, state, state.get_variable(c, "weights"), self._sparse_combiner)
            for c in self._feature_columns
        ]
        return models.prediction(sums, self.bias)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self._units, "sparse_combiner": self._sparse_combiner}


serialization.LAYERS.update(
    DenseFeatures=DenseFeatures, SequenceFeatures=SequenceFeatures, _LinearModelLayer=_LinearModelLayer
)
