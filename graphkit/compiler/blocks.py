"""What the passes work on: the live part of a graph, as instructions in blocks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphkit.graph.registry import Runs, positions
from graphkit.graph.tensor import Operation, Region, Tensor


@dataclass(eq=False)
class Instruction:
    """A live node. Its arguments name variables directly: it reads them when it runs."""

    op: Operation
    args: list[Any]  # One per input of the node; None for one that is not needed.
    outs: list[Any]  # One per output; None for one that is fed or not needed.
    uses: list[Tensor]  # The arguments and everything that the blocks capture, variables included.
    reads: dict[Any, None]  # Variables, and nodes that keep a state.
    writes: dict[Any, None]
    waits: list[Operation]  # Control inputs, those of the blocks included.
    constants: dict[Tensor, Any]
    target: Tensor | None = None  # The variable that the node itself assigns.
    blocks: dict[str, Block] = field(default_factory=dict)
    after: list[Instruction] = field(default_factory=list)  # What must run first.
    static: list[Tensor] = field(default_factory=list)  # What must be known to compile it.
    folds: bool = False  # Its result must be known to compile something else.
    on_host: bool = False  # XLA can never run it.

    @property
    def runs(self) -> Runs:
        return self.op.op_def.where(self.op.attrs)

    @cached_property
    def static_inputs(self) -> list[int]:
        return positions(self.op.op_def.static, self.op.arity)

    @cached_property
    def is_pure(self) -> bool:
        """Whether NumPy can compute it at any time from its arguments alone."""
        return self.runs is Runs.ANYWHERE and not self.op.op_def.stateful and not self.blocks

    @property
    def results(self) -> list[Tensor]:
        return [tensor for tensor in self.outs if tensor is not None]

    def nested(self) -> Iterator[Instruction]:
        """This instruction and all those inside it."""
        yield self
        for block in self.blocks.values():
            for instruction in block.instructions:
                yield from instruction.nested()


@dataclass(eq=False)
class Block:
    """The instructions of the root graph or of one region, in the order in which they run."""

    region: Region | None
    instructions: list[Instruction]
    results: list[Any]  # One per result of the region; None for one that is not needed.
    exposed: dict[Tensor, Tensor]  # The owner's live extra outputs, and the inner tensor of each.
    constants: dict[Tensor, Any]  # The results that are constants.
    variables: dict[Tensor, None]  # The results that are variables.

    @property
    def outputs(self) -> list[Tensor]:
        return [tensor for tensor in (*self.results, *self.exposed.values()) if tensor is not None]
