"""What a decoder reads next: the true inputs, its own best guess, or a sample."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.layers.time_steps import swap_batch_and_time, unstacked
from graphkit.v1.nn.embedding import embedding_lookup
from graphkit.v1.tensors import arithmetic, arrays, control_flow, indexing, math, random, reductions

_MODULE = "contrib.seq2seq.python.ops.helper."
_SAMPLER = "contrib.seq2seq.python.ops.sampler."


def embedder(embedding: Any) -> Callable[[Any], Any]:
    return embedding if callable(embedding) else functools.partial(embedding_lookup, embedding)


def tokens(start_tokens: Any, end_token: Any) -> tuple[Tensor, Tensor]:
    start, end = convert_to_tensor(start_tokens, dtypes.int32), convert_to_tensor(end_token, dtypes.int32)
    if start.shape.rank != 1 or end.shape.rank != 0:
        raise ValueError(
            f"start_tokens must be a vector and end_token a scalar, but their shapes are {start.shape} "
            f"and {end.shape}"
        )
    return start, end


def _sample_shape(sample_shape: Any, batch: list[Any]) -> tuple[Any, list[Any]]:
    """The number of draws, and the shape of them all."""
    sizes = arrays.unstack(arrays.reshape(convert_to_tensor(sample_shape, dtypes.int32), [-1]))
    return functools.reduce(operator.mul, sizes, 1), sizes + batch


@export(_MODULE + "categorical_sample", _SAMPLER + "categorical_sample")
def categorical_sample(
    logits: Any, dtype: Any = dtypes.int32, sample_shape: Any = (), seed: Any = None
) -> Tensor:
    logits = convert_to_tensor(logits)
    *batch, classes = arrays.sizes_of(logits)
    count, shape = _sample_shape(sample_shape, batch)
    draws = random.multinomial(arrays.reshape(logits, [-1, classes]), count, seed=seed)
    return arrays.cast(arrays.reshape(arrays.transpose(draws), shape), dtype)


@export(_MODULE + "bernoulli_sample", _SAMPLER + "bernoulli_sample")
def bernoulli_sample(
    probs: Any = None, logits: Any = None, dtype: Any = dtypes.int32, sample_shape: Any = (), seed: Any = None
) -> Tensor:
    probs = math.sigmoid(logits) if probs is None else convert_to_tensor(probs)
    _, shape = _sample_shape(sample_shape, arrays.sizes_of(probs))
    return arrays.cast(random.random_uniform(shape, seed=seed, dtype=probs.dtype) < probs, dtype)


def _draw(logits: Any, seed: Any) -> Tensor:
    return arrays.squeeze(random.multinomial(logits, 1, seed=seed, output_dtype=dtypes.int32), [1])


@export("contrib.seq2seq.Helper")
class Helper:
    """A subclass defines the three methods, and either the three properties or the attributes behind them."""

    _batch_size: Any
    _sample_ids_shape = TensorShape([])
    _sample_ids_dtype = dtypes.int32

    @property
    def batch_size(self) -> Any:
        return self._batch_size

    @property
    def sample_ids_shape(self) -> Any:
        return self._sample_ids_shape

    @property
    def sample_ids_dtype(self) -> Any:
        return self._sample_ids_dtype

    def initialize(self, name: Any = None) -> Any:
        """(finished, first inputs)."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define sample")

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        """(finished, next inputs, next state)."""
        raise NotImplementedError(f"{type(self).__name__} must define next_inputs")


@export("contrib.seq2seq.CustomHelper")
class CustomHelper(Helper):
    def __init__(
        self,
        initialize_fn: Any,
        sample_fn: Any,
        next_inputs_fn: Any,
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn = initialize_fn
        self._sample_fn = sample_fn
        self._next_inputs_fn = next_inputs_fn
        self._sample_ids_shape = TensorShape(sample_ids_shape or [])
        self._sample_ids_dtype = sample_ids_dtype or dtypes.int32

    def initialize(self, name: Any = None) -> Any:
        with name_scope(name, f"{type(self).__name__}Initialize"):
            finished, inputs = self._initialize_fn()
            self._batch_size = arrays.size(finished)
            return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        with name_scope(name, f"{type(self).__name__}Sample"):
            return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        with name_scope(name, f"{type(self).__name__}NextInputs"):
            return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


@export("contrib.seq2seq.TrainingHelper")
class TrainingHelper(Helper):
    """Feeds a decoder the true inputs, up to each row's `sequence_length`."""

    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False, name: Any = None) -> None:
        with name_scope(name, "TrainingHelper", [inputs, sequence_length]):
            self._inputs = convert_to_tensor(inputs)
            self._sequence_length = convert_to_tensor(sequence_length)
            if self._sequence_length.shape.rank != 1:
                raise ValueError(
                    f"sequence_length must be a vector, but has shape {self._sequence_length.shape}"
                )
            steps = self._inputs if time_major else swap_batch_and_time(self._inputs)
            self._most_steps, *row = arrays.sizes_of(steps)
            self._input_tas = unstacked(steps)
            self._zero_inputs = arrays.zeros(row, steps.dtype)
            self._batch_size = arrays.size(self._sequence_length)

    @property
    def inputs(self) -> Tensor:
        return self._inputs

    @property
    def sequence_length(self) -> Tensor:
        return self._sequence_length

    def _at(self, time: Any) -> tuple[Tensor, Tensor]:
        finished = time >= arrays.cast(self._sequence_length, dtypes.int32)
        return finished, control_flow.cond(
            reductions.reduce_all(finished), lambda: self._zero_inputs, lambda: self._input_tas.read(time)
        )

    def initialize(self, name: Any = None) -> Any:
        with name_scope(name, "TrainingHelperInitialize"):
            return self._at(0)

    def sample(self, time: Any, outputs: Any, name: Any = None, **unused_kwargs: Any) -> Any:  # type: ignore[override]
        with name_scope(name, "TrainingHelperSample"):
            return reductions.argmax(outputs, -1, output_type=dtypes.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, name: Any = None, **unused_kwargs: Any) -> Any:  # type: ignore[override]
        with name_scope(name, "TrainingHelperNextInputs"):
            return *self._at(time + 1), state


