"""Part of a graph as a pure JAX function."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.namespace import Check, XlaBackend
from graphkit.compiler.blocks import Instruction
from graphkit.compiler.prune import prune
from graphkit.compiler.stage import stage
from graphkit.compiler.trace import NeedsHost
from graphkit.graph import errors, shapes
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.interop.symbolic import SymbolicTracer, as_array


class Result(NamedTuple):
    outputs: list[Any]
    updates: dict[Tensor, Any]  # The new value of each variable that was written.
    failed: Any  # The number of the first failed check, from 1, or 0; None if the graph has no check.
    checks: list[Check]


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
        try:
            self.block = prune(outputs, targets, self.inputs)
        except errors.InvalidArgumentError as error:
            if error.op is None or error.op.type != "Placeholder":
                raise
            raise ValueError(
                f"The outputs need the placeholder '{error.op.outputs[0].name}' ({error.op.source}). "
                "Make it an input, or give it a fixed value."
            ) from None
        stage(self.block)
        keys = dict.fromkeys(self.block.variables)
        for instruction in self.block.instructions:
            keys |= instruction.reads | instruction.writes
        self.variables = [key for key in keys if isinstance(key, Tensor)]
        self.random_nodes: list[Any] = [key for key in keys if isinstance(key, Operation)]

    def instructions(self) -> list[Instruction]:
        return [inner for instruction in self.block.instructions for inner in instruction.nested()]

    def __call__(self, values: Mapping[Any, Any], differentiable: bool = False) -> Result:
        """`values` has an entry per input, variable and random node. Call it in 64-bit mode.

        A failed check cannot raise from compiled code, so it turns the floating-point outputs into NaN.
        """
        for tensor in self.inputs:
            sizes = tuple(size if isinstance(size, int) else None for size in values[tensor].shape)
            if not shapes.compatible(tensor.spec.shape, sizes):
                raise ValueError(
                    f"'{tensor.name}' has shape {tensor.shape}, but was given {values[tensor].shape}"
                )
        xp = XlaBackend("any", differentiable)
        tracer = SymbolicTracer(xp, {**values, **self.block.constants})
        try:
            tracer.run(self.block.instructions)
        except NeedsHost as refusal:
            op = refusal.cause.op
            raise UnsupportedError(
                f"The node '{op.name}' ({op.type}) cannot be part of one XLA program: {refusal.reason}. "
                "Make a "
                "tensor after it an input, or one before it an output, or compute it with fixed shapes "
                "(tf.where with three arguments in place of a mask)",
                op.source,
            ) from None
        outputs = [jnp.asarray(as_array(tracer.values[t], t.dtype.numpy)) for t in self.block.results]
        updates = {v: tracer.values[v] for v in self.variables if tracer.values[v] is not values[v]}
        if xp.failure is None:
            return Result(outputs, updates, None, [])
        outputs = [
            jnp.where(xp.ok, y, np.nan) if jnp.issubdtype(y.dtype, jnp.inexact) else y for y in outputs
        ]
        return Result(outputs, updates, xp.failure[0].astype(np.int32), xp.checks)
