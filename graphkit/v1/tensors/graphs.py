"""Graphs, sessions, collections, dtypes, shapes and errors under their TensorFlow names."""

from __future__ import annotations

import contextlib
from typing import Any

from graphkit.graph import (
    composite,
    convert,
    devices,
    dtypes,
    errors,
    folding,
    graph,
    keys,
    shapes,
    stacks,
    tensor,
)
from graphkit.graph.build import raw
from graphkit.graph.graph import get_default_graph, get_users_graph
from graphkit.graph.tensor import Tensor
from graphkit.runtime import session
from graphkit.runtime.session import Session
from graphkit.v1.api import export, export_value

_AS_THEY_ARE: dict[Any, str] = {
    graph: "Graph reset_default_graph control_dependencies",
    tensor: "Operation Tensor",
    keys: "GraphKeys",
    session: "Session InteractiveSession",
    devices: "DeviceSpec",
    dtypes: "DType as_dtype",
    shapes: "Dimension TensorShape",
    composite: "IndexedSlices SparseTensor SparseTensorValue",
    convert: "constant convert_to_tensor register_tensor_conversion_function",
}
for _module, _names in _AS_THEY_ARE.items():
    for _name in _names.split():
        export_value(_name, getattr(_module, _name))
for _name, _dtype in (
    {t.name: t for t in dtypes.ALL_TYPES} | {"half": dtypes.float16, "double": dtypes.float64}
).items():
    for _prefix in ("", "dtypes.", "python.framework.dtypes."):
        export_value(_prefix + _name, _dtype)
for _error in [errors.OpError] + errors.OpError.__subclasses__():
    export_value(f"errors.{_error.__name__}", _error)
_CODES = (
    "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED "
    "RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE "
    "DATA_LOSS UNAUTHENTICATED"
)
for _code, _name in enumerate(_CODES.split()):
    export_value(f"errors.{_name}", _code)
export_value("python.framework.ops.IndexedSlicesValue", composite.IndexedSlicesValue)
export_value("python.framework.tensor_shape.as_dimension", shapes.as_dimension)
export_value(
    "python.framework.errors_impl.OperatorNotAllowedInGraphError", tensor.OperatorNotAllowedInGraphError
)
export_value("python.framework.errors_impl.InaccessibleTensorError", errors.InaccessibleTensorError)
export_value("python.client.session.BaseSession", Session)
export_value("get_default_graph", get_users_graph)


@export("name_scope")
class name_scope:
    """A block that prefixes the names of the nodes built in it. `get_variable` ignores it."""

    def __init__(self, name: str | None, default_name: str | None = None, values: Any = None) -> None:
        self.name = name
        self._arguments = name, default_name, values
        self._open: list[Any] = []

    def __enter__(self) -> str:
        self._open.append(graph.name_scope(*self._arguments))
        return self._open[-1].__enter__()

    def __exit__(self, *exception: Any) -> None:
        self._open.pop().__exit__(None, None, None)


@export("op_scope")
def op_scope(values: Any, name: str | None, default_name: str | None = None) -> name_scope:
    return name_scope(name, default_name, values)


@export("device")
def device(device_name_or_function: Any) -> contextlib.AbstractContextManager[None]:
    """A block whose nodes ask for a device, such as "/gpu:0". None clears the outer blocks' choice."""
    return get_default_graph().device(device_name_or_function)


@export("colocate_with", "python.ops.variables.colocate_with", "python.framework.ops.colocate_with")
def colocate_with(op: Any, ignore_existing: bool = False) -> contextlib.AbstractContextManager[None]:
    return get_default_graph().colocate_with(op, ignore_existing)


@export("container")
def container(container_name: str) -> contextlib.AbstractContextManager[str]:
    return get_default_graph().container(container_name)


@export("get_default_session")
def get_default_session() -> Session | None:
    """The session of the innermost `with` block or `InteractiveSession` in this thread, or None."""
    return stacks.sessions.top()


@export("add_to_collection")
def add_to_collection(name: Any, value: Any) -> None:
    """Appends a value to the default graph's list of that name, for `get_collection`."""
    get_users_graph().add_to_collection(name, value)


