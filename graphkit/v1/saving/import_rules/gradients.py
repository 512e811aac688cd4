"""Import rules for gradient ops, which differentiate the forward op."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.autodiff.backward import gradients
from graphkit.graph import dtypes, nest
from graphkit.graph.build import node, raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.assembly import Assembly
from graphkit.graphdef.import_rules.older import global_normalization
from graphkit.graphdef.translation import IMPORT_RULES, import_rule
from graphkit.v1.image import resampling
from graphkit.v1.nn import fractional_pooling


def pull_back(forward: Callable[..., Any], inputs: Sequence[Tensor], given: Sequence[Tensor]) -> list[Tensor]:
    """The gradients of a function's inputs, from those of its first outputs, which are rarely needed."""
    sources = [raw.Identity(x) for x in inputs]
    found = gradients(nest.flatten(forward(*sources))[: len(given)], sources, given)
    return [raw.ZerosLike(x) if g is None else convert_to_tensor(g) for x, g in zip(sources, found)]


def _pull_back(g: Tensor, op_type: str, *inputs: Any, wrt: int = 0, **attrs: Any) -> Tensor:
    forward = lambda x: node(op_type, [*inputs[:wrt], x, *inputs[wrt + 1 :]], **attrs).outputs
    return pull_back(forward, [inputs[wrt]], [g])[0]


@import_rule("SymbolicGradient")
def _of_function(*inputs: Tensor, f: Any, assembly: Assembly) -> Any:
    library = assembly.library
    if f.name in library.gradients:
        return library.call(assembly, library.gradients[f.name], inputs)
    count = len(library.function(f.name).signature.input_arg)
    return pull_back(lambda *xs: library.call(assembly, f.name, xs), inputs[:count], inputs[count:])


@import_rule("BatchNormWithGlobalNormalizationGrad")
def _global_normalization(
    x: Tensor, mean: Tensor, variance: Tensor, gamma: Tensor, g: Tensor, **attrs: Any
) -> Any:
    forward = functools.partial(global_normalization, **attrs)
    return pull_back(forward, [x, mean, variance, raw.ZerosLike(mean), gamma], [g])


@import_rule("ScaleAndTranslateGrad")
def _resampling_gradient(g: Tensor, images: Tensor, *placing: Tensor, **attrs: Any) -> Tensor:
    forward = lambda x: resampling.scale_and_translate(x, raw.Shape(g)[1:3], *placing, **attrs)
    return pull_back(forward, [images], [g])[0]


def _fractional(combine: Any, x: Tensor, g: Tensor, cuts: Sequence[Tensor], overlapping: bool) -> Tensor:
    widths = [raw.Cast(raw.Max(at[1:] - at[:-1], 0), DstT=dtypes.int32) + int(overlapping) for at in cuts]
    return pull_back(lambda y: fractional_pooling.pooled(combine, y, cuts, widths, overlapping), [x], [g])[0]


import_rule("FractionalMaxPoolGrad")(
    lambda x, y, g, *cuts, overlapping: _fractional(fractional_pooling.maxima, x, g, cuts, overlapping)
)
import_rule("FractionalAvgPoolGrad")(
    lambda shape, g, *cuts, overlapping: _fractional(
        fractional_pooling.averages, _zeros(shape, g), g, cuts, overlapping
    )
)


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
