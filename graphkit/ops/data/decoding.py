"""Ops that read files, and turn bytes into tensors and back."""

from __future__ import annotations

import os
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.formats import csv, files, protos, storage
from graphkit.formats.tensor_proto import array_from_proto, array_to_proto
from graphkit.formats.text import as_bytes
from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.reach import reads, writes
from graphkit.graph.registry import Array, Spec
from graphkit.ops import rules, sparse
from graphkit.ops.data.common import array_of, each, host_op, scalar, sparse_specs, stateful_op
from graphkit.ops.values import file_name, single


def _read_rule(filename: Spec) -> Spec:
    return filename.like(filename.dims(0, "The filename"))


@host_op("ReadFile", _read_rule, kinds="S", reach=reads(0))
def _read_file(xp: Backend, filename: Array) -> Array:
    return each(lambda name: files.read_bytes(file_name(name)), filename)


@stateful_op("WriteFile", rules.no_outputs, kinds="S", same=[0, 1], reach=writes(0))
def _write_file(xp: Backend, filename: Array, contents: Array) -> None:
    data = single(contents, "The contents")
    with files.accessing(file_name(filename)) as path:
        storage.makedirs(os.path.dirname(path))
        with storage.open(path, "wb") as file:
            file.write(data)


@host_op("MatchingFiles", lambda pattern: pattern.like((None,)), kinds="S", reach=reads(0))
def _matching_files(xp: Backend, pattern: Array) -> Array:
    paths = [path for item in pattern.flat for path in files.matching(file_name(item))]
    return array_of(sorted(map(os.fsencode, paths)))


