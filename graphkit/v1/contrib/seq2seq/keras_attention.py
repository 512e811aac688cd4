"""Attention mechanisms that are Keras layers. A first call gives one its memory, and later ones query it."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.seq2seq import attention
from graphkit.v1.layers import serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.core import Dense
from graphkit.v1.layers.standard import arguments
from graphkit.v1.nn.activations import softmax
from graphkit.v1.rnn.base import zero_state_tensors
from graphkit.v1.state import initializers
from graphkit.v1.tensors import arrays, indexing

_MODULE = "contrib.seq2seq.python.ops.attention_wrapper."
_OPTIONS = {
    *("units", "scale", "normalize", "probability_fn", "kernel_initializer"),
    *("sigmoid_noise", "sigmoid_noise_seed", "score_bias_init", "mode"),
}
_PROBABILITIES = {"softmax": softmax, "hardmax": attention.hardmax}


class KerasMechanism(Layer, attention.AttentionMechanism):
    """`options` are a subclass's arguments. They say how it scores, and whether it is monotonic."""

    _additive: bool
    _untracked = Layer._untracked | {"_options"}

    def __init__(
        self, memory: Any, memory_sequence_length: Any, dtype: Any, name: Any, **options: Any
    ) -> None:
        inner = {key: options.pop(key, None) for key in ("query_layer", "memory_layer")}
        own = {key: options.pop(key) for key in list(options) if key not in _OPTIONS}
        super().__init__(name=name, dtype=dtype or dtypes.float32, **own)
        if options.get("probability_fn", "softmax") not in _PROBABILITIES:
            raise ValueError(
                f"probability_fn must be in {list(_PROBABILITIES)}, got {options['probability_fn']!r}"
            )

        def dense(name: str) -> Any:
            return inner[name] or Dense(options["units"], name=name, use_bias=False, dtype=self.dtype)

        self._options, self.units, self.supports_masking = options, options["units"], True
        self.query_layer = dense("query_layer") if self._additive else None
        self.memory_layer = dense("memory_layer")
        self.keys: Any = None
        self.values: Any = None
        self._scoring: dict[str, Any] | None = None
        if memory is not None:
            given = memory if memory_sequence_length is None else [memory, memory_sequence_length]
            self(given, setup_memory=True)

    alignments_size = state_size = property(lambda self: arrays.sizes_of(self.keys)[1])
    batch_size = property(lambda self: arrays.sizes_of(self.keys)[0])

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Any:
        if "mode" in self._options:
            return indexing.one_hot(
                arrays.zeros([batch_size], dtypes.int32), self.alignments_size, dtype=dtype
            )
        return zero_state_tensors(self.alignments_size, batch_size, dtype)

    def initial_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.initial_alignments(batch_size, dtype)

    def build(self, input_shape: Any) -> None:
        layer = self.memory_layer if self.keys is None else self.query_layer
        if layer is not None and not layer.built:
            layer.build(input_shape[0] if isinstance(input_shape, list) else input_shape)
        if self._scoring is None:
            options, units = self._options, self.units
            wanted = [
                ("attention_v", self._additive, [units], options.get("kernel_initializer")),
                ("attention_g", options.get("scale"), [], "ones"),
                (
                    "attention_score_bias",
                    "mode" in options,
                    [],
                    initializers.Constant(options.get("score_bias_init", 0)),
                ),
                ("attention_g", options.get("normalize"), [], initializers.Constant(units**-0.5)),
                ("attention_b", options.get("normalize"), [units], "zeros"),
            ]
            self._scoring = {
                name: self.add_weight(name, shape, initializer=start)
                for name, used, shape, start in wanted
                if used
            }
        self.built = True

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("setup_memory"):
            self.values = super().__call__(inputs, *args, **kwargs)
            self.built = False  # The query's layer is built by the first query.
            return self.values
        if self.keys is None or len(inputs) not in (2, 3):
            raise ValueError(f"{self.name} takes a memory with setup_memory=True, and then [query, state]")
        return super().__call__([*inputs, self.values][:3], *args, **kwargs)  # A model must see the memory.

    def call(self, inputs: Any, mask: Any = None, setup_memory: bool = False, **kwargs: Any) -> Any:
        return self._remember(inputs, mask) if setup_memory else (self._alignments(*inputs[:2]),) * 2

    def _remember(self, inputs: Any, mask: Any) -> Tensor:
        memory, *rest = inputs if isinstance(inputs, list) else [inputs]
        lengths = rest[0] if rest else None
        mask = mask[0] if isinstance(mask, list) else mask
        if self.keys is not None or (lengths is not None and mask is not None):
            raise ValueError(f"{self.name} takes one memory, with either lengths or a mask")
        self._score_mask = mask  # As in TensorFlow, lengths clear the memory and leave the scores alone.
        kept = mask if lengths is None else indexing.sequence_mask(lengths, arrays.sizes_of(memory)[1])
        values = memory if kept is None else memory * arrays.cast(kept, memory.dtype)[..., None]
        self.keys = self.memory_layer(values)
        return values

    def _alignments(self, query: Any, state: Any) -> Tensor:
        options, weights = self._options, dict(self._scoring or {})
        bias = weights.pop("attention_score_bias", 0.0)
        if self.query_layer is not None:
            score = attention.bahdanau_score(self.query_layer(query), self.keys, **weights) + bias
        else:
            score = attention.luong_score(query, self.keys, weights.get("attention_g")) + bias
        if self._score_mask is not None:
            score = indexing.where_v2(self._score_mask, score, -np.inf)
        if "mode" not in options:
            return _PROBABILITIES[options["probability_fn"]](score)
        noise = options["sigmoid_noise"], options["sigmoid_noise_seed"]
        return attention.monotonic_alignments(score, state, *noise, options["mode"])

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return None

    def get_config(self) -> dict[str, Any]:
        parts = {"query_layer": self.query_layer, "memory_layer": self.memory_layer}
        stored = {key: serialization.serialize_keras_object(x) for key, x in parts.items() if x is not None}
        options = dict(self._options)
        if not isinstance(start := options.get("kernel_initializer", ""), (str, dict)):
            options["kernel_initializer"] = serialization.serialize_keras_object(start)
        return {**super().get_config(), **options, **stored, "memory": None}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        inner = {key: config[key] for key in ("query_layer", "memory_layer") if key in config}
        layers = {
            key: serialization.deserialize_keras_object(stored, {"Dense": Dense}, custom_objects, "layer")
            for key, stored in inner.items()
        }
        return cls(**{**config, **layers})


