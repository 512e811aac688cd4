"""Wishart distributions."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from graphkit.graph import folding
from graphkit.graph.build import raw
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.distributions.base import (
    Family,
    checked,
    floats,
    salted,
)
from graphkit.v1.linear_operators.dense import LinearOperatorLowerTriangular
from graphkit.v1.tensors import arrays, linalg, linalg_solvers
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.math import digamma, lgamma, log, square
from graphkit.v1.tensors.random import random_gamma, random_normal


class _Wishart(Family):
    """With `cholesky_input_output_matrices`, samples and statistics are Cholesky factors."""

    def _build(self, arguments: Mapping[str, Any], df: Tensor, factor: Tensor) -> None:
        self.cholesky_input_output_matrices = arguments["cholesky_input_output_matrices"]
        self.scale_operator = LinearOperatorLowerTriangular(factor, is_positive_definite=True)
        self.dimension = cast(self.scale_operator.domain_dimension_tensor(), factor.dtype)
        enough, claim = df >= self.dimension, "df must be at least the size of the scale matrix"
        known = folding.constant_value(enough)
        if known is not None and not known.all():
            raise ValueError(claim)
        self.df = checked(df, enough, claim) if arguments["validate_args"] and known is None else df
        self._start(arguments, self.df, factor[..., 0, 0])

    def _event_shape(self) -> TensorShape:
        return self.scale_operator.shape[-2:]

    def _event_shape_tensor(self) -> Tensor:
        return self.scale_operator.shape_tensor()[-2:]

    def _from_factor(self, factor: Tensor) -> Tensor:
        return (
            factor if self.cholesky_input_output_matrices else linalg.matmul(factor, factor, adjoint_b=True)
        )

    def scale(self) -> Tensor:
        return self._from_factor(self.scale_operator.to_dense())

    def _halves(self) -> Tensor:
        """The arguments of the gamma functions that make the multivariate one."""
        return (self._full(self.df)[..., None] - arrays.range(self.dimension)) / 2

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        """Bartlett's decomposition."""
        below = raw.MatrixBandPart(random_normal(self._sample_shape(n), dtype=self.dtype, seed=seed), -1, 0)
        chi2 = random_gamma([n], self._halves(), 0.5, self.dtype, salted(seed, "wishart"))
        return self._from_factor(self.scale_operator.matmul(raw.MatrixSetDiag(below, raw.Sqrt(chi2))))

    def _log_prob(self, x: Tensor) -> Tensor:
        factor = x if self.cholesky_input_output_matrices else linalg_solvers.cholesky(x)
        half_log_det = raw.Sum(log(raw.MatrixDiagPart(factor)), -1)
        trace = raw.Sum(square(self.scale_operator.solve(factor)), [-2, -1])
        return (self.df - self.dimension - 1) * half_log_det - trace / 2 - self.log_normalization()

    def _log_det_of_twice_scale(self) -> Tensor:
        return self.dimension * math.log(2) + 2 * self.scale_operator.log_abs_determinant()

    def log_normalization(self, name: str = "log_normalization") -> Tensor:
        with self._name_scope(name):
            gamma = self.dimension * (self.dimension - 1) / 4 * math.log(math.pi) + raw.Sum(
                lgamma(self._halves()), -1
            )
            return self.df / 2 * self._log_det_of_twice_scale() + gamma

    def mean_log_det(self, name: str = "mean_log_det") -> Tensor:
        with self._name_scope(name):
            return raw.Sum(digamma(self._halves()), -1) + self._log_det_of_twice_scale()

    def _entropy(self) -> Tensor:
        excess = self.df - self.dimension - 1
        return self.log_normalization() - excess / 2 * self.mean_log_det() + self.df * self.dimension / 2

    def _times_scale(self, multiple: Tensor) -> Tensor:
        return self._from_factor(raw.Sqrt(multiple)[..., None, None] * self.scale_operator.to_dense())

    def _mean(self) -> Tensor:
        return self._times_scale(self.df)

    def _mode(self) -> Tensor:
        return self._times_scale(self.df - self.dimension - 1)

    def _variance(self) -> Tensor:
        scale = self.scale_operator.matmul(self.scale_operator.to_dense(), adjoint_arg=True)
        diagonal = raw.MatrixDiagPart(scale)
        variance = self.df[..., None, None] * (
            square(scale) + diagonal[..., :, None] * diagonal[..., None, :]
        )
        return linalg_solvers.cholesky(variance) if self.cholesky_input_output_matrices else variance

    def _stddev(self) -> Tensor:
        """As in TensorFlow, a Cholesky factor of the variances."""
        if self.cholesky_input_output_matrices:
            raise ValueError("stddev is not defined with cholesky_input_output_matrices")
        return linalg_solvers.cholesky(self._variance())


@export("contrib.distributions.WishartCholesky")
class WishartCholesky(_Wishart):
    def __init__(
        self,
        df: Any,
        scale: Any,
        cholesky_input_output_matrices: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "WishartCholesky",
    ) -> None:
        freedom, factor = floats(df, scale)
        if validate_args:
            factor = checked(factor, raw.MatrixDiagPart(factor) > 0, "scale must be positive definite")
        self._build(locals(), freedom, factor)


@export("contrib.distributions.WishartFull")
class WishartFull(_Wishart):
    def __init__(
        self,
        df: Any,
        scale: Any,
        cholesky_input_output_matrices: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "WishartFull",
    ) -> None:
        freedom, matrix = floats(df, scale)
        if validate_args:
            matrix = checked(
                matrix, raw.Equal(matrix, linalg.matrix_transpose(matrix)), "scale must be symmetric"
            )
        self._build(locals(), freedom, linalg_solvers.cholesky(matrix))
