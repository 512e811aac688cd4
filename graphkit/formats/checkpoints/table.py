"""LevelDB's sorted table, the container of both TensorFlow checkpoint formats.

A table is blocks of sorted entries, a block that indexes them, and a footer that points to the index.
Damaged bytes raise ValueError.
"""

from __future__ import annotations

import bisect
import struct
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from graphkit.formats import storage, varint
from graphkit.formats.checkpoints.disk import read_range, require_range
from graphkit.formats.tfrecord import masked_crc

_MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_FOOTER_SIZE = 48
_TRAILER = struct.Struct("<BI")  # After each block: its compression and its checksum.
_PLAIN, _SNAPPY = 0, 1
_MAX_SNAPPY_GROWTH = 22  # At best, three bytes stand for 64.
_ENTRIES_PER_BLOCK = 128
_MAX_KEY_GROWTH = 64  # Keys share prefixes, but writers spell one in 16 out in full.


def is_table(path: str) -> bool:
    try:
        return read_range(path, storage.status(path).length - len(_MAGIC), len(_MAGIC)).tobytes() == _MAGIC
    except (OSError, ValueError):
        return False


def _unsnappy(data: bytes) -> bytes:
    """Snappy decompression, which TensorFlow's early releases used."""
    import cramjam

    try:
        # The library takes the memory that the block claims before it reads on.
        if cramjam.snappy.decompress_raw_len(data) > _MAX_SNAPPY_GROWTH * len(data):
            raise ValueError("a compressed block claims more bytes than it can hold")
        return bytes(cramjam.snappy.decompress_raw(data))
    except cramjam.DecompressionError as error:
        raise ValueError(f"a compressed block is damaged ({error})") from None


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    if end < 0:
        raise ValueError("a block is too short")
    position, key, budget = 0, b"", _MAX_KEY_GROWTH * len(block)
    while position < end:
        (shared, fresh, size), start = varint.read_many(block, 3, position)
        position = start + fresh + size
        budget -= shared
        if position > end or shared > len(key) or budget < 0:
            raise ValueError("an entry does not fit its block")
        key = key[:shared] + block[start : start + fresh]
        yield key, block[start + fresh : position]


class Table:
    def __init__(self, path: str, contents: bytes | None = None) -> None:
        """Without the file's `contents`, each block is read when it is needed."""
        self.path, self._contents = storage.absolute(path), contents
        size = storage.status(path).length if contents is None else len(contents)
        footer = self._range(size - _FOOTER_SIZE, _FOOTER_SIZE).tobytes() if size >= _FOOTER_SIZE else b""
        if not footer.endswith(_MAGIC):
            raise ValueError(f"{path} is cut short, or is not a checkpoint file")
        (_, _, offset, length), _ = varint.read_many(footer, 4)
        self._last_keys: list[bytes] = []
        self._blocks: list[tuple[int, int]] = []
        self._cached: tuple[int, dict[bytes, bytes]] = (-1, {})
        end = 0
        for key, handle in _entries(self._block(offset, length)):
            (offset, length), _ = varint.read_many(handle, 2)
            if offset < end:
                raise ValueError(f"the blocks of {path} overlap")
            end = offset + length + _TRAILER.size
            self._last_keys.append(key)
            self._blocks.append((offset, length))

    def _range(self, offset: int, size: int) -> np.ndarray:
        if self._contents is None:
            return read_range(self.path, offset, size)
        require_range(self.path, offset, size, len(self._contents))
        return np.frombuffer(self._contents, np.uint8, size, offset)

    def _block(self, offset: int, length: int) -> bytes:
        data = self._range(offset, length + _TRAILER.size)
        compression, crc = _TRAILER.unpack(data[length:].tobytes())
        if masked_crc(data[: length + 1]) != crc:
            raise ValueError(f"the block at byte {offset} of {self.path} does not match its checksum")
        if compression not in (_PLAIN, _SNAPPY):
            raise ValueError(f"{self.path} uses an unknown compression")
        block = data[:length].tobytes()
        return _unsnappy(block) if compression == _SNAPPY else block

    def items(self) -> Iterator[tuple[bytes, bytes]]:
        for handle in self._blocks:
            yield from _entries(self._block(*handle))

    def get(self, key: bytes) -> bytes | None:
        """One value. Only its block is read."""
        index = bisect.bisect_left(self._last_keys, key)
        if index == len(self._blocks):
            return None
        cached = self._cached
        if cached[0] != index:
            cached = self._cached = index, dict(_entries(self._block(*self._blocks[index])))
        return cached[1].get(key)


def encode(entries: Mapping[bytes, bytes]) -> bytes:
    """The bytes of an uncompressed table."""
    out = bytearray()

    def add_block(items: Iterable[tuple[bytes, bytes]]) -> bytes:
        block, restarts = bytearray(), []
        for key, value in items:
            restarts.append(len(block))
            block += b"\0" + varint.encode(len(key)) + varint.encode(len(value)) + key + value
        restarts = restarts or [0]
        block += struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))
        handle = varint.encode(len(out)) + varint.encode(len(block))
        out.extend(block + _TRAILER.pack(_PLAIN, masked_crc(bytes(block) + bytes([_PLAIN]))))
        return handle

    ordered = sorted(entries.items())
    groups = [ordered[i : i + _ENTRIES_PER_BLOCK] for i in range(0, len(ordered), _ENTRIES_PER_BLOCK)]
    index = [(group[-1][0], add_block(group)) for group in groups]
    handles = add_block([]) + add_block(index)
    return bytes(out) + handles.ljust(_FOOTER_SIZE - len(_MAGIC), b"\0") + _MAGIC