@export(_MODULE + "LuongAttentionV2")
class LuongAttentionV2(KerasMechanism):
    _additive = False

    def __init__(
        self,
        units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: str = "softmax",
        dtype: Any = None,
        name: Any = "LuongAttention",
        **kwargs: Any,
    ) -> None:
        super().__init__(**arguments(locals()))


@export(_MODULE + "BahdanauAttentionV2")
class BahdanauAttentionV2(KerasMechanism):
    _additive = True

    def __init__(
        self,
        units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: str = "softmax",
        kernel_initializer: Any = "glorot_uniform",
        dtype: Any = None,
        name: Any = "BahdanauAttention",
        **kwargs: Any,
    ) -> None:
        super().__init__(**arguments(locals()))


@export(_MODULE + "LuongMonotonicAttentionV2")
class LuongMonotonicAttentionV2(KerasMechanism):
    _additive = False

    def __init__(
        self,
        units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: Any = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: Any = "LuongMonotonicAttention",
        **kwargs: Any,
    ) -> None:
        super().__init__(**arguments(locals()))


@export(_MODULE + "BahdanauMonotonicAttentionV2")
class BahdanauMonotonicAttentionV2(KerasMechanism):
    _additive = True

    def __init__(
        self,
        units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: Any = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        kernel_initializer: Any = "glorot_uniform",
        dtype: Any = None,
        name: Any = "BahdanauMonotonicAttention",
        **kwargs: Any,
    ) -> None:
        super().__init__(**arguments(locals()))
