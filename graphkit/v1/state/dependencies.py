"""Initial values that read other variables, made safe to run in one step with their initializers."""

from __future__ import annotations

from typing import Any

from graphkit.eager.tensors import Handle
from graphkit.graph.build import raw
from graphkit.graph.per_graph import VARIABLES
from graphkit.graph.tensor import Operation, Region, Tensor, variable_behind
from graphkit.v1.tensors.control_flow import cond


def register(tensor: Tensor, variable: Any) -> None:
    """Note the Variable that owns a VariableV2 tensor."""
    VARIABLES.of(tensor.graph).setdefault(tensor, variable)


def owner(tensor: Tensor) -> Any:
    """The Variable that a tensor stands for, or None."""
    if tensor.is_eager:
        return tensor.owner() if isinstance(tensor, Handle) else None
    behind = variable_behind(tensor)
    return None if behind is None else VARIABLES.of(tensor.graph).get(behind)


def initialized_value(variable: Any) -> Tensor:
    graph, initializer = variable.graph, variable.initializer.built
    # The initializer's operand is the initial value with its own reads guarded.
    initial = initializer.inputs[1] if initializer.type == "Assign" else variable.initial_value
    with graph.as_default(), graph.control_dependencies(None):
        return cond(raw.IsVariableInitialized(variable._ref()), variable.read_value, lambda: initial)


def _is_opaque(op: Operation) -> bool:
    """Whether a node needs the variable itself, or cannot be copied."""
    if op.type == "Cond" and op.inputs[0].op.type == "IsVariableInitialized":
        return True
    for region in op.regions:
        if region.kind == "function" or region.exposed or any(_is_opaque(x.built) for x in region.ops):
            return True
    return op.op_def.writes or op.type == "IsVariableInitialized"


def guard(value: Tensor) -> Tensor:
    """`value`, computed by copies of its nodes that see `initialized_value()` of every variable."""
    guarded: dict[Tensor, Tensor] = {}
    pending = [value]
    while pending:
        tensor = pending[-1]
        op = tensor.op.built
        if tensor in guarded:
            pending.pop()
        elif (variable := owner(tensor)) is not None:
            guarded[tensor] = initialized_value(variable)
        elif _is_opaque(op):
            guarded[tensor] = tensor
        elif missing := [source for source in op.inputs if source not in guarded]:
            pending += missing
        else:
            is_same = all(guarded[source] is source for source in op.inputs)
            guarded.update(zip(op.outputs, (op if is_same else _copy(op, guarded)).outputs))
    return guarded[value]


def _copy(op: Operation, replaced: dict[Tensor, Tensor]) -> Operation:
    """The node again, with the replacements for its inputs, and for those of the nodes in its regions."""
    attrs = {key: _copy_region(x, replaced) if isinstance(x, Region) else x for key, x in op.attrs.items()}
    copy = op.graph.add(op.op_def, [replaced[source] for source in op.inputs[: op.arity]], attrs)
    for new, old in zip(copy.outputs, op.outputs):
        new.set_shape(old.spec.shape)
    return copy


def _copy_region(region: Region, replaced: dict[Tensor, Tensor]) -> Region:
    graph, copies = region.owner.graph, dict[Operation, Operation]()
    with graph.region(region.kind, [param.spec for param in region.params]) as new:
        replaced.update(zip(region.params, new.params))
        for op in region.ops:
            if op.type != "Parameter":
                with graph.control_dependencies([copies[x] for x in op.built.control_inputs if x in copies]):
                    copies[op] = _copy(op.built, replaced)
                replaced.update(zip(op.outputs, copies[op].outputs))
        graph.finish([replaced[result] for result in region.results])
    return new
