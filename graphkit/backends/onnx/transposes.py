"""ONNX has channels first, so each convolution or pool comes between two transposes.

The second is moved behind the nodes that follow, until it meets the next layer's first and both vanish.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from graphkit.backends.onnx.terms import Maker, Term

if TYPE_CHECKING:
    from graphkit.backends.onnx.nodes import Nodes

_ELEMENTWISE = frozenset(
    "Abs Add And Cast Clip Div Elu Equal Erf Exp Floor Greater GreaterOrEqual LeakyRelu Less LessOrEqual Log "
    "Max Min Mul Neg Not Or Pow Reciprocal Relu Round Selu Sigmoid Softplus Softsign Sqrt Sub Tanh "
    "Where IsNaN".split()
)
_REDUCTIONS = ("ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum")


def channels_last(rank: int) -> list[int]:
    return [0, *range(2, rank), 1]


def channels_first(rank: int) -> list[int]:
    return [0, rank - 1, *range(1, rank - 1)]


def _is_moved(x: Term | None) -> bool:
    if x is None or x.maker is None or x.maker.kind != "Transpose":
        return False
    return x.rank > 3 and x.maker.attrs["perm"] == channels_last(x.rank)


def _unmoved(x: Term, rank: int) -> Term:
    if x.dims == ():
        return x
    whole = x.g.Unsqueeze(x, range(rank - x.rank)) if x.rank < rank else x
    if whole.maker and not _is_moved(whole) and set(whole.dims[1:-1]) == {1}:  # A number per channel.
        return x.g.Unsqueeze(x.g.Squeeze(whole, range(1, rank - 1)), range(2, rank))
    return x.g.Transpose(whole, perm=channels_first(rank))


def _transposed(g: Nodes, x: Term, perm: list[int]) -> Term | None:
    if perm == sorted(perm):
        return x
    if x.maker is None or x.maker.kind != "Transpose":
        return None
    found = g.Transpose(x.maker.inputs[0], perm=[x.maker.attrs["perm"][axis] for axis in perm])
    return found.shaped(tuple(x.dims[axis] for axis in perm))


def moved(g: Nodes, maker: Maker, outputs: int | None) -> Any:
    """What a node gives, computed before the transposes of its inputs; None if it has no such form."""
    kind, inputs, attrs = maker
    if kind == "Transpose":
        return _transposed(g, inputs[0], attrs["perm"])
    takes_all = kind in _ELEMENTWISE or kind == "Concat"
    first = next(filter(_is_moved, inputs if takes_all else inputs[:1]), None)
    if first is None:
        return None
    rank, rest = first.rank, list(inputs[1:])
    order, x = channels_last(rank), _unmoved(first, rank)
    if "axis" in attrs:
        attrs = {**attrs, "axis": order[attrs["axis"]]}
    if takes_all and all(y.shape is not None and y.rank <= rank for y in inputs):
        x, *rest = (_unmoved(y, rank) for y in inputs)
    elif kind == "Shape":
        return g.Gather(g.Shape(x), order)
    elif kind == "Pad":
        rest[0] = g.Gather(rest[0], [start + axis for start in (0, rank) for axis in channels_first(rank)])
    elif kind == "Slice":
        rest[2] = g.Gather(order, rest[2])
    elif kind in _REDUCTIONS and rest and rest[0].value is not None:
        rest[0] = [order[axis] for axis in rest[0].value]
        if not attrs["keepdims"]:
            order = np.argsort(np.argsort([axis for axis in order if axis not in rest[0]])).tolist()
    elif not (kind == "Split" or (kind == "Gather" and "axis" in attrs and len(rest[0].shape or ()) == 1)):
        return None
    found = g.node(kind, x, *rest, outputs=outputs, **attrs)
    return [g.Transpose(y, perm=order) for y in found] if outputs else g.Transpose(found, perm=order)
