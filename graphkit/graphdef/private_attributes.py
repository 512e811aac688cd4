"""The private attribute of an exported node that TensorFlow's own ops cannot describe.

It is JSON in the attribute `_graphkit`, which TensorFlow ignores: the node's type in graphkit, its
attributes, and which of the exported inputs are its own. Python objects are never stored. Each is named by a
random token, which means something only to the process that wrote it.
"""

from __future__ import annotations

import base64
import json
import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from graphkit.formats import limits, protos, tensor_proto
from graphkit.graph.dtypes import DType, as_dtype
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Region

_EXPORTED: PerGraph[dict[int, _Held]] = PerGraph(dict)

KEY = "_graphkit"
STAND_IN = "PartitionedCall"
"""The op of a node that TensorFlow lacks. Every TensorFlow loads it, and fails only a run that needs it."""


class Function(NamedTuple):
    """An exported region of kind "function". The owner's last inputs stand for the `captures` nodes."""

    graph_def: Any
    params: list[str]
    captures: list[str]
    results: list[str]


class Original(NamedTuple):
    """The node as graphkit had it."""

    op: str
    inputs: list[int]
    attrs: Any  # Still encoded: see `decode`.


@dataclass
class _Held:
    value: Any
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


_held: weakref.WeakValueDictionary[str, _Held] = weakref.WeakValueDictionary()


def _token(graph: Graph, value: Any) -> str:
    held = _EXPORTED.of(graph).setdefault(id(value), _Held(value))
    _held[held.token] = held
    return held.token


def keep_objects(graph: Graph, value: Any) -> None:
    """Let the tokens in encoded attributes stay valid for as long as a graph that imported them."""
    if isinstance(value, dict) and (held := _held.get(str(value.get("python")))) is not None:
        _EXPORTED.of(graph).setdefault(id(held.value), held)
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        keep_objects(graph, item)


def _packed(message: Any) -> str:
    return base64.b64encode(message.SerializeToString()).decode()


def write(
    graph: Graph,
    op: str,
    inputs: Sequence[int],
    attrs: Mapping[str, Any],
    export: Callable[[Region], Function],
) -> bytes:
    def encode(value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list:
            return [*map(encode, value)]
        if type(value) is tuple:
            return {"tuple": [*map(encode, value)]}
        if type(value) is dict:
            return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
        if isinstance(value, bytes):
            return {"bytes": base64.b64encode(value).decode()}
        if isinstance(value, DType):
            return {"dtype": value.name}
        if isinstance(value, np.generic):
            return encode(value.item())
        if isinstance(value, np.ndarray) and (value.dtype != object or {*map(type, value.flat)} <= {bytes}):
            return {"array": _packed(tensor_proto.array_to_proto(value))}
        if isinstance(value, Region):
            graph_def, *names = export(value)
            return {"function": [_packed(graph_def), *names]}
        return {"python": _token(graph, value)}

    return json.dumps([op, list(inputs), encode(dict(attrs))], separators=(",", ":")).encode()


def read(node: Any) -> Original | None:
    if KEY not in node.attr:
        return None
    original = Original(*limits.parse_json(text := node.attr[KEY].s, len(text)))
    if not isinstance(original.op, str) or not all(type(i) is int for i in original.inputs):
        raise ValueError("It lacks the op or the positions of its inputs")
    if not isinstance(original.attrs, dict) or original.attrs.keys() != {"dict"}:
        raise ValueError("It lacks the op's attributes")
    return original


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(decode, value)]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    match tag:
        case "tuple":
            return tuple(map(decode, content))
        case "dict":
            return dict(map(decode, content))
        case "bytes":
            return base64.b64decode(content)
        case "dtype":
            return as_dtype(content)
        case "array":
            return tensor_proto.array_from_proto(protos.TensorProto.FromString(base64.b64decode(content)))
        case "function":
            packed, params, captures, results = content
            return Function(protos.GraphDef.FromString(base64.b64decode(packed)), params, captures, results)
        case "python" if (held := _held.get(content)) is not None:
            return held.value
    raise UnsupportedError("It holds a Python object, which a file cannot carry")
