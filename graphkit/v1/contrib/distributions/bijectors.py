"""Invertible functions that know the logarithm of their Jacobian's determinant."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.distributions.utilities import softplus_inverse
from graphkit.v1.distributions.base import UndefinedError, floats, positive
from graphkit.v1.linear_operators.base import LinearOperator
from graphkit.v1.linear_operators.dense import LinearOperatorLowerTriangular
from graphkit.v1.linear_operators.derived import LinearOperatorLowRankUpdate
from graphkit.v1.linear_operators.diagonal import LinearOperatorDiag
from graphkit.v1.nn.activations import softmax, softplus
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import cast, concat
from graphkit.v1.tensors.indexing import gather
from graphkit.v1.tensors.math import abs, exp, log, log1p, sigmoid

T = TypeVar("T", bound=type)


def bijector(cls: T) -> T:
    return export(f"contrib.distributions.bijectors.{cls.__name__}")(cls)


@bijector
class Bijector:
    """A subclass defines `_forward`, `_inverse` and either of the two `_*_log_det_jacobian`."""

    _is_injective = True  # If not, the inverse and its log determinant are tuples, with an item per source.

    def __init__(
        self,
        graph_parents: Any = None,
        is_constant_jacobian: bool = False,
        validate_args: bool = False,
        dtype: Any = None,
        forward_min_event_ndims: Any = None,
        inverse_min_event_ndims: Any = None,
        name: str | None = None,
    ) -> None:
        ranks = [rank for rank in (forward_min_event_ndims, inverse_min_event_ndims) if rank is not None]
        if not all(isinstance(rank, int) for rank in ranks):
            raise TypeError(f"The least ranks of events must be Python integers, not {ranks}")
        if not ranks or min(ranks) < 0:
            raise ValueError("Must give forward_min_event_ndims or inverse_min_event_ndims, at least 0.")
        self.forward_min_event_ndims, self.inverse_min_event_ndims = ranks[0], ranks[-1]
        self.graph_parents = graph_parents or []
        self.is_constant_jacobian = is_constant_jacobian
        self.validate_args = validate_args
        self.dtype = dtype
        self.name = name or type(self).__name__.lower()
        # Each result's source, so that a sample's density needs no inverse that might lose precision.
        self._sources: dict[Tensor, Any] = {}
        self._images: dict[Tensor, Any] = {}

    def _undefined(self, *args: Any, **kwargs: Any) -> Any:
        raise UndefinedError(f"{type(self).__name__} has no formula for this")

    _forward: Any = _undefined
    _inverse: Any = _undefined
    _forward_log_det_jacobian: Any = _undefined
    _inverse_log_det_jacobian: Any = _undefined

    def _unchanged(self, shape: Any) -> Any:
        return shape

    _forward_event_shape: Any = _unchanged
    _inverse_event_shape: Any = _unchanged
    _forward_event_shape_tensor: Any = _unchanged
    _inverse_event_shape_tensor: Any = _unchanged

    def _operand(self, value: Any) -> Tensor:
        value = convert_to_tensor(value)
        if self.dtype is not None and value.dtype != self.dtype:
            raise TypeError(f"{self.name} needs an input of dtype {self.dtype}, not {value.dtype.name}")
        return value

    def _map(self, direction: str, value: Any, name: str, conditions: Mapping[str, Any]) -> Any:
        known, undo = (self._images, self._sources)[:: 1 if direction == "forward" else -1]
        remembers = self._is_injective and not conditions
        with name_scope(f"{self.name}/{name}", values=[value]):
            value = self._operand(value)
            if remembers and value in known:
                return known[value]
            result = getattr(self, f"_{direction}")(value, **conditions)
            if remembers:
                known[value], undo[result] = result, value
            return result

    def forward(self, x: Any, name: str = "forward", **condition_kwargs: Any) -> Tensor:
        return self._map("forward", x, name, condition_kwargs)

    def inverse(self, y: Any, name: str = "inverse", **condition_kwargs: Any) -> Any:
        return self._map("inverse", y, name, condition_kwargs)

    def _over_event(self, value: Tensor, log_det: Any, event_ndims: Any, least: int) -> Tensor:
        """Sum over the event's axes that the bijector itself treats as a batch."""
        extra, log_det = arrays.static_int(event_ndims - least), cast(log_det, value.dtype)
        if extra is not None and extra < 0:
            raise ValueError(f"event_ndims ({event_ndims}) must be at least min_event_ndims ({least})")
        if extra == 0:
            return log_det
        end = raw.Rank(value) - least
        ones = arrays.ones(raw.Shape(value)[raw.Rank(value) - event_ndims : end], value.dtype)
        return raw.Sum(log_det * ones, arrays.range(least - event_ndims, 0))

    def _log_det(self, direction: str, value: Any, event_ndims: Any, name: str, conditions: Any) -> Any:
        other = "inverse" if direction == "forward" else "forward"
        with name_scope(f"{self.name}/{name}", values=[value]):
            value, least = self._operand(value), getattr(self, f"{direction}_min_event_ndims")
            try:
                log_det = getattr(self, f"_{direction}_log_det_jacobian")(value, **conditions)
            except NotImplementedError:
                image = getattr(self, direction)(value, **conditions)
                log_det = -getattr(self, f"_{other}_log_det_jacobian")(image, **conditions)
            if self._is_injective:
                return self._over_event(value, log_det, event_ndims, least)
            return tuple(self._over_event(value, item, event_ndims, least) for item in log_det)

    def forward_log_det_jacobian(
        self, x: Any, event_ndims: Any, name: str = "forward_log_det_jacobian", **condition_kwargs: Any
    ) -> Tensor:
        if not self._is_injective:
            raise UndefinedError(f"{self.name} is not injective, so it has no forward log determinant")
        return self._log_det("forward", x, event_ndims, name, condition_kwargs)

    def inverse_log_det_jacobian(
        self, y: Any, event_ndims: Any, name: str = "inverse_log_det_jacobian", **condition_kwargs: Any
    ) -> Any:
        return self._log_det("inverse", y, event_ndims, name, condition_kwargs)

    def forward_event_shape(self, input_shape: Any) -> TensorShape:
        return self._forward_event_shape(TensorShape(input_shape))

    def inverse_event_shape(self, output_shape: Any) -> TensorShape:
        return self._inverse_event_shape(TensorShape(output_shape))

    def forward_event_shape_tensor(
        self, input_shape: Any, name: str = "forward_event_shape_tensor"
    ) -> Tensor:
        return self._forward_event_shape_tensor(index_tensor(input_shape, name))

    def inverse_event_shape_tensor(
        self, output_shape: Any, name: str = "inverse_event_shape_tensor"
    ) -> Tensor:
        return self._inverse_event_shape_tensor(index_tensor(output_shape, name))


