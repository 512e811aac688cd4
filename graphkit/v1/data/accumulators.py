"""`tf.ConditionalAccumulator` and its sparse twin."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import raw
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors.arrays import cast


def _int64(value: Any) -> Tensor:
    return cast(convert_to_tensor(value, preferred_dtype=dtypes.int64), dtypes.int64)


def _handle(kind: str, dtype: Any, shape: Any, shared_name: Any, name: str, reduction_type: str) -> Tensor:
    attrs = {"dtype": dtypes.as_dtype(dtype).base_dtype, "shape": shapes.plain(shape)}
    return getattr(raw, kind)(
        **attrs, shared_name=shared_name or "", reduction_type=reduction_type, name=name
    )


@export("ConditionalAccumulatorBase")
class ConditionalAccumulatorBase:
    def __init__(self, dtype: Any, shape: Any, accumulator_ref: Tensor) -> None:
        self.dtype, self._shape = dtypes.as_dtype(dtype).base_dtype, TensorShape(shape)
        self.accumulator_ref, self.name = accumulator_ref, accumulator_ref.op.name.rpartition("/")[2]

    def num_accumulated(self, name: str | None = None) -> Tensor:
        name = name or f"{self.name}_NumAccumulated"
        return raw.ResourceAccumulatorNumAccumulated(self.accumulator_ref, name=name)

    def set_global_step(self, new_global_step: Any, name: str | None = None) -> Operation:
        return raw.ResourceAccumulatorSetGlobalStep(self.accumulator_ref, _int64(new_global_step), name=name)


@export("ConditionalAccumulator")
class ConditionalAccumulator(ConditionalAccumulatorBase):
    """Sums gradients that are no older than its step. `take_grad` waits until there are enough."""

    def __init__(
        self,
        dtype: Any,
        shape: Any = None,
        shared_name: str | None = None,
        name: str = "conditional_accumulator",
        reduction_type: str = "MEAN",
    ) -> None:
        handle = _handle("ResourceConditionalAccumulator", dtype, shape, shared_name, name, reduction_type)
        super().__init__(dtype, shape, handle)

    def apply_grad(self, grad: Any, local_step: Any = 0, name: str | None = None) -> Operation:
        grad = convert_to_tensor(grad, self.dtype)
        grad.shape.assert_is_compatible_with(self._shape)
        return raw.ResourceAccumulatorApplyGradient(self.accumulator_ref, _int64(local_step), grad, name=name)

    def take_grad(self, num_required: Any, name: str | None = None) -> Tensor:
        mean = raw.ResourceAccumulatorTakeGradient(
            self.accumulator_ref, num_required, dtype=self.dtype, name=name
        )
        mean.set_shape(self._shape)
        return mean


class SparseGradient(NamedTuple):
    indices: Tensor
    values: Tensor
    shape: Tensor


@export("SparseConditionalAccumulator")
class SparseConditionalAccumulator(ConditionalAccumulatorBase):
    """A row's mean is over the gradients that have that row."""

    def __init__(
        self,
        dtype: Any,
        shape: Any = None,
        shared_name: str | None = None,
        name: str = "sparse_conditional_accumulator",
        reduction_type: str = "MEAN",
    ) -> None:
        handle = _handle("SparseConditionalAccumulator", dtype, shape, shared_name, name, reduction_type)
        super().__init__(dtype, shape, handle)

    def apply_grad(
        self,
        grad_indices: Any,
        grad_values: Any,
        grad_shape: Any = None,
        local_step: Any = 0,
        name: str | None = None,
    ) -> Operation:
        return raw.SparseAccumulatorApplyGradient(
            self.accumulator_ref,
            _int64(local_step),
            _int64(grad_indices),
            convert_to_tensor(grad_values, self.dtype),
            _int64([] if grad_shape is None else grad_shape),
            has_known_shape=grad_shape is not None,
            name=name,
        )

    def apply_indexed_slices_grad(self, grad: Any, local_step: Any = 0, name: str | None = None) -> Operation:
        return self.apply_grad(grad.indices, grad.values, grad.dense_shape, local_step, name)

    def take_grad(self, num_required: Any, name: str | None = None) -> SparseGradient:
        return SparseGradient(
            *raw.SparseAccumulatorTakeGradient(
                self.accumulator_ref, num_required, dtype=self.dtype, name=name
            )
        )

    def take_indexed_slices_grad(self, num_required: Any, name: str | None = None) -> IndexedSlices:
        indices, values, shape = self.take_grad(num_required, name)
        return IndexedSlices(values, indices, shape)
