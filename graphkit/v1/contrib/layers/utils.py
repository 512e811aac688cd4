"""Named outputs, and the arguments that layers share."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from graphkit.graph import dtypes
from graphkit.graph.convert import is_symbolic
from graphkit.graph.graph import get_default_graph
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import control_flow
from graphkit.v1.tensors.graphs import add_to_collections, get_collection, get_static_value

_MODULE = "contrib.layers.python.layers.utils"


@export(f"{_MODULE}.NamedOutputs")
class NamedOutputs(NamedTuple):
    name: str
    outputs: Any


@export(f"{_MODULE}.append_tensor_alias")
def append_tensor_alias(tensor: Any, alias: str) -> Any:
    tensor.aliases = [*getattr(tensor, "aliases", ()), alias.removesuffix("/")]
    return tensor


@export(f"{_MODULE}.collect_named_outputs")
def collect_named_outputs(collections: Any, alias: str, outputs: Any) -> Any:
    if collections:
        add_to_collections(collections, append_tensor_alias(outputs, alias))
    return outputs


@export(f"{_MODULE}.get_tensor_aliases")
def get_tensor_aliases(tensor: Any) -> list[str]:
    return getattr(tensor, "aliases", None) or [tensor.name.removesuffix(":0")]


@export(f"{_MODULE}.gather_tensors_aliases")
def gather_tensors_aliases(tensors: Iterable[Any]) -> list[str]:
    return [alias for tensor in tensors for alias in get_tensor_aliases(tensor)]


@export(f"{_MODULE}.convert_collection_to_dict")
def convert_collection_to_dict(collection: Any, clear_collection: bool = False) -> dict[str, Any]:
    named = [(alias, tensor) for tensor in get_collection(collection) for alias in get_tensor_aliases(tensor)]
    if clear_collection:
        get_default_graph().clear_collection(collection)
    return collections.OrderedDict(named)


@export(f"{_MODULE}.constant_value")
def constant_value(value_or_tensor_or_var: Any, dtype: Any = None) -> Any:
    value = value_or_tensor_or_var
    if value is None:
        raise ValueError("Expected a value, a tensor or a variable, not None")
    if not is_symbolic(value):
        return value
    if dtype and value.dtype.base_dtype != dtypes.as_dtype(dtype).base_dtype:
        raise ValueError(f"{value.name} is {value.dtype.name}, not {dtypes.as_dtype(dtype).name}")
    return get_static_value(value) if isinstance(value, Tensor) else None


@export(f"{_MODULE}.static_cond")
def static_cond(pred: Any, fn1: Callable[[], Any], fn2: Callable[[], Any]) -> Any:
    if not (callable(fn1) and callable(fn2)):
        raise TypeError("Both branches of a condition must be callable")
    return fn1() if pred else fn2()


@export(f"{_MODULE}.smart_cond")
def smart_cond(pred: Any, fn1: Callable[[], Any], fn2: Callable[[], Any], name: str | None = None) -> Any:
    known = constant_value(pred)
    return control_flow.cond(pred, fn1, fn2, name=name) if known is None else static_cond(known, fn1, fn2)


@export(f"{_MODULE}.get_variable_collections")
def get_variable_collections(variables_collections: Any, name: str) -> Any:
    return (
        variables_collections.get(name) if isinstance(variables_collections, dict) else variables_collections
    )


def known_size(shape: TensorShape, axis: int, min_rank: int = 1) -> int:
    if shape.ndims is None or shape.ndims < min_rank:
        raise ValueError(f"The input must have a known rank of at least {min_rank}, but has shape {shape}")
    size = shape.as_list()[axis]
    if size is None:
        raise ValueError(f"The size of axis {axis} must be known, but the input has shape {shape}")
    return size


@export(f"{_MODULE}.channel_dimension")
def channel_dimension(shape: TensorShape, data_format: str, min_rank: int = 1) -> int:
    return known_size(shape, 1 if data_format == "channels_first" else -1, min_rank)


@export(f"{_MODULE}.last_dimension")
def last_dimension(shape: TensorShape, min_rank: int = 1) -> int:
    return known_size(shape, -1, min_rank)


def _repeated(count: int, value: Any) -> tuple[int, ...]:
    values = list(value) if isinstance(value, Iterable) else [value] * count
    if len(values) != count:
        raise ValueError(f"Expected an integer or {count} of them, got {value!r}")
    return tuple(map(int, values))


@export(f"{_MODULE}.two_element_tuple")
def two_element_tuple(int_or_tuple: Any) -> tuple[int, ...]:
    return _repeated(2, int_or_tuple)


@export(f"{_MODULE}.n_positive_integers")
def n_positive_integers(n: int, value: Any) -> tuple[int, ...]:
    values = _repeated(n, value)
    if min(values, default=0) < 1:
        raise ValueError(f"Expected {n} positive integers, got {value!r}")
    return values
