"""TensorFlow's element types."""

from __future__ import annotations

import builtins
from typing import Any

import ml_dtypes
import numpy as np

_REF_OFFSET = 100


class DType:
    """An element type. A variable's `_ref` type equals its base type."""

    __slots__ = ("name", "as_datatype_enum", "numpy", "kind", "base_dtype")

    name: str
    as_datatype_enum: int
    numpy: np.dtype
    kind: str  # NumPy's letters, with S for strings, q for quantized and O for handles.
    base_dtype: DType

    def __new__(cls, type_enum: Any) -> DType:
        """The one object of a number of the `DataType` enum."""
        return as_dtype(int(type_enum))

    @property
    def as_numpy_dtype(self) -> Any:
        return object if self.kind in "SO" else self.numpy.type

    @property
    def real_dtype(self) -> DType:
        return {complex64: float32, complex128: float64}.get(self, self)

    @property
    def is_bool(self) -> builtins.bool:
        return self.kind == "b"

    @property
    def is_integer(self) -> builtins.bool:
        return self.kind in "iu"

    @property
    def is_unsigned(self) -> builtins.bool:
        return self.kind == "u"

    @property
    def is_floating(self) -> builtins.bool:
        return self.kind == "f"

    @property
    def is_complex(self) -> builtins.bool:
        return self.kind == "c"

    @property
    def is_quantized(self) -> builtins.bool:
        return self.kind == "q"

    @property
    def is_numpy_compatible(self) -> builtins.bool:
        return self.kind != "O"

    @property
    def _is_ref_dtype(self) -> builtins.bool:
        return self.base_dtype is not self

    @property
    def _as_ref(self) -> DType:
        return _BY_ENUM[self.base_dtype.as_datatype_enum + _REF_OFFSET]

    @property
    def size(self) -> int:
        return self.numpy.itemsize

    def _range(self) -> Any:
        if self.kind not in "iuf":
            raise TypeError(f"{self!r} has no smallest or largest value.")
        return ml_dtypes.finfo(self.numpy) if self.is_floating else np.iinfo(self.numpy)

    @property
    def min(self) -> Any:
        return self._range().min

    @property
    def max(self) -> Any:
        return self._range().max

    @property
    def limits(self) -> tuple[Any, Any]:
        """The range of an image of this type."""
        return (0, self.max) if self.is_integer else (0, 1)

    def is_compatible_with(self, other: Any) -> builtins.bool:
        return self == as_dtype(other)

    def __eq__(self, other: object) -> builtins.bool:
        if not isinstance(other, DType):
            try:
                other = as_dtype(other)
            except TypeError:
                return False
        return self.base_dtype is other.base_dtype

    def __hash__(self) -> int:
        return self.base_dtype.as_datatype_enum

    def __int__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"

    def __repr__(self) -> str:
        return f"tf.{self.name}"


def _define(name: str, enum: int, numpy: Any, kind: str, base: DType | None = None) -> DType:
    dtype = object.__new__(DType)
    dtype.name, dtype.as_datatype_enum, dtype.numpy, dtype.kind = name, enum, np.dtype(numpy), kind
    dtype.base_dtype = base or dtype
    return dtype


float32 = _define("float32", 1, np.float32, "f")
float64 = _define("float64", 2, np.float64, "f")
int32 = _define("int32", 3, np.int32, "i")
uint8 = _define("uint8", 4, np.uint8, "u")
int16 = _define("int16", 5, np.int16, "i")
int8 = _define("int8", 6, np.int8, "i")
string = _define("string", 7, object, "S")
complex64 = _define("complex64", 8, np.complex64, "c")
int64 = _define("int64", 9, np.int64, "i")
bool = _define("bool", 10, np.bool_, "b")
qint8 = _define("qint8", 11, np.int8, "q")
quint8 = _define("quint8", 12, np.uint8, "q")
qint32 = _define("qint32", 13, np.int32, "q")
bfloat16 = _define("bfloat16", 14, ml_dtypes.bfloat16, "f")
qint16 = _define("qint16", 15, np.int16, "q")
quint16 = _define("quint16", 16, np.uint16, "q")
uint16 = _define("uint16", 17, np.uint16, "u")
complex128 = _define("complex128", 18, np.complex128, "c")
float16 = _define("float16", 19, np.float16, "f")
resource = _define("resource", 20, object, "O")
variant = _define("variant", 21, object, "O")
uint32 = _define("uint32", 22, np.uint32, "u")
uint64 = _define("uint64", 23, np.uint64, "u")

BASE_TYPES = [value for value in list(globals().values()) if isinstance(value, DType)]
ALL_TYPES = BASE_TYPES + [
    _define(f"{t.name}_ref", t.as_datatype_enum + _REF_OFFSET, t.numpy, t.kind, t) for t in BASE_TYPES
]
_BY_ENUM = {t.as_datatype_enum: t for t in ALL_TYPES}
_BY_NAME = {t.name: t for t in ALL_TYPES} | {"half": float16, "float": float32, "double": float64}
_BY_NUMPY = {t.numpy: t for t in BASE_TYPES if t.kind not in "qO"}
_BY_PYTHON: dict[type, Any] = {float: float32, builtins.bool: bool}


def as_dtype(type_value: Any) -> DType:
    """The DType for a DType, a name, an enum number or a NumPy type."""
    if isinstance(type_value, DType):
        return type_value
    found = None
    if isinstance(type_value, str):
        found = _BY_NAME.get(type_value)
    elif isinstance(type_value, int):
        found = _BY_ENUM.get(type_value)
    elif isinstance(type_value, (type, np.dtype)):
        numpy = np.dtype(type_value)
        found = string if numpy.kind in "SUT" else _BY_NUMPY.get(numpy.newbyteorder("="))
        if isinstance(type_value, type):
            found = _BY_PYTHON.get(type_value, found)
    if found is None:
        raise TypeError(f"Cannot convert value {type_value!r} to a TensorFlow DType.")
    return found
