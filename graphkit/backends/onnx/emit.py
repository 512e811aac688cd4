"""Turns a Function without writes into an ONNX graph, or lists every node that ONNX cannot hold."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from graphkit.backends.onnx.builder import Builder
from graphkit.backends.onnx.conversions.lists import scatter
from graphkit.backends.onnx.nodes import IR_VERSION, OPSET, uses
from graphkit.backends.onnx.registry import conversions
from graphkit.backends.onnx.terms import Inexpressible, Term, described, element_type
from graphkit.compiler import kernels
from graphkit.compiler.ir import Cell, Constant, Dim, Function, Node, Origin, Undefined, Value
from graphkit.compiler.lists import element_dtypes
from graphkit.compiler.primitives import COND, WHILE
from graphkit.compiler.staging import SMALL
from graphkit.graph import dtypes, errors, evaluation, shapes
from graphkit.graph.registry import Runs, Spec

Refused = Mapping[tuple[str, str], Mapping[str, Origin]]
"""Nodes by their names, under their type and the reason."""


class Converted(NamedTuple):
    model: onnx.ModelProto
    initializers: Mapping[str, np.ndarray]  # Apart from the model, as a protobuf holds at most 2 GB.
    narrowed: Sequence[str]  # The kinds of node that are computed in float32 for want of a kernel.


def convert(
    function: Function,
    weights: Mapping[Cell, np.ndarray],
    inputs: Mapping[str, Sequence[int | str]],
    outputs: Sequence[str],
) -> Converted:
    """`inputs` and `outputs` name the parameters and the results. A size is a number or a symbol's name."""
    g = Builder([*inputs, *outputs])
    params = [
        Term(g, name, value.dtype, tuple(n if isinstance(n, str) else int(n) for n in sizes))
        for (name, sizes), value in zip(inputs.items(), function.params, strict=True)
    ]
    emitter = _Emitter(g, function, weights, params)
    results = emitter.call(function, params)
    if emitter.refused:
        raise _refusal(emitter.refused)
    for name, value in zip([*inputs, *outputs], [*function.params, *function.results]):
        if value.dtype.kind in "cqO" or value.dtype is dtypes.bfloat16:
            raise errors.UnsupportedError(f"An ONNX model cannot take or give '{name}' as {value.dtype.name}")
    g.scope = "output"
    graph = g.graph((), [replace(x, name=g.add("Identity", [x], 1).output[0]) for x in results])
    for node, name in zip(graph.node[-len(outputs) :], outputs):
        node.output[0] = name
    graph.name = "graphkit"
    graph.input.extend(described(x, x.shape) for x in params)
    del graph.output[:]
    graph.output.extend(described(replace(x, name=name), x.shape) for x, name in zip(results, outputs))
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="graphkit")
    needed = uses(graph.node)
    return Converted(model, {n: x for n, x in g.constants.items() if n in needed}, sorted(g.narrowed))


def _refusal(refused: Refused) -> errors.UnsupportedError:
    groups = [(kind, reason, [*origins.values()]) for (kind, reason), origins in refused.items()]
    lines = [
        f"\n  {kind}{reason and f' ({reason})'}: '{first.name}' at {first.source}"
        + f", and {len(others)} more" * bool(others)
        for kind, reason, (first, *others) in groups
    ]
    return errors.UnsupportedError(
        f"ONNX cannot hold these ops:{''.join(lines)}\nChoose inputs and outputs that leave them out, or "
        "export to StableHLO, which keeps such steps beside it",
        groups[0][2][0].source,
    )


