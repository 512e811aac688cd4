"""Connectionist temporal classification: the loss and two decoders. The blank is the last class.

They run on the host, as the labels differ in number from batch to batch.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules

_NEVER = -math.inf


def _batch_size(inputs: Spec, lengths: Spec) -> Any:
    _, batch, classes = inputs.dims(3, "The logits")
    if classes == 0:
        raise ValueError("The logits must have at least one class, the blank")
    if not lengths.dtype.is_integer:
        raise TypeError(f"sequence_length must be int32, not {lengths.dtype.name}")
    return rules.equal_size(
        batch, lengths.dims(1, "sequence_length")[0], "The batch and len(sequence_length)"
    )


def _log_softmax(logits: Array) -> Array:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def _collapsed(labels: Sequence[int]) -> list[int]:
    return [label for label, _ in itertools.groupby(labels)]


def _without_padding(labels: list[int], blank: int, example: int) -> list[int]:
    """Labels from the blank upwards may only pad the end."""
    kept = [label for label in labels if label < blank]
    if kept != labels[: len(kept)] or min(kept, default=0) < 0:
        raise errors.InvalidArgumentError.of(
            f"Labels must be in [0, num_classes - 1 = {blank}), but those of example {example} are {labels}"
        )
    return kept


def _arrivals(scores: Array, states: Array, blank: int, merge: bool) -> Array:
    """The log-probability of being about to emit each state, by time, example and state."""
    may_stay = np.where(merge | (states == blank), 0, _NEVER)
    may_skip = np.where((states[:, 2:] != blank) & ~(merge & (states[:, 2:] == states[:, :-2])), 0, _NEVER)
    found = np.full(scores.shape, _NEVER)
    found[0, :, :2] = 0
    for time in range(1, len(scores)):
        before, now = found[time - 1] + scores[time - 1], found[time]
        now[:] = before + may_stay
        now[:, 1:] = np.logaddexp(now[:, 1:], before[:, :-1])
        now[:, 2:] = np.logaddexp(now[:, 2:], before[:, :-2] + may_skip)
    return found


def _loss_and_gradient(
    logits: Array, labels: list[list[int]], lengths: Array, merge: bool
) -> tuple[Array, Array]:
    """A state is a label or the blank beside it. Backward is forward on mirrored examples."""
    logs, blank = _log_softmax(logits), logits.shape[2] - 1
    widths = np.array([2 * len(row) + 1 for row in labels])
    states = np.full((len(labels), widths.max()), blank)
    for row, values in zip(states, labels):
        row[1 : 2 * len(values) : 2] = values
    times, examples, places = np.ogrid[: len(logits), : len(labels), : widths.max()]
    running = times < lengths[:, None]
    mirror = (
        (lengths[:, None] - 1 - times) % len(logits),
        examples,
        (widths[:, None] - 1 - places) % widths.max(),
    )
    scores = np.where(running & (places < widths[:, None]), logs[times, examples, states], _NEVER)
    ahead = _arrivals(scores[mirror], states[mirror[1:]][0], blank, merge)[mirror]
    through = _arrivals(scores, states, blank, merge) + scores + ahead
    total = np.logaddexp.reduce(through[0], -1)
    shares = np.exp(through - np.where(total > _NEVER, total, 0)[:, None])
    cells = (times * len(labels) + examples) * (blank + 1) + states
    emitted = np.bincount(cells.ravel(), shares.ravel(), logs.size).reshape(logs.shape)
    return -total, np.where(running, np.exp(logs) - emitted, 0)


def _loss_rule(inputs: Spec, indices: Spec, values: Spec, lengths: Spec) -> list[Spec]:
    count, rank = indices.dims(2, "The labels' indices")
    rules.equal_size(rank, 2, "The rank of the labels and 2")
    rules.equal_size(count, values.dims(1, "The labels' values")[0])
    if not values.dtype.is_integer:
        raise TypeError(f"The labels must be int32, not {values.dtype.name}")
    batch, (time, _, classes) = _batch_size(inputs, lengths), inputs.dims(3)
    return [inputs.like([batch]), inputs.like([time, batch, classes])]


def _loss_grad(node: Operation, g: Tensor | None, _: Any) -> Any:
    grad = raw.PreventGradient(node.outputs[1], message="ctc_loss has no second derivative")
    return [None if g is None else raw.ExpandDims(g, -1) * grad]


@op("CTCLoss", _loss_rule, kinds="f", grad=_loss_grad, runs=Runs.HOST)
def _ctc_loss(
    xp: Backend,
    inputs: Array,
    labels_indices: Array,
    labels_values: Array,
    sequence_length: Array,
    *,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
) -> Any:
    time, batch, classes = inputs.shape
    xp.check(batch > 0, "The batch must not be empty")
    owners = labels_indices[:, 0]
    xp.check_range(sequence_length, time + 1, "sequence_length")
    xp.check_range(owners, batch, "The batch index of the labels")
    pairs = labels_indices.tolist()
    xp.check(all(a < b for a, b in itertools.pairwise(pairs)), "The indices of the labels are out of order")
    counts = np.bincount(owners, minlength=batch)
    too_long = counts > sequence_length
    if too_long.any() and not ignore_longer_outputs_than_inputs:
        example = too_long.argmax()
        raise errors.InvalidArgumentError.of(
            f"Not enough time for target transition sequence (required: {counts[example]}, available: "
            f"{sequence_length[example]}) in example {example}; ignore_longer_outputs_than_inputs skips it"
        )
    rows = [row.tolist() for row in np.split(labels_values, counts.cumsum()[:-1])]
    rows = [_collapsed(row) if preprocess_collapse_repeated else row for row in rows]
    rows = [_without_padding(row, classes - 1, example) for example, row in enumerate(rows)]
    loss, gradient = np.zeros(batch), np.zeros(inputs.shape)
    if (used := np.flatnonzero(~too_long & (sequence_length > 0))).size:
        loss[used], gradient[:, used] = _loss_and_gradient(
            inputs[:, used], [rows[i] for i in used], sequence_length[used], bool(ctc_merge_repeated)
        )
    return loss, gradient


def _decoder_rule(inputs: Spec, lengths: Spec, paths: int = 1) -> list[Spec]:
    parts = [Spec(dtypes.int64, shape) for shape in ([None, 2], [None], [2]) for _ in range(paths)]
    return [*parts, inputs.like([_batch_size(inputs, lengths), paths])]


def _sparse(rows: Sequence[Sequence[int]]) -> tuple[Array, Array, Array]:
    indices = np.array([(i, j) for i, row in enumerate(rows) for j in range(len(row))]).reshape(-1, 2)
    return indices, np.array([*itertools.chain(*rows)]), np.array([len(rows), max(map(len, rows), default=0)])


def _examples(xp: Backend, inputs: Array, lengths: Array) -> list[Array]:
    xp.check_range(lengths, len(inputs) + 1, "sequence_length")
    return [inputs[:length, example] for example, length in enumerate(lengths)]


@op("CTCGreedyDecoder", _decoder_rule, kinds="f", grad=None, runs=Runs.HOST)
def _greedy(xp: Backend, inputs: Array, sequence_length: Array, *, merge_repeated: bool = False) -> Any:
    examples, blank = _examples(xp, inputs, sequence_length), inputs.shape[2] - 1
    rows = [logits.argmax(-1).tolist() for logits in examples]
    rows = [[c for c in (_collapsed(row) if merge_repeated else row) if c != blank] for row in rows]
    return *_sparse(rows), np.array([-logits.max(-1).sum() for logits in examples])[:, None]


class _Prefix:
    """Labels so far, and the log-probability of ending in a blank, in the last label, and in either."""

    def __init__(self, parent: _Prefix | None, label: int, blank: float, labelled: float) -> None:
        self.parent, self.label = parent, label
        self.children: dict[int, _Prefix] = {}
        self.set(blank, labelled)

    def set(self, blank: float, labelled: float) -> None:
        self.blank, self.labelled, self.total = blank, labelled, float(np.logaddexp(blank, labelled))

    def __lt__(self, other: _Prefix) -> bool:
        return self.total < other.total

    def labels(self) -> list[int]:
        found, prefix = [], self
        while prefix.parent is not None:
            found.append(prefix.label)
            prefix = prefix.parent
        return found[::-1]


def _advance(beam: list[_Prefix], logs: Array, width: int) -> list[_Prefix]:
    """The beam one step later, best first."""
    old = {prefix: (prefix.blank, prefix.total) for prefix in beam}
    for prefix in beam:
        labelled = prefix.labelled
        if prefix.parent in old:
            after_blank, after_any = old[prefix.parent]
            labelled = np.logaddexp(
                labelled, after_blank if prefix.label == prefix.parent.label else after_any
            )
        prefix.set(old[prefix][1] + logs[-1], labelled + logs[prefix.label])
    heap, kept = sorted(beam), set(beam)
    floor = lambda: heap[0].total if len(heap) == width else _NEVER
    for prefix in beam:
        after_blank, after_any = old.get(prefix, (_NEVER, _NEVER))
        if after_any <= floor():
            continue
        scores = logs[:-1] + after_any
        if prefix.parent is not None:
            scores[prefix.label] = logs[prefix.label] + after_blank
        known = [label for label, child in prefix.children.items() if child in old]
        for label in sorted({*np.flatnonzero(scores > floor()).tolist(), *known}):
            child = prefix.children.get(label)
            if child in kept:
                continue
            if scores[label] <= floor():
                old.pop(child, None)  # type: ignore[arg-type]  # As in TensorFlow, it grows no further.
                continue
            child = prefix.children[label] = child or _Prefix(prefix, label, _NEVER, _NEVER)
            child.set(_NEVER, scores[label])
            if len(heap) == width:
                kept.remove(heapq.heappop(heap))
            heapq.heappush(heap, child)
            kept.add(child)
    return sorted(heap, reverse=True)


def _beam_rule(inputs: Spec, lengths: Spec, *, beam_width: int, top_paths: int) -> list[Spec]:
    if min(top_paths, beam_width) < 1:
        raise ValueError(f"top_paths and beam_width must be at least 1, but are {top_paths} and {beam_width}")
    return _decoder_rule(inputs, lengths, top_paths)


@op("CTCBeamSearchDecoder", _beam_rule, kinds="f", grad=None, runs=Runs.HOST)
def _beam_search(
    xp: Backend,
    inputs: Array,
    sequence_length: Array,
    *,
    beam_width: int,
    top_paths: int,
    merge_repeated: bool = True,
) -> Any:
    beams = []
    for logits in _examples(xp, inputs, sequence_length):
        beam = [_Prefix(None, -1, 0, _NEVER)]
        for logs in _log_softmax(logits):
            beam = _advance(beam, logs, beam_width)
        xp.check(len(beam) >= top_paths, f"There are only {len(beam)} paths, fewer than top_paths")
        beams.append(beam[:top_paths])
    spelled = lambda prefix: _collapsed(prefix.labels()) if merge_repeated else prefix.labels()
    paths = [_sparse([spelled(beam[rank]) for beam in beams]) for rank in range(top_paths)]
    totals = np.array([[prefix.total for prefix in beam] for beam in beams]).reshape(-1, top_paths)
    return *itertools.chain(*zip(*paths)), totals
