"""Ops that parse `Example` and `SequenceExample` records.

Each gives the indices of all its sparse features, then their values, their shapes, and the dense features.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.formats.text import as_text
from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Spec
from graphkit.graph.shapes import Shape
from graphkit.ops.data.common import array_of, host_op, padded, sparse_rows, sparse_specs, stacked
from graphkit.ops.data.decoding import parsed
from graphkit.ops.values import single

_LISTS = {"string": "bytes_list", "float32": "float_list", "int64": "int64_list"}
_FEW_FLOATS = 16
_DTYPES = {"O": dtypes.string, "f": dtypes.float32, "i": dtypes.int64}


def _values(feature: Any, key: str, dtype: DType) -> Array | None:
    """A feature's values as a vector; None if it is absent or holds no list."""
    kind = feature and feature.WhichOneof("kind")
    if not kind:
        return None
    if kind != _LISTS[dtype.name]:
        raise errors.InvalidArgumentError.of(
            f"Key: {key}. Data types don't match. Expected {dtype.name}, but it holds a {kind}"
        )
    held = getattr(feature, kind)
    if kind == "float_list" and len(held.value) > _FEW_FLOATS:  # Its bytes end in the packed floats.
        data = held.SerializeToString()
        return np.frombuffer(data, np.float32, offset=len(data) - 4 * len(held.value))
    return np.fromiter(held.value[:], dtype.numpy)


def _is_variable(shape: Any) -> bool:
    return bool(shape) and shape[0] is None


