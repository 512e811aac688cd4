"""Cuts ordered instructions into the fewest XLA segments, with host steps between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from graphkit.compiler.blocks import Instruction
from graphkit.compiler.stage import MEASURES
from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor

Step = Instruction | list[Instruction]
"""An instruction for the host, or the instructions of a segment."""


LONGEST = 16384
"""A longer segment is cut into pieces of half this many nodes, as XLA's time to compile grows faster."""


def partition(
    instructions: list[Instruction],
    forced: Collection[Instruction],
    driven: bool,
    devices: Mapping[Instruction, Any],
) -> list[Step]:
    """The steps that run the instructions.

    `forced` go to the host although XLA could run them. `driven` says that this is one turn of a loop
    or branch that the host drives, which keeps its counters and lists for itself. `devices` has an entry
    for each instruction that is not on the default device; a segment runs on one device.
    """
    makers = {tensor: instruction for instruction in instructions for tensor in instruction.results}
    host = _host_instructions(instructions, makers, set(forced), driven)

    # Host steps have even levels and segments odd ones.
    level: dict[Instruction, int] = {}
    gaps: dict[Instruction, list[tuple[Instruction, int]]] = {}
    for instruction in instructions:
        edges = [(earlier, 0) for earlier in instruction.after if earlier in level]
        if instruction not in host:
            edges = [(earlier, int(devices.get(earlier) != devices.get(instruction))) for earlier, _ in edges]
            edges += [(earlier, 1) for earlier in _blockers(instruction, makers) if earlier in level]
        gaps[instruction] = edges
        earliest = max((level[earlier] + gap for earlier, gap in edges), default=0)
        is_free = not instruction.results and instruction.op.type in ("NoOp", "Const")
        level[instruction] = earliest + (not is_free and earliest % 2 == (instruction in host))

    # Work waits for the segment that needs it, so that little crosses from one segment to the next.
    latest: dict[Instruction, int] = {}
    for instruction in reversed(instructions):
        if instruction not in host and instruction in latest and not instruction.writes:
            level[instruction] = max(level[instruction], latest[instruction] - (latest[instruction] + 1) % 2)
        for earlier, gap in gaps[instruction]:
            latest[earlier] = min(latest.get(earlier, level[instruction]), level[instruction] - gap)

    groups: dict[tuple[int, Any], list[Instruction]] = defaultdict(list)
    for instruction in instructions:
        if instruction.op.type not in ("NoOp", "Const"):
            groups[level[instruction], None if instruction in host else devices.get(instruction)].append(
                instruction
            )
    steps: list[Step] = []
    for (number, _), group in sorted(groups.items(), key=lambda entry: entry[0][0]):
        steps += _pieces(group) if number % 2 else group
    return steps


def _pieces(segment: list[Instruction]) -> list[list[Instruction]]:
    size = len(segment) if len(segment) <= LONGEST else LONGEST // 2
    return [segment[start : start + size] for start in range(0, len(segment), size)]


def _blockers(instruction: Instruction, makers: dict[Tensor, Instruction]) -> Iterator[Instruction]:
    """The instructions that must have finished before this one can be compiled."""
    for tensor in instruction.static:
        if tensor in instruction.reads:
            yield from (earlier for earlier in instruction.after if tensor in earlier.writes)
        elif tensor in makers and not makers[tensor].folds:
            yield makers[tensor]


def _host_instructions(
    instructions: list[Instruction], makers: dict[Tensor, Instruction], host: set[Instruction], driven: bool
) -> set[Instruction]:
    host.update(instruction for instruction in instructions if instruction.on_host)
    _spread_over_lists(instructions, host, driven)
    # What follows from constants and given shapes alone goes to the host only with something that needs it.
    movable: dict[Instruction | None, set[Instruction]] = {}
    for instruction in instructions:
        counts = driven and all(t.spec.shape == () and t.dtype.kind in "biu" for t in instruction.results)
        if instruction in host or not instruction.is_pure or not (instruction.folds or counts):
            continue
        sources = [makers.get(tensor) for tensor in instruction.uses if tensor not in instruction.constants]
        if all(maker is None or maker in host or maker in movable for maker in sources):
            group = {instruction}.union(*[movable.get(maker, ()) for maker in sources])
            if instruction.op.type not in MEASURES and any(maker not in movable for maker in sources):
                host |= group  # Only the result then joins a segment's cache key, and not all its sources.
            else:
                movable[instruction] = group
    return host


def _spread_over_lists(instructions: list[Instruction], host: set[Instruction], driven: bool) -> None:
    """A list of tensors lives either in XLA or on the host, with everything that touches it."""
    touching: dict[Tensor, list[Instruction]] = defaultdict(list)
    lists: dict[Instruction, list[Tensor]] = {}
    for instruction in instructions:
        if found := [t for t in (*instruction.uses, *instruction.results) if t.dtype is dtypes.variant]:
            lists[instruction] = found
            for tensor in found:
                touching[tensor].append(instruction)
    pending = [instruction for instruction in lists if driven or instruction in host]
    while pending:
        host.add(instruction := pending.pop())
        for tensor in lists[instruction]:
            pending += [other for other in touching.pop(tensor, []) if other not in host]
