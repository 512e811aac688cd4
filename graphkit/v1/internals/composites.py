"""The bases of libraries' own composite tensors, and of their specs."""

from __future__ import annotations

from abc import ABCMeta
from typing import Any

from graphkit.graph.composite import Composite
from graphkit.v1.api import export
from graphkit.v1.tensors.specs import TypeSpec


@export("python.framework.composite_tensor.CompositeTensor")
class CompositeTensor(metaclass=ABCMeta):  # noqa: B024
    """A subclass defines `_type_spec`. Layers pass it on whole; sessions, branches and loops refuse it."""

    _type_spec: Any


CompositeTensor.register(Composite)


@export("python.framework.type_spec.BatchableTypeSpec")
class BatchableTypeSpec(TypeSpec):
    """A subclass defines `_batch` and `_unbatch`."""
