"""The decoding loop, and the decoder that follows a helper."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.seq2seq import helpers
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.standard import as_shapes
from graphkit.v1.layers.time_steps import keep_shapes, swap_batch_and_time
from graphkit.v1.nn.cross_entropy import sparse_softmax_cross_entropy_with_logits
from graphkit.v1.rnn.base import assert_like_rnncell, zero_state_tensors
from graphkit.v1.rnn.runners import as_state, hold_finished
from graphkit.v1.state import scopes
from graphkit.v1.tensors import arithmetic, arrays, control_flow, indexing, reductions
from graphkit.v1.tensors.tensor_array import TensorArray


@export("contrib.seq2seq.Decoder")
class Decoder:
    def _missing(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} must define {what}")

    @property
    def batch_size(self) -> Any:
        raise self._missing("batch_size")

    @property
    def output_size(self) -> Any:
        raise self._missing("output_size")

    @property
    def output_dtype(self) -> Any:
        raise self._missing("output_dtype")

    @property
    def tracks_own_finished(self) -> bool:
        """Whether a row that has finished may be unfinished again, as when beams change places."""
        return False

    def initialize(self, name: Any = None) -> Any:
        """(finished, first inputs, first state)."""
        raise self._missing("initialize")

    def step(self, time: Any, inputs: Any, state: Any, name: Any = None) -> Any:
        """(outputs, next state, next inputs, finished)."""
        raise self._missing("step")

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        return outputs, final_state


@export("contrib.seq2seq.BasicDecoderOutput")
class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


@export("contrib.seq2seq.BasicDecoder")
class BasicDecoder(Decoder):
    """Steps a cell for `dynamic_decode`, with a helper that chooses each next input."""

    _helper_type: type = helpers.Helper

    def __init__(self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None) -> None:
        assert_like_rnncell("cell", cell)
        if not isinstance(helper, self._helper_type):
            raise TypeError(f"helper must be a Helper, got {type(helper).__name__}")
        if output_layer is not None and not isinstance(output_layer, Layer):
            raise TypeError(f"output_layer must be a Layer, got {type(output_layer).__name__}")
        self._cell = cell
        self._helper: Any = helper
        self._initial_state = initial_state
        self._output_layer = output_layer

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    def _rnn_output_size(self) -> Any:
        size = self._cell.output_size
        if self._output_layer is None:
            return size
        batched = nest.map_structure(TensorShape([None]).concatenate, size)
        return nest.map_structure(
            lambda shape: shape[1:], as_shapes(self._output_layer.compute_output_shape(batched))
        )

    @property
    def output_size(self) -> Any:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Any:
        dtype = convert_to_tensor(nest.flatten(self._initial_state)[0]).dtype
        return BasicDecoderOutput(
            nest.map_structure(lambda _: dtype, self._rnn_output_size()), self._helper.sample_ids_dtype
        )

    def initialize(self, name: Any = None) -> Any:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: Any = None) -> Any:
        with name_scope(name, "BasicDecoderStep"):
            outputs, state = self._cell(inputs, state)
            if self._output_layer is not None:
                outputs = self._output_layer(outputs)
            ids = self._helper.sample(time=time, outputs=outputs, state=state)
            finished, inputs, state = self._helper.next_inputs(
                time=time, outputs=outputs, state=state, sample_ids=ids
            )
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def _most_steps(decoder: Decoder) -> Any:
    """A bound from the inputs' shape, which lets the loop and its gradient compile; or None."""
    helper = decoder._helper if type(decoder) is BasicDecoder else None
    if isinstance(helper, helpers.TrainingHelper) and type(helper).__module__ == helpers.__name__:
        return helper._most_steps
    return None


