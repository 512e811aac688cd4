"""Runs traces: call by call at first, and by a plan once their structure has come again."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from graphkit.backends.host.kernel import Datum
from graphkit.compiler import pipeline
from graphkit.compiler.ir import Function
from graphkit.eager.families import Family, Form, key_of
from graphkit.eager.inlining import Structure
from graphkit.eager.recent import Recent
from graphkit.eager.templates import Template
from graphkit.eager.tensors import EagerTensor
from graphkit.graph import evaluation
from graphkit.graph.graph import Graph
from graphkit.graph.registry import Runs
from graphkit.runtime import lifetime, policy
from graphkit.runtime.compiled import exact
from graphkit.runtime.frame import Frame
from graphkit.runtime.plan import FunctionPlan
from graphkit.runtime.program import Program
from graphkit.runtime.session import Session

_MOST_STRUCTURES, _MOST_FAMILIES = 256, 128


class _Plan(NamedTuple):
    form: Form
    call: Callable[[list[Datum]], list[Datum]]


class _Member(NamedTuple):
    """A structure that has come before. It keeps its plan when the family's must become more general."""

    family: Family
    plan: _Plan | None = None
    constants: Sequence[Datum] = ()


class Runner(Session):
    """The session that owns all eager variables and resources."""

    def __init__(self, config: object) -> None:
        super().__init__(graph=Graph(), config=config)
        self._members: Recent[Hashable, _Member] = Recent(_MOST_STRUCTURES)
        self._families: Recent[Hashable, Family] = Recent(_MOST_FAMILIES)
        self.context = self.context.given(is_eager=True)
        self.dropped_cells: list[str] = []  # Finalizers may run anywhere, so they only leave notes.
        self.dropped_resources: list[object] = []

    def after_fork(self) -> None:
        super().after_fork()
        self._members, self._families = Recent(_MOST_STRUCTURES), Recent(_MOST_FAMILIES)

    def free(self) -> None:
        store = self.context.store
        while self.dropped_resources:
            store.drop_resource(self.dropped_resources.pop())
        if self.dropped_cells:
            with store.lock:
                cells = {self.dropped_cells.pop() for _ in range(len(self.dropped_cells))}
                store.drop(cells)
            # A plan may hold weights that it has prepared.
            self._families.discard(lambda family: not cells.isdisjoint(family.cells))
            self._members.discard(lambda member: not cells.isdisjoint(member.family.cells))

    def call(self, template: Template, args: Sequence[Datum]) -> list[Datum]:
        """In NumPy."""
        return (template.program or self._program(template, False)).call(args)

    def call_once(self, template: Template) -> list[Datum]:
        """For a node whose functions go on running later, as a dataset's do, and so need the executor."""
        return Program(self.context.for_input(), self._function(template)).call([])

    def _function(self, template: Template) -> Function:
        context = self.context
        context.devices.place(template.function)
        return pipeline.run(template.function, pipeline.common(context.bfloat16, context.leniency()))

    def _program(self, template: Template, is_native: bool) -> Program:
        context = self.context.given(has_executor=is_native and self.context.conditions.has_executor)
        function = self._function(template)
        on_host = [node for node in function.nodes if node.runs is not Runs.XLA]
        template.program = Program(context.given(is_on_cpu=True, engine="native"), function, on_host)
        return template.program

    def run_trace(self, structure: Structure, inputs: Sequence[EagerTensor]) -> Sequence[Datum]:
        thread = threading.get_ident()
        lifetime.running.append(thread)
        try:
            lifetime.leave_if_exiting()
            data = [tensor.datum for tensor in inputs]
            member = self._members.get(structure.key())
            if member is None or member.plan is None or not member.plan.form.fits(data):
                with self._planning:
                    member = self._planned(structure, inputs, member or self._admitted(structure, inputs))
            if member.plan is None:
                return self._call_each(structure, data)
            form, call = member.plan
            return exact(call([*[data[i] for i in form.inputs], *member.constants]))
        finally:
            lifetime.running.remove(thread)

    def _admitted(self, structure: Structure, inputs: Sequence[EagerTensor]) -> _Member:
        key = key_of(structure, inputs)
        family = self._families.get(key) or self._families.put(key, Family(structure, inputs))
        family.admit(structure, inputs)
        return self._members.put(structure.key(), _Member(family))

    def _planned(self, structure: Structure, inputs: Sequence[EagerTensor], member: _Member) -> _Member:
        family, calls = member.family, structure.calls
        family.count([tensor.datum for tensor in inputs])
        if family.plan is None:
            work = sum(template.multiply_adds for template, _, _ in calls)
            is_function = len(calls) == 1 and calls[0][0].is_function
            if not policy.plans_trace(self.context.conditions, family.runs, len(calls), work, is_function):
                return self._members.put(structure.key(), _Member(family))
            if not policy.holds_literals(family.runs, family.surprises):
                family.literals = {}
            form = family.form(structure, inputs)
            family.plan = _Plan(
                form, FunctionPlan(self.context, form.function, f"{len(calls)} eager calls").call
            )
        return self._members.put(
            structure.key(), _Member(family, family.plan, family.plan.form.constants_of(structure))
        )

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
        frame = Frame(self.context.store, {})
        try:
            with evaluation.arithmetic():
                for template, slots, made, spent in reversed(steps):
                    program = template.program or self._program(template, True)
                    values.update(zip(made, program.run(frame, [values[slot] for slot in slots])))
                    frame.transaction.commit()
                    for slot in spent:
                        del values[slot]
        except BaseException as error:
            frame.transaction.abort(error)
            raise
        return [values[slot] for slot in structure.results]
