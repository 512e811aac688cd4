"""Mechanisms that score a memory against a query."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers.scoped_layers import Dense
from graphkit.v1.layers.standard import arguments
from graphkit.v1.nn.activations import softmax
from graphkit.v1.rnn.base import zero_state_tensors
from graphkit.v1.state import initializers, scopes
from graphkit.v1.tensors import arrays, checks, clip, functional, indexing, linalg, math, random, reductions
from graphkit.v1.tensors.indexing import one_hot, sequence_mask
from graphkit.v1.tensors.reductions import cumprod, cumsum

_MODULE = "contrib.seq2seq.python.ops.attention_wrapper."


@export("contrib.seq2seq.AttentionMechanism")
class AttentionMechanism:
    @property
    def alignments_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define alignments_size")

    @property
    def state_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_size")


@export(_MODULE + "_BaseAttentionMechanism")
class BaseAttentionMechanism(AttentionMechanism):
    """Holds a memory as keys and values, with the steps past each row's length masked."""

    def __init__(
        self,
        query_layer: Any,
        memory: Any,
        probability_fn: Any,
        memory_sequence_length: Any = None,
        memory_layer: Any = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: Any = None,
        custom_key_value_fn: Any = None,
        name: Any = None,
    ) -> None:
        if not callable(probability_fn):
            raise TypeError(f"probability_fn must be callable, got {probability_fn!r}")
        self._query_layer, self._memory_layer = query_layer, memory_layer
        with name_scope(name, "BaseAttentionMechanismInit", [memory]):
            values, mask = convert_to_tensor(memory), None
            if check_inner_dims_defined and not values.shape[2:].is_fully_defined():
                raise ValueError(f"The memory's depth must be known, but its shape is {values.shape}")
            if memory_sequence_length is not None:
                message = "All values in memory_sequence_length must be greater than zero."
                with control_dependencies([checks.assert_positive(memory_sequence_length, message=message)]):
                    mask = arrays.identity(sequence_mask(memory_sequence_length, arrays.sizes_of(values)[1]))
                values *= arrays.cast(mask, values.dtype)[..., *[None] * (values.shape.rank - 2)]
            self._keys, self._values = memory_layer(values) if memory_layer else values, values
            if custom_key_value_fn is not None:
                self._keys, self._values = custom_key_value_fn(self._keys, self._values)
            self._batch_size, self._alignments_size = arrays.sizes_of(self._keys)[:2]
        self.dtype = memory_layer.dtype if memory_layer else values.dtype.name

        def probabilities(score: Tensor, previous: Any) -> Any:
            if mask is not None:
                lowest = arrays.zeros_like(score) + (
                    -np.inf if score_mask_value is None else score_mask_value
                )
                score = indexing.where(mask, score, lowest)
            return probability_fn(score, previous)

        self._probability_fn = probabilities

    memory_layer = property(operator.attrgetter("_memory_layer"))
    query_layer = property(operator.attrgetter("_query_layer"))
    values = property(operator.attrgetter("_values"))
    keys = property(operator.attrgetter("_keys"))
    batch_size = property(operator.attrgetter("_batch_size"))

    @property
    def alignments_size(self) -> Any:
        return self._alignments_size

    @property
    def state_size(self) -> Any:
        return self._alignments_size

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Any:
        return zero_state_tensors(self._alignments_size, batch_size, dtype)

    def initial_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.initial_alignments(batch_size, dtype)


@export(_MODULE + "_luong_score")
def luong_score(query: Any, keys: Any, scale: Any) -> Tensor:
    if not query.shape[-1].is_compatible_with(keys.shape[-1]):
        raise ValueError(
            f"The query's depth {query.shape[-1]} differs from the keys' {keys.shape[-1]}: set the "
            f"mechanism's num_units to {query.shape[-1]} (at {user_line()})"
        )
    score = arrays.squeeze(linalg.matmul(arrays.expand_dims(query, 1), keys, transpose_b=True), [1])
    return score if scale is None else scale * score


@export(_MODULE + "_bahdanau_score")
def bahdanau_score(
    processed_query: Any, keys: Any, attention_v: Any, attention_g: Any = None, attention_b: Any = None
) -> Tensor:
    terms = keys + arrays.expand_dims(processed_query, 1)
    if attention_g is not None and attention_b is not None:
        terms += attention_b
        attention_v = attention_g * attention_v * math.rsqrt(reductions.reduce_sum(math.square(attention_v)))
    return reductions.reduce_sum(attention_v * math.tanh(terms), [2])


class _Scored(BaseAttentionMechanism):
    """Additive (Bahdanau) or multiplicative (Luong) scores; `rescale` normalizes or scales them."""

    _additive: bool
    _scope_name: str

    def __init__(self, num_units: int, rescale: bool, dtype: Any, **kwargs: Any) -> None:
        def layer(name: str) -> Any:
            return Dense(num_units, name=name, use_bias=False, dtype=dtype or dtypes.float32)

        super().__init__(
            layer("query_layer") if self._additive else None, memory_layer=layer("memory_layer"), **kwargs
        )
        self._num_units = num_units
        self._normalize = self._scale = rescale
        self._name = kwargs["name"]

    def _score(self, query: Any) -> Tensor:
        def weight(name: str, shape: list[int], start: float | None = None) -> Any:
            return scopes.get_variable(
                name, shape, query.dtype, None if start is None else initializers.Constant(start)
            )

        if not self._additive:
            return luong_score(query, self._keys, weight("attention_g", [], 1.0) if self._scale else None)
        units, processed = self._num_units, self.query_layer(query)
        weights = [weight("attention_v", [units])]
        if self._normalize:
            weights += [weight("attention_g", [], units**-0.5), weight("attention_b", [units], 0.0)]
        return bahdanau_score(processed, self._keys, *weights)

    def __call__(self, query: Any, state: Any) -> tuple[Tensor, Tensor]:
        with scopes.variable_scope(None, self._scope_name, [query]):
            score = self._score(query)
        alignments = self._probability_fn(score, state)
        return alignments, alignments


