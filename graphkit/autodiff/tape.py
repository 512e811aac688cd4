"""How the gradient of a region gets the forward values: from a tape, or by building cheap ones again."""

from __future__ import annotations

from collections.abc import Iterator

from graphkit.graph.build import raw
from graphkit.graph.registry import Runs
from graphkit.graph.tensor import Operation, Region, Tensor, variable_behind, variable_written
from graphkit.ops.lists import LIST, UNKNOWN


def _nested(region: Region) -> Iterator[Operation]:
    for op in region.ops:
        yield op
        for inner in op.regions:
            yield from _nested(inner)


def _is_among(tensor: Tensor, variables: set[Tensor | None]) -> bool:
    variable = variable_behind(tensor)
    return variable is not None and variable in variables


def _repeatable(forward: Region) -> set[Operation]:
    """Nodes worth building again: shape arithmetic, which must fold, and what every iteration shares."""
    written = {variable_written(op.built.inputs[0]) for op in _nested(forward) if op.op_def.writes}
    found: set[Operation] = set()
    for op in forward.ops:
        definition, built = op.op_def, op.built
        if (
            definition.stateful
            or definition.cost is not None
            or op.regions
            or definition.where(op.attrs) is not Runs.ANYWHERE
        ):
            continue
        is_cheap = built.type in ("Const", "Identity") or not any(t.dtype.kind in "fc" for t in op.outputs)
        is_fixed = all(
            t.op in found if t.op.region is forward else not _is_among(t, written) for t in built.inputs
        )
        if definition.reads_shape_only or (is_fixed and (is_cheap or forward.kind == "loop")):
            found.add(op)
    return found


def mirror(backward: Region, forward: Region, iteration: Tensor | None = None) -> None:
    """Let a gradient's region use the tensors of a forward branch, or of one iteration of a loop."""
    repeatable = _repeatable(forward)
    recalled: dict[Tensor, Tensor] = {}

    def recall(tensor: Tensor) -> Tensor:
        if tensor not in recalled:
            op, graph = tensor.op, tensor.graph
            with graph.building(region=backward, controls=(), overrides={}):
                if op in repeatable:
                    again = graph.add(op.op_def, op.built.inputs, op.attrs)
                    again.gradient = op.gradient
                    recalled.update(zip(op.outputs, again.outputs))
                elif iteration is None:
                    recalled[tensor] = forward.expose(tensor, tensor.spec)
                else:
                    tape = forward.expose(tensor, LIST)
                    recalled[tensor] = raw.ListGet(tape, iteration, UNKNOWN, element_dtype=tensor.dtype)
        recalled[tensor].set_shape(tensor.spec.shape)
        return recalled[tensor]

    backward.mirror, backward.recall = forward, recall
