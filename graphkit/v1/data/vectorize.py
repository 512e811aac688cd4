"""Rewrites a mapped function so that one call does a whole batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes, folding, shapes
from graphkit.graph.build import node
from graphkit.graph.convert import constant
from graphkit.graph.graph import get_default_graph
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.v1.tensors import arrays

_Rule = Callable[[Operation, list[Tensor]], Any]
"""Builds a node's outputs for a batch, from inputs of which the first is batched; None if it cannot."""


def _again(op: Operation, inputs: list[Tensor], **attrs: Any) -> list[Tensor]:
    return node(op.type, inputs, **op.attrs | attrs).outputs


def _reshaped(op: Operation, inputs: list[Tensor]) -> Any:
    shape = op.outputs[0].spec.shape
    if shapes.is_known(shape) and (op.type != "Reshape" or folding.constant_value(op.inputs[1]) is not None):
        return [arrays.reshape(inputs[0], [-1, *shape])] if shape is not None and 0 not in shape else None
    return None


def _transposed(op: Operation, inputs: list[Tensor]) -> Any:
    order = folding.constant_value(op.inputs[1])
    return None if order is None else [arrays.transpose(inputs[0], [0, *(order % len(order) + 1)])]


def _parsed(op: Operation, inputs: list[Tensor]) -> Any:
    attrs = op.attrs
    if attrs["sparse_keys"] or not all(map(shapes.is_known, attrs["dense_shapes"])):
        return None
    given = [inputs[0], constant([], dtypes.string), *attrs["dense_keys"], *inputs[1:]]
    return node("ParseExample", given, sparse_types=[], dense_shapes=attrs["dense_shapes"]).outputs


_RULES: dict[str, _Rule] = {
    **dict.fromkeys(("Reshape", "ExpandDims", "Squeeze"), _reshaped),
    **dict.fromkeys(("DecodeRaw", "DecodeCSV"), _again),
    "OneHot": lambda op, inputs: _again(op, inputs) if op.attrs["axis"] == -1 else None,
    "ClipByValue": lambda op, inputs: (
        _again(op, inputs) if all(x.spec.shape == () for x in inputs[1:]) else None
    ),
    "Transpose": _transposed,
    "ParseSingleExample": _parsed,
}


def _batched_outputs(op: Operation, inputs: list[Tensor], batched: list[bool]) -> Any:
    if op.op_def.stateful or op.regions or op.control_inputs:
        return None
    if not any(batched):
        return _again(op, inputs)
    if op.op_def.elementwise:
        rank = op.outputs[0].spec.rank
        fits = all(x.spec.rank == rank for x, is_batched in zip(op.inputs, batched) if is_batched)
        return _again(op, inputs) if fits and rank is not None else None
    if op.type == "Pack" and all(batched):
        return _again(op, inputs, axis=op.attrs["axis"] + (op.attrs["axis"] >= 0))
    return _RULES[op.type](op, inputs) if op.type in _RULES and not any(batched[1:]) else None


def _is_candidate(region: Region) -> bool:
    """A quick test, which keeps most rewrites that cannot succeed out of the graph."""
    known = {"Parameter", "Const", "Pack", *_RULES}
    return all(op.built is op and (op.op_def.elementwise or op.type in known) for op in region.ops) and all(
        shapes.is_known(param.spec.shape) and param.dtype.kind != "O" for param in region.params
    )


def vectorized(region: Region) -> Region | None:
    """A region that gives the stacked results of `region` for stacked arguments, if its ops allow that."""
    if not _is_candidate(region):
        return None
    graph = get_default_graph()
    specs = [param.spec.like((None, *param.shape.as_list())) for param in region.params]
    with graph.name_scope("vectorized"), graph.region("function", specs) as result:
        copies, batched = dict(zip(region.params, result.params)), set(region.params)
        for op in region.ops[len(region.params) :]:
            flags = [tensor in batched for tensor in op.inputs]
            outputs = _batched_outputs(op, [copies.get(tensor, tensor) for tensor in op.inputs], flags)
            if outputs is None:
                return None
            copies.update(zip(op.outputs, outputs))
            batched.update(op.outputs if any(flags) else ())
        if not batched.issuperset(region.results):
            return None
        graph.finish(copies[tensor] for tensor in region.results)
    return result
