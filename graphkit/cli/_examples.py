"""JSON objects as serialized `tf.Example`s, with the types that a graph's parsers ask for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.formats import protos
from graphkit.formats.text import as_text
from graphkit.graph import dtypes, errors
from graphkit.graph.dtypes import DType
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import Graph

_LISTS = {dtypes.string: "bytes_list", dtypes.float32: "float_list", dtypes.int64: "int64_list"}


def feature_types(graph: Graph) -> dict[str, DType]:
    """JSON does not say whether 30 is a float, and a parser takes only one type."""
    found: dict[str, DType] = {}
    for op in (op.built for op in graph.get_operations()):
        if op.type in ("ParseExample", "ParseSingleExample"):
            sparse = len(op.attrs["sparse_types"])
            types = [x.dtype for x in (*op.outputs[sparse : 2 * sparse], *op.outputs[3 * sparse :])]
            if op.type == "ParseExample":
                keys = [np.asarray(constant_value(x), object).item() for x in op.inputs[2 : 2 + len(types)]]
            else:
                keys = [*op.attrs["sparse_keys"], *op.attrs["dense_keys"]]
            found |= {as_text(key): dtype for key, dtype in zip(keys, types) if key is not None}
    return found


def serialized(
    rows: Sequence[Mapping[str, Any]], types: Mapping[str, DType], convert: Callable[[Any, DType], np.ndarray]
) -> list[bytes]:
    """A feature that is null is left out."""
    if not types:
        raise ValueError("it holds JSON objects, which stand for tf.Examples, and the model parses none")
    if unread := sorted({key for row in rows for key in row} - set(types)):
        errors.warn(f"The model does not read the features {unread}. It reads {sorted(types)}.")
    found = []
    for number, row in enumerate(rows, 1):
        example = protos.Example()
        for key, value in row.items():
            if key in types and value is not None:
                try:
                    values = convert(value, types[key]).ravel().tolist()
                except ValueError as error:
                    raise ValueError(f"in the feature {key!r} of object {number}, {error}") from None
                getattr(example.features.feature[key], _LISTS[types[key]]).value.extend(values)
        found.append(example.SerializeToString(deterministic=True))
    return found
