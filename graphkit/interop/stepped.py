"""An export in steps: a graph of host ops that calls StableHLO programs, with its weights in a checkpoint."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.compiler.ir import Cell, Constant, Function, Node, Origin, Value, is_computed
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.primitives import COND, WHILE
from graphkit.compiler.rewrite import Rewriter, rewrite
from graphkit.compiler.staging import stage
from graphkit.formats import exports
from graphkit.graph import dtypes, errors
from graphkit.graph.tensor import Operation, Tensor
from graphkit.graphdef import private_attributes
from graphkit.interop import guesses
from graphkit.interop.function import reaching_out
from graphkit.interop.inference import Inference
from graphkit.interop.programs import Program, Signature, lower
from graphkit.interop.samples import Sample, Shapes
from graphkit.interop.segments import Segment, host_nodes, is_heavy, steps_of
from graphkit.interop.to_graph import GraphWriter
from graphkit.ops.data.tables import Table
from graphkit.runtime.session import Session
from graphkit.v1.saving.graphs import extract_sub_graph

_MOST_INLINE = 1024  # A constant of more elements is stored once, as a weight.
_TABLES = ("HashTableV2", "MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2")
_READS_TABLE = ("LookupTableFindV2", "LookupTableSizeV2", "LookupTableExportV2")


def _refuse(origin: Origin, reason: str) -> errors.UnsupportedError:
    return errors.UnsupportedError(
        f"The node '{origin.name}' ({origin.type}) cannot be exported: {reason}. Make a tensor after it an "
        "input, or one before it an output",
        origin.source,
    )


class Stepped:
    """Tables and assets are read now, so the export needs none of the model's files."""

    def __init__(self, inference: Inference, function: Function, shapes: Shapes) -> None:
        inference.require_no_writes(function)
        self._inference, self._shapes = inference, shapes
        self.weights = dict(inference.weights)
        self._function = self._closed(function)
        self._tables: dict[Node, tuple[Table, Value, Value]] = {}
        for node in self._function.walk():
            self._take_table(node)
        self.programs: dict[Segment, Program] = {}
        self._steps: list[Node | Segment] = list(self._function.nodes)

    def _fetched(self, node: Node) -> Any:
        op = self._inference.graph.get_operation_by_name(node.origin.name)
        if op.region is not None:
            raise _refuse(node.origin, "it is made inside a branch or a loop")
        return self._inference.reference.run(op.outputs[0])

    def _weight(self, array: np.ndarray, dtype: dtypes.DType) -> Value:
        constant = Constant(array, dtype)
        if array.size <= _MOST_INLINE:
            return constant
        cell = Cell(constant.type, f"constant_{len(self.weights)}")
        self.weights[cell] = array
        return cell

    def _closed(self, function: Function) -> Function:
        """With the contents of the files that it reads, and its large constants as weights."""
        is_asset = lambda node: node.op.name == "ReadFile" and isinstance(node.inputs[0], Constant)
        if found := reaching_out(node for node in function.walk() if not is_asset(node)):
            raise _refuse(*found)
        hoister, static = Rewriter(), stage(function).known
        for value in function.captures:
            if isinstance(value, Constant) and value not in static and any(value.array.strides):
                hoister.substitutes[value] = self._weight(value.array, value.dtype)
        contents = lambda node: [Constant(np.array(self._fetched(node), object), dtypes.string)]
        return rewrite(hoister.function(function), lambda _, node: contents(node) if is_asset(node) else None)

    def _take_table(self, node: Node) -> None:
        has_handles = any(value.dtype is dtypes.resource for value in (*node.inputs, *node.outputs))
        if node.op.name in _TABLES:
            table = np.asarray(self._fetched(node), object).item()
            keys = np.array(list(table.entries), table.key_dtype.numpy)
            values = np.array(list(table.entries.values()), table.value_dtype.numpy)
            values = values.reshape(len(keys), *table.value_shape)
            self._tables[node] = (
                table,
                self._weight(keys, table.key_dtype),
                self._weight(values, table.value_dtype),
            )
        elif (
            node.op not in (COND, WHILE)
            and (has_handles or node.regions)
            and node.op.name not in _READS_TABLE
        ):
            raise _refuse(node.origin, "it changes a table, or needs a queue, a dataset or the like")
        elif node.op.name == "JaxCall":
            raise _refuse(node.origin, "a JAX function cannot be stored beside host steps")

    def compile(self, samples: Sequence[Sample]) -> None:
        """Makes the programs. A node that one cannot hold goes to the host, and the rest is tried again."""
        writer, inputs, _ = self._written()
        host, tried = host_nodes(self._function), dict[Segment, Program]()
        with Session(graph=writer.graph, config=self._inference.reference._config) as session:
            session.load({writer.tensors[cell].op.inputs[0]: x for cell, x in self.weights.items()})
            session.run(exports.INITIALIZE)
            feeds = [{inputs[name]: x for name, x in sample.inputs.items()} for sample in samples]
            while True:
                self._steps = steps_of(self._function, host)
                segments = [step for step in self._steps if isinstance(step, Segment)]
                if (segment := next((one for one in segments if one not in tried), None)) is None:
                    break
                given = [value for value in segment.function.captures if is_computed(value)]
                runs = [session.run([writer.tensors[value] for value in given], feed) for feed in feeds]
                try:
                    tried[segment] = self._program(
                        segment, {x: [*map(np.asarray, xs)] for x, *xs in zip(given, *runs)}
                    )
                except (NeedsHost, errors.OpError, errors.UnsupportedError) as error:
                    host.update(_blamed(segment, error))
        self.programs = {segment: tried[segment] for segment in segments}

    def _program(self, segment: Segment, samples: Mapping[Value, Sequence[np.ndarray]]) -> Program:
        function = segment.function
        guess = guesses.Guess(samples, stage(function).known.__contains__)
        if not guess.is_possible:
            raise NeedsHost("the rank of an input varies")
        shapes: dict[Value, Sequence[Any]] = {x: guess.shapes[x] for x in samples if x not in guess.elements}
        shapes |= {cell: x.shape for cell, x in self.weights.items() if cell in function.captures}
        inputs = {f"input_{i:05}": pair for i, pair in enumerate(shapes.items())}
        outputs = [f"output_{i:05}" for i in range(len(function.results))]
        return lower(function, Signature(inputs, outputs, {**self._inference.streams, **guess.elements}))  # type: ignore[dict-item]

    @property
    def host_steps(self) -> list[Node]:
        """Leaving out those that only prepare a program's weights."""
        inside = {node for step in self._steps if isinstance(step, Segment) for node in step.nodes}
        return [step for step in self._steps if isinstance(step, Node) and step not in inside]

    @property
    def heavy_host_steps(self) -> list[Origin]:
        return [node.origin for node in self.host_steps if is_heavy(node)]

    def _written(self, calls: bool = False) -> tuple[GraphWriter, dict[str, Tensor], dict[str, Tensor]]:
        """The graph, its inputs and its outputs. Those have the same names with and without calls."""
        function, writer = self._function, GraphWriter(self._inference.graph)
        ends = [writer.graph.unique_name(f"output_{i}") for i in range(len(function.results))]
        for name in (exports.PREFIX, exports.RESTORE, exports.INITIALIZE):
            writer.graph.unique_name(name)
        sizes = [tuple(n if isinstance(n, int) else None for n in shape) for shape in self._shapes.values()]
        names = [tensor.op.name for tensor in self._inference.inputs.values()]
        inputs = writer.placeholders(dict(zip(function.params, sizes)), names)
        self._write_state(writer)
        numbers = {segment: number for number, segment in enumerate(self.programs)}
        for step in self._steps if calls else function.nodes:
            if isinstance(step, Segment):
                self._write_call(writer, step, numbers[step])
            else:
                writer.write([step])
        outputs = [writer.ended(writer.tensor(x), f"{name}/") for x, name in zip(function.results, ends)]
        return writer, dict(zip(self._shapes, inputs)), dict(zip(self._inference.outputs, outputs))

    def _write_state(self, writer: GraphWriter) -> None:
        """The variables and tables, with a node that restores the former and one that fills the latter."""

        def group(name: str, ops: Sequence[Operation]) -> None:
            with writer.graph.control_dependencies(ops):
                writer.add("NoOp", name=f"{name}/")

        text = lambda items: writer.constant(
            np.array([item.encode() for item in items], object), dtypes.string
        )
        prefix = writer.add(
            "Const", name=f"{exports.PREFIX}/", value=np.array(b"", object), dtype=dtypes.string
        )
        restores, fills = list[Operation](), list[Operation]()
        for cell, array in self.weights.items():
            (variable,) = writer.add(
                "VariableV2", name=cell.name, dtype=cell.dtype, shape=array.shape
            ).outputs
            stored = writer.add(
                "RestoreV2", *prefix.outputs, text([cell.name]), text([""]), dtypes=[cell.dtype]
            )
            restores.append(writer.add("Assign", variable, *stored.outputs))
            (writer.tensors[cell],) = writer.add("Identity", variable).outputs
        for node, (table, keys, values) in self._tables.items():
            kind = _TABLES[2] if table.value_shape else _TABLES[table.mutable]
            attrs = {
                "key_dtype": table.key_dtype,
                "value_dtype": table.value_dtype,
                "shared_name": f"table_{len(fills)}",
            }
            attrs |= {"value_shape": table.value_shape} if table.value_shape else {}
            (handle,) = writer.add(kind, name=node.origin.name, **attrs).outputs
            fills.append(
                writer.add("LookupTableImportV2", handle, writer.tensor(keys), writer.tensor(values))
            )
            writer.tensors[node.outputs[0]] = handle
        group(exports.RESTORE, restores)
        group(exports.INITIALIZE, fills)

    def _write_call(self, writer: GraphWriter, segment: Segment, number: int) -> None:
        signature = self.programs[segment].signature

        def call() -> list[Tensor]:
            inputs = [writer.tensors[value] for value, _ in signature.inputs.values()]
            types = [value.dtype for value in segment.results]
            return writer.add(
                "CallProgram", *inputs, name=exports.call_name(number), number=number, types=types
            ).outputs

        def own_nodes() -> list[Tensor]:
            for node in segment.nodes:  # So that weights are prepared only if this branch is taken.
                for value in node.outputs:
                    writer.tensors.pop(value, None)
            writer.write(segment.nodes)
            return [*map(writer.tensor, segment.results)]

        given = {value: writer.tensors[value] for value in segment.function.captures if is_computed(value)}
        with writer.graph.as_default():
            found = writer.branch(guesses.holds(given, signature), call, own_nodes) if given else call()
        writer.tensors.update(zip(segment.results, found))

    def graph_def(self, calls: bool) -> tuple[Any, dict[str, Tensor], dict[str, Tensor]]:
        """With its inputs and its outputs."""
        writer, inputs, outputs = self._written(calls)
        ends = [tensor.op.name for tensor in (*inputs.values(), *outputs.values())]
        kept = [*ends, exports.PREFIX, exports.RESTORE, exports.INITIALIZE]
        return extract_sub_graph(writer.graph.as_graph_def(), kept), inputs, outputs


def foreign_ops(graph_def: Any) -> list[str]:
    """The ops of a graph that TensorFlow lacks."""
    originals = (private_attributes.read(n) for n in graph_def.node if n.op == private_attributes.STAND_IN)
    return sorted({original.op for original in originals if original} - {"CallProgram"})


def _blamed(segment: Segment, error: Exception) -> list[Node]:
    """The node that holds the one in the error, or all if the error names none."""
    origins = {*getattr(error, "origins", ()), getattr(error, "op", None), getattr(error, "origin", None)}
    guilty = [node for node in segment.nodes if any(inner.origin in origins for inner in node.walk())]
    return guilty or list(segment.nodes)
