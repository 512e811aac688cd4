"""Calls of templates: each goes to its thread's trace, and to the tapes that are recording."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from functools import partial

from graphkit.eager.runner import Runner
from graphkit.eager.tape import Backward, Entry, Tape
from graphkit.eager.templates import Cotangent, Template, from_parts, parts_of
from graphkit.eager.tensors import EagerTensor, Handle
from graphkit.eager.trace import Stream, Trace
from graphkit.graph.tensor import Tensor, Unit
from graphkit.runtime import policy


class Calls(threading.local):
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._trace = Trace(runner)
        self.tapes: list[Tape] = []

    @property
    def trace(self) -> Trace:
        if self._trace.has_started:
            self._trace = Trace(self._runner)
        return self._trace

    def flush(self) -> None:
        """Run all that this thread has recorded."""
        if self._trace.calls:
            self._trace.run()

    def end_step(self) -> None:
        """Where a training loop's step may have ended: it has, if variables were written."""
        if self._trace.writes and not self.tapes:
            self.flush()

    def settle(self, handles: Sequence[Handle]) -> None:
        """Before something other than a trace reads or writes variables."""
        for handle in handles:
            if handle.user is not None and not handle.user.has_started:
                handle.user.run()

    def call(
        self,
        template: Template,
        args: Sequence[EagerTensor],
        handles: Sequence[Handle] = (),
        unit: Unit | None = None,
        stream: Stream | None = None,
    ) -> list[EagerTensor]:
        tapes = self.following(args, handles) if self.tapes and template.is_differentiable else None
        if not tapes:
            return self._record(template, args, handles, unit, stream)
        taped = template.taped
        outputs = self._record(taped, args, handles, unit, stream)
        self.note(tapes, taped, args, handles, outputs)
        return outputs if taped is template else outputs[: len(template.outputs)]

    def _record(
        self,
        template: Template,
        args: Sequence[EagerTensor],
        handles: Sequence[Handle],
        unit: Unit | None,
        stream: Stream | None,
    ) -> list[EagerTensor]:
        if template.check is not None:
            template.check(args)
        trace, is_alone = self._trace, template.runs_alone
        if trace.calls and (
            is_alone  # So that its error takes no earlier result with it.
            or policy.ends_trace(
                len(trace.calls), trace.input_bytes, trace.calls[0][0] is template, bool(self.tapes)
            )
        ):
            self.flush()
        while (outputs := self.trace.record(template, args, handles, unit, stream)) is None:
            pass
        if is_alone:
            self._trace.run()
        return outputs

    # Tapes

    def following(self, args: Sequence[Tensor], read: Sequence[Handle]) -> list[Tape]:
        inputs = [*args, *read] if read else args
        return [tape for tape in self.tapes if tape.follows(inputs, read)]

    def note(
        self,
        tapes: Sequence[Tape],
        template: Template,
        args: Sequence[Tensor],
        handles: Sequence[Handle],
        outputs: Sequence[Tensor],
    ) -> None:
        entry = Entry([*args, *handles], outputs, partial(self._backward, template))
        for tape in tapes:
            tape.note(entry)

    def note_custom(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], backward: Backward) -> None:
        """New tensors whose gradient is a function of the caller's."""
        handles = [x for x in inputs if isinstance(x, Handle)]
        for tape in self.following([x for x in inputs if not isinstance(x, Handle)], handles):
            tape.note(Entry(inputs, outputs, backward))

    def _backward(
        self, forward: Template, entry: Entry, given: list[Cotangent], wanted: list[bool]
    ) -> list[Cotangent]:
        parts, count = list(map(parts_of, given)), len(forward.params)
        template, spans = forward.gradient(parts, wanted)
        args = [*entry.inputs[:count], *entry.outputs, *[part for held in parts for part in held]]
        if template.passed_on is not None:
            found = [args[i] for i in template.passed_on]
        else:
            found = self.call(template, args, entry.inputs[count:])  # type: ignore[arg-type,assignment]
        return [from_parts(found[span]) for span in spans]

    @contextlib.contextmanager
    def recording(self, tapes: list[Tape]) -> Iterator[None]:
        """Only these tapes record in the block."""
        before, self.tapes = self.tapes, tapes
        try:
            yield
        finally:
            self.tapes = before
