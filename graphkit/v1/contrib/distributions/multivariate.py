"""Affine images of vectors of independent variables, such as multivariate normal ones."""

from __future__ import annotations

from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.distributions.bijectors import AffineLinearOperator, scale_operator
from graphkit.v1.contrib.distributions.compound import TransformedDistribution
from graphkit.v1.distributions.base import Distribution, RegisterKL, checked, floats
from graphkit.v1.distributions.continuous import Exponential, Laplace, Normal
from graphkit.v1.linear_operators.base import LinearOperator
from graphkit.v1.linear_operators.diagonal import Diagonal, LinearOperatorDiag
from graphkit.v1.nn.activations import softplus
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.linalg import matrix_transpose
from graphkit.v1.tensors.linalg_solvers import cholesky
from graphkit.v1.tensors.math import abs, square


def loc_and_scale(loc: Any, *parts: Any) -> tuple[Any, LinearOperator]:
    """`loc` as a tensor, and the operator of the parts that `scale_operator` takes."""
    loc, multiplier, *others = floats(loc, *parts)
    sized = next((x for x in [*others[:2], loc] if x is not None), None)
    if sized is None:
        raise ValueError("Cannot tell the event's size: give loc or a scale that has it.")
    size = sized.shape.with_rank_at_least(1)[-1].value or raw.Shape(sized)[-1]
    return loc, scale_operator(size, sized.dtype, multiplier, *others)


class _Vector(TransformedDistribution):
    """`loc` plus a linear operator times independent standard variables."""

    def _standard(self, zero: Tensor, allow_nan_stats: bool) -> Distribution:
        raise NotImplementedError

    def _build(self, arguments: dict[str, Any], *parts: Any) -> None:
        """Initialize from the constructor's `locals()`, and the parts that `scale_operator` takes."""
        self._place(arguments, *loc_and_scale(arguments["loc"], *parts))

    def _place(self, arguments: dict[str, Any], loc: Any, scale: LinearOperator) -> None:
        self.loc, self.scale = loc, scale
        rows, known = scale.shape_tensor()[:-1], scale.shape[:-1]
        if loc is not None:
            rows, known = (
                raw.BroadcastArgs(rows, raw.Shape(loc)),
                arrays.broadcast_static_shape(known, loc.shape),
            )
        self._zeros = arrays.zeros(rows, scale.dtype)
        self._zeros.set_shape(known)
        standard = self._standard(arrays.zeros([], scale.dtype), arguments["allow_nan_stats"])
        sizes, validate = raw.Shape(self._zeros), arguments["validate_args"]
        affine = AffineLinearOperator(loc, scale, validate)
        super().__init__(standard, affine, sizes[:-1], [sizes[-1]], validate, arguments["name"])
        self._parameters = dict(arguments)

    def _mean(self) -> Tensor:
        return self._mode()

    def _mode(self) -> Tensor:
        return raw.Identity(self._zeros) if self.loc is None else self._zeros + self.loc

    def _covariance(self) -> Tensor:
        return self.distribution.variance() * self.scale.matmul(self.scale.to_dense(), adjoint_arg=True)

    def _variance(self) -> Tensor:
        if isinstance(self.scale, Diagonal):
            return self.distribution.variance() * square(self.scale.diag_part())
        return self.distribution.variance() * raw.Sum(square(self.scale.to_dense()), -1)


@export("contrib.distributions.VectorExponentialDiag")
class VectorExponentialDiag(_Vector):
    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "VectorExponentialDiag",
    ) -> None:
        self._build(locals(), scale_identity_multiplier, scale_diag)

    def _standard(self, zero: Tensor, allow_nan_stats: bool) -> Distribution:
        return Exponential(zero + 1, allow_nan_stats=allow_nan_stats)

    def _mean(self) -> Tensor:
        return self._mode() + self.scale.diag_part()


@export("contrib.distributions.VectorLaplaceDiag")
class VectorLaplaceDiag(_Vector):
    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "VectorLaplaceDiag",
    ) -> None:
        self._build(locals(), scale_identity_multiplier, scale_diag)

    def _standard(self, zero: Tensor, allow_nan_stats: bool) -> Distribution:
        return Laplace(zero, zero + 1, allow_nan_stats=allow_nan_stats)


class _VectorNormal(_Vector):
    def _standard(self, zero: Tensor, allow_nan_stats: bool) -> Distribution:
        return Normal(zero, zero + 1, allow_nan_stats=allow_nan_stats)


@export("contrib.distributions.python.ops.mvn_linear_operator.MultivariateNormalLinearOperator")
class MultivariateNormalLinearOperator(_VectorNormal):
    def __init__(
        self,
        loc: Any = None,
        scale: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalLinearOperator",
    ) -> None:
        if scale is None:
            raise ValueError("scale must be given")
        self._place(locals(), None if loc is None else convert_to_tensor(loc, scale.dtype), scale)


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
