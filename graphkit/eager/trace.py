"""The calls that one thread has made and that have not run yet."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence

import numpy as np

from graphkit.eager.inlining import Call, Structure
from graphkit.eager.runner import Runner
from graphkit.eager.templates import Template
from graphkit.eager.tensors import EagerTensor, Handle
from graphkit.graph import errors
from graphkit.graph.tensor import Unit

Stream = tuple[str, np.ndarray | None]
"""The name of a stream that serves one draw of a trace, and its state if a seed decides that."""


class Trace:
    def __init__(self, runner: Runner) -> None:
        self.calls: list[Call] = []
        self.streams: dict[str, np.ndarray | None] = {}
        self.input_bytes = 0
        self.writes = False
        self.has_started = False
        self._runner = runner
        self._lock = threading.RLock()  # Another thread runs it if that needs one of its results.
        self._inputs: dict[EagerTensor, int] = {}
        self._outputs: list[weakref.ref[EagerTensor]] = []
        self._slots = 0
        self._handles: list[Handle] = []  # A variable must outlive the calls that use it.
        self._units: dict[Unit, tuple[str, int]] = {}
        self._failure: str | None = None

    def record(
        self,
        template: Template,
        args: Sequence[EagerTensor],
        handles: Sequence[Handle],
        unit: Unit | None,
        stream: Stream | None,
    ) -> list[EagerTensor] | None:
        """The call's results. None if another thread has run this trace meanwhile."""
        for x in args:
            if x.trace is not self and (trace := x.trace) is not None:
                trace.run()
        for handle in handles:
            if (trace := handle.user) is not self:
                if trace is not None and not trace.has_started:
                    trace.run()
                handle.user = self
                self._handles.append(handle)
        with self._lock:
            if self.has_started:
                return None
            slots = tuple([x.slot if x.trace is self else self._input(x) for x in args])
            tag = unit and self._units.setdefault(unit, (unit.kind, len(self._units)))
            outputs, slot = [], self._slots
            for spec, signature in template.outputs:
                outputs.append(tensor := EagerTensor(spec, signature))
                tensor.trace, tensor.slot = self, slot
                self._outputs.append(weakref.ref(tensor))
                slot += 1
            self._slots = slot
            self.calls.append((template, slots, tag))
            if template.writes:
                self.writes = True
            if stream is not None:
                self.streams[stream[0]] = stream[1]
        return outputs

    def _input(self, tensor: EagerTensor) -> int:
        slot = self._inputs.get(tensor)
        if slot is None:
            slot = self._inputs[tensor] = ~len(self._inputs)
            self.input_bytes += getattr(tensor.datum, "nbytes", 0)
        return slot

    def run(self) -> None:
        with self._lock:
            if self._failure is not None:
                raise errors.FailedPreconditionError.of(
                    f"This tensor has no value, as the ops that were to compute it ended in {self._failure}"
                )
            if self.has_started:
                return
            self.has_started = True
            try:
                self._run()
            except BaseException as error:
                self._failure = f"{type(error).__name__}: {error}"
                raise
            finally:
                self.calls, self._inputs, self._outputs, self._handles, self._units = [], {}, [], [], {}

    def _run(self) -> None:
        runner = self._runner
        runner.free()
        if not self.calls:
            return
        alive = [tensor for reference in self._outputs if (tensor := reference()) is not None]
        alive = [tensor for tensor in alive if tensor.slot < self._slots]  # Ctrl-C may have cut a call short.
        for name, state in self.streams.items():
            if state is not None:
                runner.context.store.streams[name] = state
        structure = Structure(tuple(self.calls), tuple([tensor.slot for tensor in alive]))
        for tensor, datum in zip(alive, runner.run_trace(structure, list(self._inputs))):
            tensor.settle(datum)
