"""Bijectors that order, reshape or normalize vectors, and those of triangular matrices."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import index_tensor
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export_value
from graphkit.v1.contrib.distributions import utilities
from graphkit.v1.contrib.distributions.bijector_base import Bijector, Formula, bijector
from graphkit.v1.contrib.distributions.bijectors import AffineScalar, Chain, Softplus
from graphkit.v1.distributions.base import (
    checked,
    positive,
)
from graphkit.v1.layers import scoped_layers
from graphkit.v1.nn.normalization import moments
from graphkit.v1.tensors import arrays, linalg, linalg_solvers
from graphkit.v1.tensors.arrays import cast, concat, reshape
from graphkit.v1.tensors.math import abs, exp, log

export_value(
    "contrib.distributions.bijectors.fill_triangular.vector_size_to_square_matrix_size",
    utilities.vector_size_to_side,
)


@bijector
class Ordered(Formula):
    """From an increasing vector to its first element and the logarithms of its steps."""

    def __init__(self, validate_args: bool = False, name: str = "ordered") -> None:
        steps = lambda x: log(positive(x[..., 1:] - x[..., :-1], "Each step of x", validate_args))
        inverse = lambda y: raw.Cumsum(concat([y[..., :1], exp(y[..., 1:])], -1), -1)
        functions = lambda x: concat([x[..., :1], steps(x)], -1), inverse, lambda x: -raw.Sum(steps(x), -1)
        super().__init__(1, validate_args, name, *functions)
        self._inverse_log_det_jacobian = lambda y: raw.Sum(y[..., 1:], -1)


@bijector
class Reshape(Bijector):
    def __init__(
        self,
        event_shape_out: Any,
        event_shape_in: Any = (-1,),
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        source, target = (self._checked(shape, validate_args) for shape in (event_shape_in, event_shape_out))
        super().__init__(
            None,
            True,
            validate_args,
            None,
            source.shape[0].value or 0,
            target.shape[0].value or 0,
            name or "reshape",
        )
        for direction, pair in (("forward", (source, target)), ("inverse", (target, source))):
            setattr(self, f"_{direction}", functools.partial(self._reshaped, *pair))
            setattr(self, f"_{direction}_event_shape", functools.partial(self._shape, *pair))
            setattr(self, f"_{direction}_event_shape_tensor", functools.partial(self._sizes, *pair))
            setattr(self, f"_{direction}_log_det_jacobian", lambda x: 0.0)

    def _over_event(self, value: Tensor, log_det: Any, event_ndims: Any, least: int) -> Tensor:
        return cast(log_det, value.dtype)

    @staticmethod
    def _checked(shape: Any, validate: bool) -> Tensor:
        shape = index_tensor(shape)
        if not shape.dtype.is_integer:
            raise TypeError(f"An event shape must be of integers, not {shape.dtype.name}")
        if shape.shape.ndims not in (1, None):
            raise ValueError(f"An event shape must be a vector, not of shape {shape.shape}")
        shape, claim = (
            reshape(cast(shape, dtypes.int32), [-1]),
            "An event shape may have one size of -1, and none that is less",
        )
        holds = raw.All(shape >= -1, 0) & (raw.Sum(cast(shape < 0, dtypes.int32), 0) < 2)
        known = folding.constant_value(holds)
        if known is not None and not known:
            raise ValueError(claim)
        return checked(shape, holds, claim) if validate and known is None else shape

    @staticmethod
    def _shape(source: Tensor, target: Tensor, shape: TensorShape) -> TensorShape:
        if shape.ndims is None or source.shape[0].value is None:
            return TensorShape(None)
        kept = shape.ndims - source.shape[0].value
        if kept < 0 or not shape[kept:].is_compatible_with(folding.needed_shape(source)):
            raise ValueError(
                f"The shape {shape} does not end in the event shape {folding.constant_shape(source)}"
            )
        return shape[:kept].concatenate(folding.needed_shape(target))

    def _sizes(self, source: Tensor, target: Tensor, sizes: Tensor) -> Tensor:
        kept = raw.Size(sizes) - raw.Size(source)
        if self.validate_args:
            fits = raw.Equal(sizes[kept:], source) | (source < 0)
            sizes = checked(sizes, fits, "The shape does not end in the event shape")
        return concat([sizes[:kept], target], 0)

    def _reshaped(self, source: Tensor, target: Tensor, x: Tensor) -> Tensor:
        known = self._shape(source, target, x.shape)
        result = reshape(x, self._sizes(source, target, raw.Shape(x)))
        result.set_shape(known)
        return result


@bijector
class BatchNormalization(Bijector):
    """The inverse normalizes a batch. The forward direction undoes that with the moving statistics."""

    def __init__(
        self,
        batchnorm_layer: Any = None,
        training: bool = True,
        validate_args: bool = False,
        name: str = "batch_normalization",
    ) -> None:
        kind = scoped_layers.BatchNormalization
        self.batchnorm = layer = batchnorm_layer or kind(gamma_constraint=lambda x: raw.Relu(x) + 1e-6)
        if not isinstance(layer, kind) or layer.renorm or layer.virtual_batch_size:
            raise ValueError(
                "batchnorm_layer must be a tf.layers.BatchNormalization without renorm or virtual batches"
            )
        self._training = training
        super().__init__(
            None, False, validate_args, forward_min_event_ndims=int(np.size(layer.axis)), name=name
        )

    def _layer_for(self, x: Tensor) -> Any:
        if not self.batchnorm.built:
            self.batchnorm.build(x.shape)
        return self.batchnorm

    def _forward(self, x: Tensor) -> Tensor:
        layer = self._layer_for(x)
        sizes = [size if axis in layer.axis else 1 for axis, size in enumerate(x.shape.as_list())]
        x = x - reshape(layer.beta, sizes) if layer.center else x
        x = x / reshape(layer.gamma, sizes) if layer.scale else x
        return x * reshape(raw.Sqrt(layer.moving_variance + layer.epsilon), sizes) + reshape(
            layer.moving_mean, sizes
        )

    def _inverse(self, y: Tensor) -> Tensor:
        return self.batchnorm(y, training=self._training)

    def _log_gain(self, variance: Any) -> Tensor:
        layer = self.batchnorm
        gains = -log(reshape(variance, [-1]) + layer.epsilon) / 2
        return raw.Sum(gains + log(reshape(layer.gamma, [-1])) if layer.scale else gains, 0)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return -self._log_gain(self._layer_for(x).moving_variance)

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        layer = self._layer_for(y)
        others = [axis for axis in range(len(y.shape)) if axis not in layer.axis]
        return self._log_gain(moments(y, others)[1] if self._training else layer.moving_variance)


def _triangle(x: Tensor, validate: bool, diagonal: Callable[[Tensor], Tensor]) -> Tensor:
    if not validate:
        return x
    x = checked(x, raw.Rank(x) >= 2, "Expected a matrix")
    x = checked(x, raw.Equal(raw.Shape(x)[-1], raw.Shape(x)[-2]), "The matrix must be square")
    return checked(
        x, diagonal(raw.MatrixDiagPart(x)), "The matrix has a diagonal element that is not allowed"
    )


@bijector
class CholeskyOuterProduct(Formula):
    def __init__(self, validate_args: bool = False, name: str = "cholesky_outer_product") -> None:
        def forward(x: Tensor) -> Tensor:
            lower = raw.MatrixBandPart(_triangle(x, validate_args, lambda d: raw.Equal(d, d)), -1, 0)
            return linalg.matmul(lower, lower, adjoint_b=True)

        def log_det(x: Tensor) -> Tensor:
            logs = log(raw.MatrixDiagPart(_triangle(x, validate_args, lambda d: d > 0)))
            size = raw.Shape(logs)[-1]
            return raw.Sum(math.log(2) + logs * cast(arrays.range(size, 0, -1), x.dtype), -1)

        super().__init__(2, validate_args, name, forward, linalg_solvers.cholesky, log_det)


@bijector
class MatrixInverseTriL(Formula):
    def __init__(self, validate_args: bool = False, name: str = "matrix_inverse_tril") -> None:
        def valid(x: Tensor) -> Tensor:
            x = _triangle(x, validate_args, lambda d: raw.NotEqual(d, 0))
            lower = raw.Equal(x, raw.MatrixBandPart(x, -1, 0))
            return checked(x, lower, "The matrix must be lower triangular") if validate_args else x

        def invert(x: Tensor) -> Tensor:
            x = valid(x)
            return linalg_solvers.triangular_solve(x, raw.MatrixBandPart(raw.OnesLike(x), 0, 0))

        def log_det(x: Tensor) -> Tensor:
            logs = log(abs(raw.MatrixDiagPart(valid(x))))
            return -2 * cast(raw.Shape(logs)[-1], x.dtype) * raw.Sum(logs, -1)

        super().__init__(2, validate_args, name, invert, invert, log_det)
        self._inverse_log_det_jacobian = log_det


@bijector
class FillTriangular(Bijector):
    def __init__(
        self, upper: bool = False, validate_args: bool = False, name: str = "fill_triangular"
    ) -> None:
        super().__init__(None, False, validate_args, None, 1, 2, name)
        self._forward = lambda x: utilities.fill_triangular(x, upper)
        self._inverse = lambda y: utilities.fill_triangular_inverse(y, upper)
        self._forward_log_det_jacobian = lambda x: raw.ZerosLike(x[..., 0])
        self._inverse_log_det_jacobian = lambda y: raw.ZerosLike(y[..., 0, 0])

    def _forward_event_shape(self, shape: TensorShape) -> TensorShape:
        count = shape[-1].value
        return shape[:-1].concatenate([count and utilities.triangle_side(count)] * 2)

    def _inverse_event_shape(self, shape: TensorShape) -> TensorShape:
        side = shape[-1].merge_with(shape[-2])
        return shape[:-2].concatenate([side * (side + 1) // 2])

    def _forward_event_shape_tensor(self, sizes: Tensor) -> Tensor:
        return concat([sizes[:-1], [utilities.vector_size_to_side(sizes[-1], self.validate_args)] * 2], 0)

    def _inverse_event_shape_tensor(self, sizes: Tensor) -> Tensor:
        if self.validate_args:
            sizes = checked(sizes, raw.Equal(sizes[-1], sizes[-2]), "The matrix must be square")
        return concat([sizes[:-2], [sizes[-1] * (sizes[-1] + 1) // 2]], 0)


@bijector
class TransformDiagonal(Formula):
    def __init__(
        self, diag_bijector: Bijector, validate_args: bool = False, name: str = "transform_diagonal"
    ) -> None:
        inner, diagonal = diag_bijector, raw.MatrixDiagPart
        functions = [
            functools.partial(utilities.matrix_diag_transform, transform=f)
            for f in (inner.forward, inner.inverse)
        ]
        super().__init__(
            2, validate_args, name, *functions, lambda x: inner.forward_log_det_jacobian(diagonal(x), 1)
        )
        self._inverse_log_det_jacobian = lambda y: inner.inverse_log_det_jacobian(diagonal(y), 1)


@bijector
class ScaleTriL(Chain):
    """From any vector to a lower triangle with a positive diagonal."""

    def __init__(
        self,
        diag_bijector: Any = None,
        diag_shift: Any = 1e-5,
        validate_args: bool = False,
        name: str = "scale_tril",
    ) -> None:
        diag_bijector = diag_bijector or Softplus(validate_args=validate_args)
        if diag_shift is not None:
            diag_bijector = Chain([AffineScalar(diag_shift), diag_bijector])
        super().__init__([TransformDiagonal(diag_bijector), FillTriangular()], validate_args, name)
