"""A function as segments, stretches of the executor and host steps, run in order."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

from graphkit.backends.host.kernel import Datum
from graphkit.compiler.ir import Function, Node, Origin, Value, is_computed
from graphkit.compiler.passes.partition import partition
from graphkit.compiler.primitives import COND, NO_OP, SEGMENT, WHILE
from graphkit.compiler.staging import Staging, stage
from graphkit.graph import evaluation
from graphkit.graph.registry import Runs
from graphkit.runtime import policy, profile
from graphkit.runtime.context import Context
from graphkit.runtime.control_flow import HostBranch, HostLoop
from graphkit.runtime.frame import Frame, Runner
from graphkit.runtime.host_step import HostStep
from graphkit.runtime.segment import Segment
from graphkit.runtime.stretch import Stretch

_INLINE = (COND, WHILE, SEGMENT)


class _Entry(NamedTuple):
    run: Callable[[Frame], None]
    spent: list[Value]  # What nothing needs after it.
    overlaps: bool  # It may start while segments on other devices still run.


def _finality(function: Function, is_final: bool) -> list[bool]:
    """For each node, whether no later one writes variables before the next commit."""
    found = []
    for node in reversed(function.nodes):
        found.append(is_final)
        is_final = node.is_effect or (is_final and not node.writes_variables)
    return found[::-1]


def _needs_xla(node: Node) -> bool:
    """Functions that a kernel calls are programs of their own."""
    inner = (n for region in node.regions.values() for n in region.nodes) if node.op in _INLINE else ()
    return node.runs is Runs.XLA or any(map(_needs_xla, inner))


def _host_step(context: Context, node: Node) -> HostStep:
    callees = {name: Program(context.for_input(), region) for name, region in node.regions.items()}
    return HostStep(context, node, callees)


def _running(stretch: Stretch) -> Callable[[Frame], None]:
    def run(frame: Frame) -> None:
        found = stretch.call(frame, [frame.values[value] for value in stretch.inputs])
        frame.values.update(zip(stretch.function.results, found))

    return run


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
        self._context, self._given = context, function
        if policy.host_only(context.conditions):
            forced = [node for node in function.nodes if node.runs is not Runs.XLA]
        is_all_forced = len(forced) == len(function.nodes)
        self._uses_executor = policy.uses_executor(context.conditions, is_all_forced)
        if is_all_forced:
            nodes = [replace(n, after=()) if n.after else n for n in function.nodes if n.op is not NO_OP]
            self.function = replace(function, nodes=tuple(nodes))
        else:
            self.function = partition(function, self._staging, forced, is_region, context.devices.of)
        self._is_final = dict(zip(self.function.nodes, _finality(self.function, is_final)))
        self._steps: dict[Node, Runner] = {}
        self.stretches: list[Stretch] = []
        self._whole = (
            self._stretch(self.function) if all(map(self.is_executors, self.function.nodes)) else None
        )
        self._entries = [] if self._whole else list(self._entries_backwards())[::-1]
        self._own = {*function.params, *(v for v in self.function.results if v in self.function.makers)}

    @cached_property
    def _staging(self) -> Staging:
        return stage(self._given)

    @cached_property
    def obstacles(self) -> dict[Origin, str]:
        """By origin, as partitioning makes new nodes."""
        return {node.origin: reason for node, reason in self._staging.host.items()}

    @property
    def steps(self) -> list[Runner]:
        """What runs each node on its own."""
        return list(map(self._step, self.function.nodes))

    def is_executors(self, node: Node) -> bool:
        """Whether a node is part of a stretch, and so never compiled."""
        if not self._uses_executor or _needs_xla(node):
            return False
        return node.op is not SEGMENT or (
            self._context.devices.of(node) is None
            and policy.never_compiles(node.regions["body"], len(self.function.nodes))
        )

    def _stretch(self, function: Function) -> Stretch | None:
        if not function.nodes:
            return None
        is_final = self._is_final[function.nodes[-1]]
        self.stretches.append(Stretch(self._context, function, is_final, partial(_host_step, self._context)))
        return self.stretches[-1]

    def _entries_backwards(self) -> Iterator[_Entry]:
        function, wanted = self.function, set(self.function.results)
        for is_executors, group in groupby(reversed(function.nodes), self.is_executors):
            for nodes in [tuple(group)[::-1]] if is_executors else [(node,) for node in group]:
                outputs = [value for node in nodes for value in node.outputs]
                if is_executors:
                    stretch = self._stretch(Function((), nodes, tuple(v for v in outputs if v in wanted)))
                    assert stretch is not None
                    touched, run = set(stretch.inputs), _running(stretch)
                else:
                    touched, run = {*nodes[0].uses, *outputs}, self._timed(nodes[0])
                spent = [value for value in touched - wanted if value in function.makers]
                wanted |= touched
                yield _Entry(
                    run, spent, not is_executors and nodes[0].op is SEGMENT and not nodes[0].writes_variables
                )

    def _timed(self, node: Node) -> Callable[[Frame], None]:
        run = self._step(node).run
        return run if node.op is SEGMENT else profile.timed_step(run, node)

    def _step(self, node: Node) -> Runner:
        return self._steps.get(node) or self._steps.setdefault(node, self._new_step(node))

    def _new_step(self, node: Node) -> Runner:
        context, is_final = self._context, self._is_final[node]
        if node.op is SEGMENT:
            return Segment(context, node, is_final, partial(Program, context, is_final=is_final))
        if node.op is not COND and node.op is not WHILE:
            return _host_step(context, node)
        bodies = {name: Program(context, body, (), True, is_final) for name, body in node.regions.items()}
        return HostBranch(node, bodies) if node.op is COND else HostLoop(context, node, bodies)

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
        if self._whole:
            return self._whole.call(frame, [*args, *map(values.__getitem__, self._whole.inputs[len(args) :])])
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
