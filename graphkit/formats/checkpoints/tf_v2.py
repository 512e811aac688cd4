"""TensorFlow's V2 bundle: a table `PREFIX.index` of entries that point into `PREFIX.data-*` shards."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from graphkit.formats import limits, protos, tensor_proto, varint
from graphkit.formats.checkpoints import slices, table
from graphkit.formats.checkpoints.disk import raw_bytes, read_file, read_range, write_durably
from graphkit.formats.checkpoints.reader import CheckpointReader, Variable, VariableInfo
from graphkit.formats.text import as_bytes, as_text
from graphkit.formats.tfrecord import masked_crc
from graphkit.graph import dtypes
from graphkit.graph.errors import UnsupportedError

METADATA_KEY = "_GRAPHKIT_METADATA"
"""An entry of JSON that stands in for the manifest's `metadata`."""
_VERSION = 1
_MOST_INDEX_BYTES = 1 << 28


def shard_suffix(shard: int, count: int) -> str:
    return f".data-{shard:05d}-of-{count:05d}"


def _length_words(lengths: list[int]) -> bytes:
    """String lengths as checksums see them. The file holds varints, then their checksum, then the bytes."""
    return b"".join(length.to_bytes(4 if length < 1 << 32 else 8, "little") for length in lengths)


def _info(entry: Any) -> VariableInfo:
    return VariableInfo.checked(entry.dtype, (dim.size for dim in entry.shape.dim))


@functools.lru_cache(2)  # Scripts open a checkpoint anew for each variable.
def _parse_index(path: str, contents: bytes) -> tuple[int, Mapping[bytes, Any], Mapping[str, VariableInfo]]:
    """The number of shards, every entry, and the variables among those."""
    values = dict(table.Table(path, contents).items())
    header = protos.BundleHeaderProto.FromString(values.pop(b"", b""))
    if header.num_shards < 1 and values:
        raise ValueError(f"{path} has no header")
    if header.endianness:
        raise UnsupportedError(f"{path} was written by a big-endian machine")
    if header.version.min_consumer > _VERSION:
        raise UnsupportedError(f"{path} needs a reader newer than TensorFlow 1.15's")
    entries = {key: protos.BundleEntryProto.FromString(value) for key, value in values.items()}
    # Keys that start with a zero are slices of other entries.
    keys = [key for key in entries if not key.startswith(b"\0") and key != METADATA_KEY.encode()]
    variables = {as_text(key): _info(entries[key]) for key in keys}
    return header.num_shards, entries, variables


class BundleReader(CheckpointReader):
    format = "tf-v2"

    def __init__(self, prefix: str, find: Callable[[str], str]) -> None:
        """`find` gives the path of the file with some suffix."""
        super().__init__(prefix)
        self._find, contents = find, read_file(find(".index"), _MOST_INDEX_BYTES)
        self._shard_count, self._entries, self.variables = _parse_index(prefix + ".index", contents)
        if METADATA_KEY.encode() in self._entries:
            text = self._read(METADATA_KEY, VariableInfo(dtypes.string, ())).item()
            try:
                self.metadata = dict(limits.parse_json(text, _MOST_INDEX_BYTES))
            except TypeError:
                raise ValueError(f"its entry {METADATA_KEY} is malformed") from None

    def _read(self, name: str, info: VariableInfo) -> np.ndarray:
        key = as_bytes(name)
        if pieces := self._entries[key].slices:
            return slices.assemble(info, pieces, self._read_entry, name)
        return self._read_entry(key, info)

    def _read_entry(self, key: bytes, info: VariableInfo) -> np.ndarray:
        entry = self._entries.get(key)
        if entry is None or _info(entry) != info:
            raise ValueError(f"{self.prefix}.index lacks one of its slices")
        path = self._find(shard_suffix(entry.shard_id, self._shard_count))
        count = math.prod(info.shape)
        if info.dtype != dtypes.string and entry.size != count * info.dtype.size:
            raise ValueError(f"{self.prefix}.index gives {entry.size} bytes for the shape {list(info.shape)}")
        data = read_range(path, entry.offset, entry.size)
        if info.dtype == dtypes.string:
            content = data.tobytes()
            lengths, position = varint.read_many(content, count)
            items = varint.split(content, lengths, position + 4)
            crc = masked_crc(_length_words(lengths) + content[position:])
            value = tensor_proto.string_array(items, info.shape)
        else:
            crc = masked_crc(data)
            value = data.view(info.dtype.numpy).reshape(info.shape)
        if crc != entry.crc32c:
            raise ValueError(f"its bytes in {path} do not match their checksum")
        return value


def _encode(variable: Variable) -> tuple[Any, int]:
    """A value's bytes in a shard, and their checksum."""
    if variable.dtype != dtypes.string:
        data = raw_bytes(variable.array)
        return data, masked_crc(data)
    items = variable.array.ravel().tolist()
    lengths = [len(item) for item in items]
    words = _length_words(lengths)
    tail = struct.pack("<I", masked_crc(words)) + b"".join(items)
    return b"".join(map(varint.encode, lengths)) + tail, masked_crc(words + tail)


def write_shard(path: str, variables: Mapping[str, Variable]) -> dict[bytes, bytes]:
    """Writes every value to one shard, and returns the entries for its index."""
    entries = {}

    def contents() -> Iterator[Any]:
        offset = 0
        for name, variable in sorted(variables.items()):
            if not name or name.startswith("\0"):
                raise ValueError(f"A TensorFlow checkpoint cannot hold a variable named {name!r}.")
            data, crc = _encode(variable)
            entries[as_bytes(name)] = protos.BundleEntryProto(
                dtype=variable.dtype.as_datatype_enum,
                shape=tensor_proto.shape_to_proto(variable.array.shape),
                offset=offset,
                size=len(data),
                crc32c=crc,
            ).SerializeToString()
            offset += len(data)
            yield data

    write_durably(path, contents())
    return entries


def encode_index(entries: Mapping[bytes, bytes], shard_count: int) -> bytes:
    header = protos.BundleHeaderProto(num_shards=shard_count, version={"producer": _VERSION})
    return table.encode({b"": header.SerializeToString(), **entries})
