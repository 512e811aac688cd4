"""Layers that join several inputs into one."""

from __future__ import annotations

import functools
import operator
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.layers import spatial
from graphkit.v1.layers.standard import Standard, keras_layer
from graphkit.v1.nn.normalization import l2_normalize
from graphkit.v1.tensors import arithmetic, arrays, linalg, reductions


class _Merge(Standard):
    """Joins elementwise. An input of lower rank gets its missing axes after the batch axis."""

    _count: int | None = None

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def _merge_function(self, inputs: Any) -> Any:
        raise NotImplementedError

    def _aligned(self, inputs: list[Any]) -> list[Any]:
        ranks = [x.shape.rank for x in inputs]
        if None in ranks:
            return inputs
        return [
            x if rank == max(ranks) else x[:, *[None] * (max(ranks) - rank)] for x, rank in zip(inputs, ranks)
        ]

    def call(self, inputs: Any) -> Any:
        if not isinstance(inputs, (list, tuple)) or len(inputs) < 2 or self._count not in (None, len(inputs)):
            raise ValueError(
                f"Layer {self.name} must be called on a list of {self._count or 'at least 2'} inputs, got "
                f"{inputs!r:.200}"
            )
        return self._merge_function(self._aligned(list(inputs)))

    def _masks(self, inputs: Any, mask: Any) -> list[Any]:
        if mask is None:
            return []
        if not all(isinstance(x, (list, tuple)) for x in (inputs, mask)) or len(mask) != len(inputs):
            raise ValueError(f"Layer {self.name} takes a list of inputs, and a list with a mask for each.")
        return list(mask)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        masks = [arrays.cast(part, dtypes.bool) for part in self._masks(inputs, mask) if part is not None]
        return functools.reduce(arithmetic.logical_and, masks) if masks else None


@keras_layer
class Add(_Merge):
    def _merge_function(self, inputs: Any) -> Any:
        return functools.reduce(operator.add, inputs)


@keras_layer
class Multiply(_Merge):
    def _merge_function(self, inputs: Any) -> Any:
        return functools.reduce(operator.mul, inputs)


@keras_layer
class Maximum(_Merge):
    def _merge_function(self, inputs: Any) -> Any:
        return functools.reduce(arithmetic.maximum, inputs)


@keras_layer
class Minimum(_Merge):
    def _merge_function(self, inputs: Any) -> Any:
        return functools.reduce(arithmetic.minimum, inputs)


@keras_layer
class Subtract(_Merge):
    _count = 2

    def _merge_function(self, inputs: Any) -> Any:
        return inputs[0] - inputs[1]


@keras_layer
class Average(_Merge):
    def _merge_function(self, inputs: Any) -> Any:
        return functools.reduce(operator.add, inputs) / len(inputs)


@keras_layer
class Concatenate(_Merge):
    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def _aligned(self, inputs: list[Any]) -> list[Any]:
        return inputs

    def _merge_function(self, inputs: Any) -> Any:
        return arrays.concat(inputs, self.axis)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if all(part is None for part in self._masks(inputs, mask)):
            return None

        def widened(x: Any, part: Any) -> Tensor:
            if part is None:
                return arrays.ones_like(x[..., :1], dtypes.bool)
            part = arrays.cast(part, dtypes.bool)
            return arrays.expand_dims(part, -1) if part.shape.rank < x.shape.rank else part

        return reductions.reduce_all(arrays.concat(list(map(widened, inputs, mask)), self.axis), -1)


@keras_layer
class Dot(_Merge):
    """For each row of the batch, the products of two inputs summed over one axis of each."""

    _count = 2

    def __init__(self, axes: Any, normalize: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())
        spatial.normalize_tuple(axes, 2, "axes")

    def _aligned(self, inputs: list[Any]) -> list[Any]:
        return inputs

    def _merge_function(self, inputs: Any) -> Any:
        matrices, kept = [], []
        for x, axis in zip(inputs, spatial.normalize_tuple(self.axes, 2, "axes")):
            axis %= x.shape.rank
            if axis == 0:
                raise ValueError(f"Layer {self.name} cannot sum over the batch axis.")
            x = l2_normalize(x, axis) if self.normalize else x
            sizes = arrays.sizes_of(x)
            others = [other for other in range(1, len(sizes)) if other != axis]
            kept += [sizes[other] for other in others]
            rows = functools.reduce(operator.mul, [sizes[other] for other in others], 1)
            matrices.append(
                arrays.reshape(arrays.transpose(x, [0, *others, axis]), [sizes[0], rows, sizes[axis]])
            )
        return arrays.reshape(
            linalg.matmul(matrices[0], matrices[1], transpose_b=True), [sizes[0], *(kept or [1])]
        )

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return None


def _function(kind: type) -> None:
    def function(inputs: Any, **kwargs: Any) -> Any:
        return kind(**kwargs)(inputs)

    function.__name__ = function.__qualname__ = kind.__name__.lower()
    export_value(f"keras.layers.{function.__name__}", function)


for _kind in (Add, Subtract, Multiply, Average, Maximum, Minimum):
    _function(_kind)


@export("keras.layers.concatenate")
def concatenate(inputs: Any, axis: int = -1, **kwargs: Any) -> Any:
    return Concatenate(axis, **kwargs)(inputs)


@export("keras.layers.dot")
def dot(inputs: Any, axes: Any, normalize: bool = False, **kwargs: Any) -> Any:
    return Dot(axes, normalize, **kwargs)(inputs)
