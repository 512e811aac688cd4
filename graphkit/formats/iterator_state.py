"""The bytes of a saved iterator: a tree of plain data.

A header holds a mark, the format's version, the CRC-32C of all that follows, and the length of a JSON text.
After that text come the bytes of arrays and strings, in the order in which it mentions them. None, booleans,
integers, text and lists are JSON's own. Anything else is an object with one key, which names its kind.
"""

from __future__ import annotations

import functools
import json
import math
import struct
from collections.abc import Callable, Mapping
from typing import Any

import google_crc32c
import numpy as np

from graphkit.graph import dtypes, errors

VERSION = 1
_MARK = b"graphkit iterator\n"
_HEADER = struct.Struct(f"<{len(_MARK)}sII")
_LENGTH = struct.Struct("<Q")
_PLAIN = frozenset({type(None), bool, int, str})
_WORTH_SHARING = 4096  # Bytes. An array of this size is stored once, however many places hold it.


@functools.cache
def _name_of(dtype: np.dtype) -> str:
    return dtypes.as_dtype(dtype).name


class _Writer:
    def __init__(self, describe: Callable[[Any], tuple[str, Any]]) -> None:
        self._describe = describe
        self.pieces: list[bytes] = []
        self._shared: dict[int, tuple[int, Any]] = {}  # With the object, so that its id is not used again.

    def tree(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is list:
            return value if _PLAIN.issuperset(map(type, value)) else list(map(self.tree, value))
        if kind is bytes:
            self.pieces.append(value)
            return {"bytes": len(value)}
        if kind is tuple or kind is set:
            return {kind.__name__: self.tree(list(value))}
        if kind is dict:
            pairs = list(value.items())  # A thread that has been told to stop may still add to it.
            return {"dict": [[self.tree(key), self.tree(item)] for key, item in pairs]}
        if callable(value):
            return self.tree(value())
        if id(value) in self._shared:
            return {"same": self._shared[id(value)][0]}
        if not hasattr(value, "__array__"):
            name, parts = self._describe(value)
            found = {name: self.tree(parts)}
        else:
            found = self._array(np.asarray(value))
            if value.nbytes < _WORTH_SHARING:
                return found
        self._shared[id(value)] = len(self._shared), value
        return {"shared": found}

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if array.dtype.hasobject:
            return {"objects": [list(array.shape), self.tree(array.ravel().tolist())]}
        self.pieces.append(array.tobytes())
        return {"array": [_name_of(array.dtype), *array.shape]}


def dumps(value: Any, describe: Callable[[Any], tuple[str, Any]]) -> bytes:
    """A function stands for what it returns. `describe` gives the kind and parts of any other object."""
    writer = _Writer(describe)
    text = json.dumps(writer.tree(value), separators=(",", ":")).encode()
    pieces, checksum = [_LENGTH.pack(len(text)), text, *writer.pieces], 0
    for piece in pieces:
        checksum = google_crc32c.extend(checksum, piece)
    return b"".join([_HEADER.pack(_MARK, VERSION, checksum), *pieces])


class _Reader:
    def __init__(self, data: memoryview, makers: Mapping[str, Callable[[Any], Any]]) -> None:
        self._data, self._position = data, 0
        self._shared: list[Any] = []
        self._makers: dict[str, Callable[[Any], Any]] = {
            **makers,
            "bytes": lambda size: bytes(self._take(size)),
            "tuple": tuple,
            "set": set,
            "dict": dict,
            "array": self._array,
            "objects": lambda parts: np.fromiter(parts[1], object).reshape(parts[0]),
            "shared": self._share,
            "same": self._shared.__getitem__,
        }

    def value(self, tree: Any) -> Any:
        if type(tree) is list:
            return tree if _PLAIN.issuperset(map(type, tree)) else list(map(self.value, tree))
        if type(tree) is not dict:
            return tree
        ((kind, parts),) = tree.items()
        return self._makers[kind](self.value(parts))

    def _take(self, size: int) -> memoryview:
        start, self._position = self._position, self._position + size
        if not start <= self._position <= len(self._data):
            raise ValueError("it names more bytes than it has")
        return self._data[start : self._position]

    def _array(self, parts: list[Any]) -> np.ndarray:
        dtype, shape = dtypes.as_dtype(parts[0]).numpy, parts[1:]
        return np.frombuffer(self._take(math.prod(shape) * dtype.itemsize), dtype).reshape(shape).copy()

    def _share(self, value: Any) -> Any:
        self._shared.append(value)
        return value


def damaged(cause: object) -> errors.OpError:
    return errors.DataLossError.of(f"The saved state of the iterator is damaged: {cause}.")


def loads(data: bytes, makers: Mapping[str, Callable[[Any], Any]]) -> Any:
    """`makers` has a function for each kind that `describe` gave, which takes the parts."""
    if len(data) < _HEADER.size + _LENGTH.size or not data.startswith(_MARK):
        raise errors.DataLossError.of(
            "This is no iterator's state as graphkit saves it: it is damaged, or TensorFlow wrote it."
        )
    _, version, checksum = _HEADER.unpack_from(data)
    if version != VERSION:
        raise errors.UnsupportedError(
            f"The iterator was saved in format version {version}, and this graphkit reads version {VERSION}"
        )
    if google_crc32c.value(np.frombuffer(data, np.uint8, offset=_HEADER.size)) != checksum:
        raise damaged("its checksum does not match")
    start = _HEADER.size + _LENGTH.size
    end = start + _LENGTH.unpack_from(data, _HEADER.size)[0]
    try:
        return _Reader(memoryview(data)[end:], makers).value(json.loads(data[start:end]))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise damaged(repr(error)) from None
