"""Runs one node on the host, with the session's variables, streams and resources."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np

from graphkit.backends.host.kernel import Datum, HostKernel, on_host, typed
from graphkit.backends.native.executor.program import operands_of
from graphkit.compiler import kernels
from graphkit.compiler.ir import Cell, Constant, Function, Node, Origin, Value, is_computed
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Runs
from graphkit.ops.data.common import kept
from graphkit.runtime.confinement import ConfinedKernel, confinement_of
from graphkit.runtime.context import Context
from graphkit.runtime.frame import Frame
from graphkit.runtime.store import uninitialized

_R = TypeVar("_R")


class Callee(Protocol):
    """A function that a kernel calls, such as that of `Dataset.map`."""

    function: Function

    def call(self, args: Sequence[Datum], captured: Mapping[Value, Datum]) -> list[Datum]: ...


class HostBackend(Backend):
    """The `xp` of a kernel that runs on the host."""

    def __init__(self, context: Context, origin: Origin) -> None:
        self.node = origin
        self.session = context.session
        # Set while the variable that the node writes may change in place: it is told the rows first.
        self.before_overwrite: Callable[[np.ndarray], None] | None = None
        self._context = context

    def resource(self, key: Hashable, factory: Callable[[], _R]) -> _R:
        """The session's object for this key, made on first use and closed with the session."""
        return self._context.resources.resource(key, factory)

    def scatter_rows(self, variable: Array, rows: Array, updates: Array, how: str) -> Array:
        if self.before_overwrite is None:
            return self.scatter(variable, rows, updates, how)
        self.before_overwrite(rows)
        return self.scatter_into(variable, rows, updates, how)

    @property
    def deadline(self) -> float | None:
        """The `time.monotonic()` by which this run must end, if there is one."""
        return self._context.clock.deadline


class HostStep:
    def __init__(self, context: Context, node: Node, callees: Mapping[str, Callee]) -> None:
        self.node, self._callees = node, callees
        self.compiles = node.runs is Runs.ANYWHERE and all(x.dtype.kind != "S" for x in node.inputs)
        self._xp = HostBackend(context, node.origin)
        self.kernel = HostKernel(node, self._xp, is_native=context.conditions.engine != "numpy")
        if (reach := node.op.reach_of(node.attrs)) and (limit := confinement_of(context.session.graph)):
            self.kernel = ConfinedKernel(node, self._xp, reach, limit)
        self._captures = operands_of(node)[len(node.inputs) :] if callees else ()
        operands = (*node.inputs, *self._captures)
        self._constants = [value.array if isinstance(value, Constant) else None for value in operands]
        self._computed = [(i, value) for i, value in enumerate(operands) if is_computed(value)]
        cells = [(i, value) for i, value in enumerate(node.inputs) if isinstance(value, Cell)]
        self._variables = [
            (i, cell) for i, cell in cells if cell.is_variable and (i or not node.op.overwrites)
        ]
        self._is_plain = not cells and not callees
        self._draws, self._writes = node.op.state is not None, node.op.writes and node.writes_variables

    def run(self, frame: Frame) -> None:
        args: list[Datum] = self._constants.copy()
        for i, value in self._computed:
            args[i] = frame.values[value]
        frame.values.update(zip(self.node.outputs, self._guarded(self._with_store, frame, args)))

    def call(self, frame: Frame, args: list[Datum]) -> list[Datum]:
        """For the executor, which leaves out a stream. It holds the variables, unless this is an effect."""
        if self._is_plain:
            try:
                if self.node.is_effect:
                    frame.transaction.commit()
                return self.kernel(args, self.node.attrs)
            except Exception as error:
                raise kernels.blame(error, self.node.origin)  # noqa: B904 `blame` sets the cause.
        work = self._with_store if self.node.is_effect else self._with_variables
        return (
            self._guarded(work, frame, [None, *args])[1:] if self._draws else self._guarded(work, frame, args)
        )

    def _guarded(
        self, work: Callable[[Frame, list[Datum]], list[Datum]], frame: Frame, args: list[Datum]
    ) -> list[Datum]:
        try:
            return work(frame, args)
        except Exception as error:
            raise kernels.blame(error, self.node.origin)  # noqa: B904 `blame` sets the cause.

    def _with_store(self, frame: Frame, args: list[Datum]) -> list[Datum]:
        op, store, transaction = self.node.op, frame.store, frame.transaction
        if self.node.is_effect:
            transaction.commit()
        if self._writes:
            name = self.node.inputs[0].name
            transaction.open()
            if op.writes_rows and store.has(name):
                transaction.write(name, store.to_overwrite(name))
                self._xp.before_overwrite = lambda rows: transaction.remember_rows(name, rows)
        try:
            for i, cell in self._variables:
                args[i] = store.read(cell.name) if store.has(cell.name) else None
            found = self._with_variables(frame, args)
        finally:
            self._xp.before_overwrite = None
        if self._writes:
            transaction.write(name, found[0])
        return found

    def _with_variables(self, frame: Frame, args: list[Datum]) -> list[Datum]:
        op, attrs = self.node.op, self.node.attrs
        for i, cell in self._variables:
            if args[i] is None and not op.takes_uninitialized:
                raise uninitialized(cell.name)
        if self._draws:
            (stream,) = self.node.writes
            with frame.store.stream_lock(stream.name):
                args[0] = frame.store.stream(stream)
                found = self.kernel(args, attrs)
                frame.store.streams[stream.name] = found[0]
            return found
        if self._callees:
            count = len(self.node.inputs)
            captured, args = dict(zip(self._captures, map(kept, args[count:]))), args[:count]
            attrs = {**attrs, **{name: _bound(callee, captured) for name, callee in self._callees.items()}}
        if not op.overwrites:
            return self.kernel(args[: len(self.node.inputs)], attrs)
        # The value may be a feed, or another variable's.
        return [np.array(self.kernel([None, *args[1:]], attrs)[0], order="C")]


def _bound(callee: Callee, captured: Mapping[Value, Datum]) -> Callable[..., list[Datum]]:
    """A function with what it captures as that is now. It reads variables when it is called."""
    takes, gives = (
        [value.dtype for value in side] for side in (callee.function.params, callee.function.results)
    )

    def call(*args: Datum) -> list[Datum]:
        pairs = zip(args, takes, strict=True)
        given = [
            x if type(x) is np.ndarray and x.dtype is dtype.numpy else typed(x, dtype) for x, dtype in pairs
        ]
        found = callee.call(given, captured)
        return [x if type(x) is np.ndarray else on_host(x, dtype) for x, dtype in zip(found, gives)]

    vars(call)["captured"] = captured
    vars(call)["draws"] = [cell.name for cell in callee.function.writes if not cell.is_variable]
    return call
