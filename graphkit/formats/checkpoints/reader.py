"""What the readers and writers of every checkpoint format share."""

from __future__ import annotations

import abc
import contextlib
import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from graphkit.formats import files, storage, tensor_proto
from graphkit.formats.waiting import at_once
from graphkit.graph import dtypes
from graphkit.graph.errors import DataLossError, InvalidArgumentError, NotFoundError, UnsupportedError

_MAX_SUGGESTED = 20  # Finding near matches is slow, so only this many missing names get them.


class VariableInfo(NamedTuple):
    dtype: dtypes.DType
    shape: tuple[int, ...]

    @classmethod
    def checked(cls, dtype_number: int, dims: Iterable[int]) -> VariableInfo:
        """From a dtype and a shape that a file gave."""
        dtype = tensor_proto.dtype_from_enum(dtype_number)
        return cls(dtype, tensor_proto.checked_shape(dims, dtype))


class Variable(NamedTuple):
    """A value to be saved."""

    dtype: dtypes.DType
    array: np.ndarray

    @classmethod
    def of(cls, name: str, value: Any, dtype: Any = None) -> Variable:
        if not isinstance(name, str):
            raise TypeError(f"A variable's name must be text, not {name!r}.")
        array = np.asarray(value, object if isinstance(value, (bytes, str)) else None)
        try:
            own = dtypes.string if array.dtype == object else dtypes.as_dtype(array.dtype)
            if own == dtypes.string:
                array = tensor_proto.string_array(tensor_proto.string_items(array), array.shape)
        except TypeError as error:
            raise TypeError(f"Cannot save {name!r}: {error}") from None
        dtype = own if dtype is None else dtypes.as_dtype(dtype).base_dtype
        if dtype.numpy != own.numpy or not dtype.is_numpy_compatible:
            raise TypeError(f"Cannot save {name!r} as {dtype.name}: its value is {own.name}.")
        return cls(dtype, np.asarray(array, dtype.numpy, order="C"))


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns a parser's complaint (a ValueError, or a missing part) into a DataLossError about `what`."""
    from google.protobuf.message import DecodeError

    try:
        yield
    except (ValueError, DecodeError, InvalidArgumentError, FileNotFoundError) as error:
        raise DataLossError.of(f"Cannot read {what}: {str(error).rstrip('.')}.") from None
    except OSError as error:
        raise files.op_error(error, error.filename or what) from None


class CheckpointReader(abc.ABC):
    """An open checkpoint. Values are read, and their checksums checked, on demand; no file stays open."""

    format: str  # "orbax", "tf-v2" or "tf-v1".

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.variables: Mapping[str, VariableInfo] = {}
        self.metadata: Mapping[str, Any] = {}

    @abc.abstractmethod
    def _read(self, name: str, info: VariableInfo) -> np.ndarray:
        """Raises ValueError for damaged bytes."""

    def read(self, name: str) -> np.ndarray:
        """A variable's value, as a new writable array."""
        return self.read_many([name])[name]

    def read_many(self, names: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        """The values of the named variables, or of all. One error lists every missing name."""
        wanted = list(self.variables if names is None else names)
        if missing := [name for name in wanted if name not in self.variables]:
            raise NotFoundError.of(self.describe_missing(missing))
        is_far = storage.is_remote(self.prefix) and len(wanted) > 1
        return dict(zip(wanted, at_once(self._value, wanted) if is_far else map(self._value, wanted)))

    def _value(self, name: str) -> np.ndarray:
        info = self.variables[name]
        if not info.dtype.is_numpy_compatible:
            raise UnsupportedError(f"{name!r} in {self.prefix} is a {info.dtype.name}, not an array")
        with reading(f"the variable {name!r} of the checkpoint {self.prefix}"):
            return self._read(name, info)

    def describe_missing(self, names: Iterable[str]) -> str:
        """A line for each name that the checkpoint lacks, with the nearest names that it has."""
        lines = []
        for index, name in enumerate(names):
            near = difflib.get_close_matches(name, self.variables) if index < _MAX_SUGGESTED else []
            hint = f" (nearest: {', '.join(near)})" if near else ""
            lines.append(f"Key {name} not found in checkpoint {self.prefix}{hint}")
        return "\n".join(lines)
