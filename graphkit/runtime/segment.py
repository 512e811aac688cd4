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
from graphkit.runtime.padded import Fit, PaddedFunction
from graphkit.runtime.policy import Decision, Way
from graphkit.runtime.store import uninitialized

_SHAPES_BEFORE_WARNING = 12
_MOST_SIGNATURES = 4096


class Obstacle(NamedTuple):
    """What XLA cannot take, and why."""

    nodes: frozenset[Node]
    reason: str


class Choice(NamedTuple):
    decision: Decision
    on_host: frozenset[Node] = frozenset()
    fit: Fit | None = None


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
        self._padded = PaddedFunction(self.compiled, context.conditions)
        self._unpadded: Obstacle | None = None  # The nodes that cannot be padded, once that is known.
        self._programs: dict[frozenset[Node], Body] = {}
        self._tallies: dict[Signature, policy.Tally] = {}  # Of those that have no program of their own.
        self._ahead: dict[Signature, object] = {}  # Holds the programs that are compiled before their turn.
        self._refusals: dict[Signature, Obstacle] = {}
        self.for_host = frozenset(node for node in self.function.nodes if node.runs is not Runs.XLA)
        self._size = sum(1 for _ in self.function.walk())
        self._may_wait = bool(self.for_host) and self.compiled.device is None
        self._label = f"{len(self.function.nodes)} nodes up to '{node.origin.name}'"
        self._last_seen: dict[str, str] = {}

    def run(self, frame: Frame) -> None:
        inputs = [frame.values[value] for value in self.compiled.inputs]
        signature = self.compiled.signature(inputs)
        found = self.compiled.run_if_known(frame, signature, inputs)
        if found is None:
            found = self._run_unknown(frame, signature, inputs)
        frame.values.update(zip(self.node.outputs, found))

    def decide(self, signature: Signature, inputs: Sequence[Datum]) -> Choice:
        """How to run with a signature that has no program of its own."""
        conditions, history, heavy = self._context.conditions, self._history, self.compiled.heavy
        tally = self._tallies.get(signature) or policy.Tally()
        waiting = self._may_wait and policy.before_compiling(conditions, heavy, history, tally, self._size)
        if waiting and (
            conditions.is_on_cpu
            or not policy.stays_on_device(conditions, history, self.compiled.bytes_on_device(inputs))
        ):
            return Choice(waiting, self.for_host)
        obstacle, fit = self._refusals.get(signature) or self.obstacle(inputs), None
        if not obstacle and policy.pads(conditions, history, tally):
            if self._unpadded:
                nodes = self._unpadded.nodes
                obstacle = (
                    self._unpadded
                    if nodes <= self.for_host and policy.may_split_off(conditions, nodes)
                    else None
                )
            else:
                try:
                    fit = self._padded.fit(signature, inputs)
                except NeedsHost as refusal:
                    obstacle = self._refuse(signature, refusal)
        if obstacle:
            return Choice(Decision(Way.SPLIT, obstacle.reason), obstacle.nodes)
        if fit:
            return Choice(policy.PADDED, fit=fit)
        return Choice(policy.BESIDE_OPERANDS if waiting else policy.compiling(conditions, heavy, tally))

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

    def _holders(self, refusal: NeedsHost) -> Obstacle:
        origins, (name, kind, _) = set(refusal.origins), refusal.origins[0]
        holders = frozenset(n for n in self.function.nodes if any(i.origin in origins for i in n.walk()))
        return Obstacle(holders, f"XLA cannot hold {kind} '{name}': {refusal.reason}")

    def obstacle_of(self, refusal: NeedsHost) -> Obstacle:
        obstacle, (name, kind, source) = self._holders(refusal), refusal.origins[0]
        if not obstacle.nodes <= self.for_host:
            raise errors.UnsupportedError(f"XLA cannot run '{name}' ({kind}): {refusal.reason}", source)
        return obstacle

    def _refuse(self, signature: Signature, refusal: NeedsHost) -> Obstacle:
        if len(self._refusals) >= _MOST_SIGNATURES:
            self._refusals.clear()
        return self._refusals.setdefault(signature, self.obstacle_of(refusal))

    def program(self, on_host: Collection[Node]) -> Body:
        key = frozenset(on_host)
        return self._programs.get(key) or self._programs.setdefault(key, self._split(self.function, key))

    def _run_unknown(self, frame: Frame, signature: Signature, inputs: Sequence[Datum]) -> list[Datum]:
        decision, on_host, fit = self.decide(signature, inputs)
        if decision.way is Way.COMPILED:
            found = self._compile(frame, signature, inputs)
        elif fit:
            found = self._pad(frame, signature, inputs, fit)
        else:
            tally = self._count(signature)
            if decision.way is Way.HOST:
                self._look_ahead(frame, signature, inputs, tally)
            found = self._interpret(frame, tally, on_host)
        if found is None:
            return self._run_unknown(frame, signature, inputs)
        profile.note_decision(self._label, decision)
        return found

    def _look_ahead(
        self, frame: Frame, signature: Signature, inputs: Sequence[Datum], tally: policy.Tally
    ) -> None:
        is_due = policy.compiles_ahead(self._context.conditions, self._history, tally, self._size)
        if is_due and signature not in self._ahead and not self.obstacle(inputs):
            self._ahead[signature] = self.compiled.compile_ahead(frame, inputs)

    def _count(self, signature: Signature) -> policy.Tally:
        if len(self._tallies) >= _MOST_SIGNATURES:
            self._tallies.clear()
        tally = self._tallies.get(signature) or self._tallies.setdefault(signature, policy.Tally())
        tally.runs += 1
        self._history.runs += 1
        return tally

    def _interpret(self, frame: Frame, tally: policy.Tally, on_host: frozenset[Node]) -> list[Datum]:
        if self.compiled.interface.updated:
            frame.transaction.open()  # Before its first read, so that threads lose no update.
        frame.saving = -policy.PER_COMPILED_CALL
        found = self.program(on_host).run(frame, ())
        tally.saving += frame.saving
        return found

    def _pad(
        self, frame: Frame, signature: Signature, inputs: Sequence[Datum], fit: Fit
    ) -> list[Datum] | None:
        try:
            found = self._padded.run(frame, fit, inputs, "" if fit.program.binding else self._cause(inputs))
        except NeedsHost as refusal:
            self._unpadded = self._holders(refusal)
            return None
        self._count(signature)
        return found

    def _compile(self, frame: Frame, signature: Signature, inputs: Sequence[Datum]) -> list[Datum] | None:
        cause, arguments = self._cause(inputs), self._padded.arguments(inputs)
        try:
            found = self.compiled.compile_whole(frame, signature, inputs, cause)
        except NeedsHost as refusal:
            self._refuse(signature, refusal)
            return None
        self._padded.note(arguments)
        self._programs.clear()  # They hold weights that they have prepared.
        self._history.compiles += 1
        if self._history.compiles == _SHAPES_BEFORE_WARNING and "recompiling" not in self._context.warned:
            self._context.warned.add("recompiling")
            errors.warn(
                f"graphkit has compiled one step {_SHAPES_BEFORE_WARNING} times, because its inputs keep "
                f"changing: now {cause}. Padding to a few fixed sizes avoids that."
            )
        return found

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
