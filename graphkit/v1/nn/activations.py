"""Activations, softmax and biases."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import as_invalid_argument
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.ops import rules
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors.linalg import matmul
from graphkit.v1.tensors.reductions import either


def _activation(kind: str, *, doc: str) -> Callable[..., Tensor]:
    def function(features: Any, name: str | None = None) -> Tensor:
        return getattr(raw, kind)(features, name=name)

    return export_as(f"nn.{kind.lower()}", function, doc=doc)


relu = _activation("Relu", doc="`max(features, 0)` for each element. The gradient at 0 is 0.")
relu6 = _activation("Relu6", doc="Each element clipped to the range from 0 to 6.")
elu = _activation("Elu", doc="`x` where it is positive, and `exp(x) - 1` elsewhere.")
selu = _activation("Selu", doc="ELU with the scales that keep a mean of 0 and a variance of 1.")
softplus = _activation("Softplus", doc="`log(1 + exp(x))` for each element: a smooth ReLU.")
softsign = _activation("Softsign", doc="`x / (1 + abs(x))` for each element.")


@export("math.log_sigmoid")
def log_sigmoid(x: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "LogSigmoid", [x]) as scope:
        return raw.Neg(raw.Softplus(raw.Neg(x)), name=scope)


@export("nn.leaky_relu")
def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    """`x` where it is positive, and `alpha * x` elsewhere. `alpha` is 0.2 by default."""
    with name_scope(name, "LeakyRelu", [features, alpha]) as scope:
        features = convert_to_tensor(features, name="features")
        if features.dtype.is_integer:
            features = raw.Cast(features, DstT=dtypes.float32)
        if is_symbolic(alpha):
            return raw.SelectV2(features > 0, features, features * alpha, name=scope)
        return raw.LeakyRelu(features, alpha=float(alpha), name=scope)


@export("nn.crelu")
def crelu(features: Any, name: str | None = None, axis: Any = -1) -> Tensor:
    with name_scope(name, "CRelu", [features]) as scope:
        features = convert_to_tensor(features, name="features")
        return raw.Relu(raw.ConcatV2(features, -features, axis, name=scope))


@export("nn.swish")
def swish(features: Any) -> Tensor:
    with name_scope(None, "swish", [features]) as scope:
        return raw.Mul(features, raw.Sigmoid(features), name=scope)


def move_axis(x: Tensor, source: Any, target: Any, name: str | None = None) -> Tensor:
    """Transpose so that one axis is elsewhere and the others keep their order."""
    rank, ends = x.spec.rank, [constant_value(source), constant_value(target)]
    if rank is not None and None not in ends:
        order = list(range(rank))
        with as_invalid_argument():
            order.insert(rules.axis_in(ends[1], rank), order.pop(rules.axis_in(ends[0], rank)))
        return x if order == sorted(order) else raw.Transpose(x, order, name=name)
    rank = raw.Rank(x)
    ends = [raw.Cast(end, DstT=dtypes.int32) for end in (source, target)]
    inside = raw.All([(end >= -rank) & (end < rank) for end in ends], 0)
    with x.graph.control_dependencies(
        [raw.Assert(inside, "An axis is out of range:", *ends, "for rank", rank)]
    ):
        source, target = (end % rank for end in ends)
    places = raw.Range(0, rank, 1)
    others = places - raw.Cast(places > target, DstT=dtypes.int32)
    others += raw.Cast(others >= source, DstT=dtypes.int32)
    return raw.Transpose(x, raw.SelectV2(raw.Equal(places, target), source, others), name=name)


def _along_axis(kind: str, *, doc: str) -> Callable[..., Tensor]:
    def function(logits: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
        axis, logits = either("axis", axis, "dim", dim), convert_to_tensor(logits)
        last = logits if axis is None or constant_value(axis) == -1 else move_axis(logits, axis, -1)
        if last is logits:
            return getattr(raw, kind)(logits, name=name)
        result = move_axis(getattr(raw, kind)(last), -1, axis, name)
        result.set_shape(logits.shape)
        return result

    return export_as("nn.softmax" if kind == "Softmax" else "nn.log_softmax", function, doc=doc)


softmax = _along_axis(
    "Softmax", doc="Turns logits into probabilities that sum to 1 along `axis`, the last by default."
)
log_softmax = _along_axis(
    "LogSoftmax", doc="The log of the softmax along `axis`, the last by default, without underflow."
)


@export("nn.bias_add")
def bias_add(value: Any, bias: Any, data_format: str | None = None, name: str | None = None) -> Tensor:
    """Adds a vector along the channel axis, which is the last unless `data_format` is NCHW."""
    layout = data_format or "NHWC"
    if not layout.startswith("N") or not (layout[1:2] == "C" or layout.endswith("C")):
        raise ValueError(f"data_format must be of the form N...C or NC..., not {data_format!r}")
    return raw.BiasAdd(value, bias, data_format="NCHW" if layout[1] == "C" else "NHWC", name=name)


@export("nn.xw_plus_b")
def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`matmul(x, weights) + biases`, for a matrix `x`."""
    with name_scope(name, "xw_plus_b", [x, weights, biases]) as scope:
        return bias_add(matmul(x, weights), biases, name=scope)


@export("nn.relu_layer")
def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`relu(matmul(x, weights) + biases)`, for a matrix `x`."""
    with name_scope(name, "relu_layer", [x, weights, biases]) as scope:
        return relu(bias_add(matmul(x, weights), biases), name=scope)


@export("nn.zero_fraction")
def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    """The share of a tensor's elements that are 0, as a float32 scalar."""
    with name_scope(name, "zero_fraction", [value]):
        value = convert_to_tensor(value, name="value")
        zeros = raw.Cast(raw.Equal(value, raw.ZerosLike(value)), DstT=dtypes.int64)
        count = raw.Cast(raw.Sum(raw.Reshape(zeros, [-1]), 0), DstT=dtypes.float32)
        size = raw.Cast(raw.Size(value, out_type=dtypes.int64), DstT=dtypes.float32)
        return raw.RealDiv(count, size, name="fraction")