class _Scheduled(TrainingHelper):
    """Replaces each row's true input, with some probability, by one made from the outputs."""

    def __init__(self, sampling_probability: Any, seed: Any, *args: Any) -> None:
        super().__init__(*args)
        self._sampling_probability = convert_to_tensor(sampling_probability)
        if self._sampling_probability.shape.rank not in (0, 1):
            raise ValueError(
                "sampling_probability must be a scalar or a vector, but has shape "
                f"{self._sampling_probability.shape}"
            )
        self._scheduling_seed = seed

    def _chosen(self) -> Tensor:
        chance = self._sampling_probability
        return (
            random.random_uniform([self.batch_size], seed=self._scheduling_seed, dtype=chance.dtype) < chance
        )

    def _mixed(
        self, time: Any, state: Any, chosen: Tensor, make: Callable[[Tensor], Tensor]
    ) -> tuple[Any, Any, Any]:
        finished, given = self._at(time + 1)
        return finished, indexing.where(chosen & ~reductions.reduce_all(finished), make(given), given), state


@export("contrib.seq2seq.ScheduledEmbeddingTrainingHelper")
class ScheduledEmbeddingTrainingHelper(_Scheduled):
    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: Any = None,
        scheduling_seed: Any = None,
        name: Any = None,
    ) -> None:
        super().__init__(sampling_probability, scheduling_seed, inputs, sequence_length, time_major, name)
        self._embedding_fn = embedder(embedding)
        self._seed = seed

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:  # type: ignore[override]
        with name_scope(name, "ScheduledEmbeddingTrainingHelperSample"):
            return indexing.where(
                self._chosen(), _draw(outputs, self._seed), arrays.fill([self.batch_size], -1)
            )

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:  # type: ignore[override]
        with name_scope(name, "ScheduledEmbeddingTrainingHelperNextInputs"):
            return self._mixed(
                time, state, sample_ids >= 0, lambda _: self._embedding_fn(arithmetic.maximum(sample_ids, 0))
            )


@export("contrib.seq2seq.ScheduledOutputTrainingHelper")
class ScheduledOutputTrainingHelper(_Scheduled):
    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: Any = None,
        next_inputs_fn: Any = None,
        auxiliary_inputs: Any = None,
        name: Any = None,
    ) -> None:
        self._width = None if auxiliary_inputs is None else arrays.sizes_of(convert_to_tensor(inputs))[-1]
        if auxiliary_inputs is not None:
            inputs = arrays.concat([inputs, auxiliary_inputs], -1)
        super().__init__(sampling_probability, seed, inputs, sequence_length, time_major, name)
        self._next_inputs_fn = next_inputs_fn

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:  # type: ignore[override]
        with name_scope(name, "ScheduledOutputTrainingHelperSample"):
            return arrays.cast(self._chosen(), dtypes.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:  # type: ignore[override]
        with name_scope(name, "ScheduledOutputTrainingHelperNextInputs"):

            def make(given: Tensor) -> Tensor:
                own = self._next_inputs_fn(outputs) if self._next_inputs_fn else outputs
                return own if self._width is None else arrays.concat([own, given[..., self._width :]], -1)

            return self._mixed(time, state, sample_ids > 0, make)


@export("contrib.seq2seq.GreedyEmbeddingHelper")
class GreedyEmbeddingHelper(Helper):
    """Feeds a decoder the embedding of its likeliest token, until `end_token`."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn = embedder(embedding)
        self._start_tokens, self._end_token = tokens(start_tokens, end_token)
        self._batch_size = arrays.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name: Any = None) -> Any:
        return arrays.fill([self._batch_size], False), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return reductions.argmax(outputs, -1, output_type=dtypes.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        finished = arithmetic.equal(sample_ids, self._end_token)
        inputs = control_flow.cond(
            reductions.reduce_all(finished),
            lambda: self._start_inputs,
            lambda: self._embedding_fn(sample_ids),
        )
        return finished, inputs, state


@export("contrib.seq2seq.SampleEmbeddingHelper")
class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Feeds a decoder the embedding of a token drawn from its logits, until `end_token`."""

    def __init__(
        self,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        softmax_temperature: Any = None,
        seed: Any = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature = softmax_temperature
        self._seed = seed

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return _draw(
            outputs if self._softmax_temperature is None else outputs / self._softmax_temperature, self._seed
        )


@export("contrib.seq2seq.InferenceHelper")
class InferenceHelper(Helper):
    def __init__(
        self,
        sample_fn: Any,
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Any,
        next_inputs_fn: Any = None,
    ) -> None:
        self._sample_fn = sample_fn
        self._sample_ids_shape = TensorShape(sample_shape)
        self._sample_ids_dtype = sample_dtype
        self._start_inputs = convert_to_tensor(start_inputs)
        self._batch_size = arrays.shape(self._start_inputs)[0]
        self._end_fn = end_fn
        self._next_inputs_fn = next_inputs_fn

    def initialize(self, name: Any = None) -> Any:
        return arrays.fill([self._batch_size], False), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        inputs = self._next_inputs_fn(sample_ids) if self._next_inputs_fn else sample_ids
        return self._end_fn(sample_ids), inputs, state


export_value(_MODULE + "_unstack_ta", unstacked)
