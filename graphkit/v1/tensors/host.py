"""Python functions as ops, and printing."""

from __future__ import annotations

import builtins
import logging
import pprint
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import build, nest
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import graph_of
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import callbacks
from graphkit.v1.api import export
from graphkit.v1.tensors.ragged.tensor import RaggedTensor


def check_call(kind: str, func: Callable[..., Any], inp: Any) -> None:
    if not callable(func):
        raise ValueError(f"Expected func to be callable, got func of type {type(func)}")
    if not isinstance(inp, (list, tuple)):
        raise TypeError(f"Expected a list of inputs for {kind}, not {inp!r}")


def callback(kind: str, func: Callable[..., Any], inp: Any, Tout: Any, name: str | None) -> Any:
    many = isinstance(Tout, (list, tuple))
    types = tuple(as_dtype(dtype).base_dtype for dtype in (Tout if many else [Tout]))
    node = build.node(kind, inp, name, token=callbacks.register(func, graph_of(inp)), Tout=types)
    if not node.outputs and node.op_def.stateful:
        return node
    return list(node.outputs) if many else node.outputs[0]


@export("py_func")
def py_func(
    func: Callable[..., Any], inp: Any, Tout: Any, stateful: bool = True, name: str | None = None
) -> Any:
    """An op that calls a Python function on NumPy arrays when it runs.

    Its results have the dtypes `Tout`, no static shape and no gradient.
    """
    check_call("PyFunc", func, inp)
    if graph_of(inp).is_eager:  # As in TensorFlow, Tout is not consulted.
        given = nest.flatten(func(*[np.array(convert_to_tensor(x))[()] for x in inp]))
        results = [None if x is None else convert_to_tensor(x) for x in given]
        return results[0] if len(results) == 1 else results
    return callback("PyFunc" if stateful else "PyFuncStateless", func, inp, Tout, name)


@export("numpy_function")
def numpy_function(func: Callable[..., Any], inp: Any, Tout: Any, name: str | None = None) -> Any:
    return py_func(func, inp, Tout, name=name)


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
    """Gives `input_`, and prints `data` to standard error whenever that result is computed.

    If nothing uses the result, nothing is printed.
    """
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


class _ShownSparse:
    def __init__(self, indices: _Shown, values: _Shown, shape: _Shown) -> None:
        self.text = f"'SparseTensor(indices={indices!r}, values={values!r}, shape={shape!r})'"

    def __repr__(self) -> str:
        return self.text


class _ShownRagged:
    def __init__(self, ragged: RaggedTensor, parts: list[_Shown]) -> None:
        self.text = f"<tf.RaggedTensor {ragged.value_of([part.x for part in parts]).to_list()}>"

    def __repr__(self) -> str:
        return self.text


def _printed_parts(leaf: Any) -> list[Any]:
    return leaf.parts() if isinstance(leaf, (SparseTensor, RaggedTensor)) else [leaf] * is_symbolic(leaf)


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
    tensors = [part for leaf in nest.flatten(inputs) for part in _printed_parts(leaf)]

    def show(*arrays: Any) -> None:
        texts = (_Shown(x, 3 if edge is None else edge) for x in arrays)

        def shown(leaf: Any) -> Any:
            parts = [next(texts) for _ in _printed_parts(leaf)]
            if isinstance(leaf, RaggedTensor):
                return _ShownRagged(leaf, parts)
            return _ShownSparse(*parts) if len(parts) > 1 else parts[0] if parts else leaf

        items = nest.map_structure(shown, inputs)
        write(sep.join(pprint.pformat(x, width=sys.maxsize) if nest.is_nested(x) else str(x) for x in items))

    return py_func(show, tensors, [], name=name)