@export("add_to_collections")
def add_to_collections(names: Any, value: Any) -> None:
    get_users_graph().add_to_collections(names, value)


@export("get_collection")
def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """A copy of one of the default graph's collections.

    `scope` is a regular expression for the start of the items' names.
    """
    return get_users_graph().get_collection(key, scope)


@export("get_collection_ref")
def get_collection_ref(key: Any) -> list[Any]:
    return get_users_graph().get_collection_ref(key)


@export("placeholder")
def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """An input of the graph, which a run that needs it must feed. A None in `shape` allows any size."""
    return raw.Placeholder(dtype=dtypes.as_dtype(dtype).base_dtype, shape=shapes.plain(shape), name=name)


@export("placeholder_with_default")
def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """A placeholder that has the value `input` in the runs that do not feed it."""
    return raw.PlaceholderWithDefault(input, shape=shapes.plain(shape), name=name)


@export("convert_to_tensor_or_indexed_slices", "convert_to_tensor_or_sparse_tensor")
def convert_to_tensor_or_composite(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    return composite.convert_to_tensor_or_composite(value, dtype, name)


@export("python.ops.array_ops.prevent_gradient")
def prevent_gradient(input: Any, message: str = "", name: str | None = None) -> Tensor:
    return raw.PreventGradient(input, message=message, name=name)


@export("is_tensor")
def is_tensor(x: Any) -> bool:
    return isinstance(x, (composite.Composite, *_dense_types))


_dense_types: list[type] = [tensor.Operand]


@export("python.framework.ops.is_dense_tensor_like")
def is_dense_tensor_like(t: Any) -> bool:
    return isinstance(t, tuple(_dense_types))


@export("python.framework.ops.register_dense_tensor_like_type")
def register_dense_tensor_like_type(tensor_type: type) -> None:
    for name in ("name", "dtype"):
        if not isinstance(getattr(tensor_type, name, None), property):
            raise TypeError(
                f"A class that stands for tensors needs a property {name!r}; {tensor_type} has none"
            )
    _dense_types.append(tensor_type)


@export("get_static_value")
def get_static_value(tensor: Any, partial: bool = False) -> Any:
    if getattr(tensor, "is_eager", False):
        return tensor.numpy()
    value = folding.constant_value(tensor)
    if isinstance(tensor, Tensor):
        if value is not None:
            tensor.graph.prevent_feeding(tensor)
        elif partial and isinstance(known := folding.known_spec(tensor).partial, list):
            return known
    return value


@export("python.framework.tensor_util.constant_value_as_shape")
def constant_value_as_shape(tensor: Tensor) -> shapes.TensorShape:
    return shapes.TensorShape(folding.needed_shape(tensor))


@export("dimension_value")
def dimension_value(dimension: Any) -> Any:
    return dimension.value if isinstance(dimension, shapes.Dimension) else dimension


@export("dimension_at_index")
def dimension_at_index(shape: shapes.TensorShape, index: int) -> shapes.Dimension:
    return shape[index]


@export("python.framework.tensor_shape.as_shape")
def as_shape(shape: Any) -> shapes.TensorShape:
    return shape if isinstance(shape, shapes.TensorShape) else shapes.TensorShape(shape)


@export("python.framework.tensor_shape.unknown_shape")
def unknown_shape(rank: int | None = None, *, ndims: int | None = None) -> shapes.TensorShape:
    rank = rank if ndims is None else ndims
    return shapes.TensorShape(None if rank is None else [None] * rank)


export_value("python.framework.tensor_shape.scalar", lambda: shapes.TensorShape([]))
export_value("python.framework.tensor_shape.vector", lambda length: shapes.TensorShape([length]))
export_value("python.framework.tensor_shape.matrix", lambda rows, cols: shapes.TensorShape([rows, cols]))


@export("enable_control_flow_v2", "disable_control_flow_v2")
def choose_control_flow() -> None:
    """Both of TensorFlow's forms of control flow mean the same here."""
