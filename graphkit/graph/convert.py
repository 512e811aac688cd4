"""Python and NumPy values as tensors, by TensorFlow's rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes, overwritten_shapes
from graphkit.graph.dtypes import DType, as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph, graph_of
from graphkit.graph.shapes import Dimension, TensorShape
from graphkit.graph.tensor import Tensor

_conversions: list[tuple[int, Any, Callable[..., Any]]] = []
_symbolic: list[tuple[Any, ...]] = [(Tensor,)]  # Holds their types, in the form that `isinstance` takes.
# The kinds of Python value that each kind of dtype accepts.
_ACCEPTS = {"b": "biu", "i": "biu", "u": "biu", "q": "biu", "f": "biuf", "c": "biufc", "S": "S", "O": ""}
_LARGEST_FLOAT32, _LARGEST_INT32 = float(np.finfo(np.float32).max), int(np.iinfo(np.int32).max)


def register_tensor_conversion_function(
    base_type: Any, conversion_func: Callable[..., Any], priority: int = 100
) -> None:
    """Let `conversion_func(value, dtype=, name=, as_ref=)` make tensors of a type."""
    _conversions.append((priority, base_type, conversion_func))
    _conversions.sort(key=lambda entry: entry[0])
    _symbolic[0] += (base_type,)


def _as_bytes(item: Any) -> bytes:
    if isinstance(item, str):
        return item.encode()
    if isinstance(item, bytes):
        return bytes(item)
    raise TypeError(f"Expected binary or unicode string, got {item!r}")


def string_array(value: Any) -> np.ndarray:
    """An object array of bytes, which is how string tensors are held."""
    source = np.asarray(np.asarray(value) if hasattr(value, "__array__") else value, dtype=object)
    result = np.empty(source.size, object)
    result[:] = [_as_bytes(item) for item in source.flat]
    return result.reshape(source.shape)


def _number(item: Any) -> Any:
    if isinstance(item, Dimension):
        item = item.value
    if item is None:
        raise TypeError("Cannot convert an unknown size or None to a tensor; use tf.shape(x) or -1")
    return item


def _plain_array(value: Any) -> np.ndarray:
    if isinstance(value, TensorShape):
        if not value.is_fully_defined():
            raise ValueError(f"Cannot convert a partially known TensorShape to a Tensor: {value}")
        return np.array(value.plain, np.int64)
    try:
        array = np.asarray(value)
    except UnicodeDecodeError:  # Text beside bytes that are not ASCII.
        return string_array(value)
    except ValueError:
        raise ValueError(
            f"Argument must be a dense tensor, but its rows differ in length: {value!r:.200}"
        ) from None
    if array.dtype.kind == "O" and array.size and not isinstance(array.flat[0], (str, bytes)):
        array = np.array([_number(item) for item in array.flat]).reshape(array.shape)
        if array.dtype.kind == "O":
            raise TypeError(f"Failed to convert object of type {type(value)} to Tensor: {value!r:.200}")
    return string_array(value) if array.dtype.kind in "OSUT" else array


def to_array(value: Any, dtype: DType | None = None) -> tuple[np.ndarray, DType]:
    """A new array for a constant, and its dtype."""
    if value is None:
        raise ValueError("None values not supported.")
    # Most constants are of these kinds, and eager code makes them anew in each step.
    kind = type(value)
    if kind is float and (dtype is None or dtype is dtypes.float32) and abs(value) < _LARGEST_FLOAT32:
        return np.asanyarray(value, np.float32), dtypes.float32
    if kind is int and (dtype is None or dtype is dtypes.int32) and abs(value) <= _LARGEST_INT32:
        return np.asanyarray(value, np.int32), dtypes.int32
    if kind in (list, tuple) and 0 < len(value) < 9 and (dtype is None or dtype is dtypes.int32):
        if all([type(item) is int and abs(item) <= _LARGEST_INT32 for item in value]):
            return np.asanyarray(value, np.int32), dtypes.int32
    if kind is np.ndarray and value.dtype.char in "fil" and (dtype is None or dtype.numpy is value.dtype):
        return value.astype(value.dtype.newbyteorder("="), order="C"), as_dtype(value.dtype)
    array = _plain_array(value)
    found = as_dtype(array.dtype)
    typed = isinstance(value, (np.ndarray, np.generic)) or hasattr(value, "__array__")
    if dtype is None:
        dtype = found
        if not typed and found is dtypes.float64:
            dtype = dtypes.float32
        elif not typed and found is dtypes.int64 and np.array_equal(array, array.astype(np.int32)):
            dtype = dtypes.int32
    elif array.size and found.kind not in _ACCEPTS[dtype.kind]:
        if not typed or found.kind == "S" or dtype.kind in "SO":
            raise TypeError(
                f"Expected {dtype.name}, got {value!r:.200} of type '{type(value).__name__}' instead"
            )
    if isinstance(value, TensorShape) and dtype is dtypes.int32 and (array > dtype.max).any():
        raise ValueError(f"The shape {value} has a size that is too large for int32; use int64")
    with np.errstate(all="ignore"):
        return array.astype(dtype.numpy, order="C"), dtype.base_dtype


def _by_first_element(value: Any) -> DType | None:
    """Where eager execution takes a list of NumPy's values for another dtype than a graph does."""
    while isinstance(value, (list, tuple)) and value:
        value = value[0]
    if not isinstance(value, (np.ndarray, np.generic)) or not value.size:
        return None
    is_narrow = value.dtype.kind in "iu" and value.itemsize < 4
    return dtypes.float64 if value.dtype == np.float64 else dtypes.int32 if is_narrow else None


