"""Multivariate normal distributions."""

from __future__ import annotations

from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.distributions.bijectors import AffineLinearOperator, scale_operator
from graphkit.v1.contrib.distributions.compound import TransformedDistribution
from graphkit.v1.distributions.base import RegisterKL, checked, floats
from graphkit.v1.distributions.continuous import Normal
from graphkit.v1.linear_operators.diagonal import LinearOperatorDiag
from graphkit.v1.nn.activations import softplus
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.linalg import matmul, matrix_transpose
from graphkit.v1.tensors.linalg_solvers import cholesky
from graphkit.v1.tensors.math import abs, square


class _VectorNormal(TransformedDistribution):
    """`loc` plus a linear operator times standard normal numbers."""

    def _build(self, arguments: dict[str, Any], *parts: Any) -> None:
        """Initialize from the constructor's `locals()`, and the parts that `scale_operator` takes."""
        loc, multiplier, *others = floats(arguments["loc"], *parts)
        sized = next((x for x in [*others[:2], loc] if x is not None), None)
        if sized is None:
            raise ValueError("Cannot tell the event's size: give loc or a scale that has it.")
        size = sized.shape[-1].value or raw.Shape(sized)[-1]
        self.loc, self.scale = loc, scale_operator(size, sized.dtype, multiplier, *others)
        like = self.scale.diag_part() if loc is None else self.scale.diag_part() + loc
        self._like = like
        zero = arrays.zeros([], like.dtype)
        standard = Normal(zero, zero + 1, allow_nan_stats=arguments["allow_nan_stats"])
        sizes, validate = raw.Shape(like), arguments["validate_args"]
        super().__init__(
            standard,
            AffineLinearOperator(loc, self.scale),
            sizes[:-1],
            [sizes[-1]],
            validate,
            arguments["name"],
        )
        self._parameters = dict(arguments)

    def _mean(self) -> Tensor:
        zeros = arrays.zeros_like(self._like)
        return zeros if self.loc is None else zeros + self.loc

    def _mode(self) -> Tensor:
        return self._mean()

    def _covariance(self) -> Tensor:
        dense = self.scale.to_dense()
        return matmul(dense, dense, transpose_b=True)

    def _variance(self) -> Tensor:
        if isinstance(self.scale, LinearOperatorDiag):
            return square(self.scale.diag)
        return raw.Sum(square(self.scale.to_dense()), -1)


@export("contrib.distributions.MultivariateNormalDiag")
class MultivariateNormalDiag(_VectorNormal):
    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        self._build(locals(), scale_identity_multiplier, scale_diag)


@export("contrib.distributions.MultivariateNormalDiagWithSoftplusScale")
class MultivariateNormalDiagWithSoftplusScale(MultivariateNormalDiag):
    def __init__(
        self,
        loc: Any,
        scale_diag: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiagWithSoftplusScale",
    ) -> None:
        self._build(locals(), None, softplus(scale_diag))


@export("contrib.distributions.MultivariateNormalDiagPlusLowRank")
class MultivariateNormalDiagPlusLowRank(_VectorNormal):
    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        scale_perturb_factor: Any = None,
        scale_perturb_diag: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiagPlusLowRank",
    ) -> None:
        self._build(
            locals(), scale_identity_multiplier, scale_diag, None, scale_perturb_factor, scale_perturb_diag
        )


@export("contrib.distributions.MultivariateNormalTriL")
class MultivariateNormalTriL(_VectorNormal):
    def __init__(
        self,
        loc: Any = None,
        scale_tril: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalTriL",
    ) -> None:
        self._build(locals(), None, None, scale_tril)


@export("contrib.distributions.MultivariateNormalFullCovariance")
class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    def __init__(
        self,
        loc: Any = None,
        covariance_matrix: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalFullCovariance",
    ) -> None:
        matrix = floats(loc, covariance_matrix)[1]
        if matrix is not None and validate_args:
            symmetric = abs(matrix - matrix_transpose(matrix)) <= 1e-6 * (1 + abs(matrix))
            matrix = checked(matrix, symmetric, "The covariance matrix must be symmetric")
        self._build(locals(), None, None, None if matrix is None else cholesky(matrix))


@RegisterKL(_VectorNormal, _VectorNormal)
def _between_normals(p: _VectorNormal, q: _VectorNormal, name: str | None = None) -> Tensor:
    if isinstance(p.scale, LinearOperatorDiag) and isinstance(q.scale, LinearOperatorDiag):
        spread = square(p.scale.diag / q.scale.diag)
    else:
        spread = raw.Sum(square(q.scale.solve(p.scale.to_dense())), -1)
    distance = square(q.scale.solvevec(q.mean() - p.mean()))
    return (
        q.scale.log_abs_determinant() - p.scale.log_abs_determinant() + raw.Sum(spread + distance - 1, -1) / 2
    )
