"""`tensorflow.python.ops.resources`: state that is no variable, and that needs initializing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphkit.graph import dtypes
from graphkit.graph.convert import constant
from graphkit.graph.graph import name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.control_flow import group
from graphkit.v1.tensors.graphs import add_to_collection, get_collection
from graphkit.v1.tensors.indexing import boolean_mask

_MODULE = "python.ops.resources"


class _Resource(NamedTuple):
    handle: Any
    create: Any
    is_initialized: Any


@export(f"{_MODULE}.register_resource")
def register_resource(handle: Any, create_op: Any, is_initialized_op: Any, is_shared: bool = True) -> None:
    key = GraphKeys.RESOURCES if is_shared else GraphKeys.LOCAL_RESOURCES
    add_to_collection(key, _Resource(handle, create_op, is_initialized_op))


@export(f"{_MODULE}.shared_resources")
def shared_resources() -> list[_Resource]:
    return get_collection(GraphKeys.RESOURCES)


@export(f"{_MODULE}.local_resources")
def local_resources() -> list[_Resource]:
    return get_collection(GraphKeys.LOCAL_RESOURCES)


@export(f"{_MODULE}.initialize_resources")
def initialize_resources(resource_list: Sequence[_Resource], name: str = "init") -> Operation:
    return group(*(resource.create for resource in resource_list), name=name)


@export(f"{_MODULE}.report_uninitialized_resources")
def report_uninitialized_resources(
    resource_list: Any = None, name: str = "report_uninitialized_resources"
) -> Tensor:
    found = shared_resources() + local_resources() if resource_list is None else resource_list
    with name_scope(name):
        labels = constant([resource.handle.name for resource in found], dtypes.string)
        return (
            boolean_mask(labels, ~arrays.stack([resource.is_initialized for resource in found]))
            if found
            else labels
        )
