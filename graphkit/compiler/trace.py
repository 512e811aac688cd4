"""Turns instructions into JAX operations. Shape arithmetic stays in NumPy."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.namespace import XlaBackend
from graphkit.compiler import fusion, kernels, regions
from graphkit.compiler.blocks import Block, Instruction
from graphkit.compiler.stage import MEASURES, SMALL
from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Spec, positions
from graphkit.graph.tensor import Tensor

_NUMPY = Backend()


class NeedsHost(Exception):
    """XLA cannot hold this loop, branch or list at these shapes."""

    def __init__(self, instruction: Instruction, reason: str, cause: Instruction | None = None) -> None:
        super().__init__(f"{reason} {instruction.op.describe()}")
        self.instruction = instruction
        self.reason = reason
        self.cause = cause or instruction  # The innermost instruction at fault.


def is_concrete(value: Any) -> bool:
    return isinstance(value, (np.ndarray, np.generic))


def _as_traced(value: Any) -> Any:
    if not is_concrete(value) or value.dtype == object:
        return value
    if value.size > 1 and not any(value.strides):
        return jnp.broadcast_to(value.flat[0], value.shape)
    return jnp.asarray(value)


def _typed(value: Any, dtype: dtypes.DType) -> Any:
    if dtype.kind == "O":
        return value
    if not isinstance(value, jax.Array):
        return np.asarray(value, dtype.numpy)
    return value if value.dtype == dtype.numpy and not value.weak_type else value.astype(dtype.numpy)


class Tracer:
    """Holds a value per tensor, per variable and per node that keeps a state."""

    def __init__(self, xp: XlaBackend, values: dict[Any, Any], shapes: dict[Any, Any] | None = None) -> None:
        self.xp = xp
        self.values = values
        self.shapes = shapes  # If given, collects what each instruction was traced for.
        self.checks_before: dict[Any, int] = {}  # Per variable, how many checks precede its first value.
        self._guards: dict[Tensor, tuple[Any, ...]] = {}  # Per variable: failure, old and guarded value.

    def run(self, instructions: Sequence[Instruction]) -> None:
        # A value that is both assigned and used, as an optimizer's slot is, gets its guard at once. Otherwise
        # XLA computes it a second time for the use, and copies the old variable to do so.
        reused = {
            i.args[1]: i.target
            for i in instructions
            if i.op.type == "Assign" and len(i.args[1].consumers()) > 1
        }
        cuts = fusion.cuts(instructions) if self.xp.platform == "cpu" else ()
        for instruction in instructions:
            for tensor, value in instruction.constants.items():
                self.values.setdefault(tensor, value)
            op = instruction.op
            if op.type in ("NoOp", "Const"):
                continue
            args = [None if tensor is None else self.values[tensor] for tensor in instruction.args]
            if self.shapes is not None:
                self.shapes[instruction] = self._signature(instruction)
            try:
                with jax.named_scope(op.name):
                    found = (self.enter if instruction.blocks else self.apply)(instruction, args)
            except (errors.OpError, *kernels.BAD_ARGUMENTS) as error:
                if instruction.blocks or any(t.dtype is dtypes.variant for t in (*op.inputs, *op.outputs)):
                    # The host runs only the branch taken and takes any shapes, so the fault may not arise.
                    raise NeedsHost(instruction, str(error)) from error
                raise kernels.blame(error, op) from None
            except NeedsHost as inner:
                raise NeedsHost(instruction, inner.reason, inner.cause) from inner
            for tensor, value in zip(instruction.outs, found):
                if tensor is not None:
                    if op.op_def.elementwise and not op.op_def.exact and not is_concrete(value):
                        value = self.xp.rounded(value)
                    if tensor in cuts and not is_concrete(value):
                        value = jax.lax.optimization_barrier(value)
                    early = tensor in reused and not is_concrete(value)
                    self.values[tensor] = self._guarded(reused[tensor], value) if early else value
            if self.shapes is not None:
                self.shapes[instruction] += [self.values[tensor].shape for tensor in instruction.results]

    def inner(self, owner: Instruction, block: Block, given: dict[Any, Any]) -> Tracer:
        """A tracer that has run one of an instruction's blocks."""
        outer = {key: self.values[key] for key in (*owner.uses, *owner.reads, *owner.constants)}
        tracer = type(self)(self.xp, outer | given)
        tracer.run(block.instructions)
        return tracer

    def _signature(self, instruction: Instruction) -> list[Any]:
        known = [
            self.values[tensor].tobytes() for tensor in instruction.static if is_concrete(self.values[tensor])
        ]
        return known + [self.values[tensor].shape for tensor in instruction.uses]

    def enter(self, instruction: Instruction, args: list[Any]) -> Sequence[Any]:
        return regions.trace(self, instruction, args)

    def specs(self, instruction: Instruction, args: list[Any]) -> list[Spec]:
        return kernels.validate(instruction, args)

    def may_fold(self, args: list[Any]) -> bool:
        return all(map(is_concrete, args))

    def apply(self, instruction: Instruction, args: list[Any]) -> Sequence[Any]:
        op, xp = instruction.op, self.xp
        definition, count = op.op_def, len(op.outputs)
        static = instruction.static_inputs
        if not all(is_concrete(args[i]) for i in static):
            raise NeedsHost(instruction, "a size or an axis depends on data")
        specs = self.specs(instruction, args)
        if instruction.is_pure and self.may_fold(args) and (instruction.folds or _are_small(specs)):
            with np.errstate(all="ignore"):
                found = kernels.as_outputs(
                    definition.kernel(_NUMPY, *map(np.asarray, args), **op.attrs), count
                )
            return [_typed(value, tensor.dtype) for value, tensor in zip(found, op.outputs)]
        if op.type not in MEASURES:
            kept = {*static, *positions(definition.constant_if_known, op.arity)}
            args = [value if i in kept else _as_traced(value) for i, value in enumerate(args)]
        xp.node, xp.guarded = op, False
        if definition.state is None:
            found = kernels.as_outputs(xp.apply(definition, args, op.attrs), count)
        else:
            self.values[op], *found = xp.apply(definition, [self.values[op], *args], op.attrs)
        found = [_typed(value, tensor.dtype) for value, tensor in zip(found, op.outputs)]
        if instruction.target is not None:
            self._write(instruction.target, found[0])
        return found

    def _guarded(self, variable: Any, value: Any) -> Any:
        """A variable's new value, or its old one if a check has failed."""
        failure, old = self.xp.failure, self.values.get(variable)
        if failure is None or old is None or old.shape != value.shape:
            return value
        last = self._guards.get(variable)
        if last is None or not all(map(operator.is_, last, (failure, old, value))):
            last = self._guards[variable] = failure, old, jnp.where(self.xp.ok, value, old)
        return last[-1]

    def _write(self, variable: Tensor, value: Any) -> None:
        old = self.values.get(variable)
        self.values[variable] = _as_traced(value if self.xp.guarded else self._guarded(variable, value))
        if old is None:
            self.checks_before[variable] = len(self.xp.checks)


def _are_small(specs: list[Spec]) -> bool:
    return all(
        s.dtype.kind != "O" and s.shape is not None and None not in s.shape and math.prod(s.shape) <= SMALL
        for s in specs
    )
