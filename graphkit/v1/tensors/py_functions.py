"""`tf.py_function`: eager code as one op, whose gradient comes from a tape of its own."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.autodiff import cotangents
from graphkit.eager.graph import EAGER
from graphkit.eager.tape import Tape
from graphkit.eager.tensors import EagerTensor
from graphkit.graph import dtypes, errors
from graphkit.graph.build import raw, zeros_like
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic
from graphkit.graph.dtypes import DType, as_dtype
from graphkit.graph.graph import graph_of
from graphkit.graph.tensor import Operand, Operation, Tensor
from graphkit.ops import callbacks
from graphkit.runtime import cluster
from graphkit.v1.api import export
from graphkit.v1.tensors.host import callback, check_call


@contextlib.contextmanager
def _eagerly() -> Iterator[None]:
    """For a kernel. The tapes of the thread see nothing, and all effects have happened at the end."""
    has_started = lambda: "calls" in vars(EAGER)  # Code that only reads its arguments starts no session.
    with EAGER.as_default(), EAGER.calls.recording([]) if has_started() else contextlib.nullcontext():
        try:
            yield
        finally:
            if has_started():
                EAGER.calls.flush()


def _returned(value: Any, dtype: DType) -> Tensor:
    if isinstance(value, Operand) and not isinstance(value, Tensor):
        raise RuntimeError("A py_function cannot return a variable; return its read_value()")
    if is_symbolic(value) or dtype.kind == "S":
        return convert_to_tensor(value, dtype)
    return constant(np.array(value, dtype.numpy), dtype)


class _Call:
    """One call of the user's function."""

    def __init__(
        self, func: Callable[..., Any], inputs: Sequence[Tensor], types: Sequence[DType], is_taped: bool
    ) -> None:
        self._tape, self._inputs = Tape(watches_variables=False), inputs
        for x in inputs:
            if x.dtype.kind in "fc":
                self._tape.watch(x)
        with (
            EAGER.calls.recording([*EAGER.calls.tapes, self._tape]) if is_taped else contextlib.nullcontext()
        ):
            given = func(*inputs)
            given = [] if given is None else given if isinstance(given, (list, tuple)) else [given]
            if len(given) < len(types):
                raise ValueError(f"The function returns {len(given)} values, but expects {len(types)}")
            try:
                self.outputs = list(map(_returned, given, types))
            except (ValueError, TypeError, OverflowError) as error:
                raise ValueError(f"A returned value does not fit Tout: {error}") from None

    def gradients(self, given: Sequence[Any]) -> list[Tensor | None]:
        """Zeros for an input that the tape has lost sight of, as in NumPy code."""
        seeds = [(y, convert_to_tensor(g)) for y, g in zip(self.outputs, given) if g is not None]
        return [
            None if x.dtype.kind not in "fc" else zeros_like(x) if g is None else convert_to_tensor(g)
            for x, g in zip(self._inputs, self._tape.gradients(seeds, self._inputs))
        ]


def _call_now(func: Callable[..., Any], inputs: list[Tensor], types: list[DType]) -> list[Tensor]:
    calls = EAGER.calls
    is_taped = bool(calls.following(inputs, []))
    # The open tapes see the function's ops too, but reach them only in a second derivative.
    with calls.recording(calls.tapes if is_taped else []):
        try:
            # Copies, as one tensor may be given twice.
            call = _Call(func, [raw.Identity(x) for x in inputs] if is_taped else inputs, types, is_taped)
        except (errors.OpError, errors.UnsupportedError):
            raise
        except Exception as error:
            raise callbacks.as_op_error(error) from error
    if not is_taped:
        return call.outputs
    with calls.recording([]):
        outputs = [raw.Identity(y) for y in call.outputs]
    calls.note_custom(inputs, outputs, lambda entry, given, wanted: call.gradients(given))
    return outputs


class _Argument(EagerTensor):
    """It also has an array's methods, for programs that treat it as one."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"An eager tensor has no attribute {name!r}")
        return getattr(np.array(self), name)


def _tensors(arrays: Sequence[Any], types: Sequence[DType]) -> list[Tensor]:
    return [_Argument.holding(x if t.kind == "O" else np.asarray(x), t) for x, t in zip(arrays, types)]


def _values(tensors: Sequence[Any]) -> list[Any]:
    return [tensor.computed() for tensor in tensors]


def _add_node(func: Callable[..., Any], inputs: list[Tensor], types: list[DType], name: str | None) -> Any:
    """A last output hands the call to its gradient, so that a tape lasts no longer than its run."""
    given, is_taped = [x.dtype.base_dtype for x in inputs], False
    has_gradient = all(any(dtype.kind in "fc" for dtype in side) for side in (given, types))

    def forward(*arrays: Any) -> list[Any]:
        with _eagerly():
            call = _Call(func, _tensors(arrays, given), types, is_taped)
            return _values(call.outputs) + [call] * has_gradient

    def gradient(node: Operation, *upstream: Any) -> list[Tensor | None]:
        nonlocal is_taped
        is_taped = True
        seeds = {
            i: g for i, g in enumerate(upstream[: len(types)]) if g is not None and types[i].kind in "fc"
        }

        def backward(call: _Call, *arrays: Any) -> list[Any]:
            with _eagerly():
                at = dict(zip(seeds, _tensors(arrays, [types[i] for i in seeds])))
                return _values(
                    [g for g in call.gradients(list(map(at.get, range(len(types))))) if g is not None]
                )

        args = [node.outputs[-1], *[cotangents.dense(g, node.outputs[i]) for i, g in seeds.items()]]
        args += [x for x in node.inputs if x.dtype.kind in "fc"]  # So that a second derivative is refused.
        found = iter(callback("EagerPyFunc", backward, args, [t for t in given if t.kind in "fc"], None))
        results = [next(found) if dtype.kind in "fc" else None for dtype in given]
        for x, g in zip(node.inputs, results):
            if g is not None:
                g.set_shape(x.shape)
        return results

    outputs = callback("EagerPyFunc", forward, inputs, types + [dtypes.resource] * has_gradient, name)
    if not types:
        return outputs
    outputs[0].op.gradient = gradient if has_gradient else lambda node, *upstream: [None] * len(given)
    return outputs[: len(types)]


@export("py_function")
def py_function(func: Callable[..., Any], inp: Any, Tout: Any, name: str | None = None) -> Any:
    check_call("EagerPyFunc", func, inp)
    Tout = [] if Tout is None else Tout
    if cluster.size > 1:  # There is no eager execution, so the function gets arrays.
        return callback("EagerPyFunc", func, inp, Tout, name)
    many, graph = isinstance(Tout, (list, tuple)), graph_of(inp)
    types = [as_dtype(dtype).base_dtype for dtype in (Tout if many else [Tout])]
    with graph.as_default():
        inputs = [convert_to_tensor(x) for x in inp]
        outputs = _call_now(func, inputs, types) if graph.is_eager else _add_node(func, inputs, types, name)
    return outputs if many else outputs[0]
