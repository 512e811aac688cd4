"""Orders a block: writes run as late as the edges allow, and otherwise in the order they were built."""

from __future__ import annotations

import heapq
from collections import defaultdict
from typing import Any

from graphkit.compiler.blocks import Instruction
from graphkit.graph import errors
from graphkit.graph.tensor import Tensor


def order(instructions: list[Instruction]) -> list[Instruction]:
    """The instructions in running order, each with the edges that keep that order's meaning."""
    by_op = {instruction.op: instruction for instruction in instructions}
    followers: dict[Instruction, list[Instruction]] = defaultdict(list)
    for instruction in instructions:
        ops = [tensor.op for tensor in instruction.uses if _is_made(tensor, by_op)] + instruction.waits
        instruction.after = [by_op[op] for op in dict.fromkeys(ops) if op in by_op]
        for earlier in instruction.after:
            followers[earlier].append(instruction)

    def entry(instruction: Instruction) -> tuple[bool, int, Instruction]:
        return any(isinstance(key, Tensor) for key in instruction.writes), instruction.op._id, instruction

    waiting = {instruction: len(instruction.after) for instruction in instructions}
    ready = sorted(entry(instruction) for instruction in instructions if not instruction.after)
    ordered = []
    while ready:
        ordered.append(heapq.heappop(ready)[-1])
        for follower in followers[ordered[-1]]:
            waiting[follower] -= 1
            if not waiting[follower]:
                heapq.heappush(ready, entry(follower))
    if len(ordered) < len(instructions):
        stuck = next(instruction for instruction in instructions if waiting[instruction])
        raise errors.InvalidArgumentError.of("The graph has a cycle.", stuck.op)
    _add_effect_edges(ordered)
    return ordered


def _is_made(tensor: Tensor, by_op: dict[Any, Instruction]) -> bool:
    """Whether a tensor comes from its node, and not from a feed."""
    maker = by_op.get(tensor.op)
    return maker is not None and (maker.outs[tensor.value_index] is not None or tensor.op.type == "Const")


def _add_effect_edges(ordered: list[Instruction]) -> None:
    writer: dict[Any, Instruction] = {}
    readers: dict[Any, list[Instruction]] = defaultdict(list)
    for instruction in ordered:
        instruction.after += [writer[key] for key in instruction.reads | instruction.writes if key in writer]
        for key in instruction.writes:
            instruction.after += readers.pop(key, [])
            writer[key] = instruction
        for key in instruction.reads:
            if key not in instruction.writes:
                readers[key].append(instruction)
