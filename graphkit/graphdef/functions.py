"""The functions of a GraphDef. A call is inlined, and If, Case and While become regions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.graphdef import nodes, private_attributes
from graphkit.graphdef.assembly import Assembly
from graphkit.graphdef.nodes import BOUND, Edge, Node, source, split_name
from graphkit.graphdef.signatures import MOST_OUTPUTS
from graphkit.graphdef.translation import import_rule

_MOST_DEPTH, _USUAL_OUTPUTS = 40, 16
_SPARE_NODES, _MOST_COPIES = 20_000, 100  # A small file could otherwise inline to any size.
_FIRST_WITH_SCALAR_SHAPES = 22


class Library:
    """What all parts of one import share."""

    def __init__(self, graph_def: Any, keeps_devices: bool) -> None:
        self.functions = {function.signature.name: function for function in graph_def.library.function}
        self.gradients = {pair.function_name: pair.gradient_func for pair in graph_def.library.gradient}
        self.keeps_devices = keeps_devices
        self.has_old_shapes = graph_def.versions.producer < _FIRST_WITH_SCALAR_SHAPES
        self.variables: dict[tuple[str, str], Node] = {}  # Resource variables by their shared names.
        self._spare_outputs = MOST_OUTPUTS + sum(len(node.input) for node in graph_def.node) * _USUAL_OUTPUTS
        self._sizes: dict[str, int] = {}
        self._room = _SPARE_NODES + _MOST_COPIES * sum(len(f.node_def) for f in self.functions.values())

    def count_outputs(self, count: int) -> None:
        """Nodes may have many outputs, but not far more in all than the file has edges."""
        self._spare_outputs -= max(count - _USUAL_OUTPUTS, 0)
        if self._spare_outputs < 0:
            raise ValueError("The graph's nodes have too many outputs for its size")

    def _callees(self, node: Any) -> Iterator[str]:
        yield node.op
        for value in node.attr.values():
            yield from (function.name for function in [value.func, *value.list.func])

    def _size(self, name: str, callers: tuple[str, ...] = ()) -> int:
        """How many nodes a call adds."""
        if name in callers or len(callers) > _MOST_DEPTH:
            raise UnsupportedError(f"The function {name} calls itself, or is nested too deep")
        if name in self.functions and name not in self._sizes:
            body = self.functions[name].node_def
            inner = (self._size(callee, (*callers, name)) for node in body for callee in self._callees(node))
            self._sizes[name] = 1 + len(body) + sum(inner)
        return self._sizes.get(name, 0)

    def function(self, name: str) -> Any:
        if name not in self.functions:
            raise UnsupportedError(f"The graph does not define the function {name}")
        return self.functions[name]

    def body(self, name: str) -> nodes.Body:
        function = self.function(name)
        if self._size(name) > self._room:
            raise UnsupportedError(f"The function {name} is too large to inline")
        return nodes.of_function(function, self.functions)

    def call(self, caller: Assembly, name: str, arguments: Sequence[Tensor]) -> list[Any]:
        """A function's results, each waiting for its side effects, and then an op for those if it has any."""
        graph, body = caller.graph, self.body(name)
        self._room -= 1 + len(body.nodes)
        assembly = Assembly(graph, graph.unique_name("body") + "/", self)
        for node, tensor in zip(body.arguments, arguments, strict=True):
            assembly.bind(node, tensor)
        assembly.add(body.nodes)
        effects = [assembly.ops[node] for node in body.effects or body.nodes if node in assembly.ops]
        effects = effects if body.effects else [op for op in effects if _has_effect(op)]
        results = [assembly.tensor(edge) for edge in body.results]
        if not effects:
            return results
        with graph.control_dependencies(effects):
            return [*map(raw.Identity, results), raw.NoOp()]

    def call_gradient(self, caller: Assembly, name: str, op: Operation, *given: Any) -> list[Tensor]:
        """The gradient of a call, from the function that the file names for it."""
        seeds = [raw.ZerosLike(y) if g is None else convert_to_tensor(g) for y, g in zip(op.outputs, given)]
        with op.graph.building(overrides={}):
            return self.call(caller, self.gradients[name], [*op.inputs, *seeds])[: len(op.inputs)]

    def result(self, caller: Assembly, name: str, arguments: Sequence[Tensor]) -> Tensor:
        """`call` for a function that must give one tensor."""
        if len(self.function(name).signature.output_arg) != 1:
            raise ValueError(f"The function {name} must have one result")
        return self.call(caller, name, arguments)[0]

    def region(
        self, caller: Assembly, function: private_attributes.Function, captured: Sequence[Tensor]
    ) -> Region:
        """A region of kind "function" that graphkit exported."""
        graph, given = caller.graph, [*function.params, *function.captures]
        bound = {split_name(name): Node(name, BOUND) for name in given}
        parsed = nodes.of_graph(function.graph_def, bound)
        if any(name not in parsed or parsed[name].kind != "Placeholder" for name in function.params):
            raise ValueError("A parameter of its function is not a placeholder there")
        keys = [split_name(name) for name in function.results]
        if any(key not in bound and key[0] not in parsed for key in keys):
            raise ValueError("A result of its function is not a node there")
        params = [parsed[name].attrs for name in function.params]
        assembly = Assembly(graph, caller.prefix, self)
        with graph.region("function", [Spec(attrs["dtype"], attrs["shape"]) for attrs in params]) as region:
            for node, tensor in zip(bound.values(), [*region.params, *captured], strict=True):
                assembly.bind(node, tensor)
            assembly.add([node for node in parsed.values() if node.name not in given])
            edges = [Edge(bound[key]) if key in bound else Edge(parsed[key[0]], key[1]) for key in keys]
            graph.finish(map(assembly.tensor, edges))
        return region


