"""A request's `TensorProto`s as arrays, and arrays as those of a response."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from graphkit.formats import tensor_proto, varint
from graphkit.graph import dtypes, errors

_LENGTH_DELIMITED = 2


def from_proto(name: str, proto: Any, dtype: dtypes.DType, most_bytes: int) -> np.ndarray:
    given = tensor_proto.dtype_from_enum(proto.dtype)
    if given != dtype:
        raise errors.InvalidArgumentError.of(f"The input '{name}' must be {dtype.name}, but is {given.name}.")
    shape = tensor_proto.checked_shape((dim.size for dim in proto.tensor_shape.dim), dtype)
    # One listed value may stand for any number of elements, and an empty tensor for any number of rows.
    if math.prod(size or 1 for size in shape) * (1 if dtype == dtypes.string else dtype.size) > most_bytes:
        raise errors.ResourceExhaustedError.of(
            f"The input '{name}' of shape {list(shape)} is past the limit of {most_bytes:,} bytes "
            "(--max_request_bytes)."
        )
    return tensor_proto.array_from_proto(proto)


@functools.cache
def _listing_field(dtype: dtypes.DType) -> Any:
    """The descriptor of `float_val` or its like."""
    fields = tensor_proto.array_to_proto(np.zeros((), dtype.numpy), dtype).ListFields()
    return next(field for field, _ in fields if field.name.endswith("_val"))


def fill_proto(proto: Any, array: np.ndarray, dtype: dtypes.DType, as_content: bool) -> None:
    """Clients read `outputs["scores"].float_val`, so values are listed unless they ask otherwise."""
    proto.dtype = dtype.as_datatype_enum
    proto.tensor_shape.CopyFrom(tensor_proto.shape_to_proto(array.shape))
    if dtype == dtypes.string:
        proto.string_val.extend(tensor_proto.string_items(array))
    elif as_content:
        proto.tensor_content = array.tobytes()
    elif (field := _listing_field(dtype)).type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        # A packed field of floats has the array's own bytes, so no Python number need be made.
        tag = varint.encode(field.number << 3 | _LENGTH_DELIMITED)
        proto.MergeFromString(tag + varint.encode(array.nbytes) + array.tobytes())
    else:
        getattr(proto, field.name).extend(
            (array.view(np.uint16) if dtype.is_floating else array).ravel().tolist()
        )
