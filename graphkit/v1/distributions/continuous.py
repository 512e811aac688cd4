"""The continuous distributions of `tf.distributions`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.distributions.base import Family, RegisterKL, checked, floats, positive, salted
from graphkit.v1.tensors.math import abs, digamma, exp, lbeta, lgamma, log, log1p, sign, square
from graphkit.v1.tensors.random import random_gamma, random_normal, random_uniform

LOG_TAU = math.log(math.tau)


def ndtr(z: Tensor) -> Tensor:
    """The standard normal distribution function."""
    return raw.Erfc(-z / math.sqrt(2)) / 2


def log_ndtr(z: Tensor, terms: int = 3) -> Tensor:
    """Its logarithm, by an asymptotic series in the lower tail."""
    edge = -20 if z.dtype.size == 8 else -10
    far = raw.SelectV2(z < edge, z, edge)
    series = raw.ZerosLike(far)
    for odd in range(2 * terms - 1, 0, -2):
        series = -odd / square(far) * (1 + series)
    tail = -(square(far) + LOG_TAU) / 2 - log(-far) + log1p(series)
    low, high = raw.SelectV2((z < edge) | (z > 0), 0, z), raw.SelectV2(z > 0, z, 0)
    return raw.SelectV2(z < edge, tail, raw.SelectV2(z > 0, log1p(-ndtr(-high)), log(ndtr(low))))


def log_laplace_cdf(z: Tensor) -> Tensor:
    return raw.SelectV2(z < 0, z - math.log(2), log1p(-exp(-raw.Maximum(z, 0)) / 2))


class LocationScale(Family):
    """A symmetric standard form, shifted by `loc` and stretched by `scale`."""

    _of_scalars = True

    def _place(self, arguments: dict[str, Any], loc: Tensor, scale: Tensor, *others: Tensor) -> None:
        self.loc, self.scale = loc, positive(scale, "scale", arguments["validate_args"])
        self._start(arguments, self.loc, self.scale, *others)

    def _z(self, x: Tensor) -> Tensor:
        return (x - self.loc) / self.scale

    def _survival_function(self, x: Tensor) -> Tensor:
        return self._standard_cdf(-self._z(x))

    def _cdf(self, x: Tensor) -> Tensor:
        return self._standard_cdf(self._z(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return self._standard_log_cdf(-self._z(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return self._standard_log_cdf(self._z(x))

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return exp(self._standard_log_cdf(z))

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return log(self._standard_cdf(z))

    def _mean(self) -> Tensor:
        return self._mode()

    def _mode(self) -> Tensor:
        return self._full(self.loc)


@export("distributions.Normal")
class Normal(LocationScale):
    """The normal distribution, with the mean `loc` and the standard deviation `scale`."""

    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Normal",
    ) -> None:
        self._place(locals(), *floats(loc, scale))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return random_normal(self._sample_shape(n), dtype=self.dtype, seed=seed) * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        return -0.5 * square(self._z(x)) - (LOG_TAU / 2 + log(self.scale))

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return ndtr(z)

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return log_ndtr(z)

    def _quantile(self, p: Tensor) -> Tensor:
        return raw.Ndtri(p) * self.scale + self.loc

    def _entropy(self) -> Tensor:
        return self._full((1 + LOG_TAU) / 2 + log(self.scale))

    def _stddev(self) -> Tensor:
        return self._full(self.scale)


@export("distributions.Laplace")
class Laplace(LocationScale):
    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Laplace",
    ) -> None:
        self._place(locals(), *floats(loc, scale))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        u = random_uniform(self._sample_shape(n), np.finfo(self.dtype.numpy).epsneg - 1, 1, self.dtype, seed)
        return self.loc - self.scale * sign(u) * log1p(-abs(u))

    def _log_prob(self, x: Tensor) -> Tensor:
        return -abs(self._z(x)) - log(2 * self.scale)

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return log_laplace_cdf(z)

    def _entropy(self) -> Tensor:
        return self._full(1 + log(2 * self.scale))

    def _stddev(self) -> Tensor:
        return self._full(math.sqrt(2) * self.scale)


@export("distributions.StudentT")
class StudentT(LocationScale):
    def __init__(
        self,
        df: Any,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "StudentT",
    ) -> None:
        self.df, self.loc, self.scale = floats(df, loc, scale)
        self.df = positive(self.df, "df", validate_args)
        self._start(locals(), self.df, self.loc, self.scale)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        normal = random_normal(self._sample_shape(n), dtype=self.dtype, seed=seed)
        chi2 = random_gamma([n], self._full(self.df) / 2, 0.5, self.dtype, salted(seed, "student_t"))
        return normal * raw.Rsqrt(chi2 / self.df) * self.scale + self.loc

    def _z(self, x: Tensor) -> Tensor:
        return (x - self.loc) / abs(self.scale)

    def _log_normalization(self) -> Tensor:
        df = self.df
        return log(abs(self.scale)) + log(df * math.pi) / 2 + lgamma(df / 2) - lgamma((df + 1) / 2)

    def _log_prob(self, x: Tensor) -> Tensor:
        return -(self.df + 1) / 2 * log1p(square(self._z(x)) / self.df) - self._log_normalization()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        tail = raw.Betainc(self.df / 2, 0.5, self.df / (square(z) + self.df)) / 2
        return raw.SelectV2(z < 0, tail, 1 - tail)

    def _entropy(self) -> Tensor:
        half = (self.df + 1) / 2
        return self._full(self._log_normalization() + half * (digamma(half) - digamma(self.df / 2)))

    def _mode(self) -> Tensor:
        return raw.Identity(self.loc)

    def _mean(self) -> Tensor:
        return self._where_defined(self._full(self.loc), self.df > 1, "The mean is not defined for df <= 1")

    def _variance(self) -> Tensor:
        finite = square(self.scale) * self.df / raw.SelectV2(self.df > 2, self.df - 2, 1)
        variance = self._full(raw.SelectV2(self.df > 2, finite, np.inf))
        return self._where_defined(variance, self.df > 1, "The variance is not defined for df <= 1")


@export("distributions.Uniform")
class Uniform(Family):
    _of_scalars = True

    def __init__(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        self.low, self.high = floats(low, high)
        if validate_args:
            self.low = checked(self.low, self.low < self.high, "low must be less than high")
        self._start(locals(), self.low, self.high)

    def range(self, name: str = "range") -> Tensor:
        return raw.Sub(self.high, self.low, name=name)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return self.low + self.range() * random_uniform(self._sample_shape(n), dtype=self.dtype, seed=seed)

    def _prob(self, x: Tensor) -> Tensor:
        density = raw.SelectV2((x < self.low) | (x >= self.high), 0, 1 / self.range())
        return raw.SelectV2(raw.IsNan(x), x, density)

    def _cdf(self, x: Tensor) -> Tensor:
        return raw.SelectV2(x >= self.high, 1, raw.Maximum((x - self.low) / self.range(), 0))

    def _entropy(self) -> Tensor:
        return log(self.range())

    def _mean(self) -> Tensor:
        return (self.low + self.high) / 2

    def _stddev(self) -> Tensor:
        return self.range() / math.sqrt(12)


@export("distributions.Gamma")
class Gamma(Family):
    _of_scalars = True

    def __init__(
        self,
        concentration: Any,
        rate: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Gamma",
    ) -> None:
        self.concentration, self.rate = (
            positive(x, "A parameter", validate_args) for x in floats(concentration, rate)
        )
        self._start(locals(), self.concentration, self.rate)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return random_gamma([n], self.concentration, self.rate, self.dtype, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        a, x = self.concentration, positive(x, "A sample", self.validate_args)
        return raw.Xlogy(a - 1, x) - self.rate * x - (lgamma(a) - a * log(self.rate))

    def _cdf(self, x: Tensor) -> Tensor:
        return raw.Igamma(self.concentration, self.rate * positive(x, "A sample", self.validate_args))

    def _entropy(self) -> Tensor:
        a = self.concentration
        return a - log(self.rate) + lgamma(a) + (1 - a) * digamma(a)

    def _mean(self) -> Tensor:
        return self.concentration / self.rate

    def _variance(self) -> Tensor:
        return self.concentration / square(self.rate)

    def _mode(self) -> Tensor:
        a = self.concentration
        return self._where_defined((a - 1) / self.rate, a > 1, "The mode needs concentration > 1")


@export("distributions.Exponential")
class Exponential(Gamma):
    def __init__(
        self, rate: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Exponential"
    ) -> None:
        super().__init__(1.0, rate, validate_args, allow_nan_stats, name)
        self._parameters = dict(locals())

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return -log(open_uniform(self, n, seed)) / self.rate

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return -self.rate * x


def open_uniform(family: Family, n: Any, seed: int | None) -> Tensor:
    """Numbers in (0, 1), shaped like `n` samples."""
    return random_uniform(family._sample_shape(n), np.finfo(family.dtype.numpy).tiny, 1, family.dtype, seed)


def _log_beta(a: Tensor, b: Tensor) -> Tensor:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


@export("distributions.Beta")
class Beta(Family):
    _of_scalars = True

    def __init__(
        self,
        concentration1: Any = None,
        concentration0: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Beta",
    ) -> None:
        self.concentration1, self.concentration0 = (
            positive(x, "A concentration", validate_args) for x in floats(concentration1, concentration0)
        )
        self.total_concentration = self.concentration1 + self.concentration0
        self._start(locals(), self.total_concentration)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        ones = random_gamma([n], self._full(self.concentration1), None, self.dtype, seed)
        zeros = random_gamma([n], self._full(self.concentration0), None, self.dtype, salted(seed, "beta"))
        return ones / (ones + zeros)

    def _inside(self, x: Tensor) -> Tensor:
        return self._valid(x, (x > 0) & (x < 1), "A sample must be between 0 and 1")

    def _log_prob(self, x: Tensor) -> Tensor:
        a, b, x = self.concentration1, self.concentration0, self._inside(x)
        return raw.Xlogy(a - 1, x) + (b - 1) * log1p(-x) - _log_beta(a, b)

    def _cdf(self, x: Tensor) -> Tensor:
        return raw.Betainc(self.concentration1, self.concentration0, self._inside(x))

    def _entropy(self) -> Tensor:
        a, b, total = self.concentration1, self.concentration0, self.total_concentration
        return _log_beta(a, b) - (a - 1) * digamma(a) - (b - 1) * digamma(b) + (total - 2) * digamma(total)

    def _mean(self) -> Tensor:
        return self.concentration1 / self.total_concentration

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration)

    def _mode(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return self._where_defined(
            (a - 1) / (a + b - 2), (a > 1) & (b > 1), "The mode needs concentrations > 1"
        )


def share_covariance(shares: Tensor) -> Tensor:
    """The covariance of a one-hot vector drawn with these probabilities."""
    return raw.MatrixDiag(shares) - shares[..., :, None] * shares[..., None, :]


@export("distributions.Dirichlet")
class Dirichlet(Family):
    def __init__(
        self,
        concentration: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Dirichlet",
    ) -> None:
        self.concentration = positive(floats(concentration)[0], "concentration", validate_args)
        self.total_concentration = raw.Sum(self.concentration, -1)
        self._start(locals(), event=self.concentration)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        gammas = random_gamma([n], self.concentration, None, self.dtype, seed)
        return gammas / raw.Sum(gammas, -1, keep_dims=True)

    def _log_prob(self, x: Tensor) -> Tensor:
        on_simplex = raw.All(x > 0, -1) & (abs(raw.Sum(x, -1) - 1) < 10 * np.finfo(self.dtype.numpy).eps)
        x = self._valid(x, on_simplex, "A sample must be positive and sum to 1")
        return raw.Sum(raw.Xlogy(self.concentration - 1, x), -1) - lbeta(self.concentration)

    def _entropy(self) -> Tensor:
        a = self.concentration
        return lbeta(a) + raw.Sum((a - 1) * (digamma(self.total_concentration)[..., None] - digamma(a)), -1)

    def _mean(self) -> Tensor:
        return self.concentration / self.total_concentration[..., None]

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration[..., None])

    def _covariance(self) -> Tensor:
        return share_covariance(self._mean()) / (1 + self.total_concentration[..., None, None])

    def _mode(self) -> Tensor:
        excess = self.concentration - 1
        defined = raw.All(excess > 0, -1, keep_dims=True)
        mode = excess / raw.Sum(excess, -1, keep_dims=True)
        return self._where_defined(mode, defined, "The mode needs concentrations > 1")


@RegisterKL(Normal, Normal)
def _between_normals(p: Normal, q: Normal, name: str | None = None) -> Tensor:
    ratio = square(p.scale / q.scale)
    return (square(q._z(p.loc)) + ratio - 1 - log(ratio)) / 2


@RegisterKL(Gamma, Gamma)
def _between_gammas(p: Gamma, q: Gamma, name: str | None = None) -> Tensor:
    a, b, ratio = p.concentration, q.concentration, q.rate / p.rate
    return (a - b) * digamma(a) + lgamma(b) - lgamma(a) - b * log(ratio) + a * (ratio - 1)


@RegisterKL(Beta, Beta)
def _between_betas(p: Beta, q: Beta, name: str | None = None) -> Tensor:
    a, b, c, d = p.concentration1, p.concentration0, q.concentration1, q.concentration0
    total = digamma(p.total_concentration)
    return _log_beta(c, d) - _log_beta(a, b) + (a - c) * (digamma(a) - total) + (b - d) * (digamma(b) - total)


@RegisterKL(Dirichlet, Dirichlet)
def _between_dirichlets(p: Dirichlet, q: Dirichlet, name: str | None = None) -> Tensor:
    a, b = p.concentration, q.concentration
    expected_logs = digamma(a) - digamma(p.total_concentration)[..., None]
    return raw.Sum((a - b) * expected_logs, -1) - lbeta(a) + lbeta(b)
