"""Dot-product and additive attention over [query, value] or [query, value, key]."""

from __future__ import annotations

from typing import Any

from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import unit
from graphkit.v1.layers.standard import Standard, keras_layer, known_size
from graphkit.v1.nn.activations import softmax
from graphkit.v1.tensors import arrays, linalg, math, reductions


class _Attention(Standard):
    def __init__(self, use_scale: bool, causal: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())
        self.supports_masking = True

    def _calculate_scores(self, query: Any, key: Any) -> Any:
        raise NotImplementedError

    def call(self, inputs: Any, mask: Any = None) -> Any:
        if not isinstance(inputs, (list, tuple)) or len(inputs) not in (2, 3):
            raise ValueError(f"Layer {self.name} takes a list: [query, value] or [query, value, key].")
        query_mask, allowed = mask[:2] if mask else (None, None)
        with unit("attention", [inputs[0]]):
            scores = self._calculate_scores(inputs[0], inputs[-1])
            if allowed is not None:
                allowed = arrays.expand_dims(allowed, -2)
            if self.causal:
                rows, columns = (arrays.range(size) for size in arrays.sizes_of(scores)[-2:])
                earlier = rows[:, None] >= columns
                allowed = earlier if allowed is None else allowed & earlier
            if allowed is not None:
                scores -= 1e9 * arrays.cast(~allowed, scores.dtype)
            outputs = linalg.matmul(softmax(scores), inputs[1])
            if query_mask is not None:
                outputs *= arrays.cast(arrays.expand_dims(query_mask, -1), outputs.dtype)
        return outputs

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return convert_to_tensor(mask[0]) if mask and mask[0] is not None else None


@keras_layer
class Attention(_Attention):
    def __init__(self, use_scale: bool = False, **kwargs: Any) -> None:
        super().__init__(use_scale, **kwargs)

    def build(self, input_shape: Any) -> None:
        self.scale = self._weight("scale", (), initializer="ones") if self.use_scale else None
        self.built = True

    def _calculate_scores(self, query: Any, key: Any) -> Any:
        scores = linalg.matmul(query, key, transpose_b=True)
        return scores * self.scale if self.use_scale else scores


@keras_layer
class AdditiveAttention(_Attention):
    def __init__(self, use_scale: bool = True, **kwargs: Any) -> None:
        super().__init__(use_scale, **kwargs)

    def build(self, input_shape: Any) -> None:
        self.scale = self._weight("scale", [known_size(self, input_shape[1], -1)]) if self.use_scale else None
        self.built = True

    def _calculate_scores(self, query: Any, key: Any) -> Any:
        terms = math.tanh(arrays.expand_dims(query, -2) + arrays.expand_dims(key, -3))
        return reductions.reduce_sum(terms * self.scale if self.use_scale else terms, -1)
