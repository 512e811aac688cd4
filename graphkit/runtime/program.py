"""A function as host steps and segments, run in order."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from graphkit.backends.host.kernel import Datum
from graphkit.compiler.ir import Function, Node, Value, is_computed
from graphkit.compiler.passes.partition import partition
from graphkit.compiler.primitives import COND, SEGMENT, WHILE
from graphkit.compiler.staging import stage
from graphkit.graph import evaluation
from graphkit.graph.registry import Runs
from graphkit.runtime import policy, profile
from graphkit.runtime.context import Context
from graphkit.runtime.control_flow import HostBranch, HostLoop
from graphkit.runtime.frame import Frame, Runner
from graphkit.runtime.host_step import HostStep, is_effect
from graphkit.runtime.padded_loop import PaddedLoop, can_pad
from graphkit.runtime.segment import Segment


class _Entry(NamedTuple):
    run: Callable[[Frame], None]
    spent: list[Value]  # What nothing needs after it.
    overlaps: bool  # It may start while segments on other devices still run.


def _entry(node: Node, step: Runner, spent: list[Value]) -> _Entry:
    if node.op is SEGMENT:
        return _Entry(step.run, spent, not node.writes_variables)
    name, kind, source = node.origin
    return _Entry(profile.timed(step.run, "host steps", f"{kind} at {source}", name), spent, False)


def _finality(function: Function, is_final: bool) -> list[bool]:
    """For each node, whether no later one writes variables before the next commit."""
    found = []
    for node in reversed(function.nodes):
        found.append(is_final)
        is_final = is_effect(node) or (is_final and not node.writes_variables)
    return found[::-1]


def _last_uses(function: Function) -> list[list[Value]]:
    """For each node, the function's own values that nothing needs after it."""
    found, wanted = [], set(function.results)
    for node in reversed(function.nodes):
        touched = {*node.uses, *node.outputs}
        found.append([value for value in touched - wanted if value in function.makers])
        wanted |= touched
    return found[::-1]


class Program:
    def __init__(
        self,
        context: Context,
        function: Function,
        forced: Collection[Node] = (),
        is_region: bool = False,
        is_final: bool = True,
    ) -> None:
        """Cuts the function into steps.

        forced: nodes to run on the host although XLA could run them.
        is_region: this is the body of a loop or a branch on the host.
        is_final: nothing after it in the run writes variables.
        """
        self._context, staging = context, stage(function)
        if policy.host_only(context.conditions):
            forced = [node for node in function.nodes if node.runs is not Runs.XLA]
        # By origin, as partitioning makes new nodes.
        self.obstacles = {node.origin: reason for node, reason in staging.host.items()}
        self.function = function = partition(function, staging, forced, is_region, context.devices.of)
        self.steps = list(map(self._step, function.nodes, _finality(function, is_final)))
        self._entries = list(map(_entry, function.nodes, self.steps, _last_uses(function)))
        self._own = {*function.params, *(value for value in function.results if value in function.makers)}

    def _step(self, node: Node, is_final: bool) -> Runner:
        context = self._context
        if node.op is SEGMENT:
            return Segment(context, node, is_final, partial(Program, context, is_final=is_final))
        if node.op is not COND and node.op is not WHILE:
            callees = {name: Program(context.for_input(), region) for name, region in node.regions.items()}
            return HostStep(context, node, callees)
        bodies = {name: Program(context, body, (), True, is_final) for name, body in node.regions.items()}
        if node.op is COND:
            return HostBranch(node, bodies)
        pads = node.origin not in self.obstacles and policy.may_pad(context.conditions) and can_pad(node)
        return HostLoop(context, node, bodies, PaddedLoop(context, node, is_final) if pads else None)

    def call(self, args: Sequence[Datum], captured: Mapping[Value, Datum] | None = None) -> list[Datum]:
        """Run in a frame of its own."""
        frame = Frame(self._context.store, dict(captured or ()))
        try:
            with evaluation.arithmetic():
                found = self.run(frame, args)
            frame.transaction.commit()
        except BaseException as error:
            frame.transaction.abort(error)
            raise
        return found

    def run(self, frame: Frame, args: Sequence[Datum]) -> list[Datum]:
        """Run in a frame that holds what the function captures."""
        values = frame.values
        values.update(zip(self.function.params, args))
        for run, spent, overlaps in self._entries:
            if frame.unfinished and not overlaps:
                frame.finish()
            run(frame)
            for value in spent:
                del values[value]
        frame.finish()
        found = [
            values[value] if is_computed(value) else frame.read(value) for value in self.function.results
        ]
        for value in self._own:
            del values[value]
        return found