def _of_scores_alone(probability_fn: Any) -> Callable[[Any, Any], Any]:
    return lambda score, _: (probability_fn or softmax)(score)


@export("contrib.seq2seq.LuongAttention")
class LuongAttention(_Scored):
    """Dot-product attention over a memory, for an `AttentionWrapper`.

    The query's size must be `num_units`.
    """

    _additive, _scope_name = False, "luong_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: Any = "LuongAttention",
    ) -> None:
        probability_fn = _of_scores_alone(probability_fn)
        super().__init__(rescale=scale, **arguments(locals(), "scale"))


@export("contrib.seq2seq.BahdanauAttention")
class BahdanauAttention(_Scored):
    """Additive attention over a memory `[batch, time, size]`, for an `AttentionWrapper`."""

    _additive, _scope_name = True, "bahdanau_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: Any = "BahdanauAttention",
    ) -> None:
        probability_fn = _of_scores_alone(probability_fn)
        super().__init__(rescale=normalize, **arguments(locals(), "normalize"))


@export("contrib.seq2seq.hardmax")
def hardmax(logits: Any, name: Any = None) -> Tensor:
    with name_scope(name, "Hardmax", [logits]):
        logits = convert_to_tensor(logits)
        return one_hot(reductions.argmax(logits, -1), arrays.sizes_of(logits)[-1], dtype=logits.dtype)


@export("contrib.seq2seq.safe_cumprod")
def safe_cumprod(x: Any, *args: Any, **kwargs: Any) -> Tensor:
    """A cumulative product of probabilities, taken through logarithms."""
    x = convert_to_tensor(x)
    positive = clip.clip_by_value(x, np.finfo(x.dtype.as_numpy_dtype).tiny, 1)
    return math.exp(cumsum(math.log(positive), *args, **kwargs))


@export("contrib.seq2seq.monotonic_attention")
def monotonic_attention(p_choose_i: Any, previous_attention: Any, mode: str) -> Tensor:
    """The chance of stopping at each entry, in a scan that starts where the last one stopped."""
    p, previous = convert_to_tensor(p_choose_i), convert_to_tensor(previous_attention)
    if mode == "recursive":
        passed = arrays.concat([arrays.ones_like(p[:, :1]), 1 - p[:, :-1]], 1)
        steps = (arrays.transpose(passed), arrays.transpose(previous))
        return p * arrays.transpose(
            functional.scan(lambda reach, step: step[0] * reach + step[1], steps, arrays.zeros_like(p[:, 0]))
        )
    if mode == "parallel":
        passed = safe_cumprod(1 - p, axis=1, exclusive=True)
        return p * passed * cumsum(previous / clip.clip_by_value(passed, 1e-10, 1.0), axis=1)
    if mode == "hard":
        p *= cumsum(previous, axis=1)
        return p * cumprod(1 - p, axis=1, exclusive=True)
    raise ValueError(f"mode must be 'recursive', 'parallel' or 'hard', got {mode!r}")


def monotonic_alignments(score: Tensor, previous: Any, noise: float, seed: Any, mode: str) -> Tensor:
    if noise > 0:
        score += noise * random.random_normal(arrays.shape(score), dtype=score.dtype, seed=seed)
    chosen = arrays.cast(score > 0, score.dtype) if mode == "hard" else math.sigmoid(score)
    return monotonic_attention(chosen, previous, mode)


class _Monotonic(_Scored):
    def __init__(
        self, sigmoid_noise: float, sigmoid_noise_seed: Any, score_bias_init: Any, mode: str, **kwargs: Any
    ) -> None:
        def probabilities(score: Tensor, previous: Any) -> Tensor:
            return monotonic_alignments(score, previous, sigmoid_noise, sigmoid_noise_seed, mode)

        super().__init__(probability_fn=probabilities, **kwargs)
        self._score_bias_init = score_bias_init

    def _score(self, query: Any) -> Tensor:
        return super()._score(query) + scopes.get_variable(
            "attention_score_bias", dtype=query.dtype, initializer=self._score_bias_init
        )

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Any:
        return one_hot(arrays.zeros([batch_size], dtypes.int32), self._alignments_size, dtype=dtype)


@export("contrib.seq2seq.BahdanauMonotonicAttention")
class BahdanauMonotonicAttention(_Monotonic):
    _additive, _scope_name = True, "bahdanau_monotonic_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: Any = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: Any = "BahdanauMonotonicAttention",
    ) -> None:
        super().__init__(rescale=normalize, **arguments(locals(), "normalize"))


@export("contrib.seq2seq.LuongMonotonicAttention")
class LuongMonotonicAttention(_Monotonic):
    _additive, _scope_name = False, "luong_monotonic_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: Any = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: Any = "LuongMonotonicAttention",
    ) -> None:
        super().__init__(rescale=scale, **arguments(locals(), "scale"))
