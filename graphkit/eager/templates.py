"""What an eager call runs: a part of a graph, built once for a signature. Its gradient is another part."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from graphkit.autodiff import backward, cotangents
from graphkit.compiler.from_graph import from_graph
from graphkit.compiler.ir import Constant, Function, Node, is_fixed
from graphkit.compiler.primitives import NO_OP
from graphkit.compiler.prune import Live
from graphkit.compiler.rewrite import with_regions
from graphkit.eager.function_graph import FunctionGraph
from graphkit.eager.tensors import EagerTensor, Handle, signature_of
from graphkit.graph import dtypes, shapes
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.registry import Runs, Spec
from graphkit.graph.tensor import Operation, Tensor

Cotangent = Tensor | IndexedSlices | None
_numbers = itertools.count()


def parts_of(cotangent: Cotangent) -> list[Any]:
    if cotangent is None:
        return []
    return [cotangent] if isinstance(cotangent, Tensor) else cotangent.parts()


def from_parts(parts: Sequence[Tensor]) -> Cotangent:
    return IndexedSlices(*parts) if len(parts) > 1 else parts[0] if parts else None


def _without_waits(function: Function) -> Function:
    """The order of the nodes is enough for variables, and passes can do more with nodes that do not wait."""
    if any(node.op.stateful and not node.op.writes for node in function.walk()):
        return function
    nodes = [
        replace(node, after=(), token=node.token if node.writes else None)
        for node in function.nodes
        if node.op is not NO_OP
    ]
    return replace(function, nodes=tuple(nodes))


class Gradient(NamedTuple):
    """Takes the forward call's arguments and results, and then the parts of the cotangents."""

    template: Template
    spans: list[
        slice
    ]  # For each parameter and then each variable, the results that are its gradient's parts.


