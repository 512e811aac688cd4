"""The discrete distributions of `tf.distributions`."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.distributions.base import Family, RegisterKL, checked, floats, positive, salted
from graphkit.v1.distributions.continuous import share_covariance
from graphkit.v1.nn.activations import log_softmax, softmax, softplus
from graphkit.v1.nn.cross_entropy import sparse_softmax_cross_entropy_with_logits
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import cast, concat, reshape
from graphkit.v1.tensors.functional import map_fn
from graphkit.v1.tensors.indexing import one_hot
from graphkit.v1.tensors.math import abs, lbeta, lgamma, log, log1p, sigmoid
from graphkit.v1.tensors.random import categorical, random_gamma, random_uniform
from graphkit.v1.tensors.reductions import argmax, reduce_max


def logits_and_probs(logits: Any, probs: Any, validate: bool, classes: bool = False) -> tuple[Tensor, Tensor]:
    """Both forms from the one that is given. With `classes`, the last axis runs over them."""
    if (logits is None) == (probs is None):
        raise ValueError("Must pass probs or logits, but not both.")
    logits, probs = floats(logits, probs)
    if probs is None:
        return logits, softmax(logits) if classes else sigmoid(logits)
    if validate:
        probs = checked(probs, (probs >= 0) & (probs <= 1), "probs must be between 0 and 1")
    if validate and classes:
        probs = checked(
            probs, abs(raw.Sum(probs, -1) - 1) < 10 * np.finfo(probs.dtype.numpy).eps, "probs must sum to 1"
        )
    return log(probs) if classes else log(probs) - log1p(-probs), probs


def counted(x: Tensor, what: str, validate: bool) -> Tensor:
    if not validate:
        return x
    return checked(x, (x >= 0) & raw.Equal(x % 1, 0), f"{what} must be whole numbers, and not negative")


def draw_classes(logits: Tensor, n: Any, seed: int | None) -> Tensor:
    """Int32 classes, of shape `[n]` and then the batch shape."""
    sizes = raw.Shape(logits)
    draws = categorical(reshape(logits, [-1, sizes[-1]]), n, dtypes.int32, seed)
    return reshape(arrays.transpose(draws), concat([[n], sizes[:-1]], 0))


@export("distributions.Bernoulli")
class Bernoulli(Family):
    _of_scalars = True
    _reparameterized = False

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        self.logits, self.probs = logits_and_probs(logits, probs, validate_args)
        self._start(locals(), self.logits, dtype=dtype)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return cast(
            random_uniform(self._sample_shape(n), dtype=self.probs.dtype, seed=seed) < self.probs, self.dtype
        )

    def _log_prob(self, x: Tensor) -> Tensor:
        x = cast(x, self.logits.dtype)
        x = self._valid(x, raw.Equal(x, 0) | raw.Equal(x, 1), "A sample must be 0 or 1")
        return -raw.MulNoNan(softplus(-self.logits), x) - raw.MulNoNan(softplus(self.logits), 1 - x)

    def _entropy(self) -> Tensor:
        return self.logits * sigmoid(-self.logits) + softplus(-self.logits)

    def _mean(self) -> Tensor:
        return raw.Identity(self.probs)

    def _variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def _mode(self) -> Tensor:
        return cast(self.probs > 0.5, self.dtype)


class Classes(Family):
    """A distribution with a logit for each class, along the last axis."""

    _reparameterized = False

    def _weigh(self, logits: Any, probs: Any, validate: bool) -> None:
        self.logits, self.probs = logits_and_probs(logits, probs, validate, classes=True)
        self.logits.shape.with_rank_at_least(1)
        self.event_size = raw.Shape(self.logits)[-1]


def class_entropy(p: Classes) -> Tensor:
    return -raw.Sum(raw.MulNoNan(log_softmax(p.logits), p.probs), -1)


def between_classes(p: Classes, q: Classes, name: str | None = None) -> Tensor:
    return raw.Sum(raw.MulNoNan(log_softmax(p.logits) - log_softmax(q.logits), softmax(p.logits)), -1)


@export("distributions.Categorical")
class Categorical(Classes):
    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        self._weigh(logits, probs, validate_args)
        self._start(locals(), raw.Sum(self.logits, -1), dtype=dtype)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return cast(draw_classes(self.logits, n, seed), self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        labels = cast(counted(x, "Samples", self.validate_args), dtypes.int32)
        logits = self.logits + arrays.zeros_like(labels, self.logits.dtype)[..., None]
        labels += arrays.zeros(self.batch_shape_tensor(), dtypes.int32)
        return -sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)

    def _cdf(self, x: Tensor) -> Tensor:
        """As in TensorFlow, the probability of a class below `x`."""
        below = arrays.range(self.event_size) < cast(x, dtypes.int32)[..., None]
        return raw.Sum(raw.SelectV2(below, self.probs, 0), -1)

    def _entropy(self) -> Tensor:
        return class_entropy(self)

    def _mode(self) -> Tensor:
        return cast(argmax(self.logits, -1), self.dtype)


def _draw_counts(logits: Tensor, total: Tensor, seed: int | None) -> Tensor:
    """How often each class comes up in `total` draws."""
    most, dtype = cast(reduce_max(total), dtypes.int32), logits.dtype
    draws = one_hot(draw_classes(logits, most, seed), raw.Shape(logits)[-1], dtype=dtype)
    turns = reshape(arrays.range(most), concat([[-1], arrays.ones_like(raw.Shape(logits))], 0))
    return raw.Sum(draws * cast(cast(turns, dtype) < total[..., None], dtype), 0)


def _log_orderings(family: Multinomial | DirichletMultinomial, counts: Tensor) -> Tensor:
    counts = counted(counts, "Counts", family.validate_args)
    counts = family._valid(
        counts, raw.Equal(raw.Sum(counts, -1), family.total_count), "Counts must sum to total_count"
    )
    return lgamma(family.total_count + 1) - raw.Sum(lgamma(counts + 1), -1)


@export("distributions.Multinomial")
class Multinomial(Classes):
    def __init__(
        self,
        total_count: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Multinomial",
    ) -> None:
        self._weigh(logits, probs, validate_args)
        self.total_count = counted(floats(self.logits, total_count)[1], "total_count", validate_args)
        self._start(locals(), self.total_count, event=self.logits)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        def draw(member: list[Tensor]) -> Tensor:
            classes = reshape(categorical(member[0][None], n * member[1], seed=seed), [n, member[1]])
            return raw.Sum(one_hot(classes, self.event_size, dtype=self.dtype), 1)

        logits = reshape(raw.BroadcastTo(self.logits, self._sample_shape(n)[1:]), [-1, self.event_size])
        totals = reshape(cast(self._full(self.total_count), dtypes.int32), [-1])
        counts = map_fn(draw, [logits, totals], self.dtype)
        return reshape(arrays.transpose(counts, [1, 0, 2]), self._sample_shape(n))

    def _log_prob(self, x: Tensor) -> Tensor:
        return raw.Sum(raw.MulNoNan(log_softmax(self.logits), x), -1) + _log_orderings(self, x)

    def _mean(self) -> Tensor:
        return self.total_count[..., None] * self.probs

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self.probs)

    def _covariance(self) -> Tensor:
        return self.total_count[..., None, None] * share_covariance(self.probs)


@export("distributions.DirichletMultinomial")
class DirichletMultinomial(Family):
    _reparameterized = False

    def __init__(
        self,
        total_count: Any,
        concentration: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "DirichletMultinomial",
    ) -> None:
        self.total_count, self.concentration = floats(total_count, concentration)
        self.total_count = counted(self.total_count, "total_count", validate_args)
        self.concentration = positive(self.concentration, "concentration", validate_args)
        self.total_concentration = raw.Sum(self.concentration, -1)
        self._start(locals(), self.total_count, event=self.concentration)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        gammas = random_gamma(
            [n], raw.BroadcastTo(self.concentration, self._sample_shape(n)[1:]), None, self.dtype, seed
        )
        return _draw_counts(log(gammas), self.total_count, salted(seed, "dirichlet_multinomial"))

    def _log_prob(self, x: Tensor) -> Tensor:
        return lbeta(self.concentration + x) - lbeta(self.concentration) + _log_orderings(self, x)

    def _shares(self) -> Tensor:
        return self.concentration / self.total_concentration[..., None]

    def _mean(self) -> Tensor:
        return self.total_count[..., None] * self._shares()

    def _variance(self) -> Tensor:
        return raw.MatrixDiagPart(self._covariance())

    def _covariance(self) -> Tensor:
        n, total = self.total_count, self.total_concentration
        return (n * (n + total) / (1 + total))[..., None, None] * share_covariance(self._shares())


RegisterKL(Categorical, Categorical)(between_classes)


@RegisterKL(Bernoulli, Bernoulli)
def _between_bernoullis(p: Bernoulli, q: Bernoulli, name: str | None = None) -> Tensor:
    ones, zeros = softplus(-q.logits) - softplus(-p.logits), softplus(q.logits) - softplus(p.logits)
    return sigmoid(p.logits) * ones + sigmoid(-p.logits) * zeros
