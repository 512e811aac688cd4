"""The geometric distribution, and Poisson counts with a log-normal rate."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.distributions.families import Poisson
from graphkit.v1.distributions.base import (
    Family,
    floats,
    positive,
    salted,
)
from graphkit.v1.distributions.continuous import open_uniform
from graphkit.v1.distributions.discrete import Categorical, counted, logits_and_probs
from graphkit.v1.nn.activations import softplus
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.indexing import one_hot
from graphkit.v1.tensors.math import exp, floor, log, log1p, square
from graphkit.v1.tensors.random import random_poisson
from graphkit.v1.tensors.reductions import reduce_logsumexp


@export("contrib.distributions.Geometric")
class Geometric(Family):
    """The failures before the first success."""

    _reparameterized = False

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Geometric",
    ) -> None:
        self.logits, self.probs = logits_and_probs(logits, probs, validate_args)
        self.probs = positive(self.probs, "probs", validate_args)
        self._start(locals(), self.probs)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return floor(log(open_uniform(self, n, seed)) / log1p(-self.probs))

    def _log_prob(self, x: Tensor) -> Tensor:
        x = floor(counted(x, "Samples", self.validate_args))
        return x * log1p(-raw.SelectV2(raw.Equal(x, 0), 0, self.probs)) + log(self.probs)

    def _cdf(self, x: Tensor) -> Tensor:
        x = floor(counted(x, "Samples", self.validate_args))
        return raw.SelectV2(x < 0, 0, -raw.Expm1((1 + x) * log1p(-self.probs)))

    def _entropy(self) -> Tensor:
        probs = self._valid(self.probs, self.probs < 1, "The entropy needs probs < 1")
        return softplus(self.logits) / probs - self.logits

    def _mean(self) -> Tensor:
        return exp(-self.logits)

    def _variance(self) -> Tensor:
        return self._mean() / self.probs

    def _mode(self) -> Tensor:
        return raw.ZerosLike(self.probs)


@export("contrib.distributions.quadrature_scheme_lognormal_gauss_hermite")
def gauss_hermite_grid(
    loc: Any, scale: Any, quadrature_size: int, validate_args: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "gauss_hermite_grid", [loc, scale]):
        points, weights = np.polynomial.hermite.hermgauss(quadrature_size)
        loc, scale, *grid = floats(
            loc,
            convert_to_tensor(scale),
            (math.sqrt(2) * points).tolist(),
            (weights / weights.sum()).tolist(),
        )
        return loc[..., None] + scale[..., None] * grid[0], grid[1]


@export("contrib.distributions.quadrature_scheme_lognormal_quantiles")
def quantile_grid(
    loc: Any, scale: Any, quadrature_size: int, validate_args: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "quantile_grid", [loc, scale]):
        loc, scale, shares = floats(loc, scale, np.linspace(0, 1, quadrature_size + 3)[1:-1].tolist())
        edges = exp(loc[..., None] + scale[..., None] * raw.Ndtri(shares))
        return (edges[..., :-1] + edges[..., 1:]) / 2, arrays.ones(
            [quadrature_size], loc.dtype
        ) / quadrature_size


@export("contrib.distributions.PoissonLogNormalQuadratureCompound")
class PoissonLogNormalQuadratureCompound(Family):
    """A mixture of Poisson distributions, whose log rates are the points of a quadrature."""

    _reparameterized = False

    def __init__(
        self,
        loc: Any,
        scale: Any,
        quadrature_size: int = 8,
        quadrature_fn: Callable[..., Any] = quantile_grid,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "PoissonLogNormalQuadratureCompound",
    ) -> None:
        self.loc, self.scale = floats(loc, scale)
        self.quadrature_size = quadrature_size
        grid, weights = quadrature_fn(self.loc, self.scale, quadrature_size, validate_args)
        self.distribution = Poisson(log_rate=grid, validate_args=validate_args)
        self.mixture_distribution = Categorical(log(weights), validate_args=validate_args)
        self._start(locals(), raw.Sum(grid * weights, -1))

    def _expected(self, x: Tensor) -> Tensor:
        return raw.Sum(self.mixture_distribution.probs * x, -1)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        chooser = self.mixture_distribution
        sizes = self._sample_shape(n) if chooser.batch_shape.ndims == 0 else n
        chosen = chooser.sample(sizes, salted(seed, "poisson_lognormal_quadrature_compound"))
        rate = raw.Sum(one_hot(chosen, self.quadrature_size, dtype=self.dtype) * self.distribution.rate, -1)
        return random_poisson(rate, [], self.dtype, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_logsumexp(
            self.mixture_distribution.logits + self.distribution.log_prob(x[..., None]), -1
        )

    def _mean(self) -> Tensor:
        return self._expected(self.distribution.rate)

    def _variance(self) -> Tensor:
        rate = self.distribution.rate
        return self._expected(rate + square(rate - self._mean()[..., None]))