def constant(
    value: Any, dtype: Any = None, shape: Any = None, name: str | None = "Const", verify_shape: bool = False
) -> Tensor:
    """A tensor with a fixed value; Python floats become float32, and integers int32.

    Too few values for `shape` are padded with the last one.
    """
    if dtype is None and isinstance(value, (list, tuple)) and get_default_graph().is_eager:
        dtype = _by_first_element(value)
    try:
        array, dtype = to_array(value, None if dtype is None else as_dtype(dtype))
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"{error} (at {user_line()})"
        ) from None
    if shape is not None:
        sizes = tuple(int(size) for size in (shape if np.iterable(shape) else [shape]))
        if verify_shape and sizes != array.shape:
            raise TypeError(f"Expected Tensor's shape: {sizes}, got {array.shape} (at {user_line()})")
        missing = int(np.prod(sizes)) - array.size
        if missing < 0 and array.size > 1:
            raise ValueError(f"Too many elements provided: {array.size} for shape {sizes} (at {user_line()})")
        if array.size <= 1:
            filler = (
                array.reshape(()) if array.size else np.array(b"" if dtype.kind == "S" else 0, dtype.numpy)
            )
            array = np.broadcast_to(filler, sizes)
        else:
            array = np.concatenate([array.ravel(), np.repeat(array.ravel()[-1:], missing)]).reshape(sizes)
    array.setflags(write=False)
    return get_default_graph().constant(array, dtype, name or "Const")


def is_symbolic(value: Any) -> bool:
    """Whether a value is a tensor, converts to one by a registered function, or is a list that holds one."""
    if isinstance(value, (list, tuple)):
        for item in value:
            if not isinstance(item, (int, float, str, bytes)) and is_symbolic(item):
                return True
        return False
    return isinstance(value, _symbolic[0])


def _first_dtype(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return next((dtype for dtype in map(_first_dtype, value) if dtype is not None), None)
    return getattr(value, "dtype", None) if is_symbolic(value) else None


def convert_to_tensor(
    value: Any,
    dtype: Any = None,
    name: str | None = None,
    preferred_dtype: Any = None,
    dtype_hint: Any = None,
) -> Tensor:
    """Makes a tensor of a number, a list, an array or a variable.

    It does not cast a tensor: another `dtype` is an error.
    """
    dtype = None if dtype is None else as_dtype(dtype).base_dtype
    hint = dtype_hint if preferred_dtype is None else preferred_dtype
    if not isinstance(value, Tensor):
        value = _convert(value, dtype, name, hint)
    elif value._shape_val is not None:
        overwritten_shapes.notice(value)
    if dtype is not None and value.dtype is not dtype:
        raise ValueError(
            f"Tensor conversion requested dtype {dtype.name} for Tensor with dtype {value.dtype.name}: "
            f"{value!r} (at {user_line()})"
        )
    return value


def _convert(value: Any, dtype: DType | None, name: str | None, hint: Any) -> Tensor:
    for _, kind, function in _conversions if isinstance(value, _symbolic[0]) else ():
        if isinstance(value, kind):
            tensor = function(value, dtype=dtype, name=name, as_ref=False)
            if tensor is not NotImplemented:
                return convert_to_tensor(tensor)
    if isinstance(value, (list, tuple)) and is_symbolic(value):
        graph = graph_of(value)
        with graph.as_default(), graph.name_scope(name or "packed") as scope:
            inner = _first_dtype(value)
            if dtype is None and hint is not None and inner and inner.kind == as_dtype(hint).kind == "f":
                dtype = as_dtype(hint).base_dtype  # As in `boxes - [top / height, ...]`, which is float64.
            items = [convert_to_tensor(item, None if is_symbolic(item) else dtype or inner) for item in value]
            if dtype is not None:
                items = [
                    t if t.dtype is dtype else graph.add("Cast", [t], {"DstT": dtype}).outputs[0]
                    for t in items
                ]
            return graph.add("Pack", items, {}, scope).outputs[0]
    if dtype is None and hint is not None:
        try:
            return constant(value, hint, name=name)
        except TypeError:
            pass
    return constant(value, dtype, name=name)


def size_tensor(value: Any, name: str | None = None) -> Tensor:
    """`index_tensor` for sizes and axes, for which TensorFlow also takes NumPy's floats."""
    is_float = isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind == "f"
    return index_tensor(value.astype(np.int32) if is_float else value, name)


def index_tensor(value: Any, name: str | None = None) -> Tensor:
    """Sizes, axes or indices as a tensor. An empty list, which would be float32, becomes int32."""
    empty = (
        not value
        if isinstance(value, (list, tuple, range))
        else isinstance(value, np.ndarray) and not value.size
    )
    return convert_to_tensor(value, dtypes.int32 if empty else None, name)
