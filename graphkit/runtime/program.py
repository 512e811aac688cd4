"""Host steps and XLA segments, run in order."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from graphkit.compiler.blocks import Block, Instruction
from graphkit.compiler.partition import partition
from graphkit.graph.registry import Runs
from graphkit.graph.tensor import Tensor
from graphkit.runtime import profile
from graphkit.runtime.context import UNFINISHED, Context, Env
from graphkit.runtime.driven import DrivenStep
from graphkit.runtime.host import HostStep, TapeRead
from graphkit.runtime.segment import Segment


def _host_step(context: Context, instruction: Instruction) -> Any:
    if instruction.op.type in ("Cond", "While"):
        return DrivenStep(context, instruction)
    return TapeRead(instruction) if TapeRead.fits(instruction) else HostStep(context, instruction)


class Program:
    """Runs a block. The instructions in `forced` run on the host although XLA could run them."""

    def __init__(
        self,
        context: Context,
        block: Block,
        forced: Collection[Instruction] = (),
        driven: bool = False,
    ) -> None:
        self.block = block
        self.store = context.store
        if context.settings.engine == "numpy":
            forced = [instruction for instruction in block.instructions if instruction.runs is not Runs.XLA]
        wanted = set(block.outputs)
        self.steps: list[tuple[Any, list[Tensor]]] = []  # Each with the values that nothing needs after it.
        made = {tensor for instruction in block.instructions for tensor in instruction.results}
        devices = {i: device for i in block.instructions if (device := context.devices.of(i.op))}
        self._overlaps = bool(devices)
        for part in reversed(partition(block.instructions, forced, driven, devices)):
            step: Any
            if isinstance(part, list):
                step = Segment(context, part, wanted)
                uses = step.inputs
            else:
                step = _host_step(context, part)
                uses = list(dict.fromkeys(part.uses))
                step.run = profile.timed(
                    step.run, "host steps", f"{part.op.type} at {part.op.source}", part.op.name
                )
            self.steps.append((step, [tensor for tensor in uses if tensor in made and tensor not in wanted]))
            wanted.update(uses)
        self.steps.reverse()
        self._is_one_segment = len(self.steps) == 1 and isinstance(self.steps[0][0], Segment)
        self._outputs = [*block.results, *block.exposed.values()]

    def run(self, env: Env) -> None:
        if self._is_one_segment:
            self.steps[0][0].run(env)
            return
        # Segments on different devices run side by side, until a step has effects.
        unfinished: list[Any] = env.setdefault(UNFINISHED, []) if self._overlaps else []
        with np.errstate(all="ignore"):
            for step, spent in self.steps:
                while unfinished and (not isinstance(step, Segment) or step.writes_variables):
                    unfinished.pop(0)()
                step.run(env)
                for tensor in spent:
                    del env[tensor]
        while unfinished:
            unfinished.pop(0)()

    def call(self, env: Env) -> list[Any]:
        """Run, and give the block's results followed by what it exposes."""
        self.run(env)
        env.update(self.block.constants)
        for variable in self.block.variables:
            env[variable] = self.store.read(variable)
        return list(map(env.get, self._outputs))
