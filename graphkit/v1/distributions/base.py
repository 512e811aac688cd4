"""The Distribution class, the table of KL divergences, and what the families share."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor, index_tensor, is_symbolic
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import InvalidArgumentError, UnsupportedError, user_line
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.reductions import reduce_all


class UndefinedError(UnsupportedError, NotImplementedError):
    """A distribution or bijector has no formula for what was asked."""


@export("distributions.ReparameterizationType")
class ReparameterizationType:
    """Whether gradients flow from samples to parameters."""

    def __init__(self, rep_type: str) -> None:
        self._rep_type = rep_type

    def __repr__(self) -> str:
        return f"<Reparameterization Type: {self._rep_type}>"


FULLY_REPARAMETERIZED = export_value(
    "distributions.FULLY_REPARAMETERIZED", ReparameterizationType("FULLY_REPARAMETERIZED")
)
NOT_REPARAMETERIZED = export_value(
    "distributions.NOT_REPARAMETERIZED", ReparameterizationType("NOT_REPARAMETERIZED")
)


def salted(seed: int | None, salt: str) -> int | None:
    """Another seed that depends on this one."""
    if seed is None:
        return None
    return int(hashlib.md5(f"{seed}{salt}".encode(), usedforsecurity=False).hexdigest()[:8], 16) & 0x7FFFFFFF


def checked(x: Tensor, holds: Tensor, message: str) -> Tensor:
    """`x`, once the condition has held everywhere. As in TensorFlow, constants are checked at once."""
    if holds.op.inputs and all(operand.op.type == "Const" for operand in holds.op.inputs):
        known = folding.constant_value(holds)
        if known is not None and not known.all():
            raise InvalidArgumentError(None, None, f"{message} (at {user_line()})")
    with x.graph.control_dependencies([raw.Assert(reduce_all(holds), message)]):
        return raw.Identity(x)


def floats(*values: Any) -> list[Any]:
    """Values as tensors of one floating-point dtype. None stays None."""
    typed = [v for v in values if is_symbolic(v) or isinstance(v, (np.ndarray, np.generic))]
    dtype = convert_to_tensor(min(typed, key=lambda v: not is_symbolic(v))).dtype if typed else dtypes.float32
    if not dtype.is_floating:
        raise ValueError(f"Expected a floating-point type, got {dtype.name}")
    return [None if value is None else convert_to_tensor(value, dtype) for value in values]


def _of_value(public: str, otherwise: Callable[..., Tensor] | None = None) -> Callable[..., Tensor]:
    """A method that calls the subclass's `_<public>(value)`, or failing that `otherwise(self, value)`."""

    def method(self: Distribution, value: Any, name: str = public, **condition_kwargs: Any) -> Tensor:
        with self._name_scope(name, [value]):
            value = convert_to_tensor(value, name="value", dtype_hint=self.dtype)
            return self._evaluate(public, otherwise, value, **condition_kwargs)

    method.__name__ = public
    return method


def _statistic(public: str, otherwise: Callable[..., Tensor] | None = None) -> Callable[..., Tensor]:
    def method(self: Distribution, name: str = public) -> Tensor:
        with self._name_scope(name):
            return self._evaluate(public, otherwise)

    method.__name__ = public
    return method