@bijector
class ConditionalBijector(Bijector):
    """A bijector whose functions take keyword arguments, which any bijector passes on here."""


@bijector
class Inline(Bijector):
    """A bijector made of functions."""

    def __init__(
        self,
        forward_fn: Any = None,
        inverse_fn: Any = None,
        inverse_log_det_jacobian_fn: Any = None,
        forward_log_det_jacobian_fn: Any = None,
        forward_event_shape_fn: Any = None,
        forward_event_shape_tensor_fn: Any = None,
        inverse_event_shape_fn: Any = None,
        inverse_event_shape_tensor_fn: Any = None,
        is_constant_jacobian: bool = False,
        validate_args: bool = False,
        forward_min_event_ndims: Any = None,
        inverse_min_event_ndims: Any = None,
        name: str = "inline",
    ) -> None:
        for parameter, function in dict(locals()).items():
            if parameter.endswith("_fn") and function is not None:
                setattr(self, f"_{parameter.removesuffix('_fn')}", function)
        super().__init__(
            None,
            is_constant_jacobian,
            validate_args,
            None,
            forward_min_event_ndims,
            inverse_min_event_ndims,
            name,
        )


class Formula(Bijector):
    """A bijector on scalars or vectors, from its function, its inverse and its forward log determinant."""

    def __init__(
        self,
        rank: int,
        validate_args: bool,
        name: str,
        *functions: Callable[[Tensor], Any],
        linear: bool = False,
    ) -> None:
        super().__init__(None, linear, validate_args, forward_min_event_ndims=rank, name=name)
        self._forward, self._inverse, self._forward_log_det_jacobian = functions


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
        scaled = self._operator(x).matvec(x)
        return scaled if self.shift is None else scaled + self.shift

    def _inverse(self, y: Tensor) -> Tensor:
        return self._operator(y).solvevec(y if self.shift is None else y - self.shift)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._operator(x).log_abs_determinant()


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
        super().__init__(None, linear, validate_args, None, needed, needed + gained, name)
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
