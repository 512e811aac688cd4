"""Part of a graph as a pure JAX function."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.emit import Emitter
from graphkit.backends.xla.failures import Check
from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.oracle import XlaOracle
from graphkit.compiler import pipeline
from graphkit.compiler.from_graph import from_graph
from graphkit.compiler.ir import Cell, Constant, Function, Node, Origin, TensorType, Value
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.passes.specialize import Argument
from graphkit.compiler.passes.thread_state import Interface
from graphkit.graph import errors, shapes
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph, graph_of
from graphkit.graph.registry import Array
from graphkit.graph.tensor import Operation, Tensor

PLATFORM = "export"  # No device's own lowerings apply.


class Result(NamedTuple):
    outputs: list[Array]
    updates: dict[Any, Array]  # The new value of each variable that was written.
    failed: Array  # The number of the first failed check, from 1, or 0; None if the graph has no check.
    checks: list[Check]
    draws: bool  # Whether a random op ran.
    sizes: list[
        Array
    ]  # Where sizes may depend on data: the real shape of each output with spare room, or None.


def named_tensors(graph: Graph, given: Any, default: str) -> dict[str, Tensor]:
    """Tensors by name, from a dict, a list, one tensor or one tensor's name."""
    if isinstance(given, Mapping):
        return {name: tensor_in(graph, item) for name, item in given.items()}
    if isinstance(given, (list, tuple)):
        return {f"{default}_{i}": tensor_in(graph, item) for i, item in enumerate(given)}
    return {default: tensor_in(graph, given)}


def tensor_in(graph: Graph, item: Any) -> Tensor:
    if isinstance(item, str) and ":" not in item:
        item += ":0"
    return graph.as_graph_element(item, allow_operation=False)


def live_function(
    inputs: Sequence[Tensor], outputs: Sequence[Tensor], targets: Sequence[Operation] = ()
) -> Function:
    try:
        return from_graph(inputs, outputs, targets)
    except errors.InvalidArgumentError as error:
        if error.op is None or error.op.type != "Placeholder":
            raise
        raise ValueError(
            f"The outputs need the placeholder '{error.op.outputs[0].name}' ({error.op.source}). "
            "Make it an input, or give it a fixed value with --set (`fixed=` in Python)."
        ) from None


class GraphFunction:
    """The outputs, and the effects of `targets`, as a function of the inputs and the variables."""

    def __init__(
        self, inputs: Iterable[Tensor], outputs: Sequence[Tensor], targets: Sequence[Operation] = ()
    ) -> None:
        self.inputs = list(inputs)
        for tensor in (*self.inputs, *outputs):
            if tensor.dtype.kind in "SO":
                raise UnsupportedError(
                    f"'{tensor.name}' is of type {tensor.dtype.name}, which JAX does not have. "
                    "Choose the numeric tensor next to it, and do the rest in the caller",
                    tensor.op.source,
                )
        self.function = pipeline.run(live_function(self.inputs, outputs, targets), pipeline.common())
        interface = Interface.of(self.function)
        graph = graph_of([*self.inputs, *outputs, *targets])
        self._keys: dict[Value, Tensor | Operation] = dict(zip(interface.inputs, self.inputs))
        self.variables: list[Tensor] = []
        self.random_nodes: list[Operation] = []
        for cell in (value for value in self.function.captures if isinstance(value, Cell)):
            op = graph.get_operation_by_name(cell.name)
            if cell.is_variable:
                self.variables.append(op.outputs[0])
            else:
                self.random_nodes.append(op)
            self._keys[cell] = op.outputs[0] if cell.is_variable else op

    def __call__(self, values: Mapping[Any, Array], differentiable: bool = False) -> Result:
        """`values` has an entry per input, variable and random node. Call it in 64-bit mode.

        A NumPy array is a constant of the program. A failed check cannot raise from compiled code, so it
        turns the floating-point outputs into NaN.
        """
        for tensor in self.inputs:
            sizes = tuple(size if isinstance(size, int) else None for size in values[tensor].shape)
            if not shapes.compatible(tensor.spec.shape, sizes):
                raise ValueError(
                    f"'{tensor.name}' has shape {tensor.shape}, but was given {values[tensor].shape}"
                )
        arrays = {value: values[key] for value, key in self._keys.items()}
        try:
            result = trace(self.function, arrays, XlaOracle(PLATFORM), differentiable)
        except NeedsHost as refusal:
            (name, kind, source), reason = reaching_out(self.function.walk()) or (
                refusal.origins[0],
                refusal.reason,
            )
            raise UnsupportedError(
                f"The node '{name}' ({kind}) cannot be part of one XLA program: {reason}. Make a "
                "tensor after it an input, or one before it an output, or compute it with fixed shapes "
                "(tf.where with three arguments in place of a mask)",
                source,
            ) from None
        return result._replace(updates={self._keys[cell]: x for cell, x in result.updates.items()})


def trace(
    function: Function, given: Mapping[Value, Array], oracle: XlaOracle, differentiable: bool = False
) -> Result:
    """`given` has an array for each parameter and for all that the function captures but constants."""
    interface, xp = Interface.of(function), XlaBackend(PLATFORM, differentiable)
    arrays = [given[value] for value in interface.arguments]
    arguments = list(map(_argument, interface.arguments, arrays))
    final = pipeline.run(function, pipeline.for_xla(pipeline.Target(PLATFORM), interface, arguments, oracle))
    results = Emitter(xp).call(final, arrays)
    written = zip(interface.updated, results, _changes(final, arguments))
    updates = {cell: x for cell, x, changes in written if changes}
    first, count = len(interface.updated), len(function.results)
    outputs, sizes = results[first:][:count], results[2 * first + count + len(interface.streams) :][:count]
    draws = any(node.op.state for node in final.walk())
    if xp.failure is None:
        return Result(outputs, updates, None, [], draws, sizes)
    outputs = [jnp.where(xp.ok, y, np.nan) if jnp.issubdtype(y.dtype, jnp.inexact) else y for y in outputs]
    return Result(outputs, updates, xp.failure[0].astype(np.int32), xp.checks, draws, sizes)


def reaching_out(nodes: Iterable[Node]) -> tuple[Origin, str] | None:
    """A node that opens a file or calls Python, which says more than the strings that lead to it."""
    for node in nodes:
        if reach := node.op.reach_of(node.attrs):
            paths = reach.paths([x.array if isinstance(x, Constant) else None for x in node.inputs])
            return node.origin, f"it would {reach.describe(paths)}"
    return None


def _argument(value: Value, array: Array) -> Argument:
    if isinstance(array, (np.ndarray, np.generic)):
        return Constant(np.asarray(array), value.dtype)
    return TensorType(value.dtype, array.shape)


def _changes(function: Function, arguments: Sequence[Argument]) -> list[bool]:
    """Whether each result differs from the argument at its place. A write in a dropped branch does not."""
    return [r is not p and r is not x for r, p, x in zip(function.results, function.params, arguments)]
