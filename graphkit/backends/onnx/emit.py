"""Turns a Function without writes into an ONNX graph, or lists every node that ONNX cannot hold."""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper

from graphkit.backends.onnx.builder import IR_VERSION, OPSET, Builder, Inexpressible, Term, described
from graphkit.backends.onnx.registry import conversions
from graphkit.compiler import kernels
from graphkit.compiler.ir import Cell, Constant, Function, Node, Origin, Undefined, Value
from graphkit.compiler.lists import element_dtypes
from graphkit.compiler.primitives import COND, WHILE
from graphkit.compiler.staging import SMALL
from graphkit.graph import dtypes, errors, evaluation, shapes
from graphkit.graph.registry import Spec

Sizes = Sequence[int | str]
_NO_RULE = (ValueError, TypeError, errors.OpError)


class Converted(NamedTuple):
    model: onnx.ModelProto
    initializers: Mapping[str, np.ndarray]  # Apart from the model, as a protobuf holds at most 2 GB.


def convert(
    function: Function,
    weights: Mapping[Cell, np.ndarray],
    inputs: Mapping[str, Sizes],
    outputs: Sequence[str],
) -> Converted:
    """`inputs` and `outputs` name the parameters and the results. A size is a number or a symbol's name."""
    emitter = _Emitter(function, Builder([*inputs, *outputs]), weights)
    g = emitter.g
    params = [
        Term(name, value.dtype, tuple(n if isinstance(n, int) else None for n in sizes))
        for (name, sizes), value in zip(inputs.items(), function.params, strict=True)
    ]
    results = emitter.call(function, params)
    if emitter.refused:
        raise _refusal(emitter.refused)
    g.nodes += [helper.make_node("Identity", [g.name(x)], [name]) for x, name in zip(results, outputs)]
    graph = helper.make_graph(
        g.nodes,
        "graphkit",
        [described(x, sizes) for x, sizes in zip(params, inputs.values())],
        [described(replace(x, name=name), x.shape) for x, name in zip(results, outputs)],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="graphkit")
    return Converted(model, g.initializers)


def _refusal(refused: Mapping[tuple[str, str], list[Origin]]) -> errors.UnsupportedError:
    lines = [
        f"\n  {kind}{reason and f' ({reason})'}: '{first.name}' at {first.source}"
        + f", and {len(others)} more" * bool(others)
        for (kind, reason), (first, *others) in refused.items()
    ]
    return errors.UnsupportedError(
        f"ONNX cannot hold these ops:{''.join(lines)}\nChoose inputs and outputs that leave them out, or "
        "export to StableHLO, which keeps such steps beside it",
        next(iter(refused.values()))[0].source,
    )


