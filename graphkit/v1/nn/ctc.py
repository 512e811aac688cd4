"""Connectionist temporal classification."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.indexing import sequence_mask
from graphkit.v1.tensors.reductions import argmax, either, reduce_max, reduce_sum


@export("nn.ctc_loss")
def ctc_loss(
    labels: Any,
    inputs: Any = None,
    sequence_length: Any = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: Any = None,
) -> Tensor:
    if not isinstance(labels, SparseTensor):
        raise TypeError(f"The labels must be a SparseTensor, not {labels!r}")
    inputs = either("logits", logits, "inputs", inputs)
    loss, _ = raw.CTCLoss(
        inputs if time_major else raw.Transpose(inputs, [1, 0, 2]),
        labels.indices,
        labels.values,
        sequence_length,
        preprocess_collapse_repeated=bool(preprocess_collapse_repeated),
        ctc_merge_repeated=bool(ctc_merge_repeated),
        ignore_longer_outputs_than_inputs=bool(ignore_longer_outputs_than_inputs),
    )
    return loss


@export("python.ops.ctc_ops.dense_labels_to_sparse")
def dense_labels_to_sparse(dense: Any, length: Any) -> SparseTensor:
    """The first `length` labels of each row. The result is as wide as the longest."""
    dense = convert_to_tensor(dense, name="labels")
    indices = raw.Where(sequence_mask(length, raw.Shape(dense)[1]))
    sizes = [cast(size, dtypes.int64) for size in (raw.Shape(dense)[0], reduce_max(length))]
    return SparseTensor(indices, cast(raw.GatherNd(dense, indices), dtypes.int32), sizes)


@export("nn.ctc_loss_v2", "python.ops.ctc_ops.ctc_loss_dense")
def ctc_loss_v2(
    labels: Any,
    logits: Any,
    label_length: Any,
    logit_length: Any,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`unique` only ever served speed, and changes nothing."""
    with name_scope(name, "ctc_loss", [labels, logits]):
        if not isinstance(labels, SparseTensor):
            labels = dense_labels_to_sparse(labels, label_length)
        elif blank_index is None:
            raise ValueError("blank_index must be given when using SparseTensor labels.")
        logits, values = convert_to_tensor(logits, name="logits"), cast(labels.values, dtypes.int32)
        blank = (blank_index or 0) % raw.Shape(logits)[2]
        logits = raw.ConcatV2(
            logits[..., :blank], logits[..., blank + 1 :], logits[..., blank : blank + 1], 2
        )
        labels = SparseTensor(
            labels.indices, values - cast(values >= blank, dtypes.int32), labels.dense_shape
        )
        return ctc_loss(labels, logits, logit_length, time_major=logits_time_major)


@export("nn.ctc_greedy_decoder")
def ctc_greedy_decoder(
    inputs: Any, sequence_length: Any, merge_repeated: bool = True
) -> tuple[list[Any], Tensor]:
    *parts, scores = raw.CTCGreedyDecoder(inputs, sequence_length, merge_repeated=bool(merge_repeated))
    return [SparseTensor(*parts)], scores


@export("nn.ctc_beam_search_decoder")
def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1, merge_repeated: bool = True
) -> tuple[list[Any], Tensor]:
    *parts, scores = raw.CTCBeamSearchDecoder(
        inputs,
        sequence_length,
        beam_width=beam_width,
        top_paths=top_paths,
        merge_repeated=bool(merge_repeated),
    )
    return [SparseTensor(*parts[rank::top_paths]) for rank in range(top_paths)], scores


@export("nn.ctc_beam_search_decoder_v2")
def ctc_beam_search_decoder_v2(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[Any], Tensor]:
    return ctc_beam_search_decoder(inputs, sequence_length, beam_width, top_paths, merge_repeated=False)


def _packed(labels: Tensor, kept: Tensor, width: Tensor) -> tuple[Tensor, Tensor]:
    """The kept labels at the front of each row, with zeros after them, and where each went."""
    places = raw.Cumsum(cast(kept, dtypes.int32), 1) - 1
    goes = kept[:, :, None] & raw.Equal(places[:, :, None], raw.Range(0, width, 1))
    return reduce_sum(raw.SelectV2(goes, labels[:, :, None], 0), 1), places


@export("nn.collapse_repeated")
def collapse_repeated(labels: Any, seq_length: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    with name_scope(name, "collapse_repeated_labels", [labels, seq_length]):
        labels, lengths = convert_to_tensor(labels, name="labels"), convert_to_tensor(seq_length)
        first = raw.Equal(labels[:, :1], labels[:, :1])
        kept = raw.ConcatV2(first, raw.NotEqual(labels[:, 1:], labels[:, :-1]), 1)
        kept &= sequence_mask(lengths, raw.Shape(labels)[1])
        counts = reduce_sum(cast(kept, dtypes.int32), 1)
        return _packed(labels, kept, reduce_max(counts))[0], cast(counts, lengths.dtype)


@export("nn.ctc_unique_labels")
def ctc_unique_labels(labels: Any, name: str | None = None) -> list[Tensor]:
    with name_scope(name, "ctc_unique_labels", [labels]):
        labels = cast(labels, dtypes.int64)
        width = raw.Shape(labels)[1]
        same = raw.Equal(labels[:, :, None], labels[:, None, :])
        first = argmax(cast(same, dtypes.int32), 2, output_type=dtypes.int32)
        distinct, places = _packed(labels, raw.Equal(first, raw.Range(0, width, 1)), width)
        return [distinct, raw.GatherV2(places, first, 1, batch_dims=1)]
