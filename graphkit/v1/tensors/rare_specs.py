"""The rarer type specs."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.shapes import TensorShape
from graphkit.v1.api import export
from graphkit.v1.tensors.arrays import broadcast_static_shape
from graphkit.v1.tensors.specs import TensorSpec, TypeSpec
from graphkit.v1.tensors.tensor_array import TensorArray


@export("contrib.framework.BoundedTensorSpec")
class BoundedTensorSpec(TensorSpec):
    """A TensorSpec with a lowest and a highest value, which broadcast to its shape."""

    def __init__(self, shape: Any, dtype: Any, minimum: Any, maximum: Any, name: str | None = None) -> None:
        super().__init__(shape, dtype, name)
        self.minimum, self.maximum = self._bound(minimum, "minimum"), self._bound(maximum, "maximum")

    def _bound(self, value: Any, label: str) -> np.ndarray:
        if value is None:
            raise ValueError(f"A BoundedTensorSpec needs a {label} (at {user_line()})")
        bound = np.array(value, self.dtype.numpy)
        try:
            broadcast_static_shape(TensorShape(bound.shape), self.shape)
        except ValueError:
            raise ValueError(
                f"A {label} of shape {bound.shape} is not compatible with {self.shape} (at {user_line()})"
            ) from None
        bound.flags.writeable = False
        return bound

    @classmethod
    def from_spec(cls, spec: Any) -> BoundedTensorSpec:  # type: ignore[override]
        dtype = dtypes.as_dtype(spec.dtype)
        bounds = (spec.minimum, spec.maximum) if hasattr(spec, "minimum") else (dtype.min, dtype.max)
        return cls(spec.shape, spec.dtype, *bounds, spec.name)

    def __eq__(self, other: Any) -> bool:
        if type(other) is not type(self) or TensorSpec.from_spec(self) != TensorSpec.from_spec(other):
            return False
        return np.allclose(self.minimum, other.minimum) and np.allclose(self.maximum, other.maximum)

    def __hash__(self) -> int:
        return hash(TensorSpec.from_spec(self))

    def __repr__(self) -> str:
        return f"Bounded{super().__repr__()[:-1]}, minimum={self.minimum!r}, maximum={self.maximum!r})"


@export("IndexedSlicesSpec")
class IndexedSlicesSpec(TypeSpec):
    value_type = IndexedSlices

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        indices_dtype: Any = dtypes.int64,
        dense_shape_dtype: Any = None,
        indices_shape: Any = None,
    ) -> None:
        self._shape, self._indices_shape = TensorShape(shape), TensorShape(indices_shape).with_rank(1)
        self._values_dtype, self._indices_dtype = as_dtype(dtype), as_dtype(indices_dtype)
        self._dense_shape_dtype = None if dense_shape_dtype is None else as_dtype(dense_shape_dtype)

    def _serialize(self) -> tuple[Any, ...]:
        return (
            self._shape,
            self._values_dtype,
            self._indices_dtype,
            self._dense_shape_dtype,
            self._indices_shape,
        )

    def _spec_of(self, value: Any) -> Any:
        if not isinstance(value, IndexedSlices):
            return None
        values, indices, *dense_shape = value.parts()
        shape = value.shape.merge_with(TensorShape([None]).concatenate(values.shape[1:]))
        shape_dtype = dense_shape[0].dtype if dense_shape else None
        return IndexedSlicesSpec(shape, values.dtype, indices.dtype, shape_dtype, indices.shape)


@export("TensorArraySpec")
class TensorArraySpec(TypeSpec):
    value_type = TensorArray

    def __init__(
        self,
        element_shape: Any = None,
        dtype: Any = dtypes.float32,
        dynamic_size: bool = False,
        infer_shape: bool = True,
    ) -> None:
        self._element_shape, self._dtype = TensorShape(element_shape), as_dtype(dtype)
        self._dynamic_size, self._infer_shape = dynamic_size, infer_shape

    def _serialize(self) -> tuple[Any, ...]:
        return self._element_shape, self._dtype, self._dynamic_size, self._infer_shape

    def is_compatible_with(self, other: Any) -> bool:
        """Whether shapes are inferred makes no array unlike another."""
        other = self.from_value(other) if isinstance(other, TensorArray) else other
        return isinstance(other, TensorArraySpec) and super().is_compatible_with(
            other._inferring(self._infer_shape)
        )

    def most_specific_compatible_type(self, other: Any) -> Any:
        if not self.is_compatible_with(other):
            raise ValueError(f"No TypeSpec is compatible with both {self} and {other}")
        infers = self._infer_shape and other._infer_shape
        return TypeSpec.most_specific_compatible_type(self._inferring(infers), other._inferring(infers))

    def _inferring(self, infer_shape: bool) -> TensorArraySpec:
        return TensorArraySpec(self._element_shape, self._dtype, self._dynamic_size, infer_shape)

    @staticmethod
    def from_value(value: Any) -> TensorArraySpec:
        if not isinstance(value, TensorArray):
            raise TypeError(f"Expected a TensorArray, not {value!r:.200} (at {user_line()})")
        return TensorArraySpec(value.element_shape, value.dtype, value.dynamic_size, value._infer_shape)

    def _from_variant(self, tensor: Any) -> TensorArray:
        settings: dict[str, Any] = {"infer_shape": self._infer_shape, "element_shape": self._element_shape}
        return TensorArray(self._dtype, None, self._dynamic_size, flow=tensor, **settings)
