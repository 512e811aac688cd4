"""The bodies of REST requests, as arrays and as examples."""

from __future__ import annotations

import base64
import itertools
import json
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from graphkit.formats import protos as tf_protos
from graphkit.formats import tensor_proto
from graphkit.graph import dtypes
from graphkit.graph.errors import InvalidArgumentError, UnsupportedError
from graphkit.server import protos
from graphkit.server.signatures import Arrays, Slot

# By a dtype's kind, the JSON values that it takes. A bool is no number, and 1.0 is no integer.
_TAKES: dict[str, set[type]] = {"f": {int, float}, "i": {int}, "u": {int}, "b": {bool}, "S": {str, dict}}
_FEATURE_LISTS: dict[type, str] = {
    bool: "int64_list",
    int: "int64_list",
    str: "bytes_list",
    dict: "bytes_list",
    float: "float_list",
}
_MOST_RANK = 64
_shown = reprlib.repr


def parse(body: bytes) -> dict[str, Any]:
    if not body.strip():
        raise InvalidArgumentError.of("JSON Parse error: The document is empty")
    try:
        try:
            document = orjson.loads(body)
        except orjson.JSONDecodeError:  # It is several times as quick, but knows no NaN or Infinity.
            document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InvalidArgumentError.of(f"JSON Parse error: {error}") from None
    if not isinstance(document, dict):
        raise InvalidArgumentError.of(f"The request must be a JSON object, but is {_shown(document)}")
    if not isinstance(document.setdefault("signature_name", ""), str):
        raise InvalidArgumentError.of("'signature_name' must be a string.")
    _bytes(document["signature_name"])  # Half a surrogate pair is JSON, but no name.
    return document


def _is_named(value: Any) -> bool:
    """Whether it is an object, other than one that stands for bytes."""
    return isinstance(value, dict) and not (len(value) == 1 and isinstance(value.get("b64"), str))


def _bytes(value: str | dict[str, Any]) -> bytes:
    if _is_named(value):
        raise InvalidArgumentError.of(f'Expected a string or {{"b64": "..."}}, but got {_shown(value)}')
    try:
        if isinstance(value, str):
            return value.encode()
        text = "".join(value["b64"].split()).rstrip("=")  # The `base64` command breaks its lines.
        return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError as error:
        problem = "The string is not Unicode" if isinstance(value, str) else "Unable to base64 decode"
        raise InvalidArgumentError.of(f"{problem}: {_shown(value)}: {error}") from None


def _array(name: str, value: Any, dtype: dtypes.DType) -> np.ndarray:
    if dtype.kind not in _TAKES:
        raise UnsupportedError(f"The input '{name}' is {dtype.name}, which JSON cannot hold. Use gRPC.")
    items, shape = [value], list[int]()
    while list in (kinds := set(map(type, items))):
        if len(kinds) > 1 or len(set(map(len, items))) > 1:
            raise InvalidArgumentError.of(
                f"The input '{name}' is not a tensor: its items at level {len(shape)} differ in length."
            )
        if len(shape) == _MOST_RANK:
            raise InvalidArgumentError.of(f"The input '{name}' has more than {_MOST_RANK} dimensions.")
        shape.append(len(items[0]))
        items = list(itertools.chain.from_iterable(items))
    if wrong := kinds - _TAKES[dtype.kind]:
        item = next(item for item in items if type(item) in wrong)
        raise InvalidArgumentError.of(f"{_shown(item)} in '{name}' is not of expected type: {dtype.name}")
    if dtype == dtypes.string:
        return tensor_proto.string_array(list(map(_bytes, items)), shape)
    try:
        with np.errstate(over="ignore"):
            array = np.array(items, np.float64 if dtype.is_floating else dtype.numpy)
            return array.astype(dtype.numpy, copy=False).reshape(shape)
    except OverflowError:
        raise InvalidArgumentError.of(
            f"The input '{name}' has a number that {dtype.name} cannot hold."
        ) from None


def _items(document: Mapping[str, Any], key: str) -> list[Any]:
    if not isinstance(document.get(key), list) or not document[key]:
        raise InvalidArgumentError.of(f"'{key}' must be a list with one item or more.")
    return document[key]


def feeds(document: Mapping[str, Any], inputs: Mapping[str, Slot]) -> Arrays:
    """From the row form, "instances", or the column form, "inputs"."""
    if ("instances" in document) == ("inputs" in document):
        both = "inputs" in document
        raise InvalidArgumentError.of(f"{'Give only one' if both else 'Missing'} 'inputs' or 'instances' key")
    given: Any = _items(document, "instances") if "instances" in document else document["inputs"]
    if "instances" in document and _is_named(given[0]):
        for number, row in enumerate(given):
            if not _is_named(row) or row.keys() != inputs.keys():
                raise InvalidArgumentError.of(
                    f"Item {number} of 'instances' must be an object with the keys {list(inputs)}, but is "
                    f"{_shown(row)}"
                )
        given = {name: [row[name] for row in given] for name in inputs}
    elif not _is_named(given):
        if len(inputs) != 1:
            raise InvalidArgumentError.of(f"The signature takes {list(inputs)}, so name each in an object.")
        given = dict.fromkeys(inputs, given)
    if missing := [name for name in inputs if name not in given]:
        raise InvalidArgumentError.of(f"Missing named input: {missing[0]} in 'inputs' object.")
    return {name: _array(name, given[name], slot.dtype) for name, slot in inputs.items()}


def _example(features: Any) -> bytes:
    if not isinstance(features, dict):
        raise InvalidArgumentError.of(f"An example must be a JSON object, but is {_shown(features)}")
    example = tf_protos.Example()
    for name, value in features.items():
        values = value if isinstance(value, list) else [value]
        kinds = {_FEATURE_LISTS.get(type(item), "") for item in values}
        if len(kinds) > 1 or "" in kinds:
            raise InvalidArgumentError.of(
                f"The feature {name} must be all integers, all floats (1.0, not 1) or all strings, but is "
                f"{_shown(value)}"
            )
        try:
            feature = example.features.feature[name]
            for kind in kinds:
                convert: Any = {"bytes_list": _bytes, "int64_list": int, "float_list": float}[kind]
                getattr(feature, kind).value.extend(list(map(convert, values)))
        except ValueError as error:
            raise InvalidArgumentError.of(f"The feature {name!r} cannot be stored: {error}") from None
    return example.SerializeToString()


def examples_request(document: Mapping[str, Any]) -> Any:
    """For Classify or Regress."""
    request = protos.ExamplesRequest(model_spec={"signature_name": document["signature_name"]})
    listed = request.input.example_list_with_context
    listed.examples.extend([_example(example) for example in _items(document, "examples")])
    listed.context = _example(document.get("context", {}))
    return request
