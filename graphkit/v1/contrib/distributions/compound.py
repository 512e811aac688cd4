"""Distributions made from others: transformed, regrouped and mixed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.convert import index_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.folding import needed_shape
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.distributions.bijectors import Identity
from graphkit.v1.distributions.base import (
    NOT_REPARAMETERIZED,
    Distribution,
    RegisterKL,
    UndefinedError,
    checked,
    kl_divergence,
    salted,
)
from graphkit.v1.distributions.discrete import Categorical
from graphkit.v1.nn.activations import log_softmax
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import concat, stack
from graphkit.v1.tensors.indexing import gather, one_hot
from graphkit.v1.tensors.math import square
from graphkit.v1.tensors.reductions import reduce_logsumexp


def _rank(shape: TensorShape, what: str) -> int:
    if shape.ndims is None:
        raise UnsupportedError(f"The rank of {what} must be known while the graph is built")
    return shape.ndims


def _length(known: TensorShape, sizes: Callable[[], Tensor]) -> Any:
    """A shape's rank: an integer if it is known, or else a tensor."""
    return raw.Size(sizes()) if known.ndims is None else known.ndims


def _is_zero(count: Any) -> bool:
    return isinstance(count, int) and not count


def _sum_last(x: Tensor, count: Any) -> Tensor:
    return x if _is_zero(count) else raw.Sum(x, arrays.range(-count, 0))


@export("contrib.distributions.ConditionalDistribution")
class ConditionalDistribution(Distribution):
    """One whose formulas take keyword arguments, which any distribution passes on here."""


class Derived(Distribution):
    def _derive(self, arguments: dict[str, Any], source: Distribution, name: str, kind: Any = None) -> None:
        """Initialize from the constructor's `locals()`, with the dtype of `source`."""
        nan_stats = arguments.get("allow_nan_stats", source.allow_nan_stats)
        kind = kind or source.reparameterization_type
        super().__init__(
            source.dtype,
            kind,
            arguments["validate_args"],
            nan_stats,
            dict(arguments),
            source._graph_parents,
            name,
        )


def _repeats(given: Any, own: TensorShape, sizes: Callable[[], Tensor]) -> Tensor:
    """The shape that a batch or an event is repeated to. Only a scalar one can be."""
    repeats = arrays.to_int32(index_tensor([] if given is None else given))
    count, claim = repeats.shape.with_rank(1)[0].value, "Only a scalar batch or event can be given a shape"
    if count and own.ndims:
        raise ValueError(f"{claim}, not one of {own}")
    if 0 in (count, own.ndims):
        return repeats
    return checked(repeats, raw.Equal(raw.Size(repeats) * raw.Size(sizes()), 0), claim)


