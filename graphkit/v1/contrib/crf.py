"""`tf.contrib.crf`: the linear-chain conditional random field."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.rnn.base import RNNCell
from graphkit.v1.rnn.runners import dynamic_rnn, reverse_time
from graphkit.v1.state import scopes
from graphkit.v1.tensors import arithmetic, arrays, indexing, reductions
from graphkit.v1.tensors.indexing import sequence_mask


def _within(values: Tensor, lengths: Any) -> Tensor:
    """The sum over time of the values before each row's length."""
    return reductions.reduce_sum(values * sequence_mask(lengths, arrays.shape(values)[1], values.dtype), 1)


def _transitions_made(lengths: Any) -> Tensor:
    return arithmetic.maximum(convert_to_tensor(lengths) - 1, 0)


@export("contrib.crf.crf_unary_score")
def crf_unary_score(tag_indices: Any, sequence_lengths: Any, inputs: Any) -> Tensor:
    chosen = indexing.gather(inputs, arrays.expand_dims(tag_indices, 2), batch_dims=2)
    return _within(arrays.squeeze(chosen, [2]), sequence_lengths)


@export("contrib.crf.crf_binary_score")
def crf_binary_score(tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> Tensor:
    tags, transitions = convert_to_tensor(tag_indices), convert_to_tensor(transition_params)
    pairs = tags[:, :-1] * arrays.shape(transitions, out_type=tags.dtype)[0] + tags[:, 1:]
    return _within(
        indexing.gather(arrays.reshape(transitions, [-1]), pairs), _transitions_made(sequence_lengths)
    )


@export("contrib.crf.crf_sequence_score")
def crf_sequence_score(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any
) -> Tensor:
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


class _TrellisCell(RNNCell):
    """Its state is a score for each tag."""

    def __init__(self, transition_params: Any) -> None:
        super().__init__()
        self._transitions = convert_to_tensor(transition_params)

    @property
    def state_size(self) -> Any:
        return self._transitions.shape[0].value

    output_size = state_size

    def _paths(self, state: Any) -> Tensor:
        return arrays.expand_dims(state, 2) + self._transitions


@export("contrib.crf.CrfForwardRnnCell")
class CrfForwardRnnCell(_TrellisCell):
    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        alphas = inputs + reductions.reduce_logsumexp(self._paths(state), [1])
        return alphas, alphas


@export("contrib.crf.CrfDecodeForwardRnnCell")
class CrfDecodeForwardRnnCell(_TrellisCell):
    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        paths = self._paths(state)
        return reductions.argmax(paths, 1, output_type=dtypes.int32), inputs + reductions.reduce_max(
            paths, [1]
        )


@export("contrib.crf.CrfDecodeBackwardRnnCell")
class CrfDecodeBackwardRnnCell(RNNCell):
    """Follows pointers from one tag to the tag before."""

    state_size = output_size = 1

    def __init__(self, num_tags: Any) -> None:
        super().__init__()

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        tags = indexing.gather(inputs, state, batch_dims=1)
        return tags, tags


@export("contrib.crf.crf_log_norm")
def crf_log_norm(inputs: Any, sequence_lengths: Any, transition_params: Any) -> Tensor:
    inputs, lengths = convert_to_tensor(inputs), convert_to_tensor(sequence_lengths)
    _, alphas = dynamic_rnn(
        CrfForwardRnnCell(transition_params), inputs[:, 1:], _transitions_made(lengths), inputs[:, 0]
    )
    total = reductions.reduce_logsumexp(alphas, [1])
    return indexing.where(lengths > 0, total, arrays.zeros_like(total))


@export("contrib.crf.crf_multitag_sequence_score")
def crf_multitag_sequence_score(
    inputs: Any, tag_bitmap: Any, sequence_lengths: Any, transition_params: Any
) -> Tensor:
    allowed = indexing.where(tag_bitmap, inputs, arrays.zeros_like(inputs) - np.inf)
    return crf_log_norm(allowed, sequence_lengths, transition_params)


@export("contrib.crf.crf_log_likelihood")
def crf_log_likelihood(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None
) -> tuple[Tensor, Any]:
    """The log likelihood of each tag sequence under a linear-chain CRF, and the transition matrix.

    Negate it for a loss.
    """
    inputs = convert_to_tensor(inputs)
    if transition_params is None:
        transition_params = scopes.get_variable("transitions", [inputs.shape[2]] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


@export("contrib.crf.crf_decode")
def crf_decode(potentials: Any, transition_params: Any, sequence_length: Any) -> tuple[Tensor, Tensor]:
    scores, steps = convert_to_tensor(potentials), _transitions_made(sequence_length)
    pointers, best = dynamic_rnn(
        CrfDecodeForwardRnnCell(transition_params), scores[:, 1:], steps, scores[:, 0], dtypes.int32
    )
    last = arrays.expand_dims(reductions.argmax(best, 1, output_type=dtypes.int32), 1)
    earlier, _ = dynamic_rnn(
        CrfDecodeBackwardRnnCell(scores.shape[2]), reverse_time(pointers, steps, 1), steps, last
    )
    tags = reverse_time(arrays.concat([last, arrays.squeeze(earlier, [2])], 1), sequence_length, 1)
    return tags, reductions.reduce_max(best, 1)


@export("contrib.crf.viterbi_decode")
def viterbi_decode(score: Any, transition_params: Any) -> tuple[list[Any], Any]:
    """The best tags for one sequence of scores, and their total, in NumPy."""
    score = np.asarray(score)
    best, pointers = score[0], []
    for row in score[1:]:
        paths = best[:, None] + transition_params
        pointers.append(paths.argmax(0))
        best = (row + paths.max(0)).astype(score.dtype)
    tags = [int(best.argmax())]
    for earlier in reversed(pointers):
        tags.append(int(earlier[tags[-1]]))
    return tags[::-1], best.max()
