"""Python functions as ops, and printing."""

from __future__ import annotations

import builtins
import logging
import sys
from collections.abc import Callable
from typing import Any

from graphkit.graph import build, nest
from graphkit.graph.build import raw
from graphkit.graph.composite import Composite
from graphkit.graph.convert import is_symbolic
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import graph_of
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import callbacks
from graphkit.v1.api import export


def _callback(kind: str, func: Callable[..., Any], inp: Any, Tout: Any, name: str | None) -> Any:
    if not callable(func):
        raise ValueError(f"Expected func to be callable, got func of type {type(func)}")
    if not isinstance(inp, (list, tuple)):
        raise TypeError(f"Expected a list of inputs for {kind}, not {inp!r}")
    many = isinstance(Tout, (list, tuple))
    types = tuple(as_dtype(dtype).base_dtype for dtype in (Tout if many else [Tout]))
    node = build.node(kind, inp, name, token=callbacks.register(func, graph_of(inp)), Tout=types)
    return (list(node.outputs) or node) if many else node.outputs[0]


@export("py_func")
def py_func(
    func: Callable[..., Any], inp: Any, Tout: Any, stateful: bool = True, name: str | None = None
) -> Any:
    return _callback("PyFunc" if stateful else "PyFuncStateless", func, inp, Tout, name)


@export("numpy_function")
def numpy_function(func: Callable[..., Any], inp: Any, Tout: Any, name: str | None = None) -> Any:
    return py_func(func, inp, Tout, name=name)


@export("py_function")
def py_function(func: Callable[..., Any], inp: Any, Tout: Any, name: str | None = None) -> Any:
    """The function gets NumPy arrays that also have `.numpy()`. It cannot use TensorFlow's ops."""
    return _callback("EagerPyFunc", func, inp, [] if Tout is None else Tout, name)


@export("timestamp")
def timestamp(name: str | None = None) -> Tensor:
    return raw.Timestamp(name=name)


@export("Print")
def Print(
    input_: Any,
    data: Any,
    message: Any = None,
    first_n: Any = None,
    summarize: Any = None,
    name: str | None = None,
) -> Tensor:
    given = {"message": message, "first_n": first_n, "summarize": summarize}
    return raw.Print(input_, *data, name=name, **{key: x for key, x in given.items() if x is not None})


class _Shown:
    """An array as `tf.print` shows it: a string is quoted only inside something else."""

    def __init__(self, x: Any, edge: int) -> None:
        self.x, self.edge = x, edge

    def __repr__(self) -> str:
        return callbacks.summarized(self.x, self.edge)

    def __str__(self) -> str:
        return callbacks.element_text(self.x) if isinstance(self.x, bytes) else repr(self)


def _writer(stream: Any, end: str) -> Callable[[str], Any]:
    def append(text: str) -> None:
        with open(stream.removeprefix("file://"), "a") as file:
            file.write(text + end)

    if isinstance(stream, str) and stream.startswith("file://"):
        return append
    if hasattr(stream, "write"):
        return lambda text: builtins.print(text, end=end, file=stream, flush=True)
    level = getattr(logging, getattr(stream, "__name__", "").upper(), None)
    if not isinstance(level, int):
        raise ValueError(
            f"output_stream must be a stream, a tf.logging function or a file:// path, not {stream!r}"
        )
    return stream


@export("print")
def print(*inputs: Any, **kwargs: Any) -> Operation:
    options: dict[str, Any] = {
        "output_stream": sys.stderr,
        "name": "PrintV2",
        "summarize": 3,
        "sep": " ",
        "end": "\n",
    }
    if unknown := set(kwargs) - set(options):
        raise ValueError(f"Unrecognized keyword arguments for tf.print: {sorted(unknown)}")
    stream, name, edge, sep, end = (options | kwargs).values()
    write = _writer(stream, end)
    labels = ("indices", "values", "dense_shape")
    inputs = nest.map_structure(
        lambda x: dict(zip(labels, x.parts())) if isinstance(x, Composite) else x, inputs
    )
    leaves = nest.flatten(inputs)

    def show(*arrays: Any) -> None:
        texts = (_Shown(x, 3 if edge is None else edge) for x in arrays)
        filled = nest.pack_sequence_as(inputs, [next(texts) if is_symbolic(x) else x for x in leaves])
        write(sep.join(map(str, filled)))

    return py_func(show, [x for x in leaves if is_symbolic(x)], [], name=name)