class _Emitter:
    def __init__(self, function: Function, g: Builder, weights: Mapping[Cell, np.ndarray]) -> None:
        self.g, self._elements = g, element_dtypes(function)
        self._terms: dict[Value, Term] = {cell: g.constant(array) for cell, array in weights.items()}
        self.refused: dict[tuple[str, str], list[Origin]] = defaultdict(list)

    def call(self, function: Function, args: Sequence[Term]) -> list[Term]:
        self._terms.update(zip(function.params, args, strict=True))
        for node in function.nodes:
            self.g.scope = node.origin.name
            try:
                found = self._node(node, [*map(self._term, node.inputs)])
            except Inexpressible as refusal:
                self.refused[node.origin.type, str(refusal)].append(node.origin)
                found = [*map(self._declared, node.outputs)]
            except Exception as error:
                raise kernels.blame(error, node.origin)  # noqa: B904 `blame` sets the cause.
            self._terms.update(zip(node.outputs, found, strict=True))
        return [*map(self._term, function.results)]

    def _term(self, value: Value) -> Term:
        if isinstance(value, Undefined):
            return self.g.constant(np.zeros((), value.dtype.numpy))
        if isinstance(value, Constant) and value not in self._terms:
            self._terms[value] = self.g.constant(value.array)
        return self._terms[value]

    def _declared(self, value: Value) -> Term:
        """With a new name, and what the graph says of its type."""
        if value.dtype is dtypes.variant:
            return Term(self.g.fresh(), self._elements[value], is_list=True)
        return Term(self.g.fresh(), value.dtype, kernels.spec_of(value.type).shape)

    def _node(self, node: Node, inputs: list[Term]) -> list[Term]:
        if node.op is COND:
            return self._branch(node, *inputs)
        if node.op is WHILE:
            return self._loop(node, inputs)
        results = self._inferred(node, inputs)
        if (folded := _folded(node, inputs, results)) is not None:
            return [*map(self.g.constant, folded)]
        if node.op.name not in conversions():
            raise Inexpressible("")
        if kind := next((x.dtype for x in (*inputs, *results) if x.dtype.kind in "cO"), None):
            raise Inexpressible(f"of type {kind.name}")
        self.g.results = results
        found = evaluation.as_outputs(
            conversions()[node.op.name](self.g, *inputs, **node.attrs), len(results)
        )
        return [replace(like, name=self.g.name(x)) for x, like in zip(found, results, strict=True)]

    def _inferred(self, node: Node, inputs: list[Term]) -> list[Term]:
        """The export's inputs and folded sizes may tell more of the outputs than the graph knew."""
        results, specs = [*map(self._declared, node.outputs)], [x.spec for x in inputs]
        for i in node.static_inputs:
            specs[i] = Spec(specs[i].dtype, specs[i].shape, inputs[i].value)
        with contextlib.suppress(*_NO_RULE):
            found = node.op.infer(specs, node.attrs)
            return [replace(x, shape=shapes.merge(x.shape, spec.shape)) for x, spec in zip(results, found)]
        return results

    def _branch(self, node: Node, predicate: Term) -> list[Term]:
        if predicate.value is not None:
            return self.call(node.regions["then_branch" if predicate.value.item() else "else_branch"], ())
        branches, found = {}, []
        for name, region in node.regions.items():
            with self.g.subgraph() as finish:
                found.append(self.call(region, ()))
                branches[name] = finish((), found[-1])
        names = self.g.If(predicate, outputs=len(node.outputs), **branches)
        return [
            Term(name, a.dtype, shapes.common(a.shape, b.shape), is_list=a.is_list)
            for name, a, b in zip(names, *found)
        ]

    def _loop(self, node: Node, initial: list[Term]) -> list[Term]:
        """ONNX tests at the end of a turn, so the condition is emitted there and before the first."""
        g, cond, body = self.g, node.regions["cond"], node.regions["body"]
        if len(body.results) > len(initial):
            raise Inexpressible("its gradient is needed")

        def going(values: Sequence[Term]) -> Term:
            return Term(g.Reshape(self.call(cond, values)[0], []), dtypes.bool, ())

        def carried(param: Value, first: Term) -> Term:
            term = self._declared(param)  # A loop may change a size, and hardly ever a rank.
            is_ranked = term.shape is not None or first.shape is None
            return term if is_ranked else replace(term, shape=(None,) * first.rank)

        start = going(initial)
        with g.subgraph() as finish:
            params = [*map(carried, body.params, initial)]
            turn, went = Term(g.fresh(), dtypes.int64, ()), Term(g.fresh(), dtypes.bool, ())
            following = self.call(body, params)
            if any(
                x.shape is not None and y.shape is not None and x.rank != y.rank
                for x, y in zip(params, following)
            ):
                raise Inexpressible("a value changes its rank from one turn to the next")
            graph = finish([turn, went, *params], [going(following), *following])
        names = g.Loop(None, start, *initial, body=graph, outputs=len(initial))
        # Only a gradient uses the trip count.
        return [*(replace(x, name=name) for x, name in zip(params, names)), self._declared(node.outputs[-1])]


def _folded(node: Node, inputs: list[Term], results: list[Term]) -> Sequence[np.ndarray] | None:
    """The outputs, if they follow from weights and known shapes, and would not swell the file."""
    if not node.is_pure or any(x.is_list or not shapes.is_known(x.shape) for x in (*inputs, *results)):
        return None
    if node.op.reads_shape_only:
        (found,) = evaluation.run_kernel(node.op, [inputs[0].spec], node.attrs, 1)
        return [np.asarray(found, results[0].dtype.numpy)]
    arrays = [x.value for x in inputs if x.value is not None]
    size = sum(math.prod(x.shape or ()) for x in results)
    if len(arrays) < len(inputs) or size > max(SMALL, sum(x.size for x in arrays)):
        return None
    try:
        kernels.validate(
            node,
            [
                Spec(x.dtype, x.shape, x.value if i in node.static_inputs else None)
                for i, x in enumerate(inputs)
            ],
        )
        return kernels.evaluate(node, arrays)
    except errors.OpError:
        return None  # In a branch that may never be taken.
