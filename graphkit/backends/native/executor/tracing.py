"""An elementwise op as a list of the executor's loops, found by running its reference kernel on stand-ins."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from graphkit.backends.native import library
from graphkit.compiler import structure
from graphkit.compiler.ir import Constant, Node
from graphkit.graph import evaluation
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, positions

TYPES = {
    np.dtype(name): i for i, name in enumerate(("float32", "float64", "int32", "int64", "uint8", "bool"))
}
"""The dtypes that the executor computes with, and its numbers for them."""
_BOOL = np.dtype(bool)
_OWN_LOOPS = ("Tanh", "Sigmoid", "Erf")  # Their kernels look at the values, or call SciPy.

Operand = int | np.ndarray
"""A scalar, or the number of an input or a step. The steps come after the inputs."""


class Trace(NamedTuple):
    steps: list[tuple[int, list[Operand]]]  # A loop's number, and its operands.
    results: list[Operand]


@functools.cache
def _loops() -> dict[tuple[str, int, int], int]:
    module = library.load()
    assert module is not None
    return {entry: i for i, entry in enumerate(module.loops())}


def loop(name: str, takes: np.dtype, gives: np.dtype) -> int:
    """Raises KeyError if there is none."""
    return _loops()[name, TYPES[takes], TYPES[gives]]


class _Term(np.lib.mixins.NDArrayOperatorsMixin):
    """An array of which only the dtype is known."""

    def __init__(self, tracer: _Tracer, number: int, dtype: np.dtype) -> None:
        self._tracer, self.number, self.dtype = tracer, number, dtype

    def __bool__(self) -> NoReturn:
        raise TypeError("The kernel looks at its values")

    def astype(self, dtype: Any) -> _Term:
        return self if self.dtype == dtype else self._tracer.step("astype", self.dtype, np.dtype(dtype), self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Array) -> _Term:
        takes, *_, gives = ufunc.resolve_dtypes((*(getattr(x, "dtype", type(x)) for x in inputs), None))
        name = "logical_not" if ufunc is np.invert else ufunc.__name__
        return self._tracer.step(name, takes, gives, *(_as(x, takes) for x in inputs))

    def __array_function__(
        self, function: Callable[..., Array], types: object, args: Any, kwargs: Any
    ) -> Array:
        return _FUNCTIONS[function](self._tracer, *args, **kwargs)


def _as(x: Array, dtype: np.dtype) -> Array:
    return x.astype(dtype) if isinstance(x, _Term) else np.asarray(x, dtype)


def _where(tracer: _Tracer, condition: Array, x: Array, y: Array) -> _Term:
    dtype = np.result_type(*(getattr(value, "dtype", value) for value in (x, y)))
    return tracer.step("where", dtype, dtype, condition, _as(x, dtype), _as(y, dtype))


class _Pixels(list[Array]):
    """The channels of an image."""

    def __getitem__(self, key: Any) -> Array:
        return super().__getitem__(key[-1])


_FUNCTIONS: dict[Callable[..., Array], Callable[..., Array]] = {
    np.where: _where,
    np.zeros_like: lambda tracer, x: np.zeros((), x.dtype),
    np.clip: lambda tracer, x, low, high: np.minimum(np.maximum(x, low), high),
    np.stack: lambda tracer, channels, axis: _Pixels(channels),
}


class _Tracer(Backend):
    def __init__(self, inputs: int) -> None:
        self.steps: list[tuple[int, list[Operand]]] = []
        self._inputs = inputs

    def step(self, name: str, takes: np.dtype, gives: np.dtype, *operands: Array) -> _Term:
        self.steps.append((loop(name, takes, gives), list(map(_operand, operands))))
        return _Term(self, self._inputs + len(self.steps) - 1, gives)

    def check(self, ok: Array, message: str, *values: Array, error: object = None) -> None:
        """After a failure the reference kernel runs, and raises the error."""
        if isinstance(ok, _Term) or not np.all(ok):
            self.step("require", _BOOL, _BOOL, ok)

    def unstack(self, x: Array, axis: int = 0) -> Sequence[Array]:
        return tuple(x)


def _operand(x: Array) -> Operand:
    return x.number if isinstance(x, _Term) else np.asarray(x)


_traces: dict[Hashable, Trace | None] = {}
_MOST_TRACES = 4096


def trace(node: Node) -> Trace | None:
    """None if the kernel needs anything but the executor's loops."""
    places = positions(node.op.constant_if_known, len(node.inputs))
    known = {i: x.array for i in places if isinstance(x := node.inputs[i], Constant) and not x.array.ndim}
    dtypes = [value.dtype.numpy for value in node.inputs]
    key = node.op.kernel, structure.of_operation(node), *dtypes, *((i, x.tobytes()) for i, x in known.items())
    if key not in _traces:
        if len(_traces) >= _MOST_TRACES:
            _traces.clear()
        return _traces.setdefault(key, _traced(node, dtypes, known))
    return _traces.get(key)


def _traced(node: Node, dtypes: list[np.dtype], known: dict[int, np.ndarray]) -> Trace | None:
    if not TYPES.keys() >= {*dtypes, *(value.dtype.numpy for value in node.outputs)}:
        return None
    tracer = _Tracer(len(dtypes))
    args = [known.get(i, _Term(tracer, i, dtype)) for i, dtype in enumerate(dtypes)]
    try:
        if node.op.name in _OWN_LOOPS:
            found: Any = tracer.step(node.op.name, dtypes[0], dtypes[0], *args)
        elif node.op.name in _PLAIN:
            found = _PLAIN[node.op.name](*args)
        else:
            with evaluation.arithmetic():
                found = node.op.kernel(tracer, *args, **node.attrs)
        outputs = zip(evaluation.as_outputs(found, len(node.outputs)), node.outputs, strict=True)
        return Trace(tracer.steps, [_operand(_as(x, value.dtype.numpy)) for x, value in outputs])
    except Exception:  # NumPy runs it then, and reports whatever is wrong with it.
        return None


_PLAIN: dict[str, Callable[..., Array]] = {"BiasAdd": np.add, "Select": np.where}
"""What is left of the ops that lay a vector along an axis, once the executor has done that."""
