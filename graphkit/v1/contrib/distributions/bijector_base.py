"""Invertible functions that know the logarithm of their Jacobian's determinant."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.distributions.base import UndefinedError, checked
from graphkit.v1.layers.serialization import to_snake_case
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import cast

T = TypeVar("T", bound=type)

_MOST_EAGER_PAIRS = 16  # Of a result and its source, which a sample's log_prob finds again.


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
        self.name = name or to_snake_case(type(self).__name__.lstrip("_"))
        # Each result's source, so that a sample's density needs no inverse that might lose precision.
        self._sources: dict[Tensor, Any] = {}
        self._images: dict[Tensor, Any] = {}
        self._log_dets: dict[tuple[str, Tensor], Any] = {}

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
            if remembers and result.is_eager:  # A variable may have changed by the time `value` comes again.
                undo[result] = value
                if len(undo) > _MOST_EAGER_PAIRS:
                    undo.pop(next(iter(undo)), None)
            elif remembers:
                known[value], undo[result] = result, value
            return result

    def forward(self, x: Any, name: str = "forward", **condition_kwargs: Any) -> Tensor:
        return self._map("forward", x, name, condition_kwargs)

    def inverse(self, y: Any, name: str = "inverse", **condition_kwargs: Any) -> Any:
        return self._map("inverse", y, name, condition_kwargs)

    def _over_event(self, value: Tensor, log_det: Any, event_ndims: Any, least: int) -> Tensor:
        """Sum over the event's axes that the bijector itself treats as a batch."""
        if not isinstance(event_ndims, int):
            event_ndims = convert_to_tensor(event_ndims)
            if not event_ndims.dtype.is_integer or event_ndims.shape.ndims:
                raise ValueError(f"event_ndims must be an integer scalar, not {event_ndims}")
            event_ndims = cast(event_ndims, dtypes.int32)
            if self.validate_args and arrays.static_int(event_ndims) is None:
                event_ndims = checked(
                    event_ndims, raw.Equal(raw.Rank(event_ndims), 0), "event_ndims must be a scalar"
                )
        extra, log_det = arrays.static_int(event_ndims - least), cast(log_det, value.dtype)
        if extra is not None and extra < 0:
            raise ValueError(f"event_ndims ({event_ndims}) must be at least min_event_ndims ({least})")
        if extra == 0:
            return log_det
        end = raw.Rank(value) - least
        ones = arrays.ones(raw.Shape(value)[raw.Rank(value) - event_ndims : end], value.dtype)
        return raw.Sum(log_det * ones, arrays.range(least - event_ndims, 0))

    def _own_log_det(self, direction: str, value: Tensor, conditions: Mapping[str, Any]) -> Any:
        """Over the bijector's own event. It is the negative of the other direction's, if that is known."""
        other, images = ("inverse", self._images) if direction == "forward" else ("forward", self._sources)
        if not conditions and value in images and (other, images[value]) in self._log_dets:
            return -self._log_dets[other, images[value]]
        try:
            log_det = getattr(self, f"_{direction}_log_det_jacobian")(value, **conditions)
        except NotImplementedError:
            image = getattr(self, direction)(value, **conditions)
            log_det = -getattr(self, f"_{other}_log_det_jacobian")(image, **conditions)
        if not conditions and not value.is_eager:
            self._log_dets[direction, value] = log_det
        return log_det

    def _log_det(self, direction: str, value: Any, event_ndims: Any, name: str, conditions: Any) -> Any:
        with name_scope(f"{self.name}/{name}", values=[value]):
            value, least = self._operand(value), getattr(self, f"{direction}_min_event_ndims")
            log_det = self._own_log_det(direction, value, conditions)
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
