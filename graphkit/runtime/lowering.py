"""`graphkit.lower`: what a call of `Session.run` would execute."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from graphkit.compiler.trace import NeedsHost
from graphkit.graph import errors
from graphkit.runtime.context import Env
from graphkit.runtime.executable import Executable
from graphkit.runtime.program import Program
from graphkit.runtime.segment import Segment
from graphkit.runtime.session import Session


@dataclass
class Step:
    """One step of a plan."""

    on_host: bool
    nodes: list[str]
    summary: str
    lowered: Any = None  # A `jax.stages.Lowered`; None for a host step, or where shapes are not known yet.
    device: str = "/device:CPU:0"

    @property
    def stablehlo(self) -> str | None:
        return None if self.lowered is None else self.lowered.as_text()


@dataclass
class Lowering:
    """The steps of a run. Printing it shows them, and the StableHLO of each segment."""

    steps: list[Step]

    @property
    def segments(self) -> list[Step]:
        return [step for step in self.steps if not step.on_host]

    @property
    def host_steps(self) -> list[Step]:
        return [step for step in self.steps if step.on_host]

    @property
    def stablehlo(self) -> str:
        return "\n".join(filter(None, (step.stablehlo for step in self.steps)))

    def __str__(self) -> str:
        return (
            "".join(f"{number}. {step.summary}\n" for number, step in enumerate(self.steps, 1))
            + "\n"
            + self.stablehlo
        )


def lower(session: Session, fetches: Any, feed_dict: Any = None, platform: str | None = None) -> Lowering:
    """Plan a run without running it. `platform` ("cpu" or "cuda") need not be present.

    No variable, queue or iterator changes. A segment that follows a host step with effects is lowered
    for that step's static shapes, and not at all if they are unknown.
    """
    plan, _ = session.plan(fetches, feed_dict or {})
    return Lowering(list(_steps(plan.program, plan.feeds.bind(feed_dict or {}), platform)))


class _Blank(np.ndarray):
    """Stands for a value of which only the shape and dtype are known."""


def _blank(shape: Any, dtype: Any) -> _Blank:
    return np.broadcast_to(np.zeros((), dtype), shape).view(_Blank)


def _steps(program: Program, env: Env, platform: str | None) -> Iterator[Step]:
    for step, _ in program.steps:
        if isinstance(step, Segment):
            yield from _segment(step, env, platform)
            continue
        instruction, op = step.instruction, step.instruction.op
        if instruction.is_pure and all(
            type(env.get(t)) is np.ndarray for t in instruction.uses if t not in instruction.constants
        ):
            step.run(env)
        else:
            known = [
                tensor
                for tensor in instruction.results
                if tensor.shape.is_fully_defined() and tensor.dtype.kind not in "SO"
            ]
            env.update({tensor: _blank(tensor.spec.shape, tensor.dtype.numpy) for tensor in known})
        yield Step(True, [op.name], f"host: {op.type} '{op.name}' at {op.source}")


def _segment(segment: Segment, env: Env, platform: str | None) -> Iterator[Step]:
    nodes = [instruction.op.name for instruction in segment.instructions]
    device = segment.context.devices.name(segment.device)
    summary = (
        f"XLA on {device}: {len(nodes)} nodes, {len(segment.inputs)} inputs, {len(segment.writes)} updates"
    )
    has_values = all(
        tensor in segment.reads or type(env.get(tensor)) is np.ndarray for tensor in segment.keyed
    )
    if not has_values or not all(tensor in env for tensor in segment.inputs):
        yield Step(False, nodes, summary + "; its shapes depend on data", None, device)
        return
    try:
        executable = Executable(segment, env, platform)
    except NeedsHost as refusal:
        yield from _steps(segment.with_host([refusal.instruction]), env, platform)
        return
    except errors.FailedPreconditionError as error:
        error.message += "; initialise or restore the variables before lowering"
        raise
    with jax.enable_x64(True):
        lowered = executable.traced.lower(lowering_platforms=platform and (platform,))
    outputs = jax.tree.map(lambda info: _blank(info.shape, info.dtype), executable.traced.out_info[1])
    env.update(zip(segment.outputs, outputs))
    yield Step(False, nodes, summary, lowered, device)
