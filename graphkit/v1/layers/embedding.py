"""The Embedding layer."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.shapes import TensorShape
from graphkit.v1.layers import config
from graphkit.v1.layers.standard import Standard, keras_layer
from graphkit.v1.nn.embedding import embedding_lookup
from graphkit.v1.tensors import arithmetic, arrays


@keras_layer
class Embedding(Standard):
    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        activity_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        input_length: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault("input_shape", nest.flatten(input_length or None))
        super().__init__(dtype=kwargs.pop("dtype", None) or config.floatx(), **kwargs)
        self._configure(locals())
        self.supports_masking = mask_zero

    def build(self, input_shape: Any) -> None:
        self.embeddings = self._weight("embeddings", (self.input_dim, self.output_dim))
        self.built = True

    def call(self, inputs: Any) -> Any:
        if inputs.dtype.base_dtype not in (dtypes.int32, dtypes.int64):
            inputs = arrays.cast(inputs, dtypes.int32)
        return embedding_lookup(self.embeddings, inputs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return arithmetic.not_equal(inputs, 0) if self.mask_zero else None

    def compute_output_shape(self, input_shape: Any) -> Any:
        shape = TensorShape(input_shape)
        if self.input_length is not None:
            shape = shape.merge_with([None, *nest.flatten(self.input_length)])
        return shape.concatenate(self.output_dim)
