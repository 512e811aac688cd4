"""Helpers that are given their inputs when decoding starts, as the decoders that are Keras layers need."""

from __future__ import annotations

import functools
from typing import Any

from graphkit.v1.api import export
from graphkit.v1.contrib.seq2seq import helpers

_MODULE = "contrib.seq2seq.python.ops.sampler."


@export(_MODULE + "Sampler")
class Sampler:
    """Those of this file make a `Helper` in `initialize`, and leave the rest to it."""

    _made: helpers.Helper | None = None

    def _start(self, helper: helpers.Helper) -> Any:
        self._made = helper
        return helper.initialize()

    @property
    def _helper(self) -> Any:
        if self._made is None:
            raise ValueError(f"This {type(self).__name__} has no inputs yet: call initialize first")
        return self._made

    batch_size = property(lambda self: self._helper.batch_size)
    sample_ids_shape = property(lambda self: self._helper.sample_ids_shape)
    sample_ids_dtype = property(lambda self: self._helper.sample_ids_dtype)

    def initialize(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def sample(self, time: Any, outputs: Any, state: Any) -> Any:
        return self._helper.sample(time=time, outputs=outputs, state=state)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any) -> Any:
        return self._helper.next_inputs(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


def checked_embedding_fn(embedding_fn: Any) -> Any:
    if embedding_fn is not None and not callable(embedding_fn):
        raise ValueError(f"embedding_fn must be callable, got {type(embedding_fn).__name__}")
    return embedding_fn


def required(value: Any, name: str) -> Any:
    if value is None:
        raise ValueError(f"`{name}` is needed here, and cannot be None")
    return value


@export(_MODULE + "CustomSampler")
class CustomSampler(Sampler):
    def __init__(
        self,
        initialize_fn: Any,
        sample_fn: Any,
        next_inputs_fn: Any,
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn = initialize_fn
        self._rest = sample_fn, next_inputs_fn, sample_ids_shape, sample_ids_dtype

    def initialize(self, inputs: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        start = functools.partial(self._initialize_fn, inputs, **kwargs)
        return self._start(helpers.CustomHelper(start, *self._rest))


@export(_MODULE + "TrainingSampler")
class TrainingSampler(Sampler):
    def __init__(self, time_major: bool = False) -> None:
        self.time_major = time_major

    def initialize(self, inputs: Any, sequence_length: Any = None) -> Any:
        lengths = required(sequence_length, "sequence_length")
        return self._start(helpers.TrainingHelper(inputs, lengths, self.time_major))


@export(_MODULE + "ScheduledEmbeddingTrainingSampler")
class ScheduledEmbeddingTrainingSampler(TrainingSampler):
    def __init__(
        self,
        sampling_probability: Any,
        embedding_fn: Any = None,
        time_major: bool = False,
        seed: Any = None,
        scheduling_seed: Any = None,
    ) -> None:
        super().__init__(time_major)
        self.embedding_fn = checked_embedding_fn(embedding_fn)
        self._rest = sampling_probability, time_major, seed, scheduling_seed

    def initialize(self, inputs: Any, sequence_length: Any = None, embedding: Any = None) -> Any:
        given = (
            required(sequence_length, "sequence_length"),
            self.embedding_fn or required(embedding, "embedding"),
        )
        return self._start(helpers.ScheduledEmbeddingTrainingHelper(inputs, *given, *self._rest))


@export(_MODULE + "ScheduledOutputTrainingSampler")
class ScheduledOutputTrainingSampler(TrainingSampler):
    def __init__(
        self,
        sampling_probability: Any,
        time_major: bool = False,
        seed: Any = None,
        next_inputs_fn: Any = None,
    ) -> None:
        super().__init__(time_major)
        self._rest = sampling_probability, time_major, seed, next_inputs_fn

    def initialize(self, inputs: Any, sequence_length: Any = None, auxiliary_inputs: Any = None) -> Any:
        lengths = required(sequence_length, "sequence_length")
        return self._start(
            helpers.ScheduledOutputTrainingHelper(inputs, lengths, *self._rest, auxiliary_inputs)
        )


@export(_MODULE + "GreedyEmbeddingSampler")
class GreedyEmbeddingSampler(Sampler):
    _make: Any = helpers.GreedyEmbeddingHelper

    def __init__(self, embedding_fn: Any = None) -> None:
        self.embedding_fn = checked_embedding_fn(embedding_fn)

    def initialize(self, embedding: Any, start_tokens: Any = None, end_token: Any = None) -> Any:
        tokens = required(start_tokens, "start_tokens"), required(end_token, "end_token")
        return self._start(self._make(self.embedding_fn or embedding, *tokens))


@export(_MODULE + "SampleEmbeddingSampler")
class SampleEmbeddingSampler(GreedyEmbeddingSampler):
    def __init__(self, embedding_fn: Any = None, softmax_temperature: Any = None, seed: Any = None) -> None:
        super().__init__(embedding_fn)
        self._make = functools.partial(
            helpers.SampleEmbeddingHelper, softmax_temperature=softmax_temperature, seed=seed
        )


@export(_MODULE + "InferenceSampler")
class InferenceSampler(Sampler):
    def __init__(
        self, sample_fn: Any, sample_shape: Any, sample_dtype: Any, end_fn: Any, next_inputs_fn: Any = None
    ) -> None:
        self._make = functools.partial(
            helpers.InferenceHelper,
            sample_fn,
            sample_shape,
            sample_dtype,
            end_fn=end_fn,
            next_inputs_fn=next_inputs_fn,
        )

    def initialize(self, start_inputs: Any) -> Any:
        return self._start(self._make(start_inputs))