class Template:
    def __init__(
        self,
        graph: FunctionGraph,
        params: Sequence[Tensor],
        results: Sequence[Tensor],
        targets: Sequence[Operation] = (),
        variables: Sequence[Tensor] = (),
        *,
        is_function: bool = False,
        is_checked: bool = True,
    ) -> None:
        """A call gives a tensor for each of `params`, and the handles of `variables`.

        is_function: it is a user's, and so is worth a plan at its first call.
        is_checked: its indices may be out of range, and not only those that an earlier call has accepted.
        """
        self.graph, self.params, self.results = graph, list(params), list(results)
        self.number = next(_numbers)
        self.targets, self.variables = list(targets), list(variables)
        self.is_function, self._is_checked = is_function, is_checked
        specs = [Spec(tensor.dtype, tensor.spec.shape) for tensor in results]
        self.outputs = [(spec, signature_of(spec)) for spec in specs]
        self.is_differentiable = any(map(cotangents.has_gradient, results))
        self.check: Callable[[Sequence[Any]], None] | None = None  # Of a call's arguments, on the host.
        self.program: Any = None  # What runs it alone, op by op.
        self._gradients: dict[Hashable, Gradient] = {}

    @staticmethod
    def closure(
        graph: FunctionGraph,
        params: Sequence[Tensor],
        results: Sequence[Tensor],
        targets: Sequence[Operation],
        **options: bool,
    ) -> tuple[Template, list[EagerTensor], list[Handle]]:
        """With the captured tensors that a tape may watch as last arguments, and the variables."""
        handles = [x for x in graph.captured if isinstance(x, Handle)]
        floats = [x for x in graph.captured if x.dtype.kind in "fc" and not isinstance(x, Handle)]
        inner = [[graph.captured[x] for x in group] for group in (floats, handles)]
        template = Template(graph, [*params, *inner[0]], results, targets, inner[1], **options)
        return template, floats, handles

    @cached_property
    def function(self) -> Function:
        return _without_waits(self._with_own_resources(from_graph(self.params, self.results, self.targets)))

    def _with_own_resources(self, function: Function) -> Function:
        """A table or a queue is kept under the name of its node, which other graphs may have too."""

        def renamed(node: Node) -> Node:
            if any(value.dtype is dtypes.resource for value in node.outputs):
                return replace(node, origin=node.origin._replace(name=self.graph.prefix + node.origin.name))
            return with_regions(node, self._with_own_resources)

        return replace(function, nodes=tuple(map(renamed, function.nodes)))

    @cached_property
    def writes(self) -> bool:
        return any(node.writes_variables for node in self.function.nodes)

    @cached_property
    def multiply_adds(self) -> int:
        total = 0
        for node in self.function.walk():
            takes, gives = ([x.type.shape for x in side] for side in (node.inputs, node.outputs))
            if node.op.bilinear and node.op.cost and all(map(is_fixed, [*takes, *gives])):
                total += node.op.cost(takes, gives)  # type: ignore[arg-type]
        return total

    @cached_property
    def runs_alone(self) -> bool:
        """Whether its call must run it: to raise its errors, to have its effects, or to know its shapes."""
        if not all(shapes.is_known(spec.shape) for spec, _ in self.outputs):
            return True
        if self._is_checked and not all(shapes.size_of(x.spec.shape) for x in self.params):
            return True  # Some kernels refuse empty arrays, and rules have not seen open sizes.
        return any(node.runs is Runs.HOST or self._may_fail(node) for node in self.function.walk())

    def _may_fail(self, node: Node) -> bool:
        if node.op.keeps_device_arrays and self._is_checked:  # A list's index.
            return True
        if self.check is not None or node.op.fails is None:
            return False
        checked = node.op.fails.among([value.dtype for value in node.inputs])
        if node.op.fails.is_in_rule and all(isinstance(node.inputs[i], Constant) for i in checked):
            return False
        return any(self._is_checked or not node.inputs[i].dtype.is_integer for i in checked)

    @cached_property
    def passed_on(self) -> list[int] | None:
        """If it computes nothing, as the gradient of a sum does, the parameter that each result is."""
        place = {tensor: i for i, tensor in enumerate(self.params)}
        found = [place.get(tensor, -1) for tensor in self.results]
        return None if self.targets or -1 in found else found

    @cached_property
    def _ops(self) -> set[Operation]:
        return Live([*self.results, *self.targets], self.params).ops

    @cached_property
    def taped(self) -> Template:
        """The same, which after its own results gives all else that its gradient reads."""
        is_kept = lambda op: op.region is None and op.type not in ("Const", "Captured", "VariableV2")
        forward = set(filter(is_kept, self._ops))
        read = [y for op in sorted(forward, key=lambda op: op._id) if op.op_def.state for y in op.outputs]
        before = self.graph.version
        given = [[y.spec] * cotangents.has_gradient(y) for y in self.results]
        with contextlib.suppress(UnsupportedError, LookupError):  # The tape may never ask for that part.
            found, _, _ = self._differentiated(given, [True] * (len(self.params) + len(self.variables)))
            read += found
        read += [x for op in self.graph.get_operations()[before:] for x in op.inputs]
        kept = [x for x in dict.fromkeys(read) if x.op in forward]
        residuals = [x for x in kept if x not in {*self.params, *self.results}]
        if not residuals:
            return self
        results = [*self.results, *residuals]
        return Template(
            self.graph, self.params, results, self.targets, self.variables, is_checked=self._is_checked
        )

    def gradient(self, given: Sequence[Sequence[Any]], wanted: Sequence[bool]) -> Gradient:
        """For the parts of each result's cotangent, and for the parameters and variables that need one."""
        key = *[tuple([part.signature for part in parts]) for parts in given], *wanted
        return self._gradients.get(key) or self._gradients.setdefault(key, self._gradient(given, wanted))

    def _gradient(self, given: Sequence[Sequence[Tensor]], wanted: Sequence[bool]) -> Gradient:
        results, seeds, counts = self._differentiated([[x.spec for x in parts] for parts in given], wanted)
        params = [*self.params, *self.results, *seeds]
        template = Template(self.graph, params, results, (), self.variables, is_checked=False)
        for op in template._ops & self._ops:
            if op.op_def.stateful and op.type not in ("VariableV2", "Parameter"):
                raise UnsupportedError(f"This gradient would have to run {op.describe()} a second time")
        ends = list(itertools.accumulate(counts))
        return Gradient(template, list(map(slice, [0, *ends], ends)))

    def _differentiated(
        self, given: Sequence[Sequence[Spec]], wanted: Iterable[bool]
    ) -> tuple[list[Tensor], list[Tensor], list[int]]:
        """The parts of all gradients, the placeholders for those of the cotangents, and each one's count."""
        graph, inputs = self.graph, [*self.params, *self.variables]
        # A tensor that is a parameter twice over has its gradient once.
        sources = {x: i for i, (x, is_wanted) in enumerate(zip(inputs, wanted)) if is_wanted}
        with graph.reopened(), graph.name_scope("gradients"):
            parts = [[graph.parameter(spec, "cotangent") for spec in specs] for specs in given]
            seeds = [(y, from_parts(held)) for y, held in zip(self.results, parts) if held]
            terms = backward.walk(seeds, sources, stops=set(self.params))
            found = [
                parts_of(cotangents.total(terms[x], x)) if sources.get(x) == i else []
                for i, x in enumerate(inputs)
            ]
        flat = itertools.chain.from_iterable
        return list(flat(found)), list(flat(parts)), list(map(len, found))