def _shaped(values: Array, key: str, shape: Any) -> Array:
    size = math.prod(shape[1:] if _is_variable(shape) else shape)
    if values.size % size if size and _is_variable(shape) else values.size != size:
        raise errors.InvalidArgumentError.of(
            f"Key: {key}. Can't parse the Example: it has {values.size} values for the shape {list(shape)}"
        )
    return values.reshape([values.size // max(size, 1) if n is None else n for n in shape])


def _dense(feature: Any, key: str, shape: Any, default: Array) -> Array:
    dtype = _DTYPES[default.dtype.kind]
    values = _values(feature, key, dtype)
    if values is not None:
        return _shaped(values, key, shape)
    if _is_variable(shape):
        return np.empty((0, *shape[1:]), dtype.numpy)
    if not default.size and math.prod(shape):
        raise errors.InvalidArgumentError.of(
            f"Feature: {key} (data type: {dtype.name}) is required but could not be found."
        )
    if default.size != math.prod(shape):
        raise errors.InvalidArgumentError.of(
            f"Key: {key}. The default has {default.size} values for the shape {list(shape)}"
        )
    return default.reshape(shape)


def _dense_column(features: Sequence[Any], key: str, shape: Any, default: Array) -> Array:
    """A row per feature. Where all have the right kind and size, one array takes the values at once."""
    if _is_variable(shape):
        filler = np.array(single(default, f"The padding value of {key}"), default.dtype)
        return padded([_dense(feature, key, shape, default) for feature in features], shape, filler)
    size, kind = math.prod(shape), _LISTS[_DTYPES[default.dtype.kind].name]
    if 0 < size and (size <= _FEW_FLOATS or kind != "float_list"):
        lists = [() if feature is None else getattr(feature, kind).value[:] for feature in features]
        if set(map(len, lists)) == {size}:
            return np.fromiter(itertools.chain.from_iterable(lists), default.dtype).reshape(-1, *shape)
    rows = [_dense(feature, key, shape, default) for feature in features]
    return np.stack(rows) if rows else np.empty((0, *shape), default.dtype)


def _sparse(features: Sequence[Any], key: str, dtype: DType) -> tuple[Array, ...]:
    """A matrix with a row per feature."""
    nothing = array_of((), dtype=dtype.numpy)
    rows = [nothing if (row := _values(feature, key, dtype)) is None else row for feature in features]
    indices, shape = sparse_rows(list(map(len, rows)))
    return indices, np.concatenate([nothing, *rows]), shape


def _by_part(sparse: Sequence[Sequence[Any]]) -> list[Any]:
    return [part for group in zip(*sparse) for part in group]


def _specs(sparse: Sequence[DType], dense: Sequence[DType], shapes: Sequence[Any], outer: Any) -> list[Spec]:
    for dtype in (*sparse, *dense):
        if dtype.name not in _LISTS:
            raise TypeError(f"A feature must be float32, int64 or string, not {dtype.name}")
    found = _by_part([sparse_specs(dtype, len(outer) + 1) for dtype in sparse])
    return found + [Spec(dtype, (*outer, *shape)) for dtype, shape in zip(dense, shapes)]


def _last(inputs: Sequence[Any], count: int) -> Sequence[Any]:
    return inputs[len(inputs) - count :]


def _batch_rule(
    serialized: Spec, *others: Spec, sparse_types: Sequence[DType], dense_shapes: Sequence[Shape]
) -> list[Spec]:
    dense = [default.dtype for default in _last(others, len(dense_shapes))]
    return _specs(sparse_types, dense, dense_shapes, serialized.dims(1, "serialized"))


@host_op("ParseExample", _batch_rule, kinds="S")
def _parse_batch(
    xp: Backend,
    serialized: Array,
    names: Array,
    *others: Array,
    sparse_types: Sequence[DType],
    dense_shapes: Sequence[Any],
) -> Any:
    """`others` are the sparse keys, the dense keys and the dense defaults."""
    examples = [parsed("Example", data).features.feature for data in serialized]
    first = len(sparse_types)
    keys = [as_text(single(key, "A key")) for key in others[: first + len(dense_shapes)]]
    columns = [[example.get(key) for example in examples] for key in keys]
    found = _by_part(list(map(_sparse, columns, keys, sparse_types)))
    return found + list(map(_dense_column, columns[first:], keys[first:], dense_shapes, others[len(keys) :]))


def _parse_features(
    features: Any,
    sparse_keys: Sequence[str],
    sparse_types: Sequence[DType],
    dense_keys: Sequence[str],
    dense_shapes: Sequence[Any],
    defaults: Sequence[Array],
) -> list[Array]:
    """The features of one record."""
    matrices = [_sparse([features.get(key)], key, dtype) for key, dtype in zip(sparse_keys, sparse_types)]
    found = _by_part([(indices[:, 1:], values, shape[1:]) for indices, values, shape in matrices])
    for key, shape, default in zip(dense_keys, dense_shapes, defaults):
        found.append(_dense(features.get(key), key, shape, default))
    return found


def _single_rule(
    serialized: Spec, *defaults: Spec, sparse_types: Sequence[DType], dense_shapes: Sequence[Shape]
) -> list[Spec]:
    return _specs(sparse_types, [x.dtype for x in defaults], dense_shapes, serialized.dims(0, "serialized"))


@host_op("ParseSingleExample", _single_rule, kinds="S")
def _parse_single(
    xp: Backend,
    serialized: Array,
    *defaults: Array,
    sparse_keys: Sequence[str],
    dense_keys: Sequence[str],
    sparse_types: Sequence[DType],
    dense_shapes: Sequence[Shape],
) -> Any:
    features = parsed("Example", serialized.item()).features.feature
    return _parse_features(features, sparse_keys, sparse_types, dense_keys, dense_shapes, defaults)


def _sequence_rule(serialized: Spec, *others: Spec, **attrs: Any) -> list[Spec]:
    serialized.dims(0, "serialized")
    shapes = attrs["context_dense_shapes"]
    types = [default.dtype for default in _last(others[:-1], len(shapes))]
    sparse, dense, sizes = [
        attrs[f"feature_list_{name}"] for name in ("sparse_types", "dense_types", "dense_shapes")
    ]
    return _specs(attrs["context_sparse_types"], types, shapes, ()) + _specs(sparse, dense, sizes, (None,))


@host_op("ParseSingleSequenceExample", _sequence_rule, kinds="S")
def _parse_sequence(
    xp: Backend,
    serialized: Array,
    may_be_missing: Array,
    *others: Array,
    context_sparse_types: Sequence[DType] = (),
    context_dense_shapes: Sequence[Shape] = (),
    feature_list_sparse_types: Sequence[DType] = (),
    feature_list_dense_types: Sequence[DType] = (),
    feature_list_dense_shapes: Sequence[Any] = (),
) -> Any:
    """`others` are the keys of the four groups of features, the context's defaults and a name."""
    example, given = parsed("SequenceExample", serialized.item()), iter(others)
    groups = context_sparse_types, context_dense_shapes, feature_list_sparse_types, feature_list_dense_types
    keys = [[as_text(single(next(given), "A key")) for _ in group] for group in groups]
    context = keys[0], context_sparse_types, keys[1], context_dense_shapes, list(given)
    found = _parse_features(example.context.feature, *context)

    lists = example.feature_lists.feature_list
    steps = {key: lists[key].feature if key in lists else None for key in keys[2] + keys[3]}
    found += _by_part(
        [_sparse(steps[key] or (), key, t) for key, t in zip(keys[2], feature_list_sparse_types)]
    )
    for key, dtype, shape in zip(keys[3], feature_list_dense_types, feature_list_dense_shapes):
        if steps[key] is None and key not in map(as_text, may_be_missing):
            raise errors.InvalidArgumentError.of(f"Feature list '{key}' is required but could not be found.")
        rows = [_dense(step, key, shape, np.empty(0, dtype.numpy)) for step in steps[key] or ()]
        found.append(stacked(rows) if rows else np.empty((0, *shape), dtype.numpy))
    return found
