"""Ops that call Python: users' functions, printing and the clock."""

from __future__ import annotations

import itertools
import sys
import time
import traceback
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.convert import is_symbolic, string_array
from graphkit.graph.dtypes import DType
from graphkit.graph.graph import Graph
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.reach import CALLS_PYTHON, Deed, Reach
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.graph.tensor import Operation
from graphkit.ops import rules

PY_FUNCS: PerGraph[list[object]] = PerGraph(list)
"""Keeps the functions of a graph alive for as long as the graph."""

_functions: weakref.WeakValueDictionary[str, Callable[..., Any]] = weakref.WeakValueDictionary()
_ERRORS: dict[Any, type[errors.OpError]] = {
    (ValueError, TypeError): errors.InvalidArgumentError,
    StopIteration: errors.OutOfRangeError,
    MemoryError: errors.ResourceExhaustedError,
    NotImplementedError: errors.UnimplementedError,
    Exception: errors.UnknownError,
}


def register(function: Callable[..., Any], graph: Graph) -> str:
    """A token by which nodes, and copies of them in this process, find a function while the graph lives."""
    token, held = f"pyfunc_{uuid.uuid4().hex}", lambda *args: function(*args)
    PY_FUNCS.of(graph).append(held)
    _functions[token] = held
    return token


def _results_rule(*inputs: Spec, Tout: Sequence[DType]) -> list[Spec]:
    return [Spec(dtype, None) for dtype in Tout]


def registered(token: str) -> Callable[..., Any]:
    function = _functions.get(token)
    if function is None:
        raise errors.InvalidArgumentError.of(f"The Python function {token} is not defined in this process")
    return function


def as_op_error(error: Exception) -> Exception:
    """What a run raises for the exception that is being handled, which came from the user's function."""
    if isinstance(error, (errors.OpError, errors.UnsupportedError)):
        return error
    kind = next(kind for caught, kind in _ERRORS.items() if isinstance(error, caught))
    wrapped = kind.of(f"{type(error).__name__}: {error}\n{traceback.format_exc()}")
    wrapped.__cause__ = error
    return wrapped


def _call(token: str, arguments: Sequence[Any], count: int) -> Sequence[Any]:
    try:
        results = registered(token)(*arguments)
    except (errors.OpError, errors.UnsupportedError):
        raise
    except Exception as error:
        raise as_op_error(error) from error
    results = [] if results is None else results if isinstance(results, (list, tuple)) else [results]
    if count and len(results) != count:
        raise errors.InvalidArgumentError.of(
            f"{token} returns {len(results)} values, but expects to see {count} values."
        )
    return results


def _was_so_in_numpy_1(array: Array, dtype: DType, inputs: Sequence[Array]) -> bool:
    """Whether the arithmetic that gave this dtype may have given the declared one under NumPy 1.

    There a Python number made a scalar 64 bits wide, and a 64-bit scalar left an array as narrow as it was.
    """
    found, declared = array.dtype, dtype.numpy
    if found.kind not in "iuf" or found.kind.replace("u", "i") != declared.kind.replace("u", "i"):
        return False
    if array.ndim == 0:
        return declared.itemsize == 8 > found.itemsize and any(x.dtype.kind in "iuf" for x in inputs)
    return found == np.float64 and any(x.dtype == declared for x in inputs)


def _result(value: Any, dtype: DType, what: str, inputs: Sequence[Array]) -> Array:
    with errors.as_invalid_argument(f"{what} is no array"):
        array = np.array(value)
    if array.dtype.kind in "SUTO":
        try:
            array = string_array(value)
        except TypeError:
            raise errors.InternalError.of(f"{what} holds objects that are no numbers or strings") from None
    if array.dtype.names:
        raise errors.InternalError.of(f"{what} is an array of records, which no tensor can hold")
    if array.dtype != dtype.numpy:
        if _was_so_in_numpy_1(array, dtype, inputs):
            return array.astype(dtype.numpy)
        found = "string" if array.dtype == object else array.dtype.name
        raise errors.InvalidArgumentError.of(f"{what} is {found}, but expects {dtype.name}")
    return array


def _py_func(xp: Backend, *inputs: Array, token: str, Tout: Sequence[DType]) -> Any:
    results = _call(token, [np.array(x)[()] if x.ndim == 0 else np.array(x) for x in inputs], len(Tout))
    pairs = enumerate(zip(results, Tout))
    return [_result(x, t, f"{i}-th value returned by {token}", inputs) for i, (x, t) in pairs]


op("PyFunc", _results_rule, runs=Runs.HOST, grad=None, stateful=True, reach=CALLS_PYTHON)(_py_func)
op("PyFuncStateless", _results_rule, runs=Runs.HOST, grad=None, reach=CALLS_PYTHON)(_py_func)


