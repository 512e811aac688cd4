"""Branches and loops that the host drives, with their bodies compiled."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.compiler.blocks import Instruction
from graphkit.graph import errors
from graphkit.ops.lists import Items
from graphkit.runtime.context import Context, Env
from graphkit.runtime.host import Untaken, on_host
from graphkit.runtime.roomy import RoomyLoop


class DrivenStep:
    def __init__(self, context: Context, instruction: Instruction) -> None:
        self.instruction = instruction
        self.store = context.store
        self.programs = {
            name: context.program(block, driven=True) for name, block in instruction.blocks.items()
        }
        self._roomy = RoomyLoop(context, instruction) if RoomyLoop.fits(context, instruction) else None

    def run(self, env: Env) -> None:
        if self._roomy is not None and self._roomy.run(env):
            return
        instruction = self.instruction
        captured = {
            tensor: on_host(env[tensor], tensor.dtype) if tensor.dtype.kind == "O" else env[tensor]
            for tensor in instruction.uses
            if tensor in env
        }
        known = captured | instruction.constants
        args = [
            self.store.read(tensor, instruction.op) if tensor in instruction.reads else known.get(tensor)
            for tensor in instruction.args
        ]
        found = self._cond(captured, *args) if instruction.op.type == "Cond" else self._while(captured, args)
        env.update({tensor: found[tensor] for tensor in instruction.results})

    def _holds(self, predicate: Any) -> bool:
        if predicate.size != 1:
            message = f"The predicate must be a scalar, but has shape {predicate.shape}"
            raise errors.InvalidArgumentError.of(message, self.instruction.op)
        return np.asarray(predicate).item()

    def _cond(self, captured: Env, predicate: Any) -> Env:
        program = self.programs["then_branch" if self._holds(predicate) else "else_branch"]
        outputs = self.instruction.op.outputs
        given = [*outputs[: len(program.block.results)], *program.block.exposed]
        return {t: Untaken(t) for t in outputs if t not in given} | dict(zip(given, program.call(captured)))

    def _while(self, captured: Env, values: list[Any]) -> Env:
        cond, body = self.programs["cond"], self.programs["body"]
        size, count = len(values), 0
        tapes: list[list[Any]] = [[] for _ in body.block.exposed]
        while self._holds(cond.call(captured | dict(zip(cond.block.region.params, values)))[0]):
            found = body.call(captured | dict(zip(body.block.region.params, values)))
            values, count = found[:size], count + 1
            for tape, value in zip(tapes, found[size:]):
                tape.append(value)
        results = dict(zip(self.instruction.op.outputs, [*values, np.array(count, np.int32)]))
        return results | dict(zip(body.block.exposed, map(Items, tapes)))
