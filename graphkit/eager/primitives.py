"""The template of one op, found by what its call has in common with earlier ones."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.compiler import structure
from graphkit.compiler.ir import Origin
from graphkit.eager.function_graph import FunctionGraph
from graphkit.eager.recent import Recent
from graphkit.eager.templates import Template
from graphkit.eager.tensors import EagerTensor, Handle
from graphkit.graph import errors, evaluation, folding
from graphkit.graph.graph import Graph
from graphkit.graph.registry import OpDef, Spec, Unfit, positions
from graphkit.graph.tensor import Operation
from graphkit.runtime.context import Context

_MOST_TEMPLATES = 4096


class Site(NamedTuple):
    """One call of an op."""

    op: OpDef
    inputs: Sequence[EagerTensor]
    attrs: Mapping[str, Any]
    devices: tuple[Any, ...]
    stream: str = ""  # For a draw.


class Primitive(NamedTuple):
    template: Template
    args: list[int]  # The inputs that it takes as arguments.
    handles: list[int]


def blame(error: errors.OpError, op: OpDef) -> errors.OpError:
    """A template serves many lines of the program."""
    error.op = Origin(op.name, op.name, errors.user_line())
    return error


@functools.lru_cache(_MOST_TEMPLATES)
def _static(op: OpDef, count: int) -> list[int]:
    return positions(op.static, count)


class Primitives:
    def __init__(self, eager: Graph, context: Context) -> None:
        self._eager, self._context = eager, context
        self._known: Recent[Hashable, Primitive] = Recent(_MOST_TEMPLATES)

    def sized(self, site: Site) -> Primitive:
        """For these shapes. It holds the values of sizes and axes, so those must be computed now."""
        op, inputs, attrs, devices, stream = site
        key = [op, devices, stream, *[x.signature for x in inputs]]
        static = _static(op, len(inputs))
        for i in static:
            value = np.asanyarray(inputs[i].computed())
            key.append(tuple(value.flat) if value.dtype.hasobject else value.tobytes())
        return self._found(key, attrs, site, static)

    def open(self, site: Site) -> Primitive:
        """For any shapes and values, if the op's rule allows that. It can only be run by itself."""
        op, inputs, attrs, devices, _ = site
        key = [op, devices, None, *[x.cell if type(x) is Handle else x.dtype.name for x in inputs]]
        try:
            return self._found(key, attrs, site, None)
        except errors.InvalidArgumentError:
            return self.sized(site)

    def _found(
        self, key: list[Any], attrs: Mapping[str, Any], site: Site, static: Sequence[int] | None
    ) -> Primitive:
        first = site.inputs[0] if site.inputs else None
        known = first.templates if type(first) is Handle else self._known
        whole: Hashable = (*key, *attrs.items())
        try:
            found = known.get(whole)
        except TypeError:  # A list or an array among the attributes.
            found = known.get(whole := (*key, structure.frozen(attrs)))
        return found or known.put(whole, self.built(site, static))

    def built(self, site: Site, static: Sequence[int] | None) -> Primitive:
        """`static` is None for an open template."""
        graph = FunctionGraph(self._eager, site.op.name)
        handles = [i for i, x in enumerate(site.inputs) if type(x) is Handle and i not in (static or ())]
        args = [i for i in range(len(site.inputs)) if i not in handles and i not in (static or ())]
        inputs = [
            graph.parameter(Spec(x.dtype, None if static is None and x.dtype.kind != "O" else x.spec.shape))
            if i in args
            else graph.stand_in(x if i in handles else EagerTensor.holding(x.computed(), x.dtype))
            for i, x in enumerate(site.inputs)
        ]
        try:
            with graph.building(devices=site.devices):
                op = graph.add(site.op, inputs, site.attrs)
            specs = [folding.known_spec(x) if i in (static or ()) else x.spec for i, x in enumerate(inputs)]
            op.op_def.infer(specs, op.attrs)  # A graph leaves some complaints for the run.
        except (ValueError, TypeError) as error:
            kind = error.error if isinstance(error, Unfit) else errors.InvalidArgumentError
            raise blame(kind.of(str(error)), site.op) from None
        op.cell = site.stream
        targets = [op] if op.op_def.stateful or not op.outputs else []
        template = Template(
            graph, [inputs[i] for i in args], op.outputs, targets, [inputs[i] for i in handles]
        )
        vars(template)["taped"] = template  # An op's gradient reads only its inputs and outputs.
        if site.devices:
            self._context.devices.place(template.function)
        if static is not None:
            template.check = self._check(op, template, args)
        return Primitive(template, args, handles)

    def _check(
        self, op: Operation, template: Template, args: list[int]
    ) -> Callable[[Sequence[EagerTensor]], None] | None:
        """What raises the op's errors without running it, if it has any and there is such a function."""
        fails, is_lenient = op.op_def.fails, self._context.leniency()
        checked = fails.among([x.dtype for x in op.inputs]) if fails else []
        if not fails or not checked:
            return None
        takes_any = op.op_def.lenient and is_lenient and is_lenient(template.function.nodes[-1])
        if takes_any:
            return lambda given: None
        if (run_check := fails.check) is None or not all(i in args for i in checked):
            return None
        operands = [x.op.attrs["value"] if x.op.type == "Const" else x.spec for x in op.inputs]

        def check(given: Sequence[EagerTensor]) -> None:
            values = operands.copy()
            for i in checked:
                values[i] = np.asarray(given[args.index(i)].computed())
            try:
                run_check(evaluation.NUMPY, *values, **op.attrs)
            except errors.OpError as error:
                raise blame(error, op.op_def) from None

        return check