@export("contrib.seq2seq.dynamic_decode")
def dynamic_decode(
    decoder: Any,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
    **kwargs: Any,
) -> tuple[Any, Any, Tensor]:
    """Steps a decoder until every row has finished, and gives the outputs, the final state and the lengths.

    Set `maximum_iterations` if one may never finish.
    """
    if not isinstance(decoder, Decoder):
        raise TypeError(f"decoder must be a Decoder, got {type(decoder).__name__}")
    if unknown := kwargs.keys() - (
        {"decoder_init_input", "decoder_init_kwargs"} if isinstance(decoder, Layer) else set()
    ):
        raise TypeError(f"dynamic_decode takes no {sorted(unknown)} for a {type(decoder).__name__}")
    given = [kwargs.get("decoder_init_input")] if isinstance(decoder, Layer) else []
    with scopes.variable_scope(scope, "decoder"):
        limit = None if maximum_iterations is None else convert_to_tensor(maximum_iterations, dtypes.int32)
        finished, inputs, state = decoder.initialize(*given, **kwargs.get("decoder_init_kwargs", {}))
        zeros = nest.map_structure(
            lambda size, dtype: zero_state_tensors(size, decoder.batch_size, dtype),
            decoder.output_size,
            decoder.output_dtype,
        )
        bound = _most_steps(decoder)
        sinks = nest.map_structure(
            lambda y: TensorArray(
                y.dtype, 0 if bound is None else bound, dynamic_size=bound is None, element_shape=y.shape
            ),
            zeros,
        )

        def unfinished(time: Any, finished: Any, *_: Any) -> Tensor:
            going = ~reductions.reduce_all(finished)
            return going if limit is None else going & (time < limit)

        def body(time: Any, finished: Any, lengths: Any, sinks: Any, inputs: Any, state: Any) -> Any:
            outputs, next_state, next_inputs, ended = decoder.step(time, inputs, state)
            next_state = keep_shapes(state, next_state)
            if impute_finished:
                outputs, next_state = hold_finished(finished, (zeros, state), (outputs, next_state))
            lengths = indexing.where(finished, lengths, arrays.zeros_like(lengths) + time + 1)
            sinks = nest.map_structure(lambda sink, y: sink.write(time, y), sinks, outputs)
            ended = ended if decoder.tracks_own_finished else ended | finished
            return (
                time + 1,
                keep_shapes(finished, ended),
                lengths,
                sinks,
                keep_shapes(inputs, next_inputs),
                next_state,
            )

        start = (
            constant(0),
            finished,
            arrays.zeros_like(finished, dtypes.int32),
            sinks,
            inputs,
            as_state(state),
        )
        steps, _, lengths, sinks, _, state = control_flow.while_loop(
            unfinished, body, start, maximum_iterations=bound
        )
        outputs = nest.map_structure(
            lambda sink: sink.stack() if bound is None else sink.stack()[:steps], sinks
        )
        with contextlib.suppress(NotImplementedError):
            outputs, state = decoder.finalize(outputs, state, lengths)
        return (
            outputs if output_time_major else nest.map_structure(swap_batch_and_time, outputs),
            state,
            lengths,
        )


@export("contrib.seq2seq.sequence_loss")
def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Any = None,
    name: Any = None,
) -> Tensor:
    """The weighted cross entropy of logits `[batch, time, classes]` and integer targets.

    By default it is averaged over time and the batch.
    """
    if (average_across_timesteps and sum_over_timesteps) or (average_across_batch and sum_over_batch):
        raise ValueError("An axis cannot be both averaged and summed over.")
    with name_scope(name, "sequence_loss", [logits, targets, weights]):
        logits, targets, weights = map(convert_to_tensor, (logits, targets, weights))
        if [x.shape.rank for x in (logits, targets, weights)] != [3, 2, 2]:
            raise ValueError(
                "logits must be [batch, time, classes], and targets and weights [batch, time], got "
                f"{logits.shape}, {targets.shape} and {weights.shape}"
            )
        *leading, classes = arrays.sizes_of(logits)
        loss_of = softmax_loss_function or sparse_softmax_cross_entropy_with_logits
        flat = loss_of(labels=arrays.reshape(targets, [-1]), logits=arrays.reshape(logits, [-1, classes]))
        losses = arrays.reshape(flat * arrays.reshape(weights, [-1]), leading)
        averaged = [
            axis for axis, flag in enumerate((average_across_batch, average_across_timesteps)) if flag
        ]
        axes = averaged or [axis for axis, flag in enumerate((sum_over_batch, sum_over_timesteps)) if flag]
        if not axes:
            return losses
        shares = weights if averaged else arrays.cast(arithmetic.not_equal(weights, 0), losses.dtype)
        return raw.DivNoNan(reductions.reduce_sum(losses, axes), reductions.reduce_sum(shares, axes))