@export("distributions.Distribution")
class Distribution:
    """A batch of distributions. A subclass defines `_sample_n`, `_log_prob`, `_mean` and the like."""

    def __init__(
        self,
        dtype: Any,
        reparameterization_type: ReparameterizationType,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: Mapping[str, Any] | None = None,
        graph_parents: Any = None,
        name: str | None = None,
    ) -> None:
        self._dtype = None if dtype is None else as_dtype(dtype)
        self._reparameterization_type = reparameterization_type
        self._validate_args = validate_args
        self._allow_nan_stats = allow_nan_stats
        self._parameters = parameters or {}
        self._graph_parents = list(graph_parents or [])
        with name_scope(name or type(self).__name__, values=self._graph_parents) as scope:
            self._name = scope

    name: Any = property(lambda self: self._name)
    dtype: Any = property(lambda self: self._dtype)
    reparameterization_type: Any = property(lambda self: self._reparameterization_type)
    validate_args: Any = property(lambda self: self._validate_args)
    allow_nan_stats: Any = property(lambda self: self._allow_nan_stats)

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments. Subclasses often pass all of their `locals()`."""
        accepted = list(inspect.signature(type(self).__init__).parameters)[1:]
        return {key: value for key, value in self._parameters.items() if key in accepted}

    @classmethod
    def _param_shapes(cls, sample_shape: Any) -> dict[str, Tensor]:
        raise UndefinedError(f"{cls.__name__} cannot tell the shapes of its parameters")

    @classmethod
    def param_shapes(cls, sample_shape: Any, name: str = "DistributionParamShapes") -> dict[str, Tensor]:
        """The shape that each parameter needs for a sample to have this one."""
        with name_scope(name, values=[sample_shape]):
            return cls._param_shapes(sample_shape)

    @classmethod
    def param_static_shapes(cls, sample_shape: Any) -> dict[str, TensorShape]:
        found = {key: folding.needed_value(x) for key, x in cls.param_shapes(sample_shape).items()}
        if any(sizes is None for sizes in found.values()):
            raise ValueError(f"sample_shape must be known while the graph is built, but is {sample_shape}")
        return {key: TensorShape(sizes) for key, sizes in found.items()}

    def copy(self, **override_parameters_kwargs: Any) -> Distribution:
        return type(self)(**{**self.parameters, **override_parameters_kwargs})

    @contextlib.contextmanager
    def _name_scope(self, name: str | None = None, values: Any = None) -> Iterator[str]:
        # Any result depends on the checks of all the parameters.
        checks = [x for x in self._graph_parents if self.validate_args and isinstance(x, Tensor)]
        with (
            name_scope(self.name, values=self._graph_parents),
            name_scope(name) as scope,
            control_dependencies(checks),
        ):
            yield scope

    def _evaluate(
        self, what: str, otherwise: Callable[..., Tensor] | None, *values: Tensor, **kwargs: Any
    ) -> Tensor:
        try:
            return getattr(self, f"_{what}")(*values, **kwargs)
        except NotImplementedError:
            if otherwise is None:
                raise
            return otherwise(self, *values, **kwargs)

    def _undefined(self, *args: Any, **kwargs: Any) -> Any:
        raise UndefinedError(f"{type(self).__name__} has no formula for this")

    _sample_n: Any = _undefined
    _log_prob: Any = _undefined
    _prob: Any = _undefined
    _log_cdf: Any = _undefined
    _cdf: Any = _undefined
    _log_survival_function: Any = _undefined
    _survival_function: Any = _undefined
    _quantile: Any = _undefined
    _entropy: Any = _undefined
    _mean: Any = _undefined
    _variance: Any = _undefined
    _stddev: Any = _undefined
    _covariance: Any = _undefined
    _mode: Any = _undefined
    _batch_shape_tensor: Any = _undefined
    _event_shape_tensor: Any = _undefined

    log_prob = _of_value("log_prob", lambda d, x, **given: raw.Log(d._prob(x, **given)))
    prob = _of_value("prob", lambda d, x, **given: raw.Exp(d._log_prob(x, **given)))
    log_cdf = _of_value("log_cdf", lambda d, x, **given: raw.Log(d._cdf(x, **given)))
    cdf = _of_value("cdf", lambda d, x, **given: raw.Exp(d._log_cdf(x, **given)))
    log_survival_function = _of_value(
        "log_survival_function", lambda d, x, **given: raw.Log1p(-d.cdf(x, **given))
    )
    survival_function = _of_value("survival_function", lambda d, x, **given: 1 - d.cdf(x, **given))
    quantile = _of_value("quantile")
    entropy = _statistic("entropy")
    mean = _statistic("mean")
    variance = _statistic("variance", lambda d: raw.Square(d._stddev()))
    stddev = _statistic("stddev", lambda d: raw.Sqrt(d._variance()))
    covariance = _statistic("covariance")
    mode = _statistic("mode")

    def _batch_shape(self) -> TensorShape:
        return TensorShape(None)

    def _event_shape(self) -> TensorShape:
        return TensorShape(None)

    @property
    def batch_shape(self) -> TensorShape:
        return TensorShape(self._batch_shape())

    @property
    def event_shape(self) -> TensorShape:
        return TensorShape(self._event_shape())

    def _sizes(self, known: TensorShape, compute: Callable[[], Tensor], name: str) -> Tensor:
        with self._name_scope(name):
            return convert_to_tensor(known, dtypes.int32) if known.is_fully_defined() else compute()

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        return self._sizes(self.batch_shape, self._batch_shape_tensor, name)

    def event_shape_tensor(self, name: str = "event_shape_tensor") -> Tensor:
        return self._sizes(self.event_shape, self._event_shape_tensor, name)

    def is_scalar_batch(self, name: str = "is_scalar_batch") -> Tensor:
        return raw.Equal(raw.Size(self.batch_shape_tensor(name)), 0)

    def is_scalar_event(self, name: str = "is_scalar_event") -> Tensor:
        return raw.Equal(raw.Size(self.event_shape_tensor(name)), 0)

    def sample(
        self, sample_shape: Any = (), seed: int | None = None, name: str = "sample", **condition_kwargs: Any
    ) -> Tensor:
        with self._name_scope(name, [sample_shape]):
            sizes = raw.Reshape(arrays.cast(index_tensor(sample_shape), dtypes.int32), [-1])
            samples = self._sample_n(raw.Prod(sizes, 0), seed, **condition_kwargs)
            samples = raw.Reshape(samples, arrays.concat([sizes, raw.Shape(samples)[1:]], 0))
            known = TensorShape(folding.needed_shape(sizes))
            samples.set_shape(known.concatenate(self.batch_shape).concatenate(self.event_shape))
            return samples

    def kl_divergence(self, other: Distribution, name: str = "kl_divergence") -> Tensor:
        with self._name_scope(name):
            return kl_divergence(self, other, self.allow_nan_stats)

    def cross_entropy(self, other: Distribution, name: str = "cross_entropy") -> Tensor:
        with self._name_scope(name):
            return self.entropy() + self.kl_divergence(other)

    def _where_defined(self, x: Tensor, holds: Tensor, message: str) -> Tensor:
        return raw.SelectV2(holds, x, np.nan) if self.allow_nan_stats else checked(x, holds, message)

    def __str__(self) -> str:
        sides = {"batch_shape": self.batch_shape, "event_shape": self.event_shape}
        known = "".join(f", {key}={shape}" for key, shape in sides.items() if shape.ndims is not None)
        return f'tfp.distributions.{type(self).__name__}("{self.name}"{known}, dtype={self.dtype.name})'

    def __repr__(self) -> str:
        sizes = f"batch_shape={self.batch_shape} event_shape={self.event_shape}"
        return f"<tfp.distributions.{type(self).__name__} '{self.name}' {sizes} dtype={self.dtype.name}>"


class Family(Distribution):
    """A distribution whose shapes follow from broadcasting its parameters."""

    _reparameterized = True
    _of_scalars = False  # Whether each parameter has one element for each element of a sample.

    @classmethod
    def _param_shapes(cls, sample_shape: Any) -> dict[str, Tensor]:
        if not cls._of_scalars:
            return super()._param_shapes(sample_shape)
        keys = itertools.takewhile(
            lambda key: key not in ("probs", "validate_args"), inspect.signature(cls).parameters
        )
        return dict.fromkeys(keys, convert_to_tensor(sample_shape, dtypes.int32))

    def _start(
        self, arguments: Mapping[str, Any], *batched: Tensor, event: Tensor | None = None, dtype: Any = None
    ) -> None:
        """Initialize from the constructor's `locals()`. The last axis of `event` is the event's."""
        self._batched = [*batched] if event is None else [*batched, raw.Sum(event, -1)]
        self._event = event
        Distribution.__init__(
            self,
            dtype or self._batched[0].dtype,
            FULLY_REPARAMETERIZED if self._reparameterized else NOT_REPARAMETERIZED,
            arguments["validate_args"],
            arguments["allow_nan_stats"],
            dict(arguments),
            self._batched,
            arguments["name"],
        )
        self._batch_shape()

    def _batch_shape(self) -> TensorShape:
        return functools.reduce(arrays.broadcast_static_shape, [x.shape for x in self._batched])

    def _batch_shape_tensor(self) -> Tensor:
        return functools.reduce(raw.BroadcastArgs, [raw.Shape(x) for x in self._batched])

    def _event_shape(self) -> TensorShape:
        return TensorShape([]) if self._event is None else self._event.shape.with_rank_at_least(1)[-1:]

    def _event_shape_tensor(self) -> Tensor:
        return index_tensor([]) if self._event is None else raw.Shape(self._event)[-1:]

    def _sample_shape(self, n: Any) -> Tensor:
        return arrays.concat([[n], self.batch_shape_tensor(), self.event_shape_tensor()], 0)

    def _full(self, x: Tensor) -> Tensor:
        """A statistic, for each member of the batch."""
        full = raw.BroadcastTo(x, self.batch_shape_tensor())
        full.set_shape(self.batch_shape)
        return full

    def _valid(self, x: Tensor, holds: Tensor, message: str) -> Tensor:
        return checked(x, holds, message) if self.validate_args else x


def positive(x: Tensor, what: str, validate: bool) -> Tensor:
    return checked(x, x > 0, f"{what} must be positive") if validate else x


_DIVERGENCES: dict[tuple[type, type], Callable[..., Tensor]] = {}


@export("distributions.RegisterKL")
class RegisterKL:
    """A decorator for `function(a, b, name=None)`, the KL divergence between two classes."""

    def __init__(self, dist_cls_a: type, dist_cls_b: type) -> None:
        self._key = (dist_cls_a, dist_cls_b)

    def __call__(self, kl_fn: Callable[..., Tensor]) -> Callable[..., Tensor]:
        if not callable(kl_fn):
            raise TypeError(f"kl_fn must be callable, not {kl_fn!r}")
        if self._key in _DIVERGENCES:
            raise ValueError(f"KL({self._key[0].__name__} || {self._key[1].__name__}) is already registered")
        _DIVERGENCES[self._key] = kl_fn
        return kl_fn


@export("distributions.kl_divergence")
def kl_divergence(
    distribution_a: Distribution,
    distribution_b: Distribution,
    allow_nan_stats: bool = True,
    name: str | None = None,
) -> Tensor:
    """Uses the formula that is registered for the nearest pair of base classes."""
    first, second = type(distribution_a).__mro__, type(distribution_b).__mro__
    pairs = [(a, b) for a in first for b in second if (a, b) in _DIVERGENCES]
    if not pairs:
        raise UndefinedError(
            f"No KL divergence is registered between {first[0].__name__} and {second[0].__name__}"
        )
    nearest = min(pairs, key=lambda pair: first.index(pair[0]) + second.index(pair[1]))
    with name_scope(name, "KullbackLeibler"):
        result = _DIVERGENCES[nearest](distribution_a, distribution_b, name=name)
        return result if allow_nan_stats else checked(result, ~raw.IsNan(result), "The KL divergence is NaN")