@export("contrib.distributions.TransformedDistribution")
class TransformedDistribution(Derived):
    """A bijector's image of a distribution, whose scalar batch or event can first be repeated to a shape."""

    def __init__(
        self,
        distribution: Distribution,
        bijector: Any = None,
        batch_shape: Any = None,
        event_shape: Any = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        self.distribution, self.bijector = distribution, bijector or Identity()
        self._copies = [
            _repeats(batch_shape, distribution.batch_shape, distribution.batch_shape_tensor),
            _repeats(event_shape, distribution.event_shape, distribution.event_shape_tensor),
        ]
        self._known = [TensorShape(needed_shape(sizes)) for sizes in self._copies]
        self._extra = _length(self._known[1], lambda: self._copies[1])
        self._derive(locals(), distribution, name or self.bijector.name + distribution.name.strip("/"))

    def _batch_shape(self) -> TensorShape:
        return self._known[0].concatenate(self.distribution.batch_shape)

    def _batch_shape_tensor(self) -> Tensor:
        return concat([self._copies[0], self.distribution.batch_shape_tensor()], 0)

    def _event_shape(self) -> TensorShape:
        return self.bijector.forward_event_shape(self._known[1].concatenate(self.distribution.event_shape))

    def _event_shape_tensor(self) -> Tensor:
        sizes = concat([self._copies[1], self.distribution.event_shape_tensor()], 0)
        return self.bijector.forward_event_shape_tensor(sizes)

    def _rotated(self, x: Tensor, by: Any) -> Tensor:
        """`x` with its axes turned to the right, to bring the base's batch past the repeated event."""
        order = arrays.range(raw.Rank(x))
        return arrays.transpose(x, concat([order[-by:], order[:-by]], 0))

    @property
    def _turns(self) -> Any:
        return 0 if self.distribution.batch_shape.ndims == 0 else self._extra

    def sample(
        self, sample_shape: Any = (), seed: int | None = None, name: str = "sample", **condition_kwargs: Any
    ) -> Tensor:
        with self._name_scope(name):
            sizes = raw.Reshape(index_tensor(sample_shape), [-1])
            if not _is_zero(self._turns):
                x = self._rotated(
                    self.distribution.sample(concat([self._copies[1], sizes, self._copies[0]], 0), seed),
                    -self._turns,
                )
            else:
                x = self.distribution.sample(concat([sizes, *self._copies], 0), seed)
            return self.bijector.forward(x, **condition_kwargs)

    def _log_prob(self, y: Tensor) -> Tensor:
        x, log_det = self.bijector.inverse(y), self.bijector.inverse_log_det_jacobian(y, self._event_rank())
        if self.bijector._is_injective:
            return self._base_log_prob(x) + log_det
        return reduce_logsumexp([self._base_log_prob(source) + term for source, term in zip(x, log_det)], 0)

    def _base_log_prob(self, x: Tensor) -> Tensor:
        if not _is_zero(self._turns):
            x += arrays.zeros(concat([self.batch_shape_tensor(), self._copies[1]], 0), x.dtype)
            density = raw.Sum(
                self.distribution.log_prob(self._rotated(x, self._turns)), arrays.range(self._turns)
            )
        else:
            density = _sum_last(self.distribution.log_prob(x), self._extra)
        return density

    def _event_rank(self) -> Any:
        return _length(self.event_shape, self.event_shape_tensor)

    def _scalar_base(self) -> Distribution:
        return (
            self.distribution if _is_zero(self._extra) and self.bijector._is_injective else self._undefined()
        )

    def _cdf(self, y: Tensor) -> Tensor:
        return self._scalar_base().cdf(self.bijector.inverse(y))

    def _log_cdf(self, y: Tensor) -> Tensor:
        return self._scalar_base().log_cdf(self.bijector.inverse(y))

    def _survival_function(self, y: Tensor) -> Tensor:
        return self._scalar_base().survival_function(self.bijector.inverse(y))

    def _log_survival_function(self, y: Tensor) -> Tensor:
        return self._scalar_base().log_survival_function(self.bijector.inverse(y))

    def _quantile(self, p: Tensor) -> Tensor:
        return self.bijector.forward(self._scalar_base().quantile(p))

    def _entropy(self) -> Tensor:
        if not self.bijector.is_constant_jacobian:
            self._undefined()
        zeros = arrays.zeros(concat([self.batch_shape_tensor(), self.event_shape_tensor()], 0), self.dtype)
        entropy = self.distribution.entropy() * arrays.cast(raw.Prod(self._copies[1], 0), self.dtype)
        entropy -= self.bijector.inverse_log_det_jacobian(zeros, self._event_rank())
        return entropy + arrays.zeros(self.batch_shape_tensor(), self.dtype)


@export("contrib.distributions.Independent")
class Independent(Derived):
    """A distribution whose last batch axes count as part of the event."""

    def __init__(
        self,
        distribution: Distribution,
        reinterpreted_batch_ndims: Any = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        self.distribution, rank = distribution, distribution.batch_shape.ndims
        count: Any = reinterpreted_batch_ndims
        if count is None:
            count = raw.Maximum(_length(distribution.batch_shape, distribution.batch_shape_tensor) - 1, 0)
        known = arrays.static_int(count)
        if rank is not None and known is not None and known > rank:
            raise ValueError(f"reinterpreted_batch_ndims ({known}) exceeds the rank of the batch ({rank})")
        self.reinterpreted_batch_ndims = arrays.to_int32(count) if known is None else int(known)
        self._split = None if rank is None or known is None else rank - known
        self._derive(locals(), distribution, name or f"Independent{distribution.name.strip('/')}")
        self._mean, self._mode = distribution.mean, distribution.mode
        self._variance, self._stddev = distribution.variance, distribution.stddev

    def _batch_shape(self) -> TensorShape:
        return TensorShape(None) if self._split is None else self.distribution.batch_shape[: self._split]

    def _event_shape(self) -> TensorShape:
        moved = TensorShape(None) if self._split is None else self.distribution.batch_shape[self._split :]
        return moved.concatenate(self.distribution.event_shape)

    def _batch_shape_tensor(self) -> Tensor:
        sizes = self.distribution.batch_shape_tensor()
        return sizes[: raw.Size(sizes) - self.reinterpreted_batch_ndims]

    def _event_shape_tensor(self) -> Tensor:
        moved = self.distribution.batch_shape_tensor()[raw.Size(self.batch_shape_tensor()) :]
        return concat([moved, self.distribution.event_shape_tensor()], 0)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return self.distribution.sample(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return _sum_last(self.distribution.log_prob(x), self.reinterpreted_batch_ndims)

    def _entropy(self) -> Tensor:
        return _sum_last(self.distribution.entropy(), self.reinterpreted_batch_ndims)


@RegisterKL(Independent, Independent)
def _between_independents(p: Independent, q: Independent, name: str | None = None) -> Tensor:
    if not p.event_shape.is_compatible_with(q.event_shape):
        raise ValueError(f"The events must have one shape, but are {p.event_shape} and {q.event_shape}")
    if not p.distribution.event_shape.is_compatible_with(q.distribution.event_shape):
        raise UndefinedError("There is no KL divergence between distributions whose inner events differ")
    return _sum_last(kl_divergence(p.distribution, q.distribution), p.reinterpreted_batch_ndims)


class _Mixed(Derived):
    """A subclass gives `_each(method, *values)`: the components' results, along the axis after the batch."""

    _each: Any

    def _mix(self, arguments: dict[str, Any], chooser: Categorical, example: Distribution) -> None:
        self._chooser, self._example = chooser, example
        self._axis = -1 - _rank(example.event_shape, "the event")
        self._derive(arguments, example, arguments["name"], NOT_REPARAMETERIZED)

    def _event_shape(self) -> TensorShape:
        return self._example.event_shape

    def _event_shape_tensor(self) -> Tensor:
        return self._example.event_shape_tensor()

    def _weighted(self, weights: Tensor, x: Tensor) -> Tensor:
        return raw.Sum(weights[..., *[None] * (-1 - self._axis)] * x, self._axis)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_logsumexp(self._each("log_prob", x) + log_softmax(self._chooser.logits), -1)

    def _log_cdf(self, x: Tensor) -> Tensor:
        return reduce_logsumexp(self._each("log_cdf", x) + log_softmax(self._chooser.logits), -1)

    def _mean(self) -> Tensor:
        return self._weighted(self._chooser.probs, self._each("mean"))

    def _variance(self) -> Tensor:
        deviations = self._each("mean") - raw.ExpandDims(self._mean(), self._axis)
        return self._weighted(self._chooser.probs, self._each("variance") + square(deviations))


def _drawn_for(chosen: Tensor, index: int, component: Distribution, seed: int | None) -> Tensor:
    """Samples in the places that chose a component. It draws one whole batch for each, as in TensorFlow."""
    mine = arrays.to_int32(raw.Equal(raw.Reshape(chosen, [-1]), index))
    members, event = raw.Prod(raw.Shape(chosen)[1:], 0), component.event_shape_tensor()
    draws = component.sample(raw.Maximum(raw.Sum(mine, 0), 1), seed)
    rows = (raw.Cumsum(mine, 0) - 1) * mine * members + arrays.range(raw.Size(mine)) % members
    picked = gather(raw.Reshape(draws, concat([[-1], event], 0)), rows)
    return raw.Reshape(picked, concat([raw.Shape(chosen), event], 0))


@export("contrib.distributions.Mixture")
class Mixture(_Mixed):
    def __init__(
        self,
        cat: Categorical,
        components: Sequence[Distribution],
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        use_static_graph: bool = False,
        name: str = "Mixture",
    ) -> None:
        if not isinstance(cat, Categorical) or not all(isinstance(c, Distribution) for c in components):
            raise TypeError("cat must be a Categorical, and components a list of distributions")
        if not components or cat.logits.shape[-1].value not in (None, len(components)):
            raise ValueError(
                f"cat has {cat.logits.shape[-1]} classes, but there are {len(components)} components"
            )
        self.cat, self.components, self.num_components = cat, list(components), len(components)
        if len({component.dtype for component in components}) > 1:
            raise TypeError("The components must all have one dtype")
        functools.reduce(TensorShape.merge_with, [component.event_shape for component in components])
        if cat.logits.shape[-1].value is None:
            raise ValueError("The number of classes of cat must be known while the graph is built")
        self._static = use_static_graph
        self._mix(locals(), cat, components[0])
        self._batch_shape()

    def _batch_shape(self) -> TensorShape:
        return functools.reduce(TensorShape.merge_with, [d.batch_shape for d in [self.cat, *self.components]])

    def _batch_shape_tensor(self) -> Tensor:
        return self.cat.batch_shape_tensor()

    def _each(self, method: str, *values: Tensor) -> Tensor:
        return stack([getattr(c, method)(*values) for c in self.components], -1 if values else self._axis)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        chosen, draws = self.cat.sample(n, seed), []
        for index, component in enumerate(self.components):
            seed = salted(seed, "mixture")
            draws.append(
                component.sample(n, seed) if self._static else _drawn_for(chosen, index, component, seed)
            )
        return self._weighted(
            one_hot(chosen, self.num_components, dtype=self.dtype), stack(draws, self._axis)
        )

    def entropy_lower_bound(self, name: str = "entropy_lower_bound") -> Tensor:
        with self._name_scope(name):
            return raw.Sum(self.cat.probs * stack([c.entropy() for c in self.components], -1), -1)


@export("contrib.distributions.MixtureSameFamily")
class MixtureSameFamily(_Mixed):
    def __init__(
        self,
        mixture_distribution: Categorical,
        components_distribution: Distribution,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MixtureSameFamily",
    ) -> None:
        mixture_distribution.logits.shape[-1].assert_is_compatible_with(
            components_distribution.batch_shape[-1]
        )
        self.mixture_distribution, self.components_distribution = (
            mixture_distribution,
            components_distribution,
        )
        self._mix(locals(), mixture_distribution, components_distribution)

    def _batch_shape(self) -> TensorShape:
        return self._example.batch_shape[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return self._example.batch_shape_tensor()[:-1]

    def _each(self, method: str, *values: Tensor) -> Tensor:
        return getattr(self._example, method)(*[raw.ExpandDims(x, self._axis) for x in values])

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        draws = self._example.sample(n, seed)
        logits = (
            self._chooser.logits
            + arrays.zeros(self.batch_shape_tensor(), self._chooser.logits.dtype)[..., None]
        )
        chosen = Categorical(logits).sample(n, salted(seed, "mixture"))
        return self._weighted(one_hot(chosen, self._chooser.event_size, dtype=self.dtype), draws)

    def _covariance(self) -> Tensor:
        if self._axis != -2:
            self._undefined()
        deviations = self._each("mean") - raw.ExpandDims(self._mean(), -2)
        each = self._each("covariance") + deviations[..., :, None] * deviations[..., None, :]
        return raw.Sum(self._chooser.probs[..., None, None] * each, -3)
