"""The bodies of REST responses."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from google.protobuf import json_format

from graphkit.graph.errors import InvalidArgumentError, UnsupportedError
from graphkit.server import protos, rows
from graphkit.server.failures import Status
from graphkit.server.model import State
from graphkit.server.signatures import Arrays
from graphkit.server.version import Version


def dumps(document: Any) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


def _text(value: Any, is_binary: bool) -> Any:
    if isinstance(value, list):
        return [_text(item, is_binary) for item in value]
    try:
        if not is_binary:
            return value.decode()
    except UnicodeDecodeError:
        pass  # JSON has no other way to hold it.
    return {"b64": base64.b64encode(value).decode()}


def _value(name: str, array: np.ndarray) -> Any:
    """What `dumps` writes as nested lists, each float with the fewest digits that give it back."""
    if array.dtype.kind == "O":
        return _text(array.tolist(), name.endswith("_bytes"))
    if array.dtype.kind == "c":
        raise UnsupportedError(f"The output '{name}' is complex, which JSON cannot hold. Use gRPC.")
    if array.dtype.kind not in "biu":
        array = array.astype(np.float64 if array.itemsize == 8 else np.float32, copy=False)
        if not np.isfinite(array).all():  # orjson would write null for NaN and Infinity.
            return orjson.Fragment(json.dumps(array.tolist()))
    return np.ascontiguousarray(array) if array.ndim else array[()]


def predictions(outputs: Arrays, by_rows: bool) -> dict[str, Any]:
    def named(arrays: Arrays) -> Any:
        values = {name: _value(name, array) for name, array in arrays.items()}
        return values if len(values) > 1 else values.popitem()[1]

    if not by_rows:
        return {"outputs": named(outputs)}
    if len({array.shape[:1] for array in outputs.values()}) > 1 or not next(iter(outputs.values())).ndim:
        shapes = {name: list(array.shape) for name, array in outputs.items()}
        raise InvalidArgumentError.of(
            f"The outputs have no batch size in common: {shapes}. Send 'inputs' in place of 'instances'."
        )
    if len(outputs) == 1:
        return {"predictions": named(outputs)}
    count = rows.count(outputs)
    return {"predictions": [named({name: x[i, ...] for name, x in outputs.items()}) for i in range(count)]}


def classifications(response: Any) -> dict[str, Any]:
    results = []
    for row in response.result.classifications:
        scores = np.array([item.score for item in row.classes], np.float32)
        values = scores if np.isfinite(scores).all() else [_value("", np.asarray(score)) for score in scores]
        results.append([[item.label, score] for item, score in zip(row.classes, values)])
    return {"results": results}


def regressions(response: Any) -> dict[str, Any]:
    return {"results": _value("", np.array([item.value for item in response.result.regressions], np.float32))}


def states(found: Mapping[int, tuple[State, Status]]) -> dict[str, Any]:
    return {
        "model_version_status": [
            {
                "version": str(number),
                "state": state.name,
                "status": {"error_code": status.name, "error_message": status.message},
            }
            for number, (state, status) in found.items()
        ]
    }


def metadata(version: Version) -> dict[str, Any]:
    definitions = json_format.MessageToDict(
        protos.SignatureDefMap(signature_def=version.definitions),
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
    )
    return {
        "model_spec": {"name": version.name, "signature_name": "", "version": str(version.number)},
        "metadata": {"signature_def": definitions},
    }
