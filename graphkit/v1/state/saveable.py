"""How state other than a variable presents itself to a Saver."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export


@export("python.training.saving.saveable_object.SaveSpec")
class SaveSpec:
    """A tensor, or a function that builds it, and its name in the checkpoint."""

    def __init__(
        self, tensor: Any, slice_spec: str, name: str, dtype: Any = None, device: Any = None
    ) -> None:
        self._tensor, self.slice_spec, self.name, self.device = tensor, slice_spec, name, device
        self.dtype = dtype or tensor.dtype

    @property
    def tensor(self) -> Tensor:
        return self._tensor() if callable(self._tensor) else self._tensor


@export("python.training.saving.saveable_object.SaveableObject")
class SaveableObject:
    """State that is saved as some tensors. A subclass builds the op that restores it from them."""

    def __init__(self, op: Any, specs: Sequence[SaveSpec], name: str) -> None:
        self.op, self.specs, self.name = op, specs, name

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Any) -> Any:
        raise NotImplementedError("A SaveableObject must define restore.")
