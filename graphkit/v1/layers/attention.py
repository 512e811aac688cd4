"""Dot-product and additive attention over [query, value] or [query, value, key]."""

from __future__ import annotations

from typing import Any

from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import unit
from graphkit.v1.api import export
from graphkit.v1.layers.standard import Standard, keras_layer, known_size
from graphkit.v1.nn.activations import softmax
from graphkit.v1.tensors import arrays, linalg, math, reductions


@export("python.keras.layers.dense_attention.BaseDenseAttention")
class _Attention(Standard):
    def __init__(self, causal: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())
        self.supports_masking = True

    def _calculate_scores(self, query: Any, key: Any) -> Any:
        raise NotImplementedError

    def _apply_scores(self, scores: Any, value: Any, scores_mask: Any = None) -> Any:
        scores = convert_to_tensor(scores)
        if scores_mask is not None:
            scores -= 1e9 * arrays.cast(~convert_to_tensor(scores_mask), scores.dtype)
        return linalg.matmul(softmax(scores), value)

    def call(self, inputs: Any, mask: Any = None) -> Any:
        if not isinstance(inputs, (list, tuple)) or len(inputs) not in (2, 3):
            raise ValueError(f"Layer {self.name} takes a list: [query, value] or [query, value, key].")
        if mask and not (isinstance(mask, (list, tuple)) and len(mask) in (2, len(inputs))):
            raise ValueError(f"Layer {self.name} takes a list of masks: [query_mask, value_mask].")
        query_mask, allowed = mask[:2] if mask else (None, None)
        with unit("attention", [inputs[0]]):
            scores = self._calculate_scores(inputs[0], inputs[-1])
            if allowed is not None:
                allowed = arrays.expand_dims(allowed, -2)
            if self.causal:
                rows, columns = (arrays.range(size) for size in arrays.sizes_of(scores)[-2:])
                earlier = rows[:, None] >= columns
                allowed = earlier if allowed is None else allowed & earlier
            outputs = self._apply_scores(scores, inputs[1], allowed)
            if query_mask is not None:
                outputs *= arrays.cast(arrays.expand_dims(query_mask, -1), outputs.dtype)
        return outputs

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return convert_to_tensor(mask[0]) if mask and mask[0] is not None else None


@keras_layer
class Attention(_Attention):
    def __init__(self, use_scale: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def build(self, input_shape: Any) -> None:
        self.scale = self._weight("scale", (), initializer="ones") if self.use_scale else None
        self.built = True

    def _calculate_scores(self, query: Any, key: Any) -> Any:
        scores = linalg.matmul(query, key, transpose_b=True)
        return scores * self.scale if self.use_scale else scores


@keras_layer
class AdditiveAttention(_Attention):
    def __init__(self, use_scale: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def build(self, input_shape: Any) -> None:
        self.scale = self._weight("scale", [known_size(self, input_shape[1], -1)]) if self.use_scale else None
        self.built = True

    def _calculate_scores(self, query: Any, key: Any) -> Any:
        terms = math.tanh(arrays.expand_dims(query, -2) + arrays.expand_dims(key, -3))
        return reductions.reduce_sum(terms * self.scale if self.use_scale else terms, -1)
