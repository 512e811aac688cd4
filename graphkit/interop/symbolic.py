"""Tracing with sizes that are symbols. A tensor of sizes is then a NumPy array of objects."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.compiler import kernels
from graphkit.compiler.blocks import Instruction
from graphkit.compiler.trace import NeedsHost, Tracer, is_concrete
from graphkit.graph.backend import Backend
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation
from graphkit.ops.lists import Stacked

_is_symbol = jax.export.is_symbolic_dim

_MEASURES: dict[str, Callable[[Any], Any]] = {
    "Shape": lambda x: x.shape,
    "Size": lambda x: math.prod(x.shape),
    "ListLength": lambda x: x.written.shape[0],
}
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "AddV2": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Neg": operator.neg,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Maximum": jax.core.max_dim,
    "Minimum": jax.core.min_dim,
    "Cast": lambda size: size,
}


def _slice(x: Any, begin: np.ndarray, size: np.ndarray) -> Any:
    starts = list(begin)
    return jax.lax.dynamic_slice(
        x, starts, [n - b if s == -1 else s for n, b, s in zip(x.shape, starts, size)]
    )


# For the few ops whose own kernels need numbers.
_KERNELS: dict[str, Callable[..., Any]] = {
    "Range": lambda start, limit, delta: jnp.arange(start.item(), limit.item(), delta.item()),
    "Slice": _slice,
    "ListReserve": lambda size: Stacked(None, jnp.zeros(size.item(), bool)),
}


def _holds_symbols(value: Any) -> bool:
    return is_concrete(value) and value.dtype == object and any(map(_is_symbol, value.flat))


def _has_symbolic_shape(value: Any) -> bool:
    return any(_is_symbol(size) for leaf in jax.tree.leaves(value) for size in leaf.shape)


def _sizes(value: Any, dtype: Any) -> np.ndarray:
    array = np.array(value, dtype=object)
    return array if _holds_symbols(array) else array.astype(dtype)


def as_array(value: Any, dtype: Any) -> Any:
    """A tensor's value as JAX takes it."""
    if not _holds_symbols(value):
        return value
    return jnp.stack([jnp.asarray(size, dtype) for size in value.flat]).reshape(value.shape)


def _with_gradient_of(op: Operation, value: Any) -> Any:
    """Keep JAX from differentiating what TensorFlow does not, or does by a rule of the user's."""
    if not isinstance(value, jax.Array):
        return value
    if op.gradient is None:
        return jax.lax.stop_gradient(value) if op.op_def.grad is None else value

    def refuse(primals: Any, tangents: Any) -> Any:
        raise UnsupportedError(f"JAX cannot apply the custom gradient of '{op.name}'", op.source)

    same = jax.custom_jvp(lambda x: x)
    same.defjvp(refuse)
    return same(value)


class SymbolicTracer(Tracer):
    """Also refuses what only the host can run."""

    def specs(self, instruction: Instruction, args: list[Any]) -> list[Spec]:
        if any(_holds_symbols(value) or _has_symbolic_shape(value) for value in args):
            return [tensor.spec for tensor in instruction.op.outputs]
        return super().specs(instruction, args)

    def enter(self, instruction: Instruction, args: list[Any]) -> Sequence[Any]:
        inputs = instruction.op.inputs
        return super().enter(instruction, [as_array(x, t.dtype.numpy) for x, t in zip(args, inputs)])

    def apply(self, instruction: Instruction, args: list[Any]) -> Sequence[Any]:
        op, static = instruction.op, instruction.static_inputs
        if instruction.on_host:
            raise NeedsHost(instruction, f"{op.type} runs only in Python")
        if op.type in _MEASURES:
            return [_sizes(_MEASURES[op.type](args[0]), op.outputs[0].dtype.numpy)]
        has_symbols = any(map(_holds_symbols, args))
        if has_symbols and all(map(is_concrete, args)) and op.outputs and op.outputs[0].dtype.is_integer:
            if (found := self._arithmetic(instruction, args)) is not None:
                return [_sizes(value, tensor.dtype.numpy) for value, tensor in zip(found, op.outputs)]
        args = [x if i in static else as_array(x, op.inputs[i].dtype.numpy) for i, x in enumerate(args)]
        if op.type in _KERNELS and (has_symbols or _has_symbolic_shape(args)):
            if all(is_concrete(args[i]) for i in static):
                result, dtype = _KERNELS[op.type](*args), op.outputs[0].dtype
                return [result if dtype.kind == "O" else result.astype(dtype.numpy)]
        found = super().apply(instruction, args)
        return [_with_gradient_of(op, value) for value in found] if self.xp.differentiable else found

    def may_fold(self, args: list[Any]) -> bool:
        return super().may_fold(args) and not any(map(_holds_symbols, args))

    @staticmethod
    def _arithmetic(instruction: Instruction, args: list[Any]) -> Sequence[Any] | None:
        op = instruction.op
        if op.type in _ELEMENTWISE:
            return [np.frompyfunc(_ELEMENTWISE[op.type], len(args), 1)(*[x.astype(object) for x in args])]
        if op.type in ("Prod", "Sum") and args[0].ndim == 1 and args[1].size == 1:
            total = functools.reduce(operator.mul if op.type == "Prod" else operator.add, args[0])
            return [[total] if op.attrs["keep_dims"] else total]
        if op.op_def.moves_data:
            return kernels.as_outputs(op.op_def.kernel(Backend(), *args, **op.attrs), len(op.outputs))
        return None
