"""Runs traces: call by call at first, and by a plan once their structure has come again."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphkit.backends.host.kernel import Datum
from graphkit.compiler import pipeline
from graphkit.compiler.ir import Constant, TensorType, Value
from graphkit.eager.inlining import Structure, inlined
from graphkit.eager.recent import Recent
from graphkit.eager.templates import Template
from graphkit.eager.tensors import EagerTensor
from graphkit.graph.graph import Graph
from graphkit.runtime import lifetime, policy
from graphkit.runtime.compiled import exact
from graphkit.runtime.plan import FunctionPlan
from graphkit.runtime.program import Program
from graphkit.runtime.session import Session

_MOST_STRUCTURES = 256
_LARGEST_LITERAL = 4  # Elements.


@dataclass
class _Repeat:
    """What is known of a structure."""

    literals: dict[int, bytes]  # The small inputs that have always had one value, which a plan holds.
    runs: int = 0
    plans: int = 0
    plan: tuple[FunctionPlan, list[int]] | None = None  # With the input for each of its parameters.


class Runner(Session):
    """The session that owns all eager variables and resources."""

    def __init__(self, config: object) -> None:
        super().__init__(graph=Graph(), config=config)
        self._repeats: Recent[Structure, _Repeat] = Recent(_MOST_STRUCTURES)
        self._op_by_op = self.context.given(is_input=True, has_executor=False)
        self.dropped_cells: list[str] = []  # Finalizers may run anywhere, so they only leave notes.
        self.dropped_resources: list[object] = []

    def after_fork(self) -> None:
        super().after_fork()
        self._repeats = Recent(_MOST_STRUCTURES)

    def free(self) -> None:
        store = self.context.store
        while self.dropped_resources:
            store.drop_resource(self.dropped_resources.pop())
        while self.dropped_cells:
            with store.lock:
                store.drop(self.dropped_cells.pop())

    def call(self, template: Template, args: Sequence[Datum]) -> list[Datum]:
        if template.program is None:
            self.context.devices.place(template.function)
            passes = pipeline.common(self.context.bfloat16, self.context.leniency())
            template.program = Program(self._op_by_op, pipeline.run(template.function, passes))
        return template.program.call(args)

    def run_trace(self, structure: Structure, inputs: Sequence[EagerTensor]) -> Sequence[Datum]:
        thread = threading.get_ident()
        lifetime.running.append(thread)
        try:
            lifetime.leave_if_exiting()
            data = [tensor.datum for tensor in inputs]
            repeat = self._repeat(structure, data)
            plan = repeat.plan or self._plan(structure, inputs, repeat)
            if plan is None:
                return self._call_each(structure, data)
            return exact(plan[0].call([data[i] for i in plan[1]]))
        finally:
            lifetime.running.remove(thread)

    def _repeat(self, structure: Structure, data: Sequence[Datum]) -> _Repeat:
        repeat = self._repeats.get(structure)
        if repeat is None:
            repeat = _Repeat({i: x.tobytes() for i, x in enumerate(data) if _is_small(x)})
            self._repeats.put(structure, repeat)
        same = {i: x for i, x in repeat.literals.items() if _is_small(data[i]) and data[i].tobytes() == x}
        if len(same) < len(repeat.literals):
            repeat.literals, repeat.plan = same, None
        repeat.runs += 1
        return repeat

    def _plan(
        self, structure: Structure, inputs: Sequence[EagerTensor], repeat: _Repeat
    ) -> tuple[FunctionPlan, list[int]] | None:
        has_function = any(template.is_function for template, _, _ in structure.calls)
        if not policy.plans_trace(self.context.conditions, repeat.runs, has_function):
            return None
        if not policy.holds_literals(repeat.runs, repeat.plans):
            repeat.literals = {}
        values = [
            Constant(x.datum, x.dtype) if i in repeat.literals else Value(TensorType(x.dtype, x.spec.shape))
            for i, x in enumerate(inputs)
        ]
        function, place = inlined(structure, values), {value: i for i, value in enumerate(values)}
        plan = FunctionPlan(self.context, function, f"{len(structure.calls)} eager calls")
        repeat.plan = plan, [place[param] for param in function.params]
        repeat.plans += 1
        return repeat.plan

    def _call_each(self, structure: Structure, data: Sequence[Datum]) -> list[Datum]:
        needed, steps = set(structure.results), []
        end = sum(len(template.outputs) for template, _, _ in structure.calls)
        for template, slots, _ in reversed(structure.calls):
            made = range(end - len(template.outputs), end)
            end = made.start
            if template.targets or not needed.isdisjoint(made):
                steps.append((template, slots, made, {*slots, *made} - needed))
                needed.update(slots)
        values = {~i: datum for i, datum in enumerate(data)}
        for template, slots, made, spent in reversed(steps):
            values.update(zip(made, self.call(template, [values[slot] for slot in slots])))
            for slot in spent:
                del values[slot]
        return [values[slot] for slot in structure.results]


def _is_small(datum: Datum) -> bool:
    return type(datum) is np.ndarray and datum.size <= _LARGEST_LITERAL and not datum.dtype.hasobject
