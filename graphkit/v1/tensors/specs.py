"""`tf.TensorSpec` and its kin, which describe a value without holding one."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes, nest, shapes
from graphkit.graph.composite import SparseTensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export


def _are_alike_containers(a: Any, b: Any) -> bool:
    keys = [[key for key, _ in nest.children(x)] if nest.is_nested(x) else None for x in (a, b)]
    return keys[0] is not None and keys[0] == keys[1]


def _compatible(a: Any, b: Any) -> bool:
    """Whether two specs' settings agree. Shapes and inner specs may be partly known."""
    if _are_alike_containers(a, b):
        return all(_compatible(x, y) for (_, x), (_, y) in zip(nest.children(a), nest.children(b)))
    if isinstance(a, (TensorShape, TypeSpec)):
        return type(a) is type(b) and a.is_compatible_with(b)
    return bool(np.all(a == b))


def _common(a: Any, b: Any) -> Any:
    if _are_alike_containers(a, b):
        return nest.rebuild(a, [_common(x, y) for (_, x), (_, y) in zip(nest.children(a), nest.children(b))])
    if isinstance(a, TensorShape):
        return a.most_specific_compatible_shape(b)
    if isinstance(a, TypeSpec):
        return a.most_specific_compatible_type(b)
    if not _compatible(a, b):
        raise ValueError(f"No TypeSpec is compatible with both {a!r} and {b!r}")
    return a


@export("TypeSpec")
class TypeSpec:
    value_type: Any

    def _serialize(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        other = spec_or_value if isinstance(spec_or_value, TypeSpec) else self._spec_of(spec_or_value)
        return type(other) is type(self) and _compatible(self._serialize(), other._serialize())

    def _spec_of(self, value: Any) -> Any:
        return getattr(value, "_type_spec", None)

    def most_specific_compatible_type(self, other: Any) -> Any:
        if type(other) is not type(self):
            raise ValueError(f"No TypeSpec is compatible with both {self} and {other}")
        return type(self)(*_common(self._serialize(), other._serialize()))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._serialize()))})"


class _ArraySpec(TypeSpec):
    def __init__(self, shape: Any = None, dtype: Any = dtypes.float32) -> None:
        self.shape, self.dtype = TensorShape(shape), as_dtype(dtype).base_dtype

    def _serialize(self) -> tuple[Any, ...]:
        return self.shape, self.dtype

    def _fits(self, other: Any) -> bool:
        is_same_kind = isinstance(other, (type(self), self.value_type))
        return is_same_kind and self.dtype == other.dtype and self.shape.is_compatible_with(other.shape)

    def most_specific_compatible_type(self, other: Any) -> Any:
        if type(other) is not type(self) or self.dtype != other.dtype:
            raise ValueError(f"No TypeSpec is compatible with both {self} and {other}")
        return type(self)(shapes.common(self.shape.plain, other.shape.plain), self.dtype)


@export("TensorSpec")
class TensorSpec(_ArraySpec):
    value_type = Tensor

    def __init__(self, shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> None:
        super().__init__(shape, dtype)
        self.name = name

    @classmethod
    def from_spec(cls, spec: Any, name: str | None = None) -> TensorSpec:
        return cls(spec.shape, spec.dtype, name or spec.name)

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> TensorSpec:
        return cls(tensor.shape, tensor.dtype, name or tensor.op.name)

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        return self._fits(spec_or_tensor)

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"


@export("SparseTensorSpec")
class SparseTensorSpec(_ArraySpec):
    value_type = SparseTensor

    @classmethod
    def from_value(cls, value: Any) -> SparseTensorSpec:
        value = SparseTensor.from_value(value)
        return cls(value.shape, value.dtype)

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        return self._fits(spec_or_value)