def _raw_rule(data: Spec, *length: Spec, out_type: DType) -> Spec:
    if out_type.kind in "SO":
        raise TypeError(f"Bytes cannot be decoded as {out_type.name}")
    size = rules.count(length[0], "fixed_length") if length else None
    return Spec(out_type, None if data.shape is None else (*data.shape, size and size // out_type.size))


@host_op("DecodeRaw", _raw_rule, kinds="S")
def _decode_raw(xp: Backend, bytes: Array, *, out_type: DType, little_endian: bool = True) -> Array:
    items = bytes.ravel().tolist()
    size, dtype = len(items[0]) if items else 0, out_type.numpy
    if len(items) > 1 and len(sizes := set(map(len, items))) > 1:
        raise errors.InvalidArgumentError.of(
            f"DecodeRaw requires input strings to all be the same size, but got {sorted(sizes)}"
        )
    if size % dtype.itemsize:
        raise errors.InvalidArgumentError.of(
            f"Input has length {size}, not a multiple of {dtype.itemsize}, the size of {dtype}"
        )
    values = np.frombuffer(b"".join(items), dtype).reshape(*bytes.shape, size // dtype.itemsize)
    return values if little_endian else values.byteswap()


@host_op("DecodePaddedRaw", _raw_rule, kinds="S", static=[1])
def _decode_padded(
    xp: Backend, input_bytes: Array, fixed_length: Array, *, out_type: DType, little_endian: bool = True
) -> Array:
    size = int(fixed_length)
    fitted = each(lambda data: data[:size].ljust(size, b"\0"), input_bytes)
    return _decode_raw(xp, fitted, out_type=out_type, little_endian=little_endian)


@host_op("DecodeCompressed", rules.unchanged, kinds="S", elementwise=True, checks=True)
def _decode_compressed(xp: Backend, bytes: Array, *, compression_type: str = "") -> Array:
    xp.check(compression_type in ("", "ZLIB", "GZIP"), "compression_type must be '', 'ZLIB' or 'GZIP'")
    window = zlib.MAX_WBITS + 16 * (compression_type == "GZIP")
    try:
        return each(lambda data: zlib.decompress(data, window), bytes) if compression_type else bytes
    except zlib.error as error:
        raise errors.DataLossError.of(f"The input is not valid {compression_type}: {error}") from None


def _csv_rule(records: Spec, *defaults: Spec) -> list[Spec]:
    for default in defaults:
        if default.dtype.name not in ("float32", "float64", "int32", "int64", "string"):
            raise TypeError(f"A CSV column cannot be {default.dtype.name}")
        if default.shape and (default.rank > 1 or (default.shape[0] or 0) > 1):
            raise ValueError("A default must be a scalar, or a vector of at most one value")
    return [default.like(records.shape) for default in defaults]


@host_op("DecodeCSV", _csv_rule, kinds="S")
def _decode_csv(
    xp: Backend,
    records: Array,
    *record_defaults: Array,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] = (),
) -> Any:
    dialect = as_bytes(field_delim), use_quote_delim, as_bytes(na_value)
    return csv.decode_records(records, record_defaults, *dialect, select_cols)


def parsed(message: str, data: bytes) -> Any:
    """A protobuf message from its bytes."""
    try:
        return getattr(protos, message).FromString(data)
    except Exception as error:
        from google.protobuf.message import DecodeError

        if not isinstance(error, DecodeError):
            raise
        raise errors.InvalidArgumentError.of(
            f"Could not parse the input as {message}, value: {data[:60]!r}"
        ) from None


def _serialized(x: Array) -> bytes:
    return array_to_proto(x).SerializeToString()


@host_op("SerializeTensor", scalar(dtypes.string))
def _serialize_tensor(xp: Backend, tensor: Array) -> bytes:
    return _serialized(tensor)


def _tensor(data: bytes, dtype: DType) -> Array:
    array = array_from_proto(parsed("TensorProto", data))
    if array.dtype != dtype.numpy:
        raise errors.InvalidArgumentError.of(
            f"Type mismatch between parsed tensor ({array.dtype}) and dtype ({dtype.name})"
        )
    return array


@host_op("ParseTensor", lambda serialized, *, out_type: Spec(out_type, None), kinds="S")
def _parse_tensor(xp: Backend, serialized: Array, *, out_type: DType) -> Array:
    xp.check(serialized.ndim == 0, "Expected `serialized` to be a scalar, got shape: {}", serialized.shape)
    return _tensor(serialized.item(), out_type)


@host_op("DecodeJSONExample", rules.unchanged, kinds="S", elementwise=True, checks=True)
def _decode_json(xp: Backend, json_examples: Array) -> Array:
    from google.protobuf import json_format

    with errors.as_invalid_argument("Error while parsing JSON", json_format.ParseError):
        examples = [json_format.Parse(text, protos.Example()) for text in json_examples.flat]
    return array_of((example.SerializeToString() for example in examples), json_examples.shape)


# A serialized sparse tensor is a vector of its three parts: as bytes, or in a variant as they are.


@host_op("SerializeSparse", lambda *parts, out_type: Spec(out_type, (3,)))
def _serialize_sparse(xp: Backend, *parts: Array, out_type: DType = dtypes.string) -> Array:
    return array_of(_serialized(part) if out_type is dtypes.string else np.array(part) for part in parts)


def _rows_rule(indices: Spec, values: Spec, shape: Spec, *, out_type: DType) -> Spec:
    sparse.sizes(indices, values, shape)
    return Spec(out_type, (None, 3))


@host_op("SerializeManySparse", _rows_rule)
def _serialize_rows(
    xp: Backend, indices: Array, values: Array, shape: Array, *, out_type: DType = dtypes.string
) -> Array:
    xp.check(len(shape) > 1, "Rank of input SparseTensor should be > 1, but saw rank: {}", len(shape))
    xp.check_range(indices[:, 0], shape[0])
    order = np.argsort(indices[:, 0], kind="stable")
    bounds = np.searchsorted(indices[order, 0], np.arange(shape[0] + 1))
    rows = [order[start:end] for start, end in zip(bounds, bounds[1:])]
    packed = [
        _serialize_sparse(xp, indices[row, 1:], values[row], shape[1:], out_type=out_type) for row in rows
    ]
    return np.array(packed, object).reshape(-1, 3)


def _deserialize(xp: Backend, serialized_sparse: Array, *, dtype: DType) -> Any:
    """One sparse tensor, whose first axes are those along which the serialized ones are stacked."""
    *outer, width = serialized_sparse.shape or (0,)
    xp.check(width == 3 and serialized_sparse.size > 0, "Expected one or more rows of 3 serialized parts")
    types = dtypes.int64, dtype, dtypes.int64
    rows = [
        [_tensor(part, kind) if isinstance(part, bytes) else part for part, kind in zip(row, types)]
        for row in serialized_sparse.reshape(-1, 3)
    ]
    for indices, values, shape in rows:
        xp.check(
            values.ndim == shape.ndim == 1 and indices.shape == (values.size, shape.size),
            f"Parts of shapes {indices.shape}, {values.shape} and {shape.shape} are no SparseTensor",
        )
    if not outer:
        return rows[0]
    indices, values, sizes = zip(*rows)
    xp.check(len(set(map(len, sizes))) == 1, "Inconsistent rank across SparseTensors")
    places = np.repeat(list(np.ndindex(*outer)), list(map(len, values)), axis=0)
    return np.hstack([places, np.concatenate(indices)]), np.concatenate(values), [*outer, *np.max(sizes, 0)]


for _name in ("DeserializeSparse", "DeserializeManySparse"):
    host_op(_name, lambda serialized, *, dtype: sparse_specs(dtype, None))(_deserialize)
