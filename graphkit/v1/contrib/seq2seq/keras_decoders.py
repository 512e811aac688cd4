"""Decoders that are Keras layers, and the sequence loss as a Keras loss."""

from __future__ import annotations

from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.seq2seq import samplers
from graphkit.v1.contrib.seq2seq.beam_search import BeamSearchDecoder
from graphkit.v1.contrib.seq2seq.decoders import BasicDecoder, Decoder, dynamic_decode, sequence_loss
from graphkit.v1.keras.losses import Loss
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.standard import arguments
from graphkit.v1.rnn.base import assert_like_rnncell

_OPS = "contrib.seq2seq.python.ops."


@export(_OPS + "decoder.BaseDecoder")
class BaseDecoder(Layer, Decoder):
    """Calling it decodes. Its `initialize` takes the inputs of the call."""

    def __init__(
        self,
        output_time_major: bool = False,
        impute_finished: bool = False,
        maximum_iterations: Any = None,
        parallel_iterations: int = 32,
        swap_memory: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.output_time_major, self.impute_finished = output_time_major, impute_finished
        self.maximum_iterations = maximum_iterations
        self.parallel_iterations, self.swap_memory = parallel_iterations, swap_memory

    def call(self, inputs: Any, initial_state: Any = None, **kwargs: Any) -> Any:
        start = {
            "decoder_init_input": inputs,
            "decoder_init_kwargs": {**kwargs, "initial_state": initial_state},
        }
        return dynamic_decode(
            self, self.output_time_major, self.impute_finished, self.maximum_iterations, **start
        )


class _Delegating(BaseDecoder):
    """Makes a plain decoder in `initialize`, and leaves the rest to it."""

    _plain: Any

    def __init__(self, cell: Any, output_layer: Any, **kwargs: Any) -> None:
        assert_like_rnncell("cell", cell)
        if output_layer is not None and not isinstance(output_layer, Layer):
            raise TypeError(f"output_layer must be a Layer, got {type(output_layer).__name__}")
        super().__init__(**kwargs)
        self.cell, self.output_layer = cell, output_layer

    batch_size = property(lambda self: self._plain.batch_size)
    output_size = property(lambda self: self._plain.output_size)
    output_dtype = property(lambda self: self._plain.output_dtype)
    tracks_own_finished = property(lambda self: self._plain.tracks_own_finished)

    def step(self, time: Any, inputs: Any, state: Any, name: Any = None) -> Any:
        return self._plain.step(time, inputs, state, name)

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        return self._plain.finalize(outputs, final_state, sequence_lengths)


class _Sampling(BasicDecoder):
    _helper_type = samplers.Sampler


@export(_OPS + "basic_decoder.BasicDecoderV2")
class BasicDecoderV2(_Delegating):
    def __init__(self, cell: Any, sampler: Any, output_layer: Any = None, **kwargs: Any) -> None:
        if not isinstance(sampler, samplers.Sampler):
            raise TypeError(f"sampler must be a Sampler, got {type(sampler).__name__}")
        super().__init__(cell, output_layer, **kwargs)
        self.sampler = sampler

    def initialize(self, inputs: Any, initial_state: Any = None, **kwargs: Any) -> Any:  # type: ignore[override]
        self._plain = _Sampling(self.cell, self.sampler, initial_state, self.output_layer)
        return *self.sampler.initialize(inputs, **kwargs), initial_state


@export(_OPS + "beam_search_decoder.BeamSearchDecoderV2")
class BeamSearchDecoderV2(_Delegating):
    def __init__(
        self,
        cell: Any,
        beam_width: int,
        embedding_fn: Any = None,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(cell, output_layer, **kwargs)
        self._beam_width, self._embedding_fn = beam_width, samplers.checked_embedding_fn(embedding_fn)
        self._options = length_penalty_weight, coverage_penalty_weight, reorder_tensor_arrays

    def initialize(self, embedding: Any, start_tokens: Any, end_token: Any, initial_state: Any) -> Any:  # type: ignore[override]
        if (embedding is None) == (self._embedding_fn is None):
            raise ValueError("Beam search needs either `embedding` or `embedding_fn`, and not both")
        start = self._embedding_fn or embedding, start_tokens, end_token, initial_state
        self._plain = BeamSearchDecoder(
            self.cell, *start, self._beam_width, self.output_layer, *self._options
        )
        return self._plain.initialize()

    def call(  # type: ignore[override]
        self, embeddning: Any, start_tokens: Any, end_token: Any, initial_state: Any, **kwargs: Any
    ) -> Any:
        return super().call(
            embeddning, initial_state, start_tokens=start_tokens, end_token=end_token, **kwargs
        )


@export(_OPS + "loss.SequenceLoss")
class SequenceLoss(Loss):
    def __init__(
        self,
        average_across_timesteps: bool = False,
        average_across_batch: bool = False,
        sum_over_timesteps: bool = True,
        sum_over_batch: bool = True,
        softmax_loss_function: Any = None,
        name: Any = None,
    ) -> None:
        self._options = arguments(locals())
        super().__init__(name=name)

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        return sequence_loss(
            y_pred, y_true, samplers.required(sample_weight, "sample_weight"), **self._options
        )
