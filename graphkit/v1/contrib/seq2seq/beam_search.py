"""Beam search. Tensors here have a batch axis and then a beam axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import user_line
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.seq2seq import helpers
from graphkit.v1.contrib.seq2seq.attention_cell import AttentionWrapperState
from graphkit.v1.contrib.seq2seq.decoders import Decoder
from graphkit.v1.layers.time_steps import scan_steps
from graphkit.v1.nn.activations import log_softmax
from graphkit.v1.rnn.base import assert_like_rnncell
from graphkit.v1.rnn.runners import as_state
from graphkit.v1.tensors import arithmetic, arrays, control_flow, indexing, math, reductions, sorting
from graphkit.v1.tensors.reductions import cumsum
from graphkit.v1.tensors.tensor_array import TensorArray

_MODULE = "contrib.seq2seq.python.ops.beam_search_decoder."


@export("contrib.seq2seq.BeamSearchDecoderState")
class BeamSearchDecoderState(NamedTuple):
    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any


@export("contrib.seq2seq.BeamSearchDecoderOutput")
class BeamSearchDecoderOutput(NamedTuple):
    scores: Any
    predicted_ids: Any
    parent_ids: Any


@export("contrib.seq2seq.FinalBeamSearchDecoderOutput")
class FinalBeamSearchDecoderOutput(NamedTuple):
    predicted_ids: Any
    beam_search_decoder_output: Any


@export("contrib.seq2seq.tile_batch")
def tile_batch(t: Any, multiplier: Any, name: Any = None) -> Any:
    """Repeat each row `multiplier` times, in place."""

    def tile(x: Any) -> Tensor:
        x = convert_to_tensor(x)
        if not x.shape.rank:
            raise ValueError(f"tile_batch needs tensors with a batch axis, got {x}")
        rows, *rest = arrays.sizes_of(x)
        return arrays.reshape(
            arrays.tile(arrays.expand_dims(x, 1), [1, multiplier, *[1] * len(rest)]),
            [rows * multiplier, *rest],
        )

    with name_scope(name, "tile_batch", nest.flatten(t)):
        return nest.map_structure(tile, t)


def _pick(values: Any, beams: Any) -> Tensor:
    return indexing.gather(values, beams, axis=1, batch_dims=1)


def _lineage(parent_ids: Tensor, lengths: Any) -> tuple[Tensor, Tensor]:
    """For each step and final beam, the beam that it was then; and whether the step is within the length."""
    steps, rows, width = arrays.sizes_of(parent_ids, 3)
    within = arrays.range(steps)[:, None] < arrays.cast(lengths, dtypes.int32)
    last = arrays.tile(arrays.range(width)[None], [rows, 1])

    def back(_: Any, step: Any, beams: Any) -> tuple[Tensor, Tensor]:
        return beams, indexing.where(step[1], _pick(step[0], beams), beams)

    (beams,), _ = scan_steps(back, [arrays.reverse(x, [0]) for x in (parent_ids, within)], last, last)
    return arrays.reverse(beams, [0]), within


@export("contrib.seq2seq.gather_tree")
def gather_tree(
    step_ids: Any, parent_ids: Any, max_sequence_lengths: Any, end_token: Any, name: Any = None
) -> Tensor:
    """Whole sequences [time, batch, beam] from each step's tokens and parents; an end token repeats."""
    with name_scope(name, "GatherTree", [step_ids, parent_ids]):
        beams, within = _lineage(convert_to_tensor(parent_ids), max_sequence_lengths)
        ids = indexing.gather(step_ids, beams, axis=2, batch_dims=2)
        ends = cumsum(arrays.cast(arithmetic.equal(ids, end_token), dtypes.int32))
        return indexing.where_v2(within[..., None] & (ends < 1), ids, end_token)


