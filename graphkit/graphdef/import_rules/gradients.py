"""Import rules for the gradient ops that need no autodiff."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.registry import OPS
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.import_rules.older import known
from graphkit.graphdef.translation import import_rule


def _backward(op_type: str, g: Tensor, seen: Tensor, **attrs: Any) -> Tensor:
    """An elementwise op's own gradient, from the one of its input and output that TensorFlow passes.

    No forward node is at hand, so `seen` stands for both. Each gradient here reads only the one that is
    passed.
    """
    forward = SimpleNamespace(inputs=[seen], outputs=[seen], attrs=attrs)
    return OPS[op_type].grad(forward, g)[0]


def _of_activation(op_type: str) -> None:
    import_rule(op_type + "Grad")(lambda g, seen, **attrs: _backward(op_type, g, seen, **attrs))


def _of_power(op_type: str) -> None:
    import_rule(op_type + "Grad")(lambda y, g: _backward(op_type, g, y))


for _op_type in ("Elu", "Selu", "Softplus", "Softsign"):
    _of_activation(_op_type)
for _op_type in ("Sqrt", "Rsqrt", "Reciprocal", "Inv"):
    _of_power(_op_type)


@import_rule("ConcatOffset")
def _concat_offsets(axis: Tensor, *sizes: Tensor) -> list[Tensor]:
    rank = raw.Size(sizes[0])
    along = raw.Cast(raw.Equal(raw.Range(0, rank, 1), raw.FloorMod(axis, rank)), DstT=dtypes.int32)
    agree = raw.All(raw.Equal((raw.Pack(*sizes) - sizes[0]) * (1 - along), 0), [0, 1])
    valid = agree & (axis >= -rank) & (axis < rank)
    with axis.graph.control_dependencies([raw.Assert(valid, "Cannot join shapes", *sizes, "along", axis)]):
        offsets = [raw.ZerosLike(sizes[0])]
    for size in sizes[:-1]:
        offsets.append(offsets[-1] + size * along)
    return offsets


@import_rule("FusedBatchNormGradV3")
def _batch_norm_gradient(g: Tensor, x: Tensor, scale: Tensor, *saved: Tensor, **attrs: Any) -> Any:
    attrs.pop("U", None)
    return raw.FusedBatchNormGrad(g, x, scale, *saved[:2], **attrs)


import_rule("CholeskyGrad", "BatchCholeskyGrad")(lambda factor, g: _backward("Cholesky", g, factor))


@import_rule("MaxPoolGradGradV2")
def _pooled_like(x: Tensor, y: Tensor, g: Tensor, ksize: Tensor, strides: Tensor, **attrs: Any) -> Tensor:
    return raw.MaxPoolGradGrad(
        x, y, g, ksize=known(ksize, "window"), strides=known(strides, "stride"), **attrs
    )


@import_rule("MaxPoolGradGradWithArgmax")
def _at_maxima(
    x: Tensor, g: Tensor, places: Tensor, *, include_batch_in_index: bool, **window: Any
) -> Tensor:
    if include_batch_in_index:
        return raw.GatherV2(raw.Reshape(g, [-1]), places, 0)
    return raw.GatherV2(raw.Reshape(g, [raw.Shape(g)[0], -1]), places, 1, batch_dims=1)


def _values_at(wanted: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    """The values of a sparse tensor at other indices, and zero where it has none."""
    distinct, places = raw.UniqueV2(raw.ConcatV2(indices, wanted, 0), [0])
    count = raw.Shape(indices)[0]
    return raw.GatherV2(
        raw.UnsortedSegmentSum(values, places[:count], raw.Shape(distinct)[0]), places[count:], 0
    )


import_rule("SparseAddGrad")(lambda g, a, b, total: [_values_at(indices, total, g) for indices in (a, b)])
import_rule("SparseSliceGrad")(lambda g, indices, start, sliced: _values_at(indices, sliced + start, g))
