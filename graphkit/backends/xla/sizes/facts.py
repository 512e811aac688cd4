"""What is known of open sizes, what follows from it, and the one spelling of each size."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, NamedTuple

import jax
import numpy as np

from graphkit.backends.xla.sizes.curves import Curve, curve_of
from graphkit.backends.xla.symbols import Size, is_open, is_provable

_LONGEST_TABLE = 1 << 21
_RELATIONS = {">=": operator.ge, "==": operator.eq, "!=": operator.ne}


class Claim(NamedTuple):
    left: Size
    relation: Literal[">=", "==", "!="]
    right: Size

    def __str__(self) -> str:
        return f"{self.left} {self.relation} {self.right}"

    @property
    def opposite(self) -> Claim:
        if self.relation == ">=":
            return Claim(self.right, ">=", self.left + 1)
        return Claim(self.left, "!=" if self.relation == "==" else "==", self.right)


class Facts:
    """Claims that hold together. It decides all about one symbol, and of several what JAX can."""

    def __init__(
        self, claims: tuple[Claim, ...] = (), spellings: dict[Size, tuple[str, Curve]] | None = None
    ) -> None:
        self.claims = claims
        self._spellings = {} if spellings is None else spellings  # The sizes that have no usual form.
        self._simplest: dict[Size, Size] = {}
        self._decided: dict[Claim, bool | None] = {}

    def assuming(self, *claims: Claim) -> Facts:
        return Facts((*self.claims, *claims), self._spellings) if claims else self

    def decide(self, claim: Claim) -> bool | None:
        """Whether a claim holds for all the sizes that are left or for none; None if that depends on them."""
        gap = claim.left - claim.right
        if not is_open(gap):
            return bool(_RELATIONS[claim.relation](gap, 0))
        if claim not in self._decided:
            self._decided[claim] = self._decide(claim, gap)
        return self._decided[claim]

    def _decide(self, claim: Claim, gap: Size) -> bool | None:
        if (table := self.table(gap)) is not None:
            holds = _RELATIONS[claim.relation](table[1], 0)
            return True if holds.all() else None if holds.any() else False
        if claim.relation == ">=":
            return True if self._is_natural(gap) else False if self._is_natural(-gap - 1) else None
        if self._is_natural(gap) and self._is_natural(-gap):
            return claim.relation == "=="
        differ = self._is_natural(gap - 1) or self._is_natural(-gap - 1) or gap in self._gaps["!="]
        return claim.relation == "!=" if differ else None

    @functools.cached_property
    def _gaps(self) -> dict[str, list[Size]]:
        """The differences that the claims say are not negative, or not zero."""
        found: dict[str, list[Size]] = {">=": [], "!=": []}
        for left, relation, right in self.claims:
            gaps = [left - right] if relation == ">=" else [left - right, right - left]
            found["!=" if relation == "!=" else ">="] += gaps
        return found

    def _is_natural(self, size: Size) -> bool:
        known = (size - gap for gap in self._gaps[">="])
        if is_provable(size, 0) or any(not is_open(rest) and rest >= 0 for rest in known):
            return True
        return size + 1 in self._gaps["!="] and is_provable(size, -1)

    @functools.cached_property
    def _limits(self) -> list[tuple[str, Curve, str]]:
        found = [(curve_of(claim.left - claim.right), claim.relation) for claim in self.claims]
        return [(*named, relation) for named, relation in found if named]

    def table(self, size: Size) -> tuple[np.ndarray, np.ndarray] | None:
        """Values that a size's one symbol may take, and the size at each: enough to show all its signs."""
        if (named := curve_of(size)) is None:
            return None
        limits = [(curve, relation) for name, curve, relation in self._limits if name == named[0]]
        curves = [named[1], *(curve for curve, _ in limits)]
        end = max(curve.settled for curve in curves) + 3 * math.lcm(*(curve.period for curve in curves))
        if end > _LONGEST_TABLE:
            return None
        places = np.arange(1, end + 1)
        for curve, relation in limits:
            places = places[_RELATIONS[relation](curve.at(places), 0)]
        return places, named[1].at(places)

    def choices(self, size: Size) -> str | None:
        """In words, the values that a size's one symbol may take."""
        if (named := curve_of(size)) is None:
            return None
        (symbol,) = jax.export.symbolic_shape(named[0], scope=size.scope)
        if (table := self.table(symbol)) is None:
            return None
        places = table[0].tolist()
        curves = [curve for name, curve, _ in self._limits if name == named[0]]
        is_endless = places[-1] >= max((curve.settled for curve in curves), default=1)
        rest = ["..."] if is_endless else ["...", places[-1]] if len(places) > 4 else places[3:]
        return f"{symbol} may be {', '.join(map(str, places[:3] + rest))}"

    def simplest(self, size: Size) -> Size:
        """The spelling that all equal sizes share, from which JAX can tell whether it is positive."""
        if not is_open(size):
            return int(size)
        if size not in self._simplest:
            found = self._spelled(size)
            least = next((n for n in (1, 0) if self.decide(Claim(found, ">=", n))), None)
            self._simplest[size] = found if least is None else jax.core.max_dim(found, least)
        return self._simplest[size]

    def _spelled(self, size: Size) -> Size:
        for claim in self.claims:
            if claim.relation == "==" and curve_of(claim.left - claim.right) is None:
                shorter, longer = sorted((claim.left, claim.right), key=lambda n: (is_open(n), len(str(n))))
                size = shorter if size == longer else size
        if not is_open(size) or (named := curve_of(size)) is None or (table := self.table(size)) is None:
            return size
        (symbol,) = jax.export.symbolic_shape(named[0], scope=size.scope)
        places, values = table
        for form in _usual_forms(symbol, named[1].slope, places, values):
            if self.decide(Claim(form, "==", size)):
                return form
        for form, (name, curve) in self._spellings.items():
            is_alike = name == named[0] and np.array_equal(curve.at(places), values)
            if is_alike and self.decide(Claim(form, "==", size)):
                return form
        self._spellings[size] = named
        return size


def _usual_forms(symbol: Size, slope: Fraction, places: np.ndarray, values: np.ndarray) -> Iterator[Size]:
    """Guesses at a table: a number, the symbol shifted, and multiples of one quotient, as strides make."""
    for times in (0, 1):
        if np.ptp(rest := values - times * places) == 0:
            yield times * symbol + int(rest[0])
    for factor in dict.fromkeys([1, int(np.gcd.reduce(values - values[0])) or 1]):
        times, divisor = (slope / factor).as_integer_ratio()
        steps, rest = np.divmod(values, factor)
        if np.ptp(shifts := divisor * steps - times * places) < divisor:
            whole, shift = divmod(int(shifts.max()), divisor)
            yield factor * ((times * symbol + shift) // divisor + whole) + int(rest[0])


class Factors:
    """Makes one factor of a difference such as `n - 1`. JAX cannot see that `m * n - m` is not negative."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}

    def of(self, size: Size) -> Size:
        if "-" not in str(size) or not is_provable(size, 0):
            return size
        factor = size % np.iinfo(np.int32).max
        self.texts[str(factor)] = f"min({size}, {size})"
        return jax.core.max_dim(factor, int(is_provable(size, 1)))

    def undone(self, size: Size) -> Size:
        if not is_open(size):
            return size
        text = str(size)
        for made, original in self.texts.items():
            text = text.replace(made, original)
        return jax.export.symbolic_shape(text, scope=size.scope)[0]
