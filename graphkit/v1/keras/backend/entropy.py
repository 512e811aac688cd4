"""Cross entropies of probabilities or of logits."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, errors
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.keras.backend.values import public
from graphkit.v1.layers.config import epsilon
from graphkit.v1.nn import cross_entropy as nn
from graphkit.v1.tensors import arrays, math, reductions
from graphkit.v1.tensors.clip import clip_by_value

_WARNED: PerGraph[set[Any]] = PerGraph(set)


def _is_spelled_out_softmax(op: Operation) -> bool:
    """Whether a node is `exp(x) / sum(exp(x))`, the form that the activation has above rank 2."""
    return op.type == "RealDiv" and [x.op.type for x in op.inputs] == ["Exp", "Sum"]


def _warn_if_squashed(output: Tensor, squash: str) -> None:
    op = output.op
    while op.type in ("Identity", "Reshape", "Squeeze"):
        op = op.inputs[0].op
    squashed = op.type == squash or (squash == "Softmax" and _is_spelled_out_softmax(op))
    warned = _WARNED.of(op.graph)
    if squashed and op not in warned:
        warned.add(op)
        name = squash.lower()
        errors.warn(
            f"'{op.name}' is already a {name}, but the loss has from_logits=True and applies {name} again, "
            "so the model learns slowly and its loss cannot reach zero. Use from_logits=False, or drop the "
            f"last layer's {name}."
        )


def _logits(output: Tensor, from_logits: bool, squash: str) -> Tensor | None:
    """The logits that `output` is or that it was made from, if there are any."""
    if from_logits:
        _warn_if_squashed(output, squash)
        return output
    return output.op.inputs[0] if output.op.type == squash else None


def _clipped(probabilities: Tensor) -> Tensor:
    least = convert_to_tensor(epsilon(), probabilities.dtype.base_dtype)
    return clip_by_value(probabilities, least, 1.0 - least)


@public
def categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Tensor:
    output = convert_to_tensor(output)
    logits = _logits(output, from_logits, "Softmax")
    if logits is not None:
        return nn.softmax_cross_entropy_with_logits_v2(labels=target, logits=logits, axis=axis)
    shares = _clipped(output / reductions.reduce_sum(output, axis, keepdims=True))
    return -reductions.reduce_sum(target * math.log(shares), axis)


@public
def sparse_categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Tensor:
    output, labels = convert_to_tensor(output), arrays.cast(target, dtypes.int64)
    logits = _logits(output, from_logits, "Softmax")
    if logits is None:
        logits = math.log(_clipped(output))
    if axis != -1:
        order = list(range(len(logits.shape)))
        order.append(order.pop(axis))
        logits = arrays.transpose(logits, order)
    if None not in (labels.spec.rank, logits.spec.rank) and len(labels.shape) != len(logits.shape) - 1:
        labels = arrays.reshape(labels, arrays.sizes_of(logits)[:-1])
    return nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


@public
def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Tensor:
    output = convert_to_tensor(output)
    target = convert_to_tensor(target, preferred_dtype=output.dtype)
    logits = _logits(output, from_logits, "Sigmoid")
    if logits is not None:
        return nn.sigmoid_cross_entropy_with_logits(labels=target, logits=logits)
    chance = _clipped(output)
    return -(target * math.log(chance + epsilon()) + (1 - target) * math.log(1 - chance + epsilon()))
