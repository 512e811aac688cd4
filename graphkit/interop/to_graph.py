"""From a Function back to a graph, which an export can write as TensorFlow's nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.compiler import kernels
from graphkit.compiler.ir import Constant, Function, Node, Undefined, Value
from graphkit.compiler.primitives import COND, WHILE
from graphkit.graph import dtypes, shapes
from graphkit.graph.graph import Graph
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.interop.inference import has_effects

Branch = Callable[[], Sequence[Tensor | None]]
"""Builds one, and gives its results. None is for one that only the other branch has."""


class GraphWriter:
    """`tensors` must have those for the parameters and variables before a node uses them."""

    def __init__(self, source: Graph) -> None:
        self.graph, self._source = Graph(), source
        self.tensors: dict[Value, Tensor] = {}
        self._effects: list[Operation] = []  # Those that the results of the open region must wait for.

    def add(self, kind: str, *inputs: Tensor, name: str | None = None, **attrs: Any) -> Operation:
        with self.graph.as_default():
            return self.graph.add(kind, inputs, attrs, name)

    def constant(self, array: np.ndarray, dtype: dtypes.DType) -> Tensor:
        return self.add("Const", value=array, dtype=dtype).outputs[0]

    def tensor(self, value: Value) -> Tensor:
        return self.constant(value.array, value.dtype) if isinstance(value, Constant) else self.tensors[value]

    def write(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node.outputs and all(value in self.tensors for value in node.outputs):
                continue  # The caller has supplied them.
            outputs = self._node(node)
            for value, tensor in zip(node.outputs[bool(node.op.state) :], outputs):
                declared = kernels.spec_of(value.type).shape
                if shapes.compatible(tensor.spec.shape, declared):
                    tensor.set_shape(declared)
                self.tensors[value] = tensor

    def ended(self, tensor: Tensor, name: str | None = None) -> Tensor:
        """A result, which waits for the assertions before it."""
        with self.graph.control_dependencies(self._effects):
            return self.add("Identity", tensor, name=name).outputs[0]

    def _node(self, node: Node) -> Sequence[Tensor]:
        if node.op is COND:
            branch = lambda name: lambda: self._results(node.regions[name])
            return self.branch(self.tensor(node.inputs[0]), branch("then_branch"), branch("else_branch"))
        if node.op is WHILE:
            return self._loop(node)
        inputs, attrs = node.inputs, node.attrs
        if node.op.state:  # Its seeds are in its stream now.
            inputs, attrs = inputs[1:], self._source.get_operation_by_name(inputs[0].name).attrs
        op = self.add(node.op.name, *map(self.tensor, inputs), name=node.origin.name, **attrs)
        self._effects += [op] * has_effects(node)
        return op.outputs

    def _results(self, region: Function, params: Sequence[Tensor] = ()) -> list[Tensor | None]:
        self.tensors.update(zip(region.params, params))
        self.write(region.nodes)
        return [None if isinstance(value, Undefined) else self.tensor(value) for value in region.results]

    def _region(
        self, kind: str, params: Sequence[Spec], build: Callable[[Region], Sequence[Tensor]]
    ) -> tuple[Region, bool]:
        """Also says whether it has effects."""
        outer = self.tensors, self._effects
        self.tensors, self._effects = dict(self.tensors), []
        with self.graph.region(kind, params) as region:
            results = build(region)
            self.graph.finish(map(self.ended, results) if self._effects else results)
        has_any, (self.tensors, self._effects) = bool(self._effects), outer
        return region, has_any

    def branch(self, predicate: Tensor, then: Branch, otherwise: Branch) -> list[Tensor]:
        given: list[Sequence[Tensor | None]] = []

        def side(build: Branch) -> tuple[Region, bool]:
            def results(region: Region) -> list[Tensor]:
                given.append(build())
                return [self.constant(np.array(True), dtypes.bool)]  # A branch is known by its first result.

            return self._region("branch", (), results)

        (first, a), (second, b) = side(then), side(otherwise)
        for region, own in zip((first, second), given):
            with self.graph.building(region=region):
                both = [
                    x for x, *pair in zip(own, *given) if x is not None and all(y is not None for y in pair)
                ]
                self.graph.finish([*region.results, *both])
        op = self.add("Cond", predicate, then_branch=first, else_branch=second)
        self._effects += [op] * (a or b)
        merged, outputs = iter(op.outputs[1:]), []
        for x, y in zip(*given):
            region, own = (first, x) if y is None else (second, y)
            assert own is not None
            outputs.append(region.expose(own, own.spec) if x is None or y is None else next(merged))
        return outputs

    def _loop(self, node: Node) -> list[Tensor]:
        size, taped = len(node.inputs), list[Tensor]()
        specs = [kernels.spec_of(value.type) for value in node.regions["body"].params]

        def part(name: str) -> tuple[Region, bool]:
            def results(region: Region) -> list[Tensor]:
                found = [x for x in self._results(node.regions[name], region.params) if x is not None]
                taped[:] = found[size:]
                return found[:size]

            return self._region("loop", specs, results)

        (cond, a), (body, b) = part("cond"), part("body")
        op = self.add("While", *map(self.tensor, node.inputs), name=node.origin.name, cond=cond, body=body)
        self._effects += [op] * (a or b)
        return [*op.outputs, *(body.expose(tensor, Spec(dtypes.variant, ())) for tensor in taped)]

    def placeholders(self, shapes_of: Mapping[Value, shapes.Shape], names: Iterable[str]) -> list[Tensor]:
        for (value, shape), name in zip(shapes_of.items(), names):
            self.tensors[value] = self.add("Placeholder", name=name, dtype=value.dtype, shape=shape).outputs[
                0
            ]
        return [self.tensors[value] for value in shapes_of]
