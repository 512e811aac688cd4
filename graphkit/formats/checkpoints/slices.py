"""Variables that TensorFlow saved in pieces: the table key of a piece, and putting the pieces together."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.formats.checkpoints.reader import VariableInfo
from graphkit.formats.text import as_bytes


def _extents(piece: Any) -> list[tuple[int, int]]:
    """A `TensorSliceProto`'s start and length on each axis. A length of -1 is the whole axis."""
    return [(extent.start, extent.length if extent.HasField("length") else -1) for extent in piece.extent]


def _ordered_signed(number: int) -> bytes:
    """A number in bytes that sort as numbers do: its width in unary, then its two's complement."""
    width = max(number, ~number).bit_length() // 7 + 1
    unary = (1 << width) - 1 << 7 * width
    return (number % (1 << 8 * width) ^ unary).to_bytes(width, "big")


def key(name: str, piece: Any) -> bytes:
    """The key under which a table holds this piece of a variable."""
    escapes = {0: b"\x00\xff", 255: b"\xff\x00"}
    escaped = b"".join(escapes.get(byte, bytes([byte])) for byte in as_bytes(name))
    rank = bytes([1, len(piece.extent)]) if piece.extent else b"\0"
    numbers = b"".join(_ordered_signed(number) for extent in _extents(piece) for number in extent)
    return b"\0" + escaped + b"\0\1" + rank + numbers


def _box(piece: Any, shape: tuple[int, ...]) -> list[range]:
    extents = _extents(piece)
    if len(extents) != len(shape):
        raise ValueError(f"a slice has {len(extents)} dimensions, not {len(shape)}")
    box = [range(size) if n == -1 else range(start, start + n) for (start, n), size in zip(extents, shape)]
    if any(not 0 <= axis.start <= axis.stop <= size for axis, size in zip(box, shape)):
        raise ValueError(f"a slice lies outside the shape {list(shape)}")
    return box


def _overlap(boxes: list[list[range]]) -> bool:
    starts = np.array([[axis.start for axis in box] for box in boxes])
    stops = np.array([[axis.stop for axis in box] for box in boxes])
    return any(
        (np.maximum(starts[:i], starts[i]) < np.minimum(stops[:i], stops[i])).all(axis=1).any()
        for i in range(1, len(boxes))
    )


def assemble(
    info: VariableInfo, pieces: Sequence[Any], read: Callable[[bytes, VariableInfo], np.ndarray], name: str
) -> np.ndarray:
    """A whole variable from its `TensorSliceProto`s. `read` gives the value under a table key."""
    boxes = [_box(piece, info.shape) for piece in pieces]
    shapes = [tuple(map(len, box)) for box in boxes]
    if sum(map(math.prod, shapes)) != math.prod(info.shape) or _overlap(boxes):
        raise ValueError(f"the saved slices do not cover the shape {list(info.shape)} exactly")
    # Reading comes first: it proves that the files hold as much as the shape claims.
    values = [read(key(name, piece), info._replace(shape=shape)) for piece, shape in zip(pieces, shapes)]
    if len(values) == 1 and shapes[0] == info.shape:
        return values[0]
    whole = np.empty(info.shape, info.dtype.numpy)
    for box in reversed(boxes):
        whole[tuple(slice(axis.start, axis.stop) for axis in box)] = values.pop()
    return whole
