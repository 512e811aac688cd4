"""`graphkit.lower`: what a call of `Session.run` would execute."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np

from graphkit.backends.host.kernel import Datum
from graphkit.compiler.ir import Function, Node, is_computed, is_fixed
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.printing import show
from graphkit.graph import errors, evaluation
from graphkit.runtime import policy
from graphkit.runtime.fetches import Fetches
from graphkit.runtime.frame import Frame
from graphkit.runtime.plan import Plan
from graphkit.runtime.program import Program
from graphkit.runtime.segment import Obstacle, Segment
from graphkit.runtime.session import Session

Passes = dict[str, Function]
"""A function after each pass, in their order. A pass that runs twice has its later result."""


@dataclass
class Step:
    """One step of a plan."""

    on_host: bool
    nodes: list[str]
    summary: str
    lowered: jax.stages.Lowered | None = None  # None for a host step, or where shapes are not known yet.
    device: str = "/device:CPU:0"
    reason: str = ""  # How its next run would go, and why.
    passes: Passes = field(default_factory=dict)

    @property
    def stablehlo(self) -> str | None:
        """The step's program as text; None for a host step, or where shapes are not known yet."""
        return None if self.lowered is None else self.lowered.as_text()


@dataclass
class Lowering:
    """The steps of a run. Printing it shows them, and then their StableHLO or the function after a pass."""

    steps: list[Step]
    passes: Passes = field(default_factory=dict)  # Those that come before the function is cut into steps.
    shown: str | None = None
    stretches: list[Passes] = field(default_factory=list)  # Their passes' names start with "executor.".

    @property
    def segments(self) -> list[Step]:
        """The steps that XLA can compile, in the order in which they run."""
        return [step for step in self.steps if not step.on_host]

    @property
    def host_steps(self) -> list[Step]:
        """The steps that run outside XLA, such as those for strings, queues and `py_func`."""
        return [step for step in self.steps if step.on_host]

    @property
    def stablehlo(self) -> str:
        """The programs of all the segments that could be lowered, as one text."""
        return "\n".join(filter(None, (step.stablehlo for step in self.steps)))

    def after(self, name: str) -> str:
        """The whole function, or else each segment's or stretch's, after a pass."""
        every = [self.passes, *(step.passes for step in self.steps), *self.stretches]
        holders = [self.passes] if name in self.passes else every
        found = [passes[name] for passes in holders if name in passes]
        if not found:
            known = ", ".join(dict.fromkeys(known for passes in every for known in passes))
            raise ValueError(f"This run has no pass {name!r}, only {known} (at {errors.user_line()})")
        return "\n".join(map(show, found))

    def __str__(self) -> str:
        lines = [f"{i}. {step.summary}: {step.reason}" for i, step in enumerate(self.steps, 1)]
        return "\n".join([*lines, "", self.stablehlo if self.shown is None else self.after(self.shown)])


def lower(
    session: Session,
    fetches: Any,
    feed_dict: Any = None,
    platform: str | None = None,
    after: str | None = None,
) -> Lowering:
    """Plan a run without running it.

    No variable, queue or iterator changes. A segment that follows a host step with effects is lowered
    for that step's static shapes, and not at all if they are unknown.

    platform: "cpu" or "cuda", which need not be present.
    after: the pass whose result is printed in place of the StableHLO.
    """
    feed_dict, passes = feed_dict or {}, Passes()
    plan, _ = session.plan(fetches, feed_dict)
    fetched = Fetches(session.graph, fetches)
    Plan(session.context, fetched, plan.feeds, passes.__setitem__)  # A session keeps only the last result.
    passes["partition"] = plan.program.function
    frame = Frame(session.context.store, dict(zip(plan.program.function.params, plan.feeds.bind(feed_dict))))
    lowerer = _Lowerer(plan, frame, platform)
    steps = list(lowerer.steps(plan.program))
    lowering = Lowering(steps, passes, after, list(lowerer.stretches(plan.program)))
    if after is not None:
        lowering.after(after)
    return lowering


class _Blank(np.ndarray):
    """Stands for a value of which only the shape and dtype are known."""


def _blank(shape: tuple[int, ...], dtype: np.dtype) -> _Blank:
    return np.broadcast_to(np.zeros((), dtype), shape).view(_Blank)


