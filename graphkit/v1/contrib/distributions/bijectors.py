"""The common bijectors, and those that invert and compose others."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.tensor import Tensor
from graphkit.v1.contrib.distributions.bijector_base import Bijector, Formula, bijector
from graphkit.v1.contrib.distributions.utilities import softplus_inverse
from graphkit.v1.distributions.base import UndefinedError, checked, floats, positive
from graphkit.v1.linear_operators.base import LinearOperator
from graphkit.v1.linear_operators.dense import LinearOperatorLowerTriangular
from graphkit.v1.linear_operators.derived import LinearOperatorLowRankUpdate
from graphkit.v1.linear_operators.diagonal import LinearOperatorDiag
from graphkit.v1.nn.activations import softmax, softplus
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import concat
from graphkit.v1.tensors.control_flow import with_dependencies
from graphkit.v1.tensors.indexing import gather
from graphkit.v1.tensors.math import abs, exp, log, log1p, sigmoid


def _nonzero(x: Tensor, what: str) -> Tensor:
    return checked(x, raw.NotEqual(x, 0), f"{what} must not be zero")


@bijector
class Identity(Formula):
    def __init__(self, validate_args: bool = False, name: str = "identity") -> None:
        super().__init__(0, validate_args, name, lambda x: x, lambda y: y, lambda x: 0.0, linear=True)


@bijector
class Exp(Formula):
    def __init__(self, validate_args: bool = False, name: str = "exp") -> None:
        super().__init__(
            0, validate_args, name, exp, lambda y: log(positive(y, "y", validate_args)), lambda x: x
        )


@bijector
class Sigmoid(Formula):
    def __init__(self, validate_args: bool = False, name: str = "sigmoid") -> None:
        super().__init__(
            0,
            validate_args,
            name,
            sigmoid,
            lambda y: log(y) - log1p(-y),
            lambda x: -softplus(-x) - softplus(x),
        )


@bijector
class Softplus(Formula):
    def __init__(
        self, hinge_softness: Any = None, validate_args: bool = False, name: str = "softplus"
    ) -> None:
        if validate_args and hinge_softness is not None:
            hinge_softness = _nonzero(convert_to_tensor(hinge_softness), "hinge_softness")
        self.hinge_softness = hinge_softness
        c = 1 if hinge_softness is None else hinge_softness
        functions = lambda x: softplus(x / c) * c, lambda y: softplus_inverse(y / c) * c
        super().__init__(0, validate_args, name, *functions, lambda x: -softplus(-x / c))


@bijector
class Softsign(Formula):
    def __init__(self, validate_args: bool = False, name: str = "softsign") -> None:
        functions = lambda x: x / (1 + abs(x)), lambda y: y / (1 - abs(y))
        super().__init__(0, validate_args, name, *functions, lambda x: -2 * log1p(abs(x)))


@bijector
class AffineScalar(Formula):
    def __init__(
        self, shift: Any = None, scale: Any = None, validate_args: bool = False, name: str = "affine_scalar"
    ) -> None:
        self.shift, self.scale = floats(shift, scale)
        if validate_args and scale is not None:
            self.scale = _nonzero(self.scale, "scale")
        b, a = 0 if shift is None else self.shift, 1.0 if scale is None else self.scale
        functions = lambda x: x * a + b, lambda y: (y - b) / a, lambda x: log(abs(a))
        super().__init__(0, validate_args, name, *functions, linear=True)


@bijector
class Permute(Formula):
    def __init__(self, permutation: Any, validate_args: bool = False, name: str | None = None) -> None:
        self.permutation = index_tensor(permutation)
        back = arrays.invert_permutation(self.permutation)
        functions = lambda x: gather(x, self.permutation, axis=-1), lambda y: gather(y, back, axis=-1)
        super().__init__(1, validate_args, name or "permute", *functions, lambda x: 0.0, linear=True)


def scale_operator(
    size: Any,
    dtype: Any,
    multiplier: Any,
    diag: Any,
    tril: Any = None,
    factor: Any = None,
    weights: Any = None,
) -> LinearOperator:
    """The sum of those given: a multiple of the identity, a diagonal, a triangle, a term of low rank."""
    if multiplier is not None:
        diag = multiplier[..., None] + (arrays.zeros([size], dtype) if diag is None else diag)
    base: LinearOperator
    if tril is not None:
        base = LinearOperatorLowerTriangular(tril if diag is None else tril + raw.MatrixDiag(diag))
    else:
        base = LinearOperatorDiag(arrays.ones([size], dtype) if diag is None else diag)
    return base if factor is None else LinearOperatorLowRankUpdate(base, factor, weights)


@bijector
class AffineLinearOperator(Bijector):
    def __init__(
        self,
        shift: Any = None,
        scale: Any = None,
        validate_args: bool = False,
        name: str = "affine_linear_operator",
    ) -> None:
        super().__init__(None, True, validate_args, forward_min_event_ndims=1, name=name)
        self.shift = None if shift is None else convert_to_tensor(shift, dtype_hint=scale and scale.dtype)
        self.scale = scale

    def _operator(self, x: Tensor) -> LinearOperator:
        return self.scale or scale_operator(raw.Shape(x)[-1], x.dtype, None, None)

    def _forward(self, x: Tensor) -> Tensor:
        scaled = self._operator(x).matvec(self._valid(x))
        return scaled if self.shift is None else scaled + self.shift

    def _inverse(self, y: Tensor) -> Tensor:
        return self._operator(y).solvevec(self._valid(y if self.shift is None else y - self.shift))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._valid(x, self._operator(x).log_abs_determinant())

    def _valid(self, x: Tensor, result: Tensor | None = None) -> Tensor:
        """`x`, or a result for it, once the scale has been found invertible."""
        result = x if result is None else result
        return (
            with_dependencies([self._operator(x).assert_non_singular()], result)
            if self.validate_args
            else result
        )


@bijector
class Affine(AffineLinearOperator):
    def __init__(
        self,
        shift: Any = None,
        scale_identity_multiplier: Any = None,
        scale_diag: Any = None,
        scale_tril: Any = None,
        scale_perturb_factor: Any = None,
        scale_perturb_diag: Any = None,
        validate_args: bool = False,
        name: str = "affine",
    ) -> None:
        if scale_perturb_diag is not None and scale_perturb_factor is None:
            raise ValueError("scale_perturb_diag needs scale_perturb_factor.")
        shift, *self._parts = floats(
            shift, scale_identity_multiplier, scale_diag, scale_tril, scale_perturb_factor, scale_perturb_diag
        )
        super().__init__(shift, None, validate_args, name)

    def _operator(self, x: Tensor) -> LinearOperator:
        return scale_operator(raw.Shape(x)[-1], x.dtype, *self._parts)


@bijector
class SoftmaxCentered(Bijector):
    """A softmax with one more logit, which is zero."""

    def __init__(self, validate_args: bool = False, name: str = "softmax_centered") -> None:
        super().__init__(None, False, validate_args, forward_min_event_ndims=1, name=name)
        self._forward_event_shape = lambda shape: shape[:-1].concatenate([shape[-1] + 1])
        self._inverse_event_shape = lambda shape: shape[:-1].concatenate([shape[-1] - 1])
        self._forward_event_shape_tensor = lambda shape: concat([shape[:-1], shape[-1:] + 1], 0)
        self._inverse_event_shape_tensor = lambda shape: concat([shape[:-1], shape[-1:] - 1], 0)

    def _forward(self, x: Tensor) -> Tensor:
        return softmax(concat([x, arrays.zeros_like(x[..., :1])], -1))

    def _inverse(self, y: Tensor) -> Tensor:
        return log(y[..., :-1]) - log(y[..., -1:])

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return -raw.Sum(log(y), -1)


@bijector
class Invert(Bijector):
    def __init__(self, bijector: Bijector, validate_args: bool = False, name: str | None = None) -> None:
        self.bijector = bijector
        ranks = bijector.inverse_min_event_ndims, bijector.forward_min_event_ndims
        super().__init__(
            None,
            bijector.is_constant_jacobian,
            validate_args,
            bijector.dtype,
            *ranks,
            name or f"invert_{bijector.name}",
        )
        for ours, theirs in (("forward", "inverse"), ("inverse", "forward")):
            for suffix in ("", "_event_shape", "_event_shape_tensor"):
                setattr(self, f"_{ours}{suffix}", getattr(bijector, theirs + suffix))
        self._forward_log_det_jacobian = lambda x: bijector.inverse_log_det_jacobian(x, ranks[0])
        self._inverse_log_det_jacobian = lambda y: bijector.forward_log_det_jacobian(y, ranks[1])


@bijector
class Chain(Bijector):
    """A composition, applied from the last bijector to the first."""

    def __init__(
        self,
        bijectors: Sequence[Bijector] | None = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        self.bijectors = list(bijectors or [])
        needed = gained = 0
        for step in reversed(self.bijectors):
            needed = max(needed, step.forward_min_event_ndims - gained)
            gained += step.inverse_min_event_ndims - step.forward_min_event_ndims
        linear = all(step.is_constant_jacobian for step in self.bijectors)
        kinds = {step.dtype for step in self.bijectors} - {None}
        if len(kinds) > 1:
            raise ValueError(f"The bijectors must have one dtype, but have {kinds}")
        name = name or (
            "_of_".join(["chain", *(step.name for step in self.bijectors)]) if self.bijectors else "identity"
        )
        super().__init__(None, linear, validate_args, next(iter(kinds), None), needed, needed + gained, name)
        if not all(step._is_injective for step in self.bijectors):
            raise UndefinedError("A chain needs bijectors that are injective")
        for direction, steps in (("forward", self.bijectors[::-1]), ("inverse", self.bijectors)):
            for method in (direction, f"{direction}_event_shape", f"{direction}_event_shape_tensor"):
                setattr(self, f"_{method}", _in_turn([getattr(step, method) for step in steps]))

    def _forward_log_det_jacobian(self, x: Tensor) -> Any:
        total, rank = 0.0, self.forward_min_event_ndims
        for step in reversed(self.bijectors):
            total, x = total + step.forward_log_det_jacobian(x, rank), step.forward(x)
            rank += step.inverse_min_event_ndims - step.forward_min_event_ndims
        return total


def _in_turn(functions: Sequence[Callable[[Any], Any]]) -> Callable[[Any], Any]:
    return lambda value: functools.reduce(lambda x, function: function(x), functions, value)
