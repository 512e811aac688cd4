"""NumPy arrays to and from `TensorProto`, and shapes to and from `TensorShapeProto`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphkit.formats import protos, varint
from graphkit.graph import dtypes
from graphkit.graph.errors import InvalidArgumentError, UnsupportedError

# A proto may list fewer values than its shape holds; the last one then repeats. Above this many bytes
# a single value is broadcast, not copied, and a longer list is refused: a tiny file could ask for anything.
_BROADCAST_BYTES = 1 << 20
_MAX_PADDING_BYTES = 1 << 28
_MAX_RANK = 64

# The field that lists a type's values, and the NumPy type of its items. Other types use `int_val`.
_VALUE_FIELDS = {
    "float32": ("float_val", "float32"),
    "float64": ("double_val", "float64"),
    "float16": ("half_val", "uint16"),
    "bfloat16": ("half_val", "uint16"),
    "complex64": ("scomplex_val", "float32"),
    "complex128": ("dcomplex_val", "float64"),
    "int64": ("int64_val", "int64"),
    "uint32": ("uint32_val", "uint32"),
    "uint64": ("uint64_val", "uint64"),
    "bool": ("bool_val", "bool"),
}


def shape_to_proto(dims: Iterable[int | None] | None) -> Any:
    """A `TensorShapeProto`. None stands for an unknown rank or dimension."""
    if dims is None:
        return protos.TensorShapeProto(unknown_rank=True)
    return protos.TensorShapeProto(dim=[{"size": -1 if size is None else int(size)} for size in dims])


def shape_from_proto(proto: Any) -> tuple[int | None, ...] | None:
    """The dimensions of a `TensorShapeProto`, with None for an unknown rank or dimension."""
    if proto.unknown_rank:
        return None
    return tuple(None if dim.size < 0 else dim.size for dim in proto.dim)


def checked_shape(dims: Iterable[int], dtype: dtypes.DType) -> tuple[int, ...]:
    """Dimensions from a file, refused unless an array can have them."""
    shape = tuple(dims)
    if len(shape) > _MAX_RANK:
        raise InvalidArgumentError.of(f"A tensor has {len(shape)} dimensions; the most is {_MAX_RANK}.")
    if any(size < 0 for size in shape) or math.prod(size or 1 for size in shape) * dtype.size >= 1 << 63:
        raise InvalidArgumentError.of(f"A tensor cannot have the shape {list(shape)}.")
    return shape


def dtype_from_enum(number: int) -> dtypes.DType:
    """The base type for a `DataType` number from a file."""
    try:
        return dtypes.as_dtype(number).base_dtype
    except TypeError:
        raise InvalidArgumentError.of(f"{number} is not the number of a TensorFlow 1 dtype.") from None


def string_array(items: Sequence[bytes], shape: Sequence[int]) -> np.ndarray:
    """A string tensor: an object array of bytes."""
    array = np.empty(len(items), object)
    array[:] = items
    return array.reshape(shape)


def string_items(array: np.ndarray) -> list[bytes]:
    """The elements of a string tensor in row-major order, with text encoded as UTF-8."""
    items = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
    for item in items:
        if not isinstance(item, bytes):
            raise TypeError(f"A string tensor holds bytes or text, not {type(item).__name__}.")
    return items


def _refuse_handles(dtype: dtypes.DType) -> None:
    if not dtype.is_numpy_compatible:
        raise UnsupportedError(f"A {dtype.name} tensor cannot be stored in or read from a TensorProto")


def array_to_proto(value: Any, dtype: Any = None) -> Any:
    """A `TensorProto`. `dtype` defaults to the array's own, so quantized types must be named."""
    array = np.asarray(value, object if isinstance(value, (bytes, str)) else None)
    dtype = dtypes.as_dtype(_numpy_type(array) if dtype is None else dtype).base_dtype
    _refuse_handles(dtype)
    proto = protos.TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=shape_to_proto(array.shape))
    if dtype == dtypes.string:
        proto.string_val.extend(string_items(np.asarray(value, object)))
        return proto
    if array.size == 1 or (array.size and not any(array.strides)):
        # Programs read a scalar from its typed field, as `tensor.float_val[0]`.
        one = array.flat[:1].astype(dtype.numpy)
        field, item_type = _VALUE_FIELDS.get(dtype.name, ("int_val", dtype.numpy))
        getattr(proto, field).extend(one.view(item_type).tolist())
    else:
        proto.tensor_content = array.astype(dtype.numpy, copy=False).tobytes()
    return proto


def _numpy_type(array: np.ndarray) -> Any:
    return dtypes.string if array.dtype == object else array.dtype


def listed_values(proto: Any, dtype: dtypes.DType) -> np.ndarray:
    """The values in a proto's typed field, as a flat array."""
    _refuse_handles(dtype)
    if dtype == dtypes.string:
        return string_array(list(proto.string_val), [-1])
    field, item_type = _VALUE_FIELDS.get(dtype.name, ("int_val", dtype.numpy))
    values = getattr(proto, field)
    if dtype.is_complex and len(values) % 2:
        raise InvalidArgumentError.of(f"A {dtype.name} tensor lists an odd number of parts.")
    wire_type = np.int32 if field in ("int_val", "half_val") else item_type
    return np.array(values, wire_type).astype(item_type, copy=False).view(dtype.numpy)


def _unpack_strings(content: bytes, count: int) -> np.ndarray:
    """Strings from `tensor_content`: every length as a varint, then all the bytes."""
    try:
        return string_array(varint.split(content, *varint.read_many(content, count)), [count])
    except ValueError as error:
        raise InvalidArgumentError.of(f"A string tensor is damaged: {error}.") from None


def array_from_proto(proto: Any) -> np.ndarray:
    """The value of a `TensorProto`. A large tensor of one repeated value is a read-only broadcast."""
    dtype = dtype_from_enum(proto.dtype)
    _refuse_handles(dtype)
    shape = checked_shape((dim.size for dim in proto.tensor_shape.dim), dtype)
    count = math.prod(shape)
    described = f"A {dtype.name} tensor of shape {list(shape)}"
    if content := proto.tensor_content:
        if dtype == dtypes.string:
            return _unpack_strings(content, count).reshape(shape)
        if len(content) != count * dtype.size:
            raise InvalidArgumentError.of(
                f"{described} needs {count * dtype.size} bytes, not {len(content)}."
            )
        return np.frombuffer(content, dtype.numpy).reshape(shape).copy()
    values = listed_values(proto, dtype)
    if len(values) > count:
        raise InvalidArgumentError.of(f"{described} lists {len(values)} values.")
    if len(values) == count:
        return values.reshape(shape)
    if not len(values):
        values = string_array([b""], [1]) if dtype == dtypes.string else np.zeros(1, dtype.numpy)
    if len(values) == 1 and count * dtype.size > _BROADCAST_BYTES:
        return np.broadcast_to(values.reshape(()), shape)
    if (count - len(values)) * dtype.size > _MAX_PADDING_BYTES:
        raise InvalidArgumentError.of(f"{described} lists only {len(values)} values.")
    padded = np.empty(count, values.dtype)
    padded[: len(values)] = values
    padded[len(values) :] = values[-1:]
    return padded.reshape(shape)
