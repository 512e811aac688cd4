"""The arguments of a compiled program, from a session's store."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import jax
import numpy as np

from graphkit.backends.host.kernel import Datum
from graphkit.backends.xla import deadlines
from graphkit.backends.xla.executable import HIDDEN_ZERO, Arguments
from graphkit.compiler.ir import Cell, Constant
from graphkit.compiler.passes.poll_deadline import DEADLINE
from graphkit.compiler.passes.thread_state import Interface
from graphkit.graph import dtypes
from graphkit.runtime.context import Context
from graphkit.runtime.placement import Placement

_ZERO = Constant(HIDDEN_ZERO, dtypes.float32)


class Operands:
    """Brings a program's variables, constants, inputs and streams to its devices."""

    def __init__(
        self, context: Context, interface: Interface, placement: Placement, placed: dict[Constant, Datum]
    ) -> None:
        self.context, self.interface, self.placement, self._placed = context, interface, placement, placed
        self._shapes = {
            cell.name: context.store.shape(cell.name) for cell in (*interface.updated, *interface.read)
        }

    def variables(self) -> tuple[list[jax.Array], list[jax.Array]] | None:
        """The first two `Arguments`, or None if a variable has changed shape. The caller holds the lock."""
        interface, placement = self.interface, self.placement
        values = self.context.store.values if self._shapes else {}
        for name, shape in self._shapes.items():
            if name not in values or values[name].shape != shape:
                return None
            values[name] = getattr(values[name], "source", values[name])  # If the executor has only read it.
            if not isinstance(values[name], jax.Array):
                values[name] = placement.put(np.asarray(values[name]))
        updated, read = (placement.gather([values[cell.name] for cell in cells]) for cells in interface[:2])
        for constant in (*interface.lifted, _ZERO):
            if constant not in self._placed:
                self._placed[constant] = placement.put(constant.array)
            read.append(self._placed[constant])
        return updated, read

    def inputs(self, given: Sequence[Datum]) -> Sequence[Datum]:
        """The last of the `Arguments`. The caller holds the streams' locks."""
        return self.placement.deal([*given, *map(self._stream, self.interface.streams)])

    def samples(self, given: Sequence[Datum]) -> Arguments:
        """Arguments to trace with."""
        with self.context.store.lock if self._shapes else contextlib.nullcontext():
            variables = self.variables()
        assert variables is not None
        return *variables, self.inputs(given)

    def _stream(self, cell: Cell) -> Datum:
        if cell is DEADLINE:
            return deadlines.start(self.context.clock.remaining())
        return self.context.store.stream(cell)
