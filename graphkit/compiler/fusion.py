"""Finds where to stop XLA from repeating cheap work.

On a CPU, XLA copies a chain of elementwise ops into each of its users. The cell state of an unrolled LSTM is
one chain through all steps, so every step would compute all earlier ones again, and compile them again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from graphkit.compiler.blocks import Instruction
from graphkit.compiler.stage import MEASURES
from graphkit.graph.tensor import Tensor

_MOST_SOURCES = 3


def cuts(instructions: Sequence[Instruction]) -> set[Tensor]:
    """The tensors to compute once: those with several users that combine many results of heavy ops."""
    computing = [instruction for instruction in instructions if instruction.op.type not in MEASURES]
    users = Counter(tensor for instruction in computing for tensor in set(instruction.uses))
    sources: dict[Tensor, set[Tensor]] = {}
    found = set()
    for instruction in computing:
        is_source = instruction.blocks or instruction.op.op_def.cost
        combined = set() if is_source else set().union(*(sources.get(t, ()) for t in instruction.uses))
        for tensor in instruction.results:
            if len(combined) > _MOST_SOURCES and users[tensor] > 1 and tensor.dtype.is_floating:
                found.add(tensor)
            sources[tensor] = {tensor} if is_source or tensor in found else combined
    return found
