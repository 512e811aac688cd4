"""Expansions of imported ops that need the API: optimizers' updates, gradient ops and fused cells."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.autodiff.backward import gradients
from graphkit.graph import dtypes
from graphkit.graph.build import node, raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.registry import OPS
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.translation import EXPANSIONS, expands
from graphkit.v1.tensors.functional import scan
from graphkit.v1.train.training_ops import UPDATES


def _update(apply: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs, **attrs: apply(*inputs, **attrs)


EXPANSIONS.update({op_type: _update(apply) for op_type, apply in UPDATES.items()})


def _pull_back(g: Tensor, op_type: str, *inputs: Any, wrt: int = 0, **attrs: Any) -> Tensor:
    """The gradient that graphkit has for a forward op. The forward node itself is rarely needed."""
    sources = [raw.Identity(x) if i == wrt else x for i, x in enumerate(inputs)]
    return convert_to_tensor(gradients(node(op_type, sources, **attrs).outputs[:1], [sources[wrt]], [g])[0])


def _zeros(shape: Any, like: Tensor) -> Tensor:
    return raw.Fill(shape, constant(0, like.dtype))


def _where(condition: Tensor, g: Tensor, otherwise: Tensor | None = None) -> Tensor:
    return raw.Select(condition, g, raw.ZerosLike(g) if otherwise is None else otherwise)


_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _resize_gradient(op_type: str) -> Callable[..., Tensor]:
    return lambda g, images, **attrs: _pull_back(g, op_type, images, raw.Shape(g)[1:3], **attrs)


def _nearest_gradient(g: Tensor, size: Tensor, **attrs: Any) -> Tensor:
    shape = raw.Shape(g)
    images = _zeros(raw.ConcatV2(shape[:1], size, shape[3:], 0), g)
    return _pull_back(g, "ResizeNearestNeighbor", images, shape[1:3], **attrs)


def _concat_offsets(axis: Tensor, *sizes: Tensor) -> list[Tensor]:
    rank = raw.Size(sizes[0])
    along = raw.Cast(raw.Equal(raw.Range(0, rank, 1), raw.FloorMod(axis, rank)), DstT=dtypes.int32)
    offsets = [raw.ZerosLike(sizes[0])]
    for size in sizes[:-1]:
        offsets.append(offsets[-1] + size * along)
    return offsets


def _segment_gradient(op_type: str) -> Callable[..., Tensor]:
    def expansion(g: Tensor, indices: Tensor, segments: Tensor, rows: Tensor) -> Tensor:
        data = _zeros(raw.ConcatV2([rows], raw.Shape(g)[1:], 0), g)
        return _pull_back(g, op_type, data, indices, segments)

    return expansion


def _batch_norm_gradient(g: Tensor, x: Tensor, scale: Tensor, *saved: Tensor, **attrs: Any) -> Any:
    attrs.pop("U", None)
    return raw.FusedBatchNormGrad(g, x, scale, *saved[:2], **attrs)


# Used where graphkit has no op of that type.
_GRADIENT_OPS: dict[str, Callable[..., Any]] = {
    "ReluGrad": lambda g, x: _where(x > 0, g),
    "Relu6Grad": lambda g, x: _where((x > 0) & (x < 6), g),
    "LeakyReluGrad": lambda g, x, *, alpha: _where(x > 0, g, g * alpha),
    "EluGrad": lambda g, y: _where(y < 0, g * (y + 1), g),
    "SeluGrad": lambda g, y: _where(y < 0, g * (y + _SELU_SCALE * _SELU_ALPHA), g * _SELU_SCALE),
    "SoftplusGrad": lambda g, x: g * raw.Sigmoid(x),
    "SoftsignGrad": lambda g, x: g / raw.Square(1 + abs(x)),
    "SqrtGrad": lambda y, g: 0.5 * g / y,
    "RsqrtGrad": lambda y, g: -0.5 * g * y * y * y,
    "ReciprocalGrad": lambda y, g: -g * y * y,
    "InvGrad": lambda y, g: -g * y * y,
    "LRNGrad": lambda g, x, y, **attrs: _pull_back(g, "LRN", x, **attrs),
    "MaxPoolGradV2": lambda x, y, g, *window, **attrs: _pull_back(g, "MaxPoolV2", x, *window, **attrs),
    "MaxPoolGradWithArgmax": lambda x, g, at, **attrs: _pull_back(g, "MaxPoolWithArgmax", x, **attrs),
    "Dilation2DBackpropInput": lambda x, f, g, **attrs: _pull_back(g, "Dilation2D", x, f, **attrs),
    "Dilation2DBackpropFilter": lambda x, f, g, **attrs: _pull_back(g, "Dilation2D", x, f, wrt=1, **attrs),
    "ResizeBilinearGrad": _resize_gradient("ResizeBilinear"),
    "ResizeBicubicGrad": _resize_gradient("ResizeBicubic"),
    "ResizeNearestNeighborGrad": _nearest_gradient,
    "CropAndResizeGradImage": lambda g, boxes, at, shape, *, method: _pull_back(
        g, "CropAndResize", _zeros(shape, g), boxes, at, raw.Shape(g)[1:3], method=method
    ),
    "CropAndResizeGradBoxes": lambda g, images, boxes, at, *, method: _pull_back(
        g, "CropAndResize", images, boxes, at, raw.Shape(g)[1:3], wrt=1, method=method
    ),
    "SparseSegmentMeanGrad": _segment_gradient("SparseSegmentMean"),
    "SparseSegmentSqrtNGrad": _segment_gradient("SparseSegmentSqrtN"),
    "FusedBatchNormGradV3": _batch_norm_gradient,
    "ConcatOffset": _concat_offsets,
}
EXPANSIONS.update({op_type: expansion for op_type, expansion in _GRADIENT_OPS.items() if op_type not in OPS})


def _lstm_step(x: Tensor, c: Tensor, h: Tensor, weights: Any, attrs: Any) -> list[Tensor]:
    w, peep_i, peep_f, peep_o, bias = weights
    peep = lambda state, weight: state * weight if attrs["use_peephole"] else 0
    i, new, f, o = raw.Split(1, raw.MatMul(raw.ConcatV2(x, h, 1), w) + bias, num_split=4)
    i, f = raw.Sigmoid(i + peep(c, peep_i)), raw.Sigmoid(f + attrs["forget_bias"] + peep(c, peep_f))
    new = raw.Tanh(new)
    c = new * i + c * f
    if attrs["cell_clip"] > 0:
        c = raw.Minimum(raw.Maximum(c, -attrs["cell_clip"]), attrs["cell_clip"])
    o, squashed = raw.Sigmoid(o + peep(c, peep_o)), raw.Tanh(c)
    return [i, c, f, o, new, squashed, squashed * o]


expands("LSTMBlockCell")(lambda x, c, h, *weights, **attrs: _lstm_step(x, c, h, weights, attrs))


@expands("BlockLSTM")
def _block_lstm(length: Tensor, xs: Tensor, c: Tensor, h: Tensor, *weights: Tensor, **attrs: Any) -> Any:
    def step(state: list[Tensor], x: Tensor) -> list[Tensor]:
        found = _lstm_step(x, state[1], state[6], weights, attrs)
        return [raw.EnsureShape(new, shape=old.spec.shape) for new, old in zip(found, state)]

    steps = scan(step, xs, [c] * 6 + [h])
    is_due = raw.Range(0, raw.Shape(xs)[0], 1) < raw.Cast(length, DstT=dtypes.int32)
    return [_where(is_due, values) for values in steps]


@expands("GRUBlockCell")
def _gru_cell(x: Tensor, h: Tensor, w_gates: Tensor, w_new: Tensor, b_gates: Tensor, b_new: Tensor) -> Any:
    reset, update = raw.Split(
        1, raw.Sigmoid(raw.MatMul(raw.ConcatV2(x, h, 1), w_gates) + b_gates), num_split=2
    )
    new = raw.Tanh(raw.MatMul(raw.ConcatV2(x, h * reset, 1), w_new) + b_new)
    return [reset, update, new, update * h + (1 - update) * new]
