"""NumPy's npy and npz files and CIFAR's pickles, read without running code from the file."""

from __future__ import annotations

import contextlib
import io
import math
import pickle
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from graphkit.formats import files, limits
from graphkit.graph.errors import OpError

_HEADER_BYTES = 10_000  # NumPy's limit, which it applies only after reading the header.


class _DType:
    """Stands for a pickled dtype. NumPy's own unpickling trusts flags that can make bytes into pointers."""

    def __init__(self, code: str | bytes, *_: Any) -> None:
        self.dtype = np.dtype(code.decode() if isinstance(code, bytes) else code)
        if self.dtype.kind not in "biufcSUO":
            raise pickle.UnpicklingError(f"arrays of {self.dtype} are not read")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(_text(state[1]))


class _Array:
    """Stands for a pickled array until `_resolved` replaces it."""

    value: np.ndarray

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, fortran, data = state[-4:]
        if dtype.dtype.hasobject:
            flat = np.fromiter(map(_resolved, data), object)
            self.value = flat.reshape(shape)
        else:
            self.value = _from_buffer(data, dtype, shape, "F" if fortran else "C")


def _from_buffer(data: bytes, dtype: _DType, shape: tuple[int, ...], order: Any = "C") -> np.ndarray:
    return np.frombuffer(data, dtype.dtype).reshape(shape, order=order).copy()


def _text(value: Any) -> Any:
    return value.decode("latin-1") if isinstance(value, bytes) else value


def _resolved(value: Any) -> Any:
    if isinstance(value, _Array):
        return value.value
    if isinstance(value, dict):
        return {key: _resolved(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(item if type(item) is int else _resolved(item) for item in value)
    return value


_ALLOWED: dict[str, Any] = {
    "numpy.ndarray": _Array,
    "numpy.dtype": _DType,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: _from_buffer(data, dtype, ())[()],
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),  # How protocol 2 spells bytes,
    "__builtin__.bytes": lambda: b"",  # and empty bytes.
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = _ALLOWED.get(f"{module.replace('numpy._core', 'numpy.core')}.{name}")
        if found is None:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, but only plain data is read")
        return lambda *args: found(*args)  # A fresh function, so that the file cannot alter `found`.


def _unpickle(data: bytes) -> Any:
    return _resolved(_DataUnpickler(io.BytesIO(data), encoding="bytes").load())


@contextlib.contextmanager
def _parsing(path: files.Path) -> Iterator[None]:
    try:
        yield
    except OpError:
        raise
    except Exception as error:  # pickle and zipfile raise almost any class on damaged input.
        raise files.damaged(path, str(error) or type(error).__name__) from None


def read_pickle(path: files.Path) -> Any:
    """A pickle of lists, tuples, dicts, numbers, strings and arrays. Python 2's strings are bytes."""
    data = files.read_bytes(path)
    with _parsing(path):
        return _unpickle(data)


def read_cifar(path: files.Path, label_key: str = "labels") -> tuple[np.ndarray, np.ndarray]:
    """One batch of CIFAR's Python version: uint8 images [count, 3, 32, 32] and int64 labels."""
    content = read_pickle(path)
    with _parsing(path):
        batch = {_text(key): value for key, value in content.items()}
        if missing := {"data", label_key} - set(batch):
            raise ValueError(f"it has no entry {min(missing)!r}")
        images, labels = np.asarray(batch["data"]), np.asarray(batch[label_key], np.int64)
        if images.dtype != np.uint8 or labels.ndim != 1 or images.shape != (len(labels), 3072):
            raise ValueError(f"it has {images.dtype} data {images.shape} for labels {labels.shape}")
    return images.reshape(-1, 3, 32, 32), labels


def read_npz(path: files.Path, names: Sequence[str]) -> list[np.ndarray]:
    """The named arrays of an npz file, CRC-checked. Object arrays may hold plain data only."""
    with files.open_file(path) as file, _parsing(path), zipfile.ZipFile(file) as archive:
        limits.require_unzippable(archive, file.seek(0, io.SEEK_END))
        return [read_member(archive, f"{name}.npy", plain_objects=True) for name in names]


def read_member(archive: zipfile.ZipFile, name: str, plain_objects: bool = False) -> np.ndarray:
    with archive.open(name) as stream:
        return read_npy(stream, archive.getinfo(name).file_size, plain_objects)


def read_npy(stream: IO[bytes], size: int, plain_objects: bool = False) -> np.ndarray:
    """The array in a stream of `size` bytes. Nothing is allocated for bytes that it lacks."""
    shape, dtype, start = npy_header(stream, size)
    if dtype.hasobject:
        if not plain_objects:
            raise ValueError("it holds pickled objects, which could run code")
        stream.seek(start)
        return np.reshape(_unpickle(stream.read(size)), shape)
    stream.seek(0)
    return np.lib.format.read_array(stream).astype(dtype.newbyteorder("="), order="C", copy=False)


def npy_header(stream: IO[bytes], size: int) -> tuple[tuple[int, ...], np.dtype, int]:
    """The shape, the dtype, and where the data starts."""
    head, npy = io.BytesIO(stream.read(12 + _HEADER_BYTES)), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(head) == (1, 0) else npy.read_array_header_2_0
    try:
        shape, _, dtype = read_header(head)
    except Exception:  # The header is a Python literal, whose parser raises almost any class.
        raise ValueError(f"its header is damaged, or has more than {_HEADER_BYTES:,} bytes") from None
    left, needed = size - head.tell(), math.prod(shape) * max(dtype.itemsize, 1)
    if not all(0 <= n < 1 << 63 for n in shape) or (needed > left and not dtype.hasobject):
        raise ValueError(f"its header gives the shape {shape} of {dtype}, but it has {left:,} bytes of data")
    return shape, dtype, head.tell()
