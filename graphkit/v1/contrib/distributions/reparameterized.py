"""Families that are others with their parameters given in another way."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export_value
from graphkit.v1.contrib.distributions.families import Chi2, InverseGamma
from graphkit.v1.distributions.continuous import Beta, Exponential, Gamma, Laplace, Normal, StudentT
from graphkit.v1.nn.activations import softplus
from graphkit.v1.tensors.math import abs, floor


def _variant(kind: str, base: Any, **changes: Callable[[Any], Any]) -> None:
    """Defines a subclass that passes each of its parameters through a function."""
    own = [Parameter(key, Parameter.POSITIONAL_OR_KEYWORD) for key in ("self", *changes)]
    defaults = {"validate_args": False, "allow_nan_stats": True, "name": kind}
    options = [
        Parameter(key, Parameter.POSITIONAL_OR_KEYWORD, default=value) for key, value in defaults.items()
    ]
    signature = Signature([*own, *options])

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        given = defaults | signature.bind(self, *args, **kwargs).arguments
        del given["self"]
        base.__init__(self, **given | {key: change(given[key]) for key, change in changes.items()})
        self._parameters = given

    vars(__init__)["__signature__"] = signature
    export_value(
        f"contrib.distributions.{kind}", type(kind, (base,), {"__init__": __init__, "__module__": __name__})
    )


def _as_given(x: Any) -> Any:
    return x


def _whole(x: Any) -> Tensor:
    return floor(abs(x))


_variant("NormalWithSoftplusScale", Normal, loc=_as_given, scale=softplus)
_variant("LaplaceWithSoftplusScale", Laplace, loc=_as_given, scale=softplus)
_variant("BetaWithSoftplusConcentration", Beta, concentration1=softplus, concentration0=softplus)
_variant("ExponentialWithSoftplusRate", Exponential, rate=softplus)
_variant("GammaWithSoftplusConcentrationRate", Gamma, concentration=softplus, rate=softplus)
_variant("InverseGammaWithSoftplusConcentrationRate", InverseGamma, concentration=softplus, rate=softplus)
_variant("Chi2WithAbsDf", Chi2, df=_whole)
_variant("StudentTWithAbsDfSoftplusScale", StudentT, df=_whole, loc=_as_given, scale=softplus)
