"""The linear model over feature columns, as a Keras model."""

from __future__ import annotations

from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.keras.engine.model import Model
from graphkit.v1.layers.feature_columns.layers import _LinearModelLayer


@export("python.feature_column.feature_column_v2.LinearModel")
class LinearModel(Model):
    def __init__(
        self,
        feature_columns: Any,
        units: int = 1,
        sparse_combiner: str = "sum",
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.layer = _LinearModelLayer(
            feature_columns, units, sparse_combiner, trainable, self.name, **kwargs
        )

    def call(self, features: Any) -> Tensor:  # type: ignore[override]
        return self.layer(features)

    @property
    def bias(self) -> Any:
        return self.layer.bias
