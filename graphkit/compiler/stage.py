"""Finds what must be known at compile time, and what XLA can never run."""

from __future__ import annotations

from graphkit.compiler.blocks import Block, Instruction
from graphkit.graph import shapes
from graphkit.graph.registry import Runs
from graphkit.graph.tensor import Tensor

MEASURES = {"Shape", "Size", "Rank", "ListLength"}
"""Ops whose result is known while tracing, even if their input is not."""
SMALL = 64


def stage(block: Block) -> dict[Tensor, None]:
    """Mark a block's instructions. Returns the needed values that do not follow from shapes and constants."""
    needed: dict[Tensor, None] = {}
    for instruction in reversed(block.instructions):
        _mark(instruction)
        wanted = [tensor for tensor in instruction.results if tensor in needed]
        if wanted and instruction.is_pure and not instruction.on_host and all(map(_is_index_like, wanted)):
            instruction.folds = True
            for tensor in wanted:
                del needed[tensor]
            if instruction.op.type not in MEASURES:
                instruction.static = list(instruction.uses)
        needed.update({tensor: None for tensor in instruction.static if tensor not in instruction.constants})
    return needed


def _is_index_like(tensor: Tensor) -> bool:
    """Large float computations are left to XLA, even if a size comes out of them."""
    size = shapes.size_of(tensor.spec.shape)
    return not tensor.dtype.is_floating or (size is not None and size <= SMALL)


def _mark(instruction: Instruction) -> None:
    op = instruction.op
    instruction.static = [instruction.args[i] for i in instruction.static_inputs]
    carried = [t for t in instruction.args if t is not None] + instruction.results
    if op.type == "Assert":
        carried = [tensor for tensor in carried if tensor not in instruction.constants]
    instruction.on_host = instruction.runs is Runs.HOST or any(map(_is_host_value, carried))
    for block in instruction.blocks.values():
        for tensor in stage(block):
            if tensor.op.region is block.region or tensor in instruction.writes:
                instruction.on_host = True  # A size changes from one iteration or branch to another.
            else:
                instruction.static.append(tensor)
        instruction.on_host |= any(inner.on_host for inner in block.instructions)


def _is_host_value(tensor: Tensor) -> bool:
    return tensor.dtype.name in ("string", "resource")
