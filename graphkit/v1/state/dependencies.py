"""Initial values that read other variables, made safe to run in one step with their initializers."""

from __future__ import annotations

from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.tensor import Operation, Tensor, variable_behind
from graphkit.v1.tensors.control_flow import cond


def register(tensor: Tensor, variable: Any) -> None:
    """Note the Variable that owns a VariableV2 tensor."""
    tensor.graph.extras.setdefault("variables", {}).setdefault(tensor, variable)


def owner(tensor: Tensor) -> Any:
    """The Variable that a tensor stands for, or None."""
    return tensor.graph.extras.get("variables", {}).get(variable_behind(tensor))


def initialized_value(variable: Any) -> Tensor:
    graph, initializer = variable.graph, variable.initializer.built
    # The initializer's operand is the initial value with its own reads guarded.
    initial = initializer.inputs[1] if initializer.type == "Assign" else variable.initial_value
    with graph.as_default(), graph.control_dependencies(None):
        return cond(raw.IsVariableInitialized(variable._ref()), variable.read_value, lambda: initial)


def _is_opaque(op: Operation) -> bool:
    """Whether a node needs the variable itself, or cannot be copied."""
    return bool(op.regions) or op.op_def.writes or op.type == "IsVariableInitialized"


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
            guarded.update(zip(op.outputs, _rebuilt(op, [guarded[source] for source in op.inputs]).outputs))
    return guarded[value]


def _rebuilt(op: Operation, inputs: list[Tensor]) -> Operation:
    if inputs == op.inputs:
        return op
    copy = op.graph.add(op.op_def, inputs, op.attrs)
    for new, old in zip(copy.outputs, op.outputs):
        new.set_shape(old.spec.shape)
    return copy
