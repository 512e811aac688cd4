"""Import rules for gradient ops, which differentiate the forward op."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.autodiff.backward import gradients
from graphkit.graph.build import node, raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.translation import IMPORT_RULES


def _pull_back(g: Tensor, op_type: str, *inputs: Any, wrt: int = 0, **attrs: Any) -> Tensor:
    """The gradient that graphkit has for a forward op. The forward node itself is rarely needed."""
    sources = [raw.Identity(x) if i == wrt else x for i, x in enumerate(inputs)]
    return convert_to_tensor(gradients(node(op_type, sources, **attrs).outputs[:1], [sources[wrt]], [g])[0])


def _zeros(shape: Any, like: Tensor) -> Tensor:
    return raw.Fill(shape, constant(0, like.dtype))


def _resize_gradient(op_type: str) -> Callable[..., Tensor]:
    return lambda g, images, **attrs: _pull_back(g, op_type, images, raw.Shape(g)[1:3], **attrs)


def _nearest_gradient(g: Tensor, size: Tensor, **attrs: Any) -> Tensor:
    shape = raw.Shape(g)
    images = _zeros(raw.ConcatV2(shape[:1], size, shape[3:], 0), g)
    return _pull_back(g, "ResizeNearestNeighbor", images, shape[1:3], **attrs)


def _segment_gradient(op_type: str) -> Callable[..., Tensor]:
    def rule(g: Tensor, indices: Tensor, segments: Tensor, rows: Tensor) -> Tensor:
        data = _zeros(raw.ConcatV2([rows], raw.Shape(g)[1:], 0), g)
        return _pull_back(g, op_type, data, indices, segments)

    return rule


_GRADIENT_OPS: dict[str, Callable[..., Any]] = {
    "MaxPoolGradV2": lambda x, y, g, *window, **attrs: _pull_back(g, "MaxPoolV2", x, *window, **attrs),
    "MaxPoolGradWithArgmax": lambda x, g, at, **attrs: _pull_back(g, "MaxPoolWithArgmax", x, **attrs),
    "Dilation2DBackpropInput": lambda x, f, g, **attrs: _pull_back(g, "Dilation2D", x, f, **attrs),
    "Dilation2DBackpropFilter": lambda x, f, g, **attrs: _pull_back(g, "Dilation2D", x, f, wrt=1, **attrs),
    "ResizeBilinearGrad": _resize_gradient("ResizeBilinear"),
    "ResizeBicubicGrad": _resize_gradient("ResizeBicubic"),
    "ResizeNearestNeighborGrad": _nearest_gradient,
    "SparseSegmentMeanGrad": _segment_gradient("SparseSegmentMean"),
    "SparseSegmentSqrtNGrad": _segment_gradient("SparseSegmentSqrtN"),
}
IMPORT_RULES.update(_GRADIENT_OPS)
