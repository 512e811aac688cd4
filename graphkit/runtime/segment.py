"""A stretch of nodes that XLA can run, run in the way that the policy chooses for each signature."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphkit.backends.host.kernel import Datum, Untaken
from graphkit.compiler.ir import Cell, Function, Node
from graphkit.compiler.kernels import NeedsHost
from graphkit.graph import errors
from graphkit.graph.registry import Runs
from graphkit.ops.lists import HostList
from graphkit.runtime import policy, profile
from graphkit.runtime.compiled import CompiledFunction, Signature
from graphkit.runtime.context import Context
from graphkit.runtime.control_flow import Body
from graphkit.runtime.frame import Frame
from graphkit.runtime.policy import Decision, Way
from graphkit.runtime.store import uninitialized
from graphkit.runtime.variation import Variation

_SHAPES_BEFORE_WARNING = 12
_MOST_SIGNATURES = 4096


class Obstacle(NamedTuple):
    """What XLA cannot take, and why."""

    nodes: frozenset[Node]
    reason: str


class Segment:
    def __init__(
        self,
        context: Context,
        node: Node,
        is_final: bool,
        split: Callable[[Function, frozenset[Node]], Body],
    ) -> None:
        """`split` makes a program of a function that gives some of its nodes to the host."""
        self.node, self.function = node, node.regions["body"]
        self.compiled = CompiledFunction(context, self.function, is_final)
        self._context, self._split = context, split
        self._history = policy.History()
        self._variation = Variation(self.compiled)
        self._programs: dict[frozenset[Node], Body] = {}
        self._runs: dict[Signature, int] = {}  # Of the signatures that have no program.
        self._refusals: dict[Signature, Obstacle] = {}
        self._everything = frozenset(self.function.nodes)
        self._label = f"{len(self.function.nodes)} nodes up to '{node.origin.name}'"
        self._last_seen: dict[str, str] = {}

    def run(self, frame: Frame) -> None:
        inputs = [frame.values[value] for value in self.compiled.inputs]
        signature = self.compiled.signature(inputs)
        found = self.compiled.run_if_known(frame, signature, inputs)
        if found is None:
            found = self._run_unknown(frame, signature, inputs)
        else:
            self._history.has_repeated = True
        frame.values.update(zip(self.node.outputs, found))

    def decide(self, signature: Signature, inputs: Sequence[Datum]) -> tuple[Decision, frozenset[Node]]:
        """How to run with a signature that has no program, and the nodes that the host then takes."""
        conditions, history = self._context.conditions, self._history
        obstacle = self._refusals.get(signature) or self.obstacle(inputs)
        if policy.looks_ahead(conditions, history) and not obstacle and signature not in self._runs:
            self._note_uncompiled(signature, inputs)
            obstacle = self._refusals.get(signature)
        varying = self._variation.work(inputs) if policy.needs_variation(conditions, history) else None
        runs, size = self._runs.get(signature, 0), len(self.function.nodes)
        decision = policy.for_segment(
            conditions, self.compiled.heavy, history, runs, size, varying, obstacle and obstacle.reason
        )
        if decision.way is Way.SPLIT:
            return decision, obstacle.nodes if obstacle else self._variation.nodes()
        return decision, self._everything if decision.way is Way.HOST else frozenset()

    def obstacle(self, inputs: Sequence[Datum]) -> Obstacle | None:
        """Inputs and variables that are not arrays, and so cannot be passed to XLA."""
        if missing := self.compiled.uninitialized():
            firsts = {cell: self._first_users[cell] for cell in missing}
            for cell, node in firsts.items():
                if not node.regions and (not node.op.overwrites or cell in node.inputs[1:]):
                    raise uninitialized(cell.name, node.origin)
            return Obstacle(frozenset(firsts.values()), f"'{missing[0].name}' is not initialised yet")
        odd = {value for value, x in zip(self.compiled.inputs, inputs) if isinstance(x, (HostList, Untaken))}
        if not odd:
            return None
        users = frozenset(node for node in self.function.nodes if not odd.isdisjoint(node.uses))
        return Obstacle(users, "it takes a list or a branch's value from the host")

    @cached_property
    def _first_users(self) -> dict[Cell, Node]:
        return {cell: node for node in reversed(self.function.nodes) for cell in node.cells}

    def obstacle_of(self, refusal: NeedsHost) -> Obstacle:
        assert refusal.origin is not None
        holders = frozenset(
            n for n in self.function.nodes if any(i.origin == refusal.origin for i in n.walk())
        )
        name, kind, source = refusal.origin
        if any(node.runs is Runs.XLA for node in holders):
            raise errors.UnsupportedError(f"XLA cannot run '{name}' ({kind}): {refusal.reason}", source)
        return Obstacle(holders, f"XLA cannot hold {kind} '{name}': {refusal.reason}")

    def _refuse(self, signature: Signature, refusal: NeedsHost) -> None:
        if len(self._refusals) >= _MOST_SIGNATURES:
            self._refusals.clear()
        self._refusals[signature] = self.obstacle_of(refusal)

    def program(self, on_host: Collection[Node]) -> Body:
        key = frozenset(on_host)
        if key not in self._programs:
            self._programs[key] = self._split(self.function, key)
        return self._programs[key]

    def _run_unknown(self, frame: Frame, signature: Signature, inputs: Sequence[Datum]) -> list[Datum]:
        decision, on_host = self.decide(signature, inputs)
        if decision.way is Way.COMPILED:
            cause, sample = self._cause(inputs), self._variation.sample(inputs)
            try:
                found = self.compiled.compile_and_run(frame, signature, inputs, cause)
            except NeedsHost as refusal:
                self._refuse(signature, refusal)
                return self._run_unknown(frame, signature, inputs)
            profile.note_decision(self._label, decision)
            self._variation.note(sample)
            self._note_compile(cause)
            return found
        profile.note_decision(self._label, decision)
        if len(self._runs) >= _MOST_SIGNATURES:
            self._runs.clear()
        self._runs[signature] = self._runs.get(signature, 0) + 1
        self._history.has_split |= decision.way is Way.SPLIT
        if self.compiled.interface.updated:
            frame.transaction.open()  # Before its first read, so that threads lose no update.
        return self.program(on_host).run(frame, ())

    def _note_uncompiled(self, signature: Signature, inputs: Sequence[Datum]) -> None:
        self._variation.note(self._variation.sample(inputs))
        try:
            self._variation.nodes()
        except NeedsHost as refusal:
            self._refuse(signature, refusal)

    def _cause(self, inputs: Sequence[Datum]) -> str:
        """Why this compile was needed."""
        seen = {
            value.name: f"value {np.asarray(x).tolist()!s:.40}"
            if value in self.compiled.static_inputs
            else f"shape {x.shape}"
            for value, x in zip(self.compiled.inputs, inputs)
        }
        before, self._last_seen = self._last_seen, seen
        changes = [f"'{name}' has {text}" for name, text in seen.items() if before and before[name] != text]
        return ", ".join(changes[:3]) or "first run"

    def _note_compile(self, cause: str) -> None:
        self._history.compiles += 1
        if self._history.compiles == _SHAPES_BEFORE_WARNING and "recompiling" not in self._context.warned:
            self._context.warned.add("recompiling")
            errors.warn(
                f"graphkit has compiled one step {_SHAPES_BEFORE_WARNING} times, because its inputs keep "
                f"changing: now {cause}. Padding to a few fixed sizes avoids that."
            )
