"""Requests for XLA. The session chooses what to compile, so they only shape the results."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from graphkit.graph import nest
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import control_dependencies
from graphkit.graph.tensor import Operation
from graphkit.v1.api import export
from graphkit.v1.tensors.arrays import identity
from graphkit.v1.tensors.control_flow import group


@export("xla.experimental.jit_scope")
@contextlib.contextmanager
def jit_scope(compile_ops: Any = True, separate_compiled_gradients: bool = False) -> Iterator[None]:
    yield


@export("xla.experimental.compile")
def compile(computation: Callable[..., Any], inputs: Any = None) -> Any:
    """A flat result becomes a list of its tensors, which wait for its operations."""
    if inputs is not None and not isinstance(inputs, (list, tuple)):
        raise TypeError(f"inputs must be a list, not {inputs!r}")
    result = computation(*nest.map_structure(convert_to_tensor, list(inputs or ())))
    items = [] if result is None else list(result) if isinstance(result, (list, tuple)) else [result]
    if any(isinstance(item, (list, tuple, Mapping)) for item in items):
        return nest.map_structure(identity, result)
    effects = [item for item in items if isinstance(item, Operation)]
    with control_dependencies(effects):
        return [identity(item) for item in items if not isinstance(item, Operation)] or group(effects)