class _Emitter:
    def __init__(
        self, g: Builder, function: Function, weights: Mapping[Cell, np.ndarray], params: Sequence[Term]
    ) -> None:
        self.g, self._elements, self._always_run = g, element_dtypes(function), set(function.nodes)
        self.refused: dict[tuple[str, str], dict[str, Origin]] = defaultdict(dict)
        self._terms: dict[Value, Term] = {}
        for cell, array in weights.items():
            g.scope = cell.name
            self._terms[cell] = g.constant(array, cell.dtype if cell.is_variable else None)
        self._sizes: dict[Any, int | str] = {
            dim: size
            for value, x in zip(function.params, params)
            for dim, size in zip(value.type.shape or (), x.dims)
            if isinstance(dim, Dim)
        }

    def call(self, function: Function, args: Sequence[Term]) -> list[Term]:
        for value, x in zip(function.params, args, strict=True):
            self._terms[value] = x.shaped(kernels.spec_of(value.type).shape)
        for node in function.nodes:
            self.g.scope = node.origin.name
            try:
                found = self._node(node, [*map(self._term, node.inputs)])
            except Inexpressible as refusal:
                self.refused[node.origin.type, str(refusal)][node.origin.name] = node.origin
                found = [*map(self._declared, node.outputs)]
            except Exception as error:
                raise kernels.blame(error, node.origin)  # noqa: B904 `blame` sets the cause.
            for value, x in zip(node.outputs, found, strict=True):
                self._terms[value] = x.shaped(self._declared(value).shape)
        return [*map(self._term, function.results)]

    def _term(self, value: Value) -> Term:
        if isinstance(value, Undefined):  # It is blank, so the other branch alone tells the shape.
            if value.dtype is dtypes.variant:
                return replace(self.g.SequenceEmpty(dtype=element_type(self._elements[value])), is_blank=True)
            return replace(self.g.zero(value.dtype), is_blank=True)
        if isinstance(value, Constant) and value not in self._terms:
            self._terms[value] = self.g.constant(value.array, value.dtype)
        return self._terms[value]

    def _declared(self, value: Value) -> Term:
        """What the graph says of its type."""
        if value.dtype is dtypes.variant:
            return Term(self.g, "declared", self._elements[value], is_list=True)
        sizes: Any = value.type.shape
        shape = sizes and tuple(self._sizes.get(n) if isinstance(n, Dim) else int(n) for n in sizes)
        term = Term(self.g, self.g.fresh(), value.dtype, shape)
        part = replace(term, dtype=value.dtype.real_dtype)
        return replace(term, parts=(part, part)) if value.dtype.is_complex else term

    def _node(self, node: Node, inputs: list[Term]) -> list[Term]:
        g = self.g
        if node.op is COND:
            branches = (
                functools.partial(self.call, node.regions[f"{side}_branch"], ()) for side in ("then", "else")
            )
            return g.branch(inputs[0], *branches)
        if node.op is WHILE:
            return self._loop(node, inputs)
        results = self._inferred(node, inputs)
        if (folded := _folded(node, inputs, results)) is not None:
            return [g.constant(array, like.dtype) for array, like in zip(folded, results)]
        found = self._converted(node, inputs, results)
        return [x.shaped(like.shape) for x, like in zip(found, results)]

    def _converted(self, node: Node, inputs: list[Term], results: list[Term]) -> list[Term]:
        g, kinds = self.g, [x.dtype for x in (*inputs, *results) if x.dtype.kind in "cqO"]
        if convert := conversions().get((node.op.name, bool(kinds))):
            if odd := [kind for kind in kinds if not kind.is_complex]:
                raise Inexpressible(f"of type {odd[0].name}")
            g.results = results
            found = evaluation.as_outputs(convert(g, *inputs, **node.attrs), len(results))
            return [g.term(x, y.dtype).to(y.dtype) for x, y in zip(found, results, strict=True)]
        if (node.op.name, False) not in conversions():
            raise Inexpressible("")
        is_linear = node.op.moves_data or node.op.adds or node.op.reads_shape_only
        if not is_linear or any(x.dtype.kind in "cqO" and not x.parts for x in inputs):
            raise Inexpressible(f"of type {kinds[0].name}")
        real, imaginary = (
            self._converted(
                node, *([x.parts[i] if x.parts else x for x in side] for side in (inputs, results))
            )
            for i in (0, 1)
        )
        return [replace(y, parts=(a, b)) if y.parts else a for y, a, b in zip(results, real, imaginary)]

    def _inferred(self, node: Node, inputs: list[Term]) -> list[Term]:
        """The export's inputs and folded sizes may tell more of the outputs than the graph knew."""
        results = [*map(self._declared, node.outputs)]
        try:
            found = kernels.validate(node, _specs(node, inputs))
        except errors.OpError:
            if node in self._always_run:
                raise
            return results
        return [x.shaped(shapes.plain(spec.shape)) for x, spec in zip(results, found, strict=True)]

    def _loop(self, node: Node, initial: list[Term]) -> list[Term]:
        """ONNX tests at the end of a turn, so the condition is emitted there and before the first."""
        g, cond, body = self.g, node.regions["cond"], node.regions["body"]
        if len(body.results) > len(initial):
            raise Inexpressible("its gradient is needed")
        changing = [i for i, (x, y) in enumerate(zip(body.params, body.results)) if x is not y] or [0]

        def whole(carried: Sequence[Term]) -> list[Term]:
            return [dict(zip(changing, carried)).get(i, x) for i, x in enumerate(initial)]

        def turn(number: Term, *carried: Term) -> list[Term]:
            following = self.call(body, whole(carried))
            return [g.scalar(self.call(cond, following)[0]), *(following[i] for i in changing)]

        going = g.scalar(self.call(cond, initial)[0])
        last = g.loop(
            turn, *(initial[i] for i in changing), going=going, scatter=functools.partial(scatter, g)
        )
        return [*whole(last), self._declared(node.outputs[-1])]  # Only a gradient uses the trip count.


def _specs(node: Node, inputs: Sequence[Term]) -> list[Spec]:
    specs = [x.spec for x in inputs]
    for i in node.static_inputs:
        specs[i] = Spec(specs[i].dtype, specs[i].shape, inputs[i].value)
    return specs


def _folded(node: Node, inputs: list[Term], results: list[Term]) -> Sequence[np.ndarray] | None:
    """The outputs, if they follow from weights and known shapes, and would not swell the file."""
    arrays = [x.value for x in inputs if x.value is not None]
    if len(arrays) < len(inputs) or node.op.stateful or node.op.reach or node.runs is Runs.XLA:
        return None
    room = max(SMALL, sum(array.size for array in arrays))
    is_handle = any(value.dtype.kind == "O" for value in node.outputs)
    if is_handle or sum(shapes.size_of(x.spec.shape) or 0 for x in results) > room:
        return None
    try:
        kernels.validate(node, _specs(node, inputs))
        return kernels.evaluate(node, arrays)
    except errors.OpError:
        return None  # In a branch that may never be taken.
