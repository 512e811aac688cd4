"""What `specialize` asks of XLA's back end."""

from __future__ import annotations

from collections.abc import Hashable

import jax
import numpy as np

from graphkit.backends.lists import type_of
from graphkit.backends.xla import symbols
from graphkit.backends.xla.emit import Emitter, build
from graphkit.backends.xla.namespace import XlaBackend
from graphkit.compiler import structure
from graphkit.compiler.ir import Constant, ListType, Node, TensorType, Type
from graphkit.graph import errors, evaluation

_UNDECIDED = (
    TypeError,
    ValueError,
    AttributeError,
    jax.errors.InconclusiveDimensionOperation,
    errors.OpError,
)
"""What a kernel that was written for numbers raises when it meets a symbol."""


class XlaOracle:
    """Use it in 64-bit mode."""

    def __init__(self, platform: str) -> None:
        self._platform = platform
        self._answers: dict[Hashable, list[Type]] = {}

    def types(self, node: Node) -> list[Type]:
        described = [structure.of_array(v.array) if isinstance(v, Constant) else v.type for v in node.inputs]
        key = structure.of_operation(node), *described
        if key not in self._answers:
            args = [build(v.type, jax.ShapeDtypeStruct) for v in node.inputs if not isinstance(v, Constant)]
            emitter = Emitter(XlaBackend(self._platform))
            found = map(type_of, jax.eval_shape(lambda args: emitter.apply(node, args), args))
            self._answers[key] = [
                type if isinstance(type, ListType) else TensorType(value.dtype, type.shape)
                for type, value in zip(found, node.outputs)
            ]
        return self._answers[key]

    def sizes(self, node: Node) -> list[np.ndarray] | None:
        if not node.outputs or not all(value.dtype.is_integer for value in (*node.inputs, *node.outputs)):
            return None
        arrays = [value.array for value in node.inputs if isinstance(value, Constant)]
        if any(symbols.holds_symbols(arrays[i]) for i in node.static_inputs):
            return None
        try:
            if node.op.name in symbols.ON_SIZES:
                return [symbols.ON_SIZES[node.op.name](*[array.astype(object) for array in arrays])]
            return list(
                evaluation.run_kernel(node.op, arrays, node.attrs, len(node.outputs), symbols.SizeBackend())
            )
        except _UNDECIDED:
            return None