def _has_effect(op: Operation) -> bool:
    return op.op_def.writes or (op.op_def.stateful and not op.outputs)


def _with_marker(found: Sequence[Any]) -> list[Tensor]:
    """A call's results, and one more that stands for its side effects."""
    effects = [item for item in found if isinstance(item, Operation)]
    marker = raw.Marker()
    marker.op._add_control_inputs(effects)
    return [*[raw.Identity(item) for item in found if isinstance(item, Tensor)], marker]


def _from_marker(outputs: Sequence[Tensor]) -> list[Any]:
    return [*outputs[:-1], raw.Identity(outputs[-1]).op]


def _truth(x: Tensor) -> Tensor:
    if x.dtype.is_bool:
        return x
    if x.spec.shape != () or x.dtype.kind not in "iuf":
        raise UnsupportedError("Its condition is neither a bool nor a scalar number")
    return raw.NotEqual(x, 0)


def _choice(assembly: Assembly, predicate: Tensor, *builders: Callable[[], list[Any]]) -> list[Any]:
    graph, branches = assembly.graph, []
    for build in builders:
        with graph.region("branch") as branch:
            graph.finish(_with_marker(build()))
        branches.append(branch)
    cond = graph.add("Cond", [predicate], {"then_branch": branches[0], "else_branch": branches[1]})
    return _from_marker(cond.outputs)


@import_rule("PartitionedCall", "StatefulPartitionedCall")
def _call(*arguments: Tensor, f: Any, assembly: Assembly) -> Any:
    return assembly.library.call(assembly, f.name, arguments)


@import_rule("RemoteCall")
def _remote_call(device: Tensor, *arguments: Tensor, f: Any, assembly: Assembly) -> Any:
    return assembly.library.call(assembly, f.name, arguments)


@import_rule("BatchFunction")
def _unbatched_call(*arguments: Tensor, node: Node, assembly: Assembly) -> Any:
    """TensorFlow joins the rows of concurrent runs, which changes no row's result."""
    return assembly.library.call(assembly, node.attrs["f"].name, arguments)


@import_rule("If", "StatelessIf")
def _if(condition: Tensor, *arguments: Tensor, then_branch: Any, else_branch: Any, assembly: Assembly) -> Any:
    return _choice(
        assembly,
        _truth(condition),
        lambda: assembly.library.call(assembly, then_branch.name, arguments),
        lambda: assembly.library.call(assembly, else_branch.name, arguments),
    )


@import_rule("Case")
def _case(index: Tensor, *arguments: Tensor, branches: Sequence[Any], assembly: Assembly) -> Any:
    if not branches:
        raise ValueError("It has no branches")
    if len(branches) > _MOST_DEPTH:
        raise UnsupportedError(f"It has more than {_MOST_DEPTH} branches")

    def chain(i: int) -> list[Any]:
        own = lambda: assembly.library.call(assembly, branches[i].name, arguments)
        return (
            own()
            if i == len(branches) - 1
            else _choice(assembly, raw.Equal(index, i), own, lambda: chain(i + 1))
        )

    return chain(0)


@import_rule("While", "StatelessWhile")
def _while(*initial: Tensor, cond: Any, body: Any, node: Node, assembly: Assembly) -> Any:
    graph, library = assembly.graph, assembly.library
    parsed = library.body(body.name)
    if not len(initial) == len(parsed.arguments) == len(parsed.results):
        raise ValueError(f"The function {body.name} must take and give the {len(initial)} loop variables")
    # What the body only passes on, such as a variable's handle, is captured and not carried.
    pairs = enumerate(zip(parsed.results, parsed.arguments, strict=True))
    carried = [i for i, (result, argument) in pairs if source(result, "Identity").node is not argument]
    recorded = dict(enumerate(node.attrs["output_shapes"] if node not in assembly.mapped else ()))
    specs = [
        initial[i].spec
        if initial[i].dtype is dtypes.variant
        else Spec(initial[i].dtype, shapes.common(recorded.get(i), initial[i].spec.shape))
        for i in carried
    ]
    specs.append(Spec(dtypes.bool, ()))

    def filled(values: Sequence[Tensor]) -> list[Tensor]:
        changing = dict(zip(carried, values))
        return [changing.get(i, tensor) for i, tensor in enumerate(initial)]

    with graph.region("loop", specs) as test:
        graph.finish([_truth(library.result(assembly, cond.name, filled(test.params)))])
    with graph.region("loop", specs) as step:
        *results, marker = _with_marker(library.call(assembly, body.name, filled(step.params)))
        graph.finish([*[results[i] for i in carried], marker])
    loop = graph.add("While", [*[initial[i] for i in carried], constant(True)], {"cond": test, "body": step})
    return _from_marker([*filled(loop.outputs), loop.outputs[len(carried)]])
