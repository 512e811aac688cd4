"""Attribute values to and from `AttrValue`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.formats import tensor_proto
from graphkit.formats.text import as_bytes, as_text
from graphkit.graph import shapes
from graphkit.graph.dtypes import DType, as_dtype

_FIELDS = {
    "string": "s",
    "int": "i",
    "float": "f",
    "bool": "b",
    "type": "type",
    "shape": "shape",
    "tensor": "tensor",
    "func": "func",
}


def _to_bytes(value: Any) -> bytes:
    if not isinstance(value, (str, bytes)):
        raise TypeError(f"{value!r} is not text")
    return as_bytes(value)


def _no_function(value: Any) -> Any:
    raise TypeError("A function cannot be stored as an attribute")


_ENCODERS: dict[str, Callable[[Any], Any]] = {
    "s": _to_bytes,
    "i": int,
    "f": float,
    "b": bool,
    "type": lambda dtype: as_dtype(dtype).base_dtype.as_datatype_enum,
    "shape": lambda shape: tensor_proto.shape_to_proto(shapes.plain(shape)),
    "tensor": tensor_proto.array_to_proto,
    "func": _no_function,
}
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "s": as_text,
    "type": lambda number: as_dtype(number).base_dtype if number else 0,
    "shape": tensor_proto.shape_from_proto,
    "tensor": tensor_proto.array_from_proto,
}


def write(target: Any, kind: str, value: Any, dtype: DType | None = None) -> None:
    """Fill an `AttrValue`. Raises TypeError or ValueError for a value of another kind."""
    if kind.startswith("list("):
        field = _FIELDS[kind[5:-1]]
        target.list.SetInParent()
        getattr(target.list, field).extend([_ENCODERS[field](item) for item in value])
    elif kind == "tensor":
        target.tensor.CopyFrom(tensor_proto.array_to_proto(value, dtype))
    elif kind == "shape":
        target.shape.CopyFrom(_ENCODERS[kind](value))
    else:
        setattr(target, _FIELDS[kind], _ENCODERS[_FIELDS[kind]](value))


def read(source: Any, kind: str) -> Any:
    """The value of an `AttrValue` that must be of this kind."""
    is_list = kind.startswith("list(")
    field = _FIELDS[kind[5:-1] if is_list else kind]
    decode = _DECODERS.get(field, lambda value: value)
    if source.WhichOneof("value") not in (("list", None) if is_list else (field,)):
        raise ValueError(f"expected {kind}, found {source.WhichOneof('value')}")
    return tuple(map(decode, getattr(source.list, field))) if is_list else decode(getattr(source, field))


def as_python(source: Any) -> Any:
    """An `AttrValue` as `Operation.get_attr` gives it: text stays bytes, and a message a message."""
    field = source.WhichOneof("value")
    if field not in ("list", None):
        return as_dtype(source.type) if field == "type" else getattr(source, field)
    items = [item for _, values in source.list.ListFields() for item in values]
    return [*map(as_dtype, items)] if source.list.type else items


def same(a: Any, b: Any) -> bool:
    """Whether an attribute has its default value."""
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return False
    if isinstance(a, float) and isinstance(b, float):
        return bool(np.float32(a) == np.float32(b))
    return bool(tuple(a) == tuple(b) if isinstance(a, list) and isinstance(b, (list, tuple)) else a == b)
