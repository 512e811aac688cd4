"""`tf.TensorSpec` and its kin, which describe a value without holding one."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, shapes
from graphkit.graph.composite import SparseTensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export


@export("TypeSpec")
class TypeSpec:
    value_type: Any

    def _serialize(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        return self == getattr(spec_or_value, "_type_spec", spec_or_value)

    def most_specific_compatible_type(self, other: Any) -> Any:
        if self != other:
            raise ValueError(f"No TypeSpec is compatible with both {self} and {other}")
        return self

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