class _Lowerer:
    def __init__(self, plan: Plan, frame: Frame, platform: str | None) -> None:
        self._context, self._frame, self._platform = plan.context, frame, platform

    def steps(self, program: Program, obstacle: Obstacle | None = None) -> Iterator[Step]:
        reasons = {node.origin: obstacle.reason for node in obstacle.nodes} if obstacle else {}
        reasons |= program.obstacles
        general = policy.host_only(self._context.conditions)
        otherwise = general.reason if general else "it works on the host's lists or sizes"
        for node, step in zip(program.function.nodes, program.steps):
            if isinstance(step, Segment):
                yield from self._segment(step, program.is_executors(node))
                continue
            given = [self._frame.values.get(value) for value in node.inputs if is_computed(value)]
            if node.is_pure and not node.cells and all(type(x) is np.ndarray for x in given):
                with evaluation.arithmetic():
                    step.run(self._frame)
            else:
                self._leave_blank(node)
            name, kind, source = node.origin
            reason = reasons.get(node.origin, otherwise)
            yield Step(True, [name], f"host: {kind} '{name}' at {source}", reason=reason)

    def stretches(self, program: Program) -> Iterator[Passes]:
        """After `steps`, which finds the flags. A segment is taken as it would run before it is compiled."""
        known = {value: x for value, x in self._frame.values.items() if type(x) is np.ndarray}
        programs = [program]
        for node, step in zip(program.function.nodes, program.steps):
            if isinstance(step, Segment) and not program.is_executors(node):
                whole = step.program(step.for_host)
                assert isinstance(whole, Program)
                programs.append(whole)
        for stretch in (stretch for each in programs for stretch in each.stretches):
            passes = Passes()
            stretch.rehearse(known, passes.__setitem__)
            yield {f"executor.{name}": function for name, function in passes.items()}

    def _leave_blank(self, node: Node) -> None:
        for value in node.outputs:
            if is_fixed(value.type.shape) and value.dtype.kind not in "SO":
                self._frame.values[value] = _blank(value.type.shape, value.dtype.numpy)

    def _segment(self, segment: Segment, is_executors: bool) -> Iterator[Step]:
        compiled, values = segment.compiled, self._frame.values
        names = [node.origin.name for node in segment.function.nodes]
        device, updates = self._context.devices.name(compiled.device), len(segment.function.writes)
        summary = f"XLA on {device}: {len(names)} nodes, {len(compiled.inputs)} inputs, {updates} updates"
        is_known = lambda v: type(values.get(v)) is np.ndarray if v in compiled.staging.known else v in values
        if not all(map(is_known, compiled.inputs)):
            self._leave_blank(segment.node)
            yield Step(False, names, summary, None, device, "its shapes depend on data")
            return
        inputs = [values[value] for value in compiled.inputs]
        found = self._compiled(segment, inputs, step := Step(False, names, summary, None, device))
        if isinstance(found, Obstacle):
            program = segment.program(found.nodes)
            assert isinstance(program, Program)
            yield from self.steps(program, found)
            pairs = zip(segment.node.outputs, program.function.results)
            values.update({outer: values[inner] for outer, inner in pairs if inner in values})
        else:
            values.update(zip(segment.node.outputs, found))
            yield replace(step, reason=str(policy.BETWEEN_HOST_STEPS)) if is_executors else step

    def _compiled(self, segment: Segment, inputs: list[Datum], step: Step) -> list[Datum] | Obstacle:
        """Fill in a segment's step, and give blanks for its results."""
        compiled, signature = segment.compiled, segment.compiled.signature(inputs)
        try:
            if obstacle := segment.obstacle(inputs):
                return obstacle
            traced = compiled.bind(inputs, self._platform, step.passes.__setitem__).executable.traced
        except NeedsHost as refusal:
            return segment.obstacle_of(refusal)
        except errors.FailedPreconditionError as error:
            error.message += "; initialise or restore the variables before lowering"
            raise
        with jax.enable_x64(True):
            step.lowered = traced.lower(lowering_platforms=(self._platform,) if self._platform else None)
        has_program = signature in compiled.bindings
        step.reason = (
            "compiled whole already" if has_program else str(segment.decide(signature, inputs).decision)
        )
        return jax.tree.map(lambda info: _blank(info.shape, info.dtype), traced.out_info[1])
