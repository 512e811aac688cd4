"""Eager models and functions as an ordinary graph with a session, which is what the exporters take."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.eager.function_graph import FunctionGraph
from graphkit.eager.functions import Traced
from graphkit.eager.graph import EAGER
from graphkit.eager.tensors import EagerTensor, Handle
from graphkit.graph import nest
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import Graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops.data.tables import Table
from graphkit.runtime.session import Session
from graphkit.v1.layers import backend
from graphkit.v1.layers.base import Layer
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors.arrays import zeros
from graphkit.v1.tensors.specs import TensorSpec
from graphkit.v1.tools import copying


class Signature(NamedTuple):
    """A traced computation. `outputs` is a tensor, a list or a dict, as the program returned it."""

    inputs: dict[str, Tensor]
    outputs: Any
    output_names: Sequence[str]
    effects: Sequence[Operation] = ()
    training: Tensor | None = None  # The flag of a model that was traced for both phases.

    @property
    def named_outputs(self) -> dict[str, Tensor]:
        return dict(zip(self.output_names, nest.flatten(self.outputs)))


def is_traceable(source: Any) -> bool:
    return isinstance(source, Layer) or any(hasattr(source, x) for x in ("get_concrete_function", "_traced"))


def signature_of(source: Any, inputs: Any = None, has_both_phases: bool = False) -> Signature:
    """Of a Keras model, a tf.function or a concrete function. `inputs` are TensorSpecs or examples."""
    with EAGER.as_default():
        specs = None if inputs is None else nest.map_structure(_as_spec, inputs)
        if isinstance(source, Layer):
            return _of_model(source, specs, has_both_phases)
        if hasattr(source, "get_concrete_function") and (
            specs is not None or source.input_signature is not None
        ):
            given = specs if isinstance(specs, (list, tuple)) else [] if specs is None else [specs]
            source = source.get_concrete_function(*given)
        elif specs is not None:
            raise ValueError(f"A concrete function has its inputs already (at {user_line()})")
        if not hasattr(source, "_traced"):
            raise ValueError(
                "Expected a concrete function, or a tf.function with an input_signature, but got "
                f"{source!r:.200} (at {user_line()})"
            )
        inputs = dict(zip(source.input_names, source.inputs))
        outputs = source.structured_outputs
        return Signature(inputs, outputs, _output_names(outputs, 0), source._traced.template.targets)


def _as_spec(value: Any) -> TensorSpec:
    if isinstance(value, TensorSpec):
        return value
    example = convert_to_tensor(value)
    return TensorSpec([None, *example.shape[1:]] if example.spec.rank else [], example.dtype)


def _output_names(outputs: Any, first: int) -> list[str]:
    leaves = nest.flatten(outputs)
    parts = [child for _, child in nest.children(outputs)] if nest.is_nested(outputs) else leaves
    if not leaves or not all(isinstance(part, Tensor) for part in parts):
        raise ValueError(
            f"An export returns a tensor, or a flat list or dict of them, not {outputs!r:.200} "
            f"(at {user_line()})"
        )
    if isinstance(outputs, Mapping):
        return [str(key) for key, _ in nest.children(outputs)]
    return [f"output_{first + i}" for i in range(len(leaves))]


def _of_model(model: Any, specs: Any, has_both_phases: bool) -> Signature:
    if specs is None:
        specs = getattr(model.call, "input_signature", None) or getattr(model, "_nested_inputs", None)
        if specs is None or not nest.flatten(specs):
            raise ValueError(
                f"The inputs of {model.name} are not known. Describe them with tf.TensorSpec, or call its "
                f"`predict` or `fit` first (at {user_line()})"
            )
        specs = nest.map_structure(lambda x: x if isinstance(x, TensorSpec) else _spec_of_input(x), specs)
    if isinstance(specs, (list, tuple)) and len(specs) == 1:
        (specs,) = specs
    flat, found = nest.flatten(specs), dict[str, Any]()

    def build(params: list[Tensor]) -> tuple[list[Tensor], list[Operation]]:
        flag = raw.PlaceholderWithDefault(False, shape=(), name="training") if has_both_phases else None
        offered = {"training": False if flag is None else flag} if model._call_takes("training") else {}
        with backend.learning_phase_scope(0):
            if flag is not None and not offered:  # Its layers then take the phase.
                backend.state(EAGER).learning_phase = flag
            found.update(
                params=params, flag=flag, outputs=model(nest.pack_sequence_as(specs, params), **offered)
            )
        return [], []

    graph = Traced(model.name, build, [Spec(x.dtype, x.shape.plain) for x in flat]).graph
    own = getattr(model, "input_names", None) or ()
    own = own if len(own) == len(flat) else [f"input_{i + 1}" for i in range(len(flat))]
    names, outputs = [spec.name or name for spec, name in zip(flat, own)], found["outputs"]
    output_names = _output_names(outputs, 1)
    if getattr(model, "_is_graph_network", False):
        output_names = model.output_names
    return Signature(dict(zip(names, found["params"])), outputs, output_names, _writes(graph), found["flag"])


def _spec_of_input(tensor: Any) -> TensorSpec:
    if not isinstance(tensor, Tensor):
        raise UnsupportedError("An eager model with a sparse or ragged input cannot be exported")
    return TensorSpec(tensor.shape, tensor.dtype)


def _writes(graph: Graph) -> list[Operation]:
    outermost = [op for op in graph.get_operations() if op.region is None]
    return [op for op in outermost if any(x.op_def.writes for x in (op, *copying.inner_ops(op)))]


class Detached:
    """It has copies of the variables and tables, as they are now, and its variables' names are unique."""

    def __init__(self) -> None:
        self.graph = Graph()
        self.session = Session(graph=self.graph)
        self._variables: dict[Handle, Variable] = {}
        self._tables: dict[Table, Tensor] = {}

    def variable(self, handle: Any) -> Variable:
        if handle not in self._variables:
            value, owner = np.array(handle.computed()), handle.owner()
            with self.graph.as_default():
                blank = lambda: zeros(value.shape, handle.dtype)
                name = handle.op.name.lstrip("_-/") or None
                twin = Variable(blank, bool(owner is not None and owner.trainable), name=name)
            self.session.load({twin._ref(): value})
            self._variables[handle] = twin
        return self._variables[handle]

    def _table(self, tensor: EagerTensor) -> Tensor:
        table = tensor.computed()
        if not isinstance(table, Table):
            raise UnsupportedError(
                f"An export holds variables and tables, but this one uses a {type(table).__name__}: "
                "an iterator, a dataset, a queue or the like"
            )
        if table not in self._tables:
            types = {"key_dtype": table.key_dtype, "value_dtype": table.value_dtype}
            with EAGER.as_default():
                entries = raw.LookupTableExportV2(tensor, Tkeys=table.key_dtype, Tvalues=table.value_dtype)
            if table.value_shape:
                twin = raw.MutableHashTableOfTensorsV2(**types, value_shape=table.value_shape)
            else:
                twin = (raw.MutableHashTableV2 if table.mutable else raw.HashTableV2)(**types)
            fill = raw.LookupTableImportV2(twin, *[constant(np.asarray(x), x.dtype) for x in entries])
            self.graph.add_to_collection(GraphKeys.TABLE_INITIALIZERS, fill)
            self.session.run(fill)
            self._tables[table] = twin
        return self._tables[table]

    def add(self, signature: Signature, prefix: str = "") -> Signature:
        """The same in this graph. Without a training flag, its effects run with its outputs."""
        outputs = nest.flatten(signature.outputs)
        traced = outputs[0].graph
        assert isinstance(traced, FunctionGraph)
        captured = {inner: outer for outer, inner in traced.captured.items() if inner.op.type != "Const"}
        given = {*signature.inputs.values(), *captured}
        ops = copying.in_order([*outputs, *signature.effects], lambda x: x not in given)
        used = {x for op in ops for x in op.built.inputs} | set(outputs)
        with self.graph.as_default():
            copier = copying.Copier(self.graph, lambda name: prefix + name, lambda item: None)
            for name, x in signature.inputs.items():
                copier.replace(
                    x, raw.Placeholder(dtype=x.dtype, shape=x.spec.shape, name=_node_name(prefix + name))
                )
            for inner, outer in captured.items():
                if inner in used:
                    is_variable = isinstance(outer, Handle)
                    copier.replace(inner, self.variable(outer)._ref() if is_variable else self._table(outer))
            for op in ops:
                copier.copy(op)
            effects = [copier.ops[op] for op in signature.effects]
            waits = effects if signature.training is None else []
            with self.graph.control_dependencies(waits):
                results = [raw.Identity(copier.tensor(x), name=f"{prefix}output") for x in outputs]
        return Signature(
            {name: copier.tensor(x) for name, x in signature.inputs.items()},
            nest.pack_sequence_as(signature.outputs, results),
            signature.output_names,
            effects,
            None if signature.training is None else copier.tensors.get(signature.training),
        )


def _node_name(name: str) -> str:
    return re.sub(r"[^\w./-]", "_", name, flags=re.ASCII).lstrip("_-/") or "input"
