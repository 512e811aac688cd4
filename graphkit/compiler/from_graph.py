"""The live part of a graph as a Function. No later stage reads an Operation or a Tensor."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from graphkit.compiler.ir import (
    TOKEN,
    Cell,
    Constant,
    Dim,
    Function,
    Node,
    Origin,
    TensorType,
    Undefined,
    Value,
)
from graphkit.compiler.passes.order import order
from graphkit.compiler.primitives import COND, NO_OP, WHILE
from graphkit.compiler.prune import Live
from graphkit.graph import dtypes, errors
from graphkit.graph.registry import OpDef, Spec
from graphkit.graph.tensor import Operation, Region, Tensor, variable_written

_STREAM = TensorType(dtypes.uint64, (3,))


def from_graph(
    feeds: Sequence[Tensor], fetches: Sequence[Tensor], targets: Sequence[Operation] = ()
) -> Function:
    """A function with a parameter per feed and a result per fetch, which also runs the targets."""
    return order(_Importer(Live([*fetches, *targets], feeds), targets).function(None, feeds, fetches))


def _type_of(tensor: Tensor) -> TensorType:
    shape = tensor.spec.shape
    if shape is not None and None in shape:
        shape = tuple(Dim() if size is None else size for size in shape)
    return TensorType(tensor.dtype, shape)


@functools.cache
def _with_stream(op: OpDef) -> OpDef:
    """A random op as one that writes: its stream is its first input and its first output."""

    def rule(stream: Spec, *inputs: Spec, **attrs: Any) -> list[Spec]:
        return [stream.like(stream.shape), *op.infer(inputs, attrs)]

    return replace(op, rule=rule, writes=True, static=[i + 1 for i in op.static])


class _Importer:
    def __init__(self, live: Live, targets: Iterable[Operation]) -> None:
        self._live = live
        self._values: dict[Tensor, Value] = {}
        self._waits = {op: waits for op in live.ops if (waits := self._waits_of(op))}
        awaited = {*targets, *(op for waits in self._waits.values() for op in waits)}
        self._tokens = {op: Value(TOKEN) for op in awaited if self._has_node(op)}

    def _has_node(self, op: Operation) -> bool:
        """A constant that has control inputs leaves a NoOp behind, for which its users wait."""
        if op.built.type == "Const":
            return op in self._live.ops and bool(op.built.control_inputs)
        return op in self._live.ops and op.built.type not in ("VariableV2", "Parameter")

    def _waits_of(self, op: Operation) -> list[Operation]:
        op = op.built
        used = [*op.inputs[: op.arity], *(tensor for region in op.regions for tensor in region.results)]
        makers = [tensor.op for tensor in map(self._live.resolve, used) if tensor not in self._live.feeds]
        # An assignment to the result of another one takes the variable, and so must wait for that result.
        chained = makers[:1] if op.op_def.writes else []
        constants = [maker for maker in makers if maker.built.type == "Const"]
        return [other for other in (*op.control_inputs, *chained, *constants) if self._has_node(other)]

    def _value(self, tensor: Tensor) -> Value:
        tensor = self._live.resolve(tensor)
        if tensor not in self._values:
            self._values[tensor] = self._new_value(tensor)
        return self._values[tensor]

    def _new_value(self, tensor: Tensor) -> Value:
        op, is_fed = tensor.op.built, tensor in self._live.feeds
        if op.type == "Const" and not is_fed:
            return Constant(op.attrs["value"], tensor.dtype)
        if op.type == "VariableV2" and not is_fed:
            return Cell(_type_of(tensor), op.cell or op.name)
        return Value(_type_of(tensor), tensor.name)

    def _outputs(self, tensors: Iterable[Tensor]) -> tuple[Value, ...]:
        """An output that is fed, or that stands for another tensor, gets a value that nothing uses."""
        live = self._live
        return tuple(
            self._value(t) if t in live.tensors and t not in live.feeds else Value(_type_of(t), t.name)
            for t in tensors
        )

    def function(
        self, region: Region | None, params: Iterable[Tensor], results: Iterable[Tensor | Value]
    ) -> Function:
        ops = sorted(filter(self._has_node, self._live.by_region[region]), key=lambda op: op._id)
        # A tensor that is fed twice takes the later value.
        params = list(params)
        last = {tensor: i for i, tensor in enumerate(params)}
        return Function(
            tuple(self._value(t) if last[t] == i else Value(_type_of(t)) for i, t in enumerate(params)),
            tuple(map(self._node, ops)),
            tuple(result if isinstance(result, Value) else self._value(result) for result in results),
        )

    def _node(self, op: Operation) -> Node:
        definition, attrs = op.op_def, {k: v for k, v in op.attrs.items() if not isinstance(v, Region)}
        inputs: list[Tensor] = op.built.inputs[: op.arity]
        outputs = op.outputs
        regions: dict[str, Function] = {}
        if definition is WHILE:
            inputs, outputs, regions = self._loop(op)
        elif definition is COND:
            outputs, regions = self._branches(op)
        elif op.built.type == "Const":
            definition, attrs, outputs = NO_OP, {}, []
        elif op.regions:
            named = {name: region for name, region in op.attrs.items() if isinstance(region, Region)}
            regions = {name: self.function(r, r.params, r.results) for name, r in named.items()}
        arguments, results = tuple(map(self._value, inputs)), self._outputs(outputs)
        if definition.writes:
            arguments = self._variable(op), *arguments[1:]
        if definition.state is not None:
            # The seeds only start the stream, so nodes that differ in them share their code.
            start = functools.partial(definition.state, attrs)
            arguments = Cell(_STREAM, op.cell or op.name, start), *arguments
            attrs = {**attrs, "seed": 0, "seed2": 0}
            definition, results = _with_stream(definition), (Value(_STREAM), *results)
        return Node(
            definition,
            arguments,
            results,
            attrs,
            Origin(op.name, op.type, op.source),
            regions,
            tuple(self._tokens[other] for other in self._awaited_by(op) if other.region is op.region),
            self._tokens.get(op),
            op.device,
            op.unit,
            op.gradient is not None,
        )

    def _awaited_by(self, op: Operation) -> Iterable[Operation]:
        """What a node waits for, and what the nodes in its regions do."""
        found = dict.fromkeys(self._waits.get(op, ()))
        for region in op.regions:
            for inner in self._live.by_region[region]:
                found.update(dict.fromkeys(self._awaited_by(inner)))
        return found

    def _variable(self, op: Operation) -> Value:
        variable = variable_written(op.built.inputs[0])
        if variable is None or variable in self._live.feeds:
            raise errors.InvalidArgumentError.of("Only a variable that is not fed can be assigned to.", op)
        return self._value(variable)

    def _loop(self, op: Operation) -> tuple[list[Tensor], list[Tensor], dict[str, Function]]:
        cond, body, live = op.attrs["cond"], op.attrs["body"], self._live.tensors
        carried = [i for i in range(op.arity) if op.outputs[i] in live]
        taped = {inner: outer for inner, outer in body.exposed.items() if outer in live}
        following = [*(body.results[i] for i in carried), *taped]
        regions = {
            "cond": self.function(cond, [cond.params[i] for i in carried], cond.results),
            "body": self.function(body, [body.params[i] for i in carried], following),
        }
        outputs = [*(op.outputs[i] for i in carried), op.outputs[op.arity], *taped.values()]
        return [op.inputs[i] for i in carried], outputs, regions

    def _branches(self, op: Operation) -> tuple[list[Tensor], dict[str, Function]]:
        outputs, regions = [tensor for tensor in op.outputs if tensor in self._live.tensors], {}
        for name in ("then_branch", "else_branch"):
            branch = op.attrs[name]
            given = dict(zip(op.outputs, branch.results)) | {o: inner for inner, o in branch.exposed.items()}
            results = [given[t] if t in given else Undefined(_type_of(t), t.name) for t in outputs]
            regions[name] = self.function(branch, (), results)
        return outputs, regions
