"""What `specialize` asks of XLA's back end."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import jax

from graphkit.backends.lists import type_of
from graphkit.backends.xla import symbols
from graphkit.backends.xla.emit import Emitter, build
from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.sizes.specializer import OpenSpecializer
from graphkit.compiler import structure
from graphkit.compiler.ir import Constant, ListType, Node, TensorType, Type
from graphkit.compiler.passes.specialize import Argument, Specializer


class XlaOracle:
    """Use it in 64-bit mode."""

    def __init__(self, platform: str) -> None:
        self._platform = platform
        self._answers: dict[Hashable, list[Type]] = {}

    def types(self, node: Node) -> list[Type]:
        described = [structure.of_array(v.array) if isinstance(v, Constant) else v.type for v in node.inputs]
        key = structure.of_operation(node), *described, *(value.dtype for value in node.outputs)
        if key not in self._answers:
            args = [build(v.type, jax.ShapeDtypeStruct) for v in node.inputs if not isinstance(v, Constant)]
            emitter = Emitter(XlaBackend(self._platform))
            found = map(type_of, jax.eval_shape(lambda args: emitter.apply(node, args), args))
            self._answers[key] = [
                type if isinstance(type, ListType) else TensorType(value.dtype, type.shape)
                for type, value in zip(found, node.outputs)
            ]
        return self._answers[key]

    def specializer(self, arguments: Sequence[Argument]) -> type[Specializer]:
        types = [x.type if isinstance(x, Constant) else x for x in arguments]
        is_open = any(symbols.is_open(size) for type in types for size in type.shape or ())
        return OpenSpecializer if is_open else Specializer
