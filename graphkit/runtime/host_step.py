"""Runs one node on the host, with the session's variables, streams and resources."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np

from graphkit.backends.host.kernel import Datum, HostKernel, on_host, typed
from graphkit.compiler import kernels
from graphkit.compiler.ir import Cell, Constant, Function, Node, Origin, Value, is_computed
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Runs
from graphkit.ops.data.common import kept
from graphkit.runtime.context import Context
from graphkit.runtime.frame import Frame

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
        return self._context.store.resource(key, factory)

    def scatter_rows(self, variable: Array, rows: Array, updates: Array, how: str) -> Array:
        if self.before_overwrite is None:
            return self.scatter(variable, rows, updates, how)
        self.before_overwrite(rows)
        return self.scatter_into(variable, rows, updates, how)

    @property
    def deadline(self) -> float | None:
        """The `time.monotonic()` by which this run must end, if there is one."""
        return self._context.clock.deadline


def is_effect(node: Node) -> bool:
    """Whether the world may see a node run, or keep it waiting. A run commits its writes before one."""
    return node.op.stateful and node.runs is Runs.HOST


class HostStep:
    def __init__(self, context: Context, node: Node, callees: Mapping[str, Callee]) -> None:
        self._node, self._callees = node, callees
        self._xp = HostBackend(context, node.origin)
        self._kernel = HostKernel(node, self._xp, is_native=context.conditions.engine != "numpy")
        self._constants = [value.array if isinstance(value, Constant) else None for value in node.inputs]
        self._computed = [(i, value) for i, value in enumerate(node.inputs) if is_computed(value)]
        cells = [(i, value) for i, value in enumerate(node.inputs) if isinstance(value, Cell)]
        self._variables = [
            (i, cell) for i, cell in cells if cell.is_variable and (i or not node.op.overwrites)
        ]
        self._is_effect = is_effect(node)
        self._run = (
            self._apply if not node.op.writes else self._write if node.writes_variables else self._draw
        )

    def run(self, frame: Frame) -> None:
        try:
            if self._is_effect:
                frame.transaction.commit()
            found = self._run(frame)
        except Exception as error:
            raise kernels.blame(error, self._node.origin)  # noqa: B904 `blame` sets the cause.
        frame.values.update(zip(self._node.outputs, found))

    def _arguments(self, frame: Frame) -> list[Datum]:
        args: list[Datum] = self._constants.copy()
        for i, value in self._computed:
            args[i] = frame.values[value]
        for i, cell in self._variables:
            if frame.store.has(cell.name) or not self._node.op.takes_uninitialized:
                args[i] = frame.store.read(cell.name)
        return args

    def _apply(self, frame: Frame) -> list[Datum]:
        attrs = self._node.attrs
        if self._callees:
            attrs = {**attrs, **{name: _bound(callee, frame) for name, callee in self._callees.items()}}
        return self._kernel(self._arguments(frame), attrs)

    def _draw(self, frame: Frame) -> list[Datum]:
        (stream,), args = self._node.writes, self._arguments(frame)
        with frame.store.stream_lock(stream.name):
            args[0] = frame.store.stream(stream)
            found = self._kernel(args, self._node.attrs)
            frame.store.streams[stream.name] = found[0]
        return found

    def _write(self, frame: Frame) -> list[Datum]:
        op, name, transaction = self._node.op, self._node.inputs[0].name, frame.transaction
        transaction.open()
        if op.writes_rows and frame.store.is_private(name):
            self._xp.before_overwrite = lambda rows: transaction.remember_rows(name, rows)
        try:
            found = self._apply(frame)
        finally:
            self._xp.before_overwrite = None
        if op.overwrites:  # The value may be a feed, or another variable's.
            found[0] = np.array(found[0], order="C")
        transaction.write(name, found[0])
        return found


def _bound(callee: Callee, frame: Frame) -> Callable[..., list[Datum]]:
    """A function with what it captures as that is now. It reads variables when it is called."""
    function = callee.function
    captured = {value: kept(frame.values[value]) for value in function.captures if is_computed(value)}

    def call(*args: Datum) -> list[Datum]:
        given = [typed(arg, param.dtype) for arg, param in zip(args, function.params, strict=True)]
        return [on_host(x, value.dtype) for x, value in zip(callee.call(given, captured), function.results)]

    return call
