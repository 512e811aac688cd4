"""Runs one instruction in NumPy."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from graphkit.compiler import kernels
from graphkit.compiler.blocks import Instruction
from graphkit.compiler.stage import MEASURES
from graphkit.graph import convert, dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops.data.common import kept
from graphkit.ops.lists import Stacked, to_items
from graphkit.runtime.context import Context, Env

_MOST_SIGNATURES = 128


class _NoShape(tuple[int, ...]):
    """Sizes that equal no array's, so that they find no compiled program."""

    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


class Untaken:
    """The value of a tensor whose branch was not taken. Its shape serves for zeros, as its cotangent."""

    def __init__(self, tensor: Tensor) -> None:
        self.shape = _NoShape(size or 0 for size in tensor.spec.shape or ())


class HostBackend(Backend):
    """The `xp` of a kernel that runs on the host."""

    def __init__(self, context: Context, node: Operation) -> None:
        self.node = node
        self.session = context.session
        self.may_overwrite = False  # Whether the variable that the node writes may change in place.
        self._context = context

    def resource(self, key: Hashable, factory: Callable[[], Any]) -> Any:
        """The session's object for this key, made on first use and closed with the session."""
        return self._context.store.resource(key, factory)

    def scatter_rows(self, variable: Any, rows: Any, updates: Any, how: str) -> Any:
        return self.scatter_into(variable if self.may_overwrite else np.array(variable), rows, updates, how)

    @property
    def deadline(self) -> float | None:
        """The `time.monotonic()` by which this run must end, if there is one."""
        return self._context.clock.deadline


def on_host(value: Any, dtype: dtypes.DType) -> Any:
    """A value of a run as host kernels take it."""
    if dtype.kind != "O":
        return np.asarray(value)
    return to_items(value) if isinstance(value, Stacked) else value


def _typed(value: Any, dtype: dtypes.DType) -> Any:
    if dtype.kind == "O":
        return value
    if dtype.kind == "S" and not (isinstance(value, np.ndarray) and value.dtype == object):
        return convert.string_array(value)
    return np.asarray(value, dtype.numpy)


def is_tape(tensor: Tensor) -> bool:
    return tensor.op.type == "While" and tensor.value_index > tensor.op.arity


class TapeRead:
    """Reads a loop's tape. A gradient does so many times in each iteration, so it skips the usual checks."""

    def __init__(self, instruction: Instruction) -> None:
        self.instruction = instruction
        self._tape, self._position, _ = instruction.args
        (self._output,) = instruction.outs

    @staticmethod
    def fits(instruction: Instruction) -> bool:
        return instruction.op.type == "ListGet" and is_tape(instruction.op.inputs[0])

    def run(self, env: Env) -> None:
        env[self._output] = env[self._tape].values[env[self._position]]


class HostStep:
    def __init__(self, context: Context, instruction: Instruction) -> None:
        self.instruction = instruction
        self.store = context.store
        op = instruction.op
        self._xp = HostBackend(context, op)
        self._functions = {
            name: context.for_input().program(block) for name, block in instruction.blocks.items()
        }
        self._constants = [instruction.constants.get(tensor) for tensor in instruction.args]
        self._varying = [
            (i, t) for i, t in enumerate(instruction.args) if t is not None and self._constants[i] is None
        ]
        self._static = [i for i in instruction.static_inputs if self._constants[i] is None]
        self._validated: set[Any] = set()
        self._lock: Any = contextlib.nullcontext()
        if instruction.writes and not instruction.blocks:
            self._lock = self.store.stream_lock if instruction.target is None else self.store.lock
        self._passes_on = op.type in ("ListGet", "IteratorGetNext")  # What is on a device stays there.
        # A list only holds its items, and a measure only looks at their shape: neither needs them in NumPy.
        self._opaque = {"ListSet": 2}.get(op.type, 0 if op.type in MEASURES - {"ListLength"} else None)

    def run(self, env: Env) -> None:
        try:
            with self._lock:
                self._run(env)
        except Exception as error:
            blamed = kernels.blame(error, self.instruction.op)
            if blamed is error:
                raise
            raise blamed from error

    def _run(self, env: Env) -> None:
        instruction = self.instruction
        op, attrs = instruction.op, instruction.op.attrs
        if instruction.target is not None:
            self._xp.may_overwrite = self.store.is_private(instruction.target)
        args: list[Any] = self._constants.copy()
        for i, tensor in self._varying:
            args[i] = self._argument(env, i, tensor)
        self._validate(args)
        if self._functions:
            attrs = attrs | {name: self._bound(program, env) for name, program in self._functions.items()}
        found: Sequence[Any]
        if op.op_def.state is None:
            found = kernels.as_outputs(op.op_def.kernel(self._xp, *args, **attrs), len(op.outputs))
        else:
            state, *found = op.op_def.kernel(self._xp, self.store.read(op), *args, **attrs)
            self.store.write(op, state)
        if instruction.target is not None:
            value = _typed(found[0], op.outputs[0].dtype)
            found = [np.array(value, order="C") if op.type == "Assign" else value, *found[1:]]
            self.store.write(instruction.target, found[0])
        for tensor, value in zip(instruction.outs, found):
            if tensor is not None:
                as_it_is = self._passes_on and (hasattr(value, "sharding") or isinstance(value, Untaken))
                env[tensor] = value if as_it_is else _typed(value, tensor.dtype)

    def _argument(self, env: Env, position: int, tensor: Any) -> Any:
        instruction = self.instruction
        if tensor in instruction.reads:
            if instruction.op.type == "IsVariableInitialized" and not self.store.has(tensor):
                return None
            return self.store.read(tensor, instruction.op)
        value = env[tensor]
        return (
            value if type(value) is np.ndarray or position == self._opaque else on_host(value, tensor.dtype)
        )

    def _validate(self, args: list[Any]) -> None:
        shapes = [getattr(args[i], "shape", None) for i, _ in self._varying]
        signature = (*shapes, *[args[i].tobytes() for i in self._static])
        if signature not in self._validated:
            kernels.validate(self.instruction, args)
            if len(self._validated) >= _MOST_SIGNATURES:
                self._validated.clear()
            self._validated.add(signature)

    def _bound(self, program: Any, env: Env) -> Callable[..., list[Any]]:
        captured = {tensor: kept(env[tensor]) for tensor in self.instruction.uses if tensor in env}
        region = program.block.region

        def function(*args: Any) -> list[Any]:
            given = [_typed(value, param.dtype) for value, param in zip(args, region.params, strict=True)]
            found = program.call(captured | dict(zip(region.params, given)))
            return [on_host(value, tensor.dtype) for value, tensor in zip(found, region.results)]

        return function
