"""`tf.contrib.losses.metric_learning`: losses that draw embeddings of one class together."""

from __future__ import annotations

from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.nn.cross_entropy import softmax_cross_entropy_with_logits
from graphkit.v1.tensors import arrays, math
from graphkit.v1.tensors.arrays import cast, reshape, to_float
from graphkit.v1.tensors.host import Print
from graphkit.v1.tensors.linalg import matmul
from graphkit.v1.tensors.reductions import (
    reduce_any,
    reduce_logsumexp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_sum,
)

_MODULE = "contrib.losses.metric_learning"


@export("contrib.losses.python.metric_learning.metric_loss_ops.pairwise_distance")
def pairwise_distance(feature: Any, squared: bool = False) -> Tensor:
    lengths = reduce_sum(math.square(feature), 1)
    squares = lengths[:, None] + lengths - 2 * matmul(feature, feature, transpose_b=True)
    apart = (squares > 0) & ~_diagonal(squares)
    return raw.SelectV2(apart, squares if squared else math.sqrt(raw.SelectV2(apart, squares, 1)), 0)


def _diagonal(matrix: Tensor) -> Tensor:
    return _alike(arrays.range(arrays.shape(matrix)[0]))


def _alike(labels: Any) -> Tensor:
    labels = reshape(labels, [-1])
    return raw.Equal(labels[:, None], labels)


def _mean_over_pairs(losses: Tensor, alike: Tensor) -> Tensor:
    """Over the pairs of two examples with one label."""
    pairs = to_float(alike & ~_diagonal(alike))
    return reduce_sum(losses * pairs) / reduce_sum(pairs)


@export(f"{_MODULE}.contrastive_loss")
def contrastive_loss(
    labels: Any, embeddings_anchor: Any, embeddings_positive: Any, margin: Any = 1.0
) -> Tensor:
    distances = math.sqrt(reduce_sum(raw.SquaredDifference(embeddings_anchor, embeddings_positive), 1))
    alike = cast(labels, distances.dtype)
    losses = alike * math.square(distances) + (1 - alike) * math.square(raw.Relu(margin - distances))
    return reduce_mean(losses, name="contrastive_loss")


@export(f"{_MODULE}.triplet_semihard_loss")
def triplet_semihard_loss(labels: Any, embeddings: Any, margin: Any = 1.0) -> Tensor:
    """Sets each pair against the nearest negative that lies farther off, or failing that the farthest."""
    distances, alike = pairwise_distance(embeddings, squared=True), _alike(labels)
    to_negative = distances[:, None, :]  # The axes are the anchor, the positive and the negative.
    beyond = ~alike[:, None, :] & (to_negative > distances[:, :, None])
    nearest = reduce_min(raw.SelectV2(beyond, to_negative, distances.dtype.max), 2)
    farthest = reduce_max(raw.SelectV2(alike, 0, distances), 1, True)
    negatives = raw.SelectV2(reduce_any(beyond, 2), nearest, farthest)
    return _mean_over_pairs(raw.Relu(margin + distances - negatives), alike)


@export(f"{_MODULE}.lifted_struct_loss")
def lifted_struct_loss(labels: Any, embeddings: Any, margin: Any = 1.0) -> Tensor:
    distances, alike = pairwise_distance(embeddings), _alike(labels)
    crowding = reduce_logsumexp(raw.SelectV2(alike, -1e30, margin - distances), 1)
    larger = raw.Maximum(crowding[:, None], crowding)
    of_both = larger + math.log(math.exp(crowding[:, None] - larger) + math.exp(crowding - larger))
    return _mean_over_pairs(math.square(raw.Relu(of_both + distances)), alike) / 2


@export(f"{_MODULE}.npairs_loss")
def npairs_loss(
    labels: Any,
    embeddings_anchor: Any,
    embeddings_positive: Any,
    reg_lambda: Any = 0.002,
    print_losses: bool = False,
) -> Tensor:
    lengths = [reduce_mean(reduce_sum(math.square(x), 1)) for x in (embeddings_anchor, embeddings_positive)]
    penalty, targets = reg_lambda / 4 * math.add_n(lengths), to_float(_alike(labels))
    logits = matmul(embeddings_anchor, embeddings_positive, transpose_b=True)
    loss = reduce_mean(
        softmax_cross_entropy_with_logits(labels=targets / reduce_sum(targets, 1, True), logits=logits)
    )
    return penalty + (Print(loss, ["cross entropy:", loss, "l2loss:", penalty]) if print_losses else loss)