class _EagerValue(np.ndarray):
    """What a `tf.py_function` gets in several processes, where there are no eager tensors."""

    def numpy(self) -> Any:
        return np.array(self)[()]


def _no_eager_gradient(node: Operation, *gradients: Any) -> Any:
    raise errors.UnsupportedError(
        "A tf.py_function has only a first derivative, and none once imported or in several processes; "
        "use tf.custom_gradient"
    )


@op("EagerPyFunc", _results_rule, runs=Runs.HOST, grad=_no_eager_gradient, stateful=True, reach=CALLS_PYTHON)
def _eager_py_func(xp: Backend, *inputs: Array, token: str, Tout: Sequence[DType]) -> Any:
    arguments = [np.array(x).view(_EagerValue) if hasattr(x, "shape") else x for x in inputs]
    with Graph().as_default():
        results = _call(token, arguments, 0)
    if is_symbolic(results):
        raise errors.UnsupportedError("TensorFlow ops inside tf.py_function need a single process; use NumPy")
    if len(Tout) == 1 and len(results) != 1:
        results = [results]
    xp.check(len(results) >= len(Tout), f"{token} returns {len(results)} values, but expects {len(Tout)}")
    with errors.as_invalid_argument(
        f"A value returned by {token} does not fit Tout", TypeError, OverflowError
    ):
        return [
            x if t.kind == "O" else string_array(x) if t.kind == "S" else np.array(x, t.numpy)
            for x, t in zip(results, Tout)
        ]


def element_text(item: Any) -> str:
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    if isinstance(item, np.bool_):
        return str(int(item))
    if isinstance(item, np.floating):
        short = f"{item:.{np.finfo(item.dtype).precision}g}"
        return short if item.dtype.type(short) == item else f"{item:.{17 if item.itemsize == 8 else 9}g}"
    return str(item)


def summarized(x: Any, edge: int, depth: int = 0) -> str:
    """An array with `edge` elements at both ends of each axis."""
    if np.ndim(x) == 0:
        text = element_text(x := x[()] if isinstance(x, np.ndarray) else x)
        return f'"{text}"' if isinstance(x, bytes) else text
    cut = 0 <= edge < len(x) / 2
    rows = [*x[:edge], None, *x[len(x) - edge :]] if cut else list(x)
    gap = " " if x.ndim == 1 else "\n" * (x.ndim - 1) + " " * (depth + 1)
    return f"[{gap.join('...' if row is None else summarized(row, edge, depth + 1) for row in rows)}]"


def _leading_elements(x: Array, limit: int) -> str:
    """The first elements, with brackets around each row that is begun."""
    if x.ndim <= 1:
        return " ".join(map(element_text, x.reshape(-1)[:limit]))
    size = max(x[:1].size, 1)
    rows = [(row, limit - i * size) for i, row in enumerate(x[: -(-limit // size)])]
    return "".join(
        f"[{_leading_elements(row, left)}{'...' * (row.ndim == 1 and left < size)}]" for row, left in rows
    )


@op("Print", rules.unchanged, runs=Runs.HOST, stateful=True, grad=lambda node, g: [g])
def _print(
    xp: Backend, input: Array, *data: Array, message: str = "", first_n: int = -1, summarize: int = 3
) -> Array:
    if first_n < 0 or next(xp.resource(xp.node, itertools.count)) < first_n:
        limits = [x.size if summarize < 0 else summarize for x in data]
        pieces = [f"[{_leading_elements(x, n)}{'...' * (x.size > n)}]" for x, n in zip(data, limits)]
        print(message + "".join(pieces), file=sys.stderr)
    return input


def _printed_to(attrs: Mapping[str, Any]) -> Reach | None:
    stream = attrs.get("output_stream", "")
    return Reach(Deed.WRITE, given=(stream,)) if stream.startswith("file://") else None


@op("PrintV2", rules.no_outputs, kinds="S", runs=Runs.HOST, stateful=True, grad=None, reach=_printed_to)
def _print_text(xp: Backend, input: Array, *, output_stream: str = "stderr", end: str = "\n") -> Any:
    xp.check(input.ndim == 0, f"The text to print must be a scalar, but has the shape {input.shape}")
    text = input.item().decode(errors="replace")
    if output_stream.startswith("file://"):
        with open(output_stream.removeprefix("file://"), "a") as file:
            print(text, end=end, file=file)
    else:  # TensorFlow's log is its standard error too.
        print(text, end=end, file=sys.stdout if output_stream == "stdout" else sys.stderr, flush=True)
    return ()


@op("Timestamp", lambda: Spec(dtypes.float64, ()), runs=Runs.HOST, stateful=True, grad=None)
def _timestamp(xp: Backend) -> Array:
    return np.array(time.time())