@export(_MODULE + "gather_tree_from_array")
def gather_tree_from_array(t: Any, parent_ids: Any, sequence_length: Any) -> Tensor:
    """What each final beam held at each step, of values [time, batch, beam, ...] or with beams merged."""
    t, parent_ids = convert_to_tensor(t), convert_to_tensor(parent_ids)
    steps, rows, width = arrays.sizes_of(parent_ids, 3)
    within = arrays.range(steps)[:, None, None] < arrays.cast(sequence_length, dtypes.int32)
    lineage = _lineage(parent_ids, reductions.reduce_max(sequence_length, 1))[0]
    beams = indexing.where_v2(within, lineage, arrays.range(width))
    picked = indexing.gather(arrays.reshape(t, [steps, rows, width, -1]), beams, axis=2, batch_dims=2)
    return arrays.reshape(picked, arrays.shape(t))


@export(_MODULE + "attention_probs_from_attn_state")
def attention_probs_from_attn_state(attention_state: Any) -> Tensor:
    return reductions.reduce_mean(nest.flatten(attention_state.alignments), 0)


@export(_MODULE + "get_attention_probs")
def get_attention_probs(next_cell_state: Any, coverage_penalty_weight: Any) -> Tensor | None:
    is_off = not is_symbolic(coverage_penalty_weight) and coverage_penalty_weight == 0
    return None if is_off else _attention(next_cell_state)


def _attention(cell_state: Any) -> Tensor:
    states = (
        [cell_state]
        if isinstance(cell_state, AttentionWrapperState) or not nest.is_nested(cell_state)
        else cell_state
    )
    found = [
        attention_probs_from_attn_state(state) for state in states if isinstance(state, AttentionWrapperState)
    ]
    if not found:
        raise ValueError("A coverage penalty needs a cell with an AttentionWrapper.")
    return reductions.reduce_mean(found, 0)


def _per_beam(function: Callable[[Tensor], Tensor], state: Any) -> Any:
    """Apply a function to the tensors of a state that have rows."""
    return nest.map_structure(lambda x: function(x) if isinstance(x, Tensor) and x.shape.rank else x, state)


