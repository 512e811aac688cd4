"""Candidate samplers, and the losses that look at a sample of the classes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn import cross_entropy
from graphkit.v1.nn.embedding import embedding_lookup
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.linalg import matmul
from graphkit.v1.tensors.random import seeds
from graphkit.v1.tensors.reductions import reduce_any, reduce_sum


class Candidates(NamedTuple):
    sampled_candidates: Tensor
    true_expected_count: Tensor
    sampled_expected_count: Tensor


class AccidentalHits(NamedTuple):
    indices: Tensor
    ids: Tensor
    weights: Tensor


def _classes(ids: Any) -> Tensor:
    return convert_to_tensor(ids, preferred_dtype=dtypes.int64)


def _sample(
    kind: str, true_classes: Any, num_true: int, num_sampled: int, unique: bool, seed: Any, **more: Any
) -> Candidates:
    sizes = {"num_true": int(num_true), "num_sampled": int(num_sampled), "unique": bool(unique)}
    return Candidates(
        *getattr(raw, f"{kind}CandidateSampler")(_classes(true_classes), **sizes, **seeds(seed), **more)
    )


def _sampler(kind: str, public: str) -> Callable[..., Candidates]:
    def function(
        true_classes: Any,
        num_true: int,
        num_sampled: int,
        unique: bool,
        range_max: int,
        seed: int | None = None,
        name: str | None = None,
    ) -> Candidates:
        return _sample(
            kind, true_classes, num_true, num_sampled, unique, seed, range_max=int(range_max), name=name
        )

    function.__name__ = function.__qualname__ = f"{public}_candidate_sampler"
    return export(f"nn.{function.__name__}")(function)


uniform_candidate_sampler = _sampler("Uniform", "uniform")
log_uniform_candidate_sampler = _sampler("LogUniform", "log_uniform")
learned_unigram_candidate_sampler = _sampler("LearnedUnigram", "learned_unigram")


@export("nn.fixed_unigram_candidate_sampler")
def fixed_unigram_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Any = (),
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    return _sample(
        "FixedUnigram",
        true_classes,
        num_true,
        num_sampled,
        unique,
        seed,
        range_max=int(range_max),
        vocab_file=vocab_file,
        distortion=float(distortion),
        num_reserved_ids=num_reserved_ids,
        num_shards=num_shards,
        shard=shard,
        unigrams=tuple(map(float, unigrams)),
        name=name,
    )


@export("nn.all_candidate_sampler")
def all_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    return _sample("All", true_classes, num_true, num_sampled, unique, seed, name=name)


@export("nn.compute_accidental_hits")
def compute_accidental_hits(
    true_classes: Any,
    sampled_candidates: Any,
    num_true: int,
    seed: int | None = None,
    name: str | None = None,
) -> AccidentalHits:
    """Nothing here is random, so the seed changes nothing."""
    seeds(seed)  # Under eager execution, taking one moves every later draw.
    found = raw.ComputeAccidentalHits(
        _classes(true_classes), _classes(sampled_candidates), num_true=num_true, name=name
    )
    return AccidentalHits(*found)


def _hits(labels: Tensor, sampled: Tensor, may_repeat: bool) -> Tensor:
    """Whether each candidate is a true class of each row. Of equal candidates only the last is."""
    hits = reduce_any(raw.Equal(labels[:, :, None], sampled), 1)
    if not may_repeat:
        return hits
    places = raw.Range(0, raw.Size(sampled), 1)
    return hits & ~reduce_any(raw.Equal(sampled[:, None], sampled) & (places[:, None] < places), 1)


@export("python.ops.nn_impl._compute_sampled_logits")
def sampled_logits(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    subtract_log_q: bool = True,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str | None = None,
    seed: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The logits of each row's true classes and then of the candidates, and the targets for them."""
    with name_scope(name, "compute_sampled_logits", [weights, biases, inputs, labels]):
        labels, inputs, given = (
            cast(labels, dtypes.int64),
            convert_to_tensor(inputs),
            sampled_values is not None,
        )
        if not given:
            sampled_values = log_uniform_candidate_sampler(
                labels, num_true, num_sampled, True, num_classes, seed
            )
        sampled, true_counts, sampled_counts = map(raw.StopGradient, sampled_values)
        sampled, split = cast(sampled, dtypes.int64), raw.Size(labels)
        ids = raw.ConcatV2(raw.Reshape(labels, [-1]), sampled, 0)
        rows, offsets = (
            cast(embedding_lookup(x, ids, partition_strategy), inputs.dtype) for x in (weights, biases)
        )
        true_rows = raw.Reshape(rows[:split], [-1, num_true, raw.Shape(rows)[1]])
        true = reduce_sum(inputs[:, None] * true_rows, 2) + raw.Reshape(offsets[:split], [-1, num_true])
        others = matmul(inputs, rows[split:], transpose_b=True) + offsets[split:]
        if remove_accidental_hits:
            seeds(None)  # TensorFlow takes one here, which under eager execution moves every later draw.
            hits = _hits(raw.Reshape(labels, [-1, num_true]), sampled, given)
            others += cast(raw.SelectV2(hits, np.finfo(np.float32).min, 0), inputs.dtype)
        if subtract_log_q:
            true -= raw.Log(cast(true_counts, inputs.dtype))
            others -= raw.Log(cast(sampled_counts, inputs.dtype))
        targets = raw.ConcatV2(raw.OnesLike(true) / num_true, raw.ZerosLike(others), 1)
        return raw.ConcatV2(true, others, 1), targets


@export("nn.nce_loss")
def nce_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str = "nce_loss",
) -> Tensor:
    """The noise-contrastive loss of each example, against `num_sampled` random classes.

    `weights` is `[classes, size]`, and the default sampler expects frequent classes to have low ids.
    """
    problem = weights, biases, labels, inputs, num_sampled, num_classes, num_true, sampled_values
    logits, targets = sampled_logits(*problem, True, remove_accidental_hits, partition_strategy, name)
    return reduce_sum(
        cross_entropy.sigmoid_cross_entropy_with_logits(None, targets, logits, "sampled_losses"), 1
    )


@export("nn.sampled_softmax_loss")
def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    partition_strategy: str = "mod",
    name: str = "sampled_softmax_loss",
    seed: int | None = None,
) -> Tensor:
    """Each example's cross entropy among its true classes and `num_sampled` random ones.

    It is for training: evaluate with the full softmax.
    """
    problem = weights, biases, labels, inputs, num_sampled, num_classes, num_true, sampled_values
    logits, targets = sampled_logits(*problem, True, remove_accidental_hits, partition_strategy, name, seed)
    return cross_entropy.softmax_cross_entropy_with_logits_v2(targets, logits)
