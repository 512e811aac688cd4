"""NumPy's npz files and CIFAR's pickles, read without running code from the file."""

from __future__ import annotations

import contextlib
import io
import math
import pickle
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.formats import files
from graphkit.graph.errors import OpError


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
        return [_parse_npy(archive.read(f"{name}.npy")) for name in names]


def _parse_npy(data: bytes) -> np.ndarray:
    stream, npy = io.BytesIO(data), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    if dtype.hasobject:
        return np.reshape(_unpickle(stream.read()), shape)
    flat = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return flat.reshape(shape, order="F" if fortran else "C").astype(dtype.newbyteorder("="), order="C")
