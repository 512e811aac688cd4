"""Makes the side effects of a function's ops happen in the order in which they were built."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.composite import convert_to_tensor_or_composite
from graphkit.graph.graph import control_dependencies, get_default_graph
from graphkit.graph.registry import Runs
from graphkit.graph.tensor import Operation, Region, variable_behind
from graphkit.v1.tensors.control_flow import group, no_op, with_dependencies


def _inner(op: Operation) -> Iterator[Operation]:
    yield op
    for region in op.regions:
        for member in region.ops:
            yield from _inner(member)


def has_effects(op: Operation) -> bool:
    """Whether an op, or one inside it, changes a variable or acts on the world."""
    return any(node.op_def.writes or _acts(node) for node in _inner(op))


def _acts(op: Operation) -> bool:
    if op.type in ("Print", "PyFunc", "EagerPyFunc"):
        return True
    if op.op_def.state is not None:  # A random draw.
        return False
    gives_handle = any(tensor.dtype is dtypes.resource for tensor in op.outputs)
    return op.op_def.stateful and op.op_def.where(op.attrs) is Runs.HOST and not gives_handle


def chained(ops: list[Operation]) -> list[Operation]:
    """Makes each op that has an effect or reads a variable wait for the one before, inside regions too."""
    effects = {op for op in ops if any(has_effects(node) or node.type == "Assert" for node in _inner(op))}
    chain: list[Operation] = []
    for op in ops if effects else ():
        if op in effects or any(variable_behind(x) is not None for x in op.inputs):
            op._add_control_inputs(chain[-1:])
            chain.append(op)
            for region in op.regions if op in effects else ():
                chain += _anchors(region, chain[-1])
    return chain


def _anchors(region: Region, before: Operation) -> list[Operation]:
    """Chains a region's ops. For a branch or a loop's body, gives an op outside that waits for them too."""
    results, graph, owner = {tensor.op for tensor in region.results}, before.graph, region.owner
    inner = chained([op for op in region.ops if region.kind != "loop" or op not in results])
    if not inner:
        return []
    if region.kind == "branch":
        awaited = inner[-1]
    elif region.kind == "loop" and region is owner.attrs["body"]:
        for op in results:
            op._add_control_input(inner[-1])
        # A body runs only what the loop's live outputs need, so one is kept alive.
        with graph.building(region=region.parent, controls=()):
            awaited = raw.Identity(owner.outputs[0], name="last").op
    else:
        if region.kind == "function":
            with graph.building(region=region, controls=(inner[-1],)):
                graph.finish([raw.Identity(tensor) for tensor in region.results])
        return []
    with graph.building(region=region.parent, controls=()), graph.control_dependencies([awaited, before]):
        return [no_op("done")]


def in_program_order(build: Callable[[], Any]) -> Any:
    """Builds ops so that their side effects happen in order, whether or not the result needs them."""
    graph = get_default_graph()
    start, before = no_op("start"), graph.version
    with control_dependencies([start]):
        result = build()
    # Initializers are built outside every control dependency, and so are left out.
    built = [op for op in graph.get_operations()[before:] if start in op.control_inputs]
    for op in built:
        op.control_inputs.remove(start)
    chain = chained(built)
    if result is None:
        return group(chain[-1:])
    with control_dependencies(chain[-1:]):
        finish = lambda leaf: (
            group(leaf)
            if isinstance(leaf, Operation)
            else with_dependencies([], convert_to_tensor_or_composite(leaf))
        )
        return nest.map_structure(lambda leaf: None if leaf is None else finish(leaf), result)
