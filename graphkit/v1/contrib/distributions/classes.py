"""One-hot classes and their relaxations."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.distributions import bijectors
from graphkit.v1.contrib.distributions.compound import TransformedDistribution
from graphkit.v1.contrib.distributions.families import Logistic
from graphkit.v1.distributions.base import RegisterKL, floats, positive
from graphkit.v1.distributions.continuous import (
    open_uniform,
    share_covariance,
)
from graphkit.v1.distributions.discrete import (
    Classes,
    between_classes,
    class_entropy,
    draw_classes,
    logits_and_probs,
)
from graphkit.v1.nn.activations import log_softmax
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.tensors.indexing import one_hot
from graphkit.v1.tensors.math import (
    lgamma,
    log,
)
from graphkit.v1.tensors.reductions import argmax


@export("contrib.distributions.OneHotCategorical")
class OneHotCategorical(Classes):
    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "OneHotCategorical",
    ) -> None:
        self._weigh(logits, probs, validate_args)
        self._start(locals(), event=self.logits, dtype=dtype)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return one_hot(draw_classes(self.logits, n, seed), self.event_size, dtype=self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = cast(x, self.logits.dtype)
        x = self._valid(x, raw.Equal(raw.Sum(x, -1), 1), "A sample must sum to 1")
        return raw.Sum(raw.MulNoNan(log_softmax(self.logits), x), -1)

    def _entropy(self) -> Tensor:
        return class_entropy(self)

    def _mode(self) -> Tensor:
        return one_hot(argmax(self.logits, -1), self.event_size, dtype=self.dtype)

    def _covariance(self) -> Tensor:
        return share_covariance(self.probs)

    def _variance(self) -> Tensor:
        return self.probs * (1 - self.probs)


RegisterKL(OneHotCategorical, OneHotCategorical)(between_classes)


@export("contrib.distributions.ExpRelaxedOneHotCategorical")
class ExpRelaxedOneHotCategorical(Classes):
    """The logarithm of a Gumbel-softmax sample."""

    _reparameterized = True

    def __init__(
        self,
        temperature: Any,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "ExpRelaxedOneHotCategorical",
    ) -> None:
        self._weigh(logits, probs, validate_args)
        self.temperature = positive(cast(temperature, self.logits.dtype), "temperature", validate_args)
        self._start(locals(), event=self.logits, dtype=dtype)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        gumbel = -log(-log(open_uniform(self, n, seed)))
        return log_softmax((gumbel + self.logits) / self.temperature[..., None])

    def _log_prob(self, x: Tensor) -> Tensor:
        k = cast(self.event_size, x.dtype)
        terms = log_softmax(self.logits - x * self.temperature[..., None])
        return lgamma(k) + (k - 1) * log(self.temperature) + raw.Sum(terms, -1)


@export("contrib.distributions.RelaxedOneHotCategorical")
class RelaxedOneHotCategorical(TransformedDistribution):
    def __init__(
        self,
        temperature: Any,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "RelaxedOneHotCategorical",
    ) -> None:
        base = ExpRelaxedOneHotCategorical(temperature, logits, probs, dtype, validate_args, allow_nan_stats)
        super().__init__(base, bijectors.Exp(), validate_args=validate_args, name=name)
        self._parameters = dict(locals())


@export("contrib.distributions.RelaxedBernoulli")
class RelaxedBernoulli(TransformedDistribution):
    def __init__(
        self,
        temperature: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "RelaxedBernoulli",
    ) -> None:
        self.logits, self.probs = logits_and_probs(logits, probs, validate_args)
        self.temperature = floats(self.logits, temperature)[1]
        base = Logistic(self.logits / self.temperature, 1 / self.temperature, validate_args, allow_nan_stats)
        super().__init__(base, bijectors.Sigmoid(), validate_args=validate_args, name=name)
        self._parameters = dict(locals())