@export("contrib.seq2seq.BeamSearchDecoder")
class BeamSearchDecoder(Decoder):
    """Keeps the `beam_width` best sequences at each step.

    Its initial state and any memory must go through `tile_batch`.
    """

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        assert_like_rnncell("cell", cell)
        self._cell = cell
        self._beam_width = beam_width
        self._output_layer = output_layer
        self._length_penalty_weight = length_penalty_weight
        self._coverage_penalty_weight = coverage_penalty_weight
        self._covers = is_symbolic(coverage_penalty_weight) or coverage_penalty_weight != 0
        self._reorder_tensor_arrays = reorder_tensor_arrays
        self._embedding_fn = helpers.embedder(embedding)
        start, self._end_token = helpers.tokens(start_tokens, end_token)
        self._batch_size = arrays.size(start)
        self._start_tokens = arrays.tile(start[:, None], [1, beam_width])
        self._start_inputs = self._embedding_fn(self._start_tokens)
        self._initial_cell_state = _per_beam(self._split, as_state(initial_state))

    def _split(self, x: Tensor) -> Tensor:
        rows, batch = x.shape[0].value, constant_value(self._batch_size)
        if rows is not None and batch is not None and rows != batch * self._beam_width:
            raise ValueError(
                f"{x} must have batch size times beam width rows: tile it with tile_batch (at {user_line()})"
            )
        return arrays.reshape(x, [self._batch_size, self._beam_width, *arrays.sizes_of(x)[1:]])

    def _merge(self, x: Tensor) -> Tensor:
        return arrays.reshape(x, [self._batch_size * self._beam_width, *arrays.sizes_of(x)[2:]])

    @property
    def batch_size(self) -> Any:
        return self._batch_size

    @property
    def tracks_own_finished(self) -> bool:
        return True

    @property
    def output_size(self) -> Any:
        return BeamSearchDecoderOutput(*[TensorShape([self._beam_width])] * 3)

    @property
    def output_dtype(self) -> Any:
        return BeamSearchDecoderOutput(
            nest.flatten(self._initial_cell_state)[0].dtype, dtypes.int32, dtypes.int32
        )

    def initialize(self, name: Any = None) -> Any:
        # Only the first beam is alive, or all would choose the same tokens.
        idle = np.arange(self._beam_width) > 0
        finished = arrays.tile(idle[None], [self._batch_size, 1])
        log_probs = arrays.cast(
            arrays.tile(np.where(idle, -np.inf, 0)[None], [self._batch_size, 1]), self.output_dtype.scores
        )
        covered = _attention(self._initial_cell_state) if self._covers else ()
        return (
            finished,
            self._start_inputs,
            BeamSearchDecoderState(
                self._initial_cell_state,
                log_probs,
                finished,
                arrays.zeros_like(finished, dtypes.int64),
                covered,
            ),
        )

    def _scores(self, totals: Tensor, state: BeamSearchDecoderState, is_end: Tensor, covered: Any) -> Tensor:
        """The log-probabilities of all continuations, with the penalties for length and coverage."""
        weight, dtype = self._length_penalty_weight, totals.dtype
        if is_symbolic(weight) or weight != 0:
            lengths = arrays.cast(state.lengths, dtype)[..., None] + arrays.cast(
                ~is_end & ~state.finished[..., None], dtype
            )
            totals /= (5 + lengths) ** weight / convert_to_tensor(6.0, dtype) ** weight
        if self._covers:
            seen = indexing.where(covered > 0, arithmetic.minimum(covered, 1.0), arrays.ones_like(covered))
            penalty = reductions.reduce_sum(math.log(seen), 2) * arrays.cast(state.finished, dtype)
            totals += (penalty * self._coverage_penalty_weight)[..., None]
        return totals

    def step(self, time: Any, inputs: Any, state: Any, name: Any = None) -> Any:
        with name_scope(name, "BeamSearchDecoderStep"):
            logits, cell_state = _per_beam(
                self._split, self._cell(*_per_beam(self._merge, (inputs, state.cell_state)))
            )
            if self._output_layer is not None:
                logits = self._output_layer(logits)
            words = arrays.sizes_of(logits)[-1]
            is_end = arithmetic.equal(arrays.range(words), self._end_token)
            only_end = arrays.cast(~is_end, logits.dtype) * logits.dtype.min
            totals = state.log_probs[..., None] + indexing.where_v2(
                state.finished[..., None], only_end, log_softmax(logits)
            )
            covered = state.accumulated_attention_probs
            if self._covers:
                covered += _attention(cell_state) * arrays.cast(~state.finished, logits.dtype)[..., None]

            def flat(x: Tensor) -> Tensor:
                return arrays.reshape(x, [self._batch_size, self._beam_width * words])

            scores, best = sorting.top_k(flat(self._scores(totals, state, is_end, covered)), self._beam_width)
            ids, parents = best % words, best // words
            cell_state, had_ended, lengths, covered = _per_beam(
                lambda x: _pick(x, parents), (cell_state, state.finished, state.lengths, covered)
            )
            finished = had_ended | arithmetic.equal(ids, self._end_token)
            state = BeamSearchDecoderState(
                cell_state,
                _pick(flat(totals), best),
                finished,
                lengths + arrays.cast(~had_ended, dtypes.int64),
                covered,
            )
            inputs = control_flow.cond(
                reductions.reduce_all(finished), lambda: self._start_inputs, lambda: self._embedding_fn(ids)
            )
        return BeamSearchDecoderOutput(scores, ids, parents), state, inputs, finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        longest = reductions.reduce_max(final_state.lengths, 1)
        ids = gather_tree(outputs.predicted_ids, outputs.parent_ids, longest, self._end_token)

        def reordered(history: Any) -> Any:
            if not isinstance(history, TensorArray) or not history.element_shape.rank:
                return history
            return gather_tree_from_array(history.stack(), outputs.parent_ids, final_state.lengths)

        if self._reorder_tensor_arrays:
            final_state = final_state._replace(
                cell_state=nest.map_structure(reordered, final_state.cell_state)
            )
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state
