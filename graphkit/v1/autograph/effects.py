"""Keeps the effects inside converted statements, for a dataset's function, where none may be dropped."""

from __future__ import annotations

from collections.abc import Iterable

from graphkit.graph.build import raw
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Operation, Tensor

_STATEMENTS: PerGraph[dict[Operation, Operation]] = PerGraph(dict)


def note(result: Tensor) -> None:
    """Marks the `Cond` or `While` behind a result as a converted statement."""
    _STATEMENTS.of(result.graph)[result.op.inputs[0].op] = result.op


def among(ops: Iterable[Operation]) -> list[Operation]:
    """What to wait for, so that the assignments and assertions among these ops run."""
    found = []
    for op in list(ops):
        if op.op_def.stateful and op.op_def.state is None:
            found.append(op)
        if (last := _STATEMENTS.of(op.graph).get(op)) is None:
            continue
        if op.type == "Cond":
            found += [inner for branch in op.regions for inner in among(branch.ops)]
        elif inner := among((body := op.attrs["body"]).ops):
            with op.graph.building(region=body, controls=()), op.graph.control_dependencies(inner):
                done = raw.NoOp(name="done")
            for result in body.results:
                result.op._add_control_input(done)
            found.append(last)  # A body runs only what the loop's live outputs need.
    return found
