"""The orders in which TensorFlow may have read and updated its counters within one run."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from graphkit.graph.tensor import Operation, Tensor
from graphkit.porting import recorder

_MOST_ORDERS = 32


def racing_readers(
    wanted: Sequence[Any], writers: Mapping[Tensor, Operation], fed: Collection[Tensor]
) -> list[Operation]:
    """The nodes that read a scalar variable, with no edge to order them before or after its update."""
    nodes = recorder.ancestors(wanted, fed)
    found: dict[Operation, None] = {}
    for variable, writer in writers.items():
        if variable.spec.shape != ():
            continue
        earlier, later, content = set(recorder.ancestors([writer], fed)), {writer}, {variable}
        for op in nodes:
            if any(source in later for source in (*op.control_inputs, *(x.op for x in op.inputs))):
                later.add(op)
            elif not content.isdisjoint(op.inputs) and op not in writers.values():
                if op.type == "Identity":  # It shares the variable's memory, so its consumers do the reading.
                    content.update(op.outputs)
                elif op not in earlier and op.outputs and all(x not in fed for x in op.outputs):
                    found[op] = None
    return list(found)


def late_readers(readers: Sequence[Operation]) -> Iterator[Sequence[Operation]]:
    """Choices of the readers that came after the update: all of them first, and then ever more."""
    sizes = [len(readers), *range(1, len(readers))] if readers else []
    choices = (chosen for size in sizes for chosen in itertools.combinations(readers, size))
    return itertools.islice(choices, _MOST_ORDERS)
