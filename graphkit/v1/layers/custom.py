"""Helpers from TensorFlow's private modules that users' own layers import."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Callable
from typing import Any

from graphkit.graph import nest, shapes
from graphkit.graph.composite import Composite
from graphkit.graph.convert import is_symbolic
from graphkit.graph.tensor import Operand, Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import backend
from graphkit.v1.layers.standard import as_shapes
from graphkit.v1.tensors import control_flow

_UTILS = "python.keras.utils.tf_utils."


@export(_UTILS + "shape_type_conversion")
def shape_type_conversion(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a method take its shapes as tuples, and give them in any form."""

    @functools.wraps(fn)
    def method(instance: Any, input_shape: Any) -> Any:
        given = None if input_shape is None else nest.map_structure(shapes.plain, as_shapes(input_shape))
        result = fn(instance, given)
        return None if result is None else as_shapes(result)

    return method


@export(_UTILS + "constant_value")
def known_flag(pred: Any) -> bool | None:
    flag = backend.training_flag(pred)
    return flag if isinstance(flag, bool) else None


@export(_UTILS + "smart_cond")
def smart_cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: Any = None) -> Any:
    return control_flow.smart_cond(backend.training_flag(pred), true_fn, false_fn, name=name)


_symbolic_types: list[type] = []


@export(_UTILS + "register_symbolic_tensor_type")
def register_symbolic_tensor_type(cls: type) -> None:
    _symbolic_types.append(cls)


@export(_UTILS + "is_symbolic_tensor")
def is_symbolic_tensor(tensor: Any) -> bool:
    return isinstance(tensor, (Operand, Composite, *_symbolic_types))


@export(_UTILS + "are_all_symbolic_tensors")
def are_all_symbolic_tensors(tensors: Any) -> bool:
    return all(map(is_symbolic_tensor, tensors))


@export(_UTILS + "get_reachable_from_inputs")
def get_reachable_from_inputs(inputs: Any, targets: Any = None) -> set[Any]:
    """`inputs` and all that is computed from them. The search ends once it has met every target."""
    reached = set(nest.flatten(inputs))
    wanted = set(nest.flatten(targets)) - reached if targets else None
    queue = deque(reached)
    while queue and wanted != set():
        item = queue.popleft()
        if isinstance(item, Operation):
            later: list[Any] = [
                *item.outputs,
                *([item.region.owner] if item.region and item.region.owner else []),
            ]
        else:
            later = item.consumers() if isinstance(item, Tensor) else [item.op] if is_symbolic(item) else []
        fresh = [each for each in later if each not in reached]
        reached.update(fresh)
        queue += fresh
        if wanted:
            wanted.difference_update(fresh)
    return reached
