"""The functions of `tf.io` that read files and decode bytes inside the graph."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from graphkit.formats.text import as_text
from graphkit.graph import dtypes
from graphkit.graph.build import node, raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays


def paths(value: Any, name: str | None = None) -> Tensor:
    """One path or several as a string tensor."""
    if isinstance(value, (list, tuple)):
        value = [os.fspath(item) if isinstance(item, os.PathLike) else item for item in value]
    return convert_to_tensor(
        os.fspath(value) if isinstance(value, os.PathLike) else value, dtypes.string, name
    )


@export("read_file")
def read_file(filename: Any, name: str | None = None) -> Tensor:
    """An op that gives a whole file's bytes as a scalar string, reading it in each run."""
    return raw.ReadFile(paths(filename), name=name)


@export("write_file")
def write_file(filename: Any, contents: Any, name: str | None = None) -> Operation:
    return raw.WriteFile(paths(filename), contents, name=name)


@export("matching_files")
def matching_files(pattern: Any, name: str | None = None) -> Tensor:
    return raw.MatchingFiles(paths(pattern), name=name)


@export("io.match_filenames_once")
def match_filenames_once(pattern: Any, name: str | None = None) -> Variable:
    with name_scope(name, "matching_filenames", [pattern]) as scope:
        found, collections = matching_files(pattern), [GraphKeys.LOCAL_VARIABLES]
        return Variable(found, trainable=False, collections=collections, validate_shape=False, name=scope)


@export("compat.v2.io.decode_raw")
def decode_padded_raw(
    input_bytes: Any,
    out_type: Any,
    little_endian: bool = True,
    fixed_length: Any = None,
    name: str | None = None,
) -> Tensor:
    attrs = {"out_type": as_dtype(out_type), "little_endian": little_endian, "name": name}
    if fixed_length is None:
        return raw.DecodeRaw(input_bytes, **attrs)
    return raw.DecodePaddedRaw(input_bytes, fixed_length, **attrs)


@export("decode_raw")
def decode_raw(
    input_bytes: Any = None,
    out_type: Any = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: Any = None,
) -> Tensor:
    """Reads the bytes of each string as a vector of numbers.

    Reshape the result, as its length is not known before the run.
    """
    if out_type is None:
        raise ValueError("decode_raw needs an out_type.")
    data = arrays.either("input_bytes", input_bytes, "bytes", bytes)
    return decode_padded_raw(data, out_type, little_endian, name=name)


@export("decode_compressed")
def decode_compressed(bytes: Any, compression_type: str = "", name: str | None = None) -> Tensor:
    return raw.DecodeCompressed(bytes, compression_type=compression_type, name=name)


def selected_columns(select_cols: Sequence[int] | None, count: int) -> list[int]:
    chosen = [] if select_cols is None else [int(column) for column in select_cols]
    if select_cols is not None and (len(chosen) != count or chosen != sorted(set(chosen)) or chosen[0] < 0):
        raise ValueError(
            f"select_cols must be {count} increasing column numbers, one per default, not {chosen}"
        )
    return chosen


@export("decode_csv")
def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[Tensor]:
    """Parses lines of CSV into a tensor per column.

    `record_defaults` gives each column's dtype and default; an empty one makes it required.
    """
    attrs: dict[str, Any] = {"field_delim": as_text(field_delim), "na_value": as_text(na_value)}
    attrs["select_cols"] = selected_columns(select_cols, len(record_defaults))
    return list(
        node("DecodeCSV", [records, *record_defaults], name, use_quote_delim=use_quote_delim, **attrs).outputs
    )


@export("decode_json_example")
def decode_json_example(json_examples: Any, name: str | None = None) -> Tensor:
    return raw.DecodeJSONExample(json_examples, name=name)


@export("serialize_tensor")
def serialize_tensor(tensor: Any, name: str | None = None) -> Tensor:
    return raw.SerializeTensor(tensor, name=name)


@export("parse_tensor")
def parse_tensor(serialized: Any, out_type: Any, name: str | None = None) -> Tensor:
    return raw.ParseTensor(serialized, out_type=as_dtype(out_type), name=name)


@export("serialize_sparse")
def serialize_sparse(sp_input: Any, name: str | None = None, out_type: Any = dtypes.string) -> Tensor:
    return raw.SerializeSparse(*SparseTensor.from_value(sp_input).parts(), out_type=out_type, name=name)


@export("serialize_many_sparse")
def serialize_many_sparse(sp_input: Any, name: str | None = None, out_type: Any = dtypes.string) -> Tensor:
    return raw.SerializeManySparse(*SparseTensor.from_value(sp_input).parts(), out_type=out_type, name=name)


def _deserialized(kind: str, serialized: Any, dtype: Any, rank: int | None, name: str | None) -> SparseTensor:
    indices, values, shape = getattr(raw, kind)(serialized, dtype=as_dtype(dtype), name=name)
    indices.set_shape([None, rank])
    shape.set_shape([rank])
    return SparseTensor(indices, values, shape)


@export("python.ops.sparse_ops.deserialize_sparse")
def deserialize_sparse(
    serialized_sparse: Any, dtype: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    return _deserialized("DeserializeSparse", serialized_sparse, dtype, rank, name)


@export("deserialize_many_sparse")
def deserialize_many_sparse(
    serialized_sparse: Any, dtype: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    return _deserialized("DeserializeManySparse", serialized_sparse, dtype, rank, name)
