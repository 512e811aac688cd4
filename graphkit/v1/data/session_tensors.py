"""`tf.get_session_handle`, and the ops that read and delete what it keeps."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops.data.session_tensors import TensorHandle
from graphkit.v1.api import export, export_value
from graphkit.v1.tensors.graphs import placeholder

export_value("python.ops.session_ops.TensorHandle", TensorHandle)


@export("get_session_handle")
def get_session_handle(data: Any, name: str | None = None) -> Tensor:
    if not isinstance(data, Tensor):
        raise TypeError(f"`data` must be a Tensor, not {data!r:.200} (at {user_line()})")
    return raw.GetSessionHandleV2(data, name=name or "GetSessionHandle")


@export("get_session_tensor")
def get_session_tensor(handle: Any, dtype: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """A placeholder for any handle, and the tensor that it keeps. `handle` only tells TensorFlow a device."""
    holder = placeholder(dtypes.string)
    return holder, raw.GetSessionTensor(holder, dtype=dtypes.as_dtype(dtype).base_dtype, name=name)


@export("delete_session_tensor")
def delete_session_tensor(handle: Any, name: str | None = None) -> tuple[Tensor, Operation]:
    holder = placeholder(dtypes.string)
    return holder, raw.DeleteSessionTensor(holder, name=name)
