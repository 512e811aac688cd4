"""Integers that the program computes, each with the least and the most that it can be."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.symbols import Size, is_open, is_provable
from graphkit.compiler.ir import Value
from graphkit.graph.registry import Array
from graphkit.graph.shapes import at_least


class Element(NamedTuple):
    """One element of an integer array."""

    value: Value
    place: int


class Applied(NamedTuple):
    function: Callable[..., Array]
    operands: tuple[Count, ...]


class Atom(NamedTuple):
    source: Element | Applied
    low: float  # A number, or -inf.
    high: Size  # A number, a symbol, or inf.


def is_unbounded(high: Size) -> bool:
    return isinstance(high, float)


def _total(sizes: Iterable[Size]) -> Size:
    sizes = list(sizes)
    return math.inf if any(map(is_unbounded, sizes)) else sum(sizes)


def _larger(a: Size, b: Size) -> Size:
    return math.inf if is_unbounded(a) or is_unbounded(b) else at_least(a, b)


def _smaller(a: Size, b: Size) -> Size:
    """Either is a bound. Where neither is the tighter for sure, a number makes the simpler program."""
    if is_unbounded(a) or is_unbounded(b):
        return b if is_unbounded(a) else a
    return a if is_provable(b - a, 0) or not (is_open(a) or is_provable(a - b, 0)) else b


class Count:
    """A constant plus multiples of atoms. So `n + (100 - n)` is known to be 100."""

    def __init__(self, constant: Size, terms: Mapping[Atom, int] | None = None) -> None:
        self.constant = constant if is_open(constant) else int(constant)
        self.terms = {atom: factor for atom, factor in (terms or {}).items() if factor}

    @classmethod
    def of(cls, x: Count | Size) -> Count:
        return x if isinstance(x, Count) else cls(x)

    @classmethod
    def atom(cls, source: Element | Applied, low: float, high: Size) -> Count:
        return cls(high) if low == high else cls(0, {Atom(source, low, high): 1})

    @property
    def varies(self) -> bool:
        return bool(self.terms)

    @cached_property
    def high(self) -> Size:
        ends = (factor * (atom.high if factor > 0 else atom.low) for atom, factor in self.terms.items())
        return _total([self.constant, *ends])

    @cached_property
    def low(self) -> float:
        ends = [factor * (atom.low if factor > 0 else atom.high) for atom, factor in self.terms.items()]
        if any(map(is_unbounded, ends)):
            return -math.inf
        least = sum(ends, self.constant)
        return least if not is_open(least) else 0 if is_provable(least, 0) else -math.inf

    @cached_property
    def _hash(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        other = Count.of(other)
        return self._hash == other._hash and self.constant == other.constant and self.terms == other.terms

    def __add__(self, other: Count | Size) -> Count:
        other = Count.of(other)
        sums = {atom: self.terms.get(atom, 0) + factor for atom, factor in other.terms.items()}
        return Count(self.constant + other.constant, self.terms | sums)

    def __neg__(self) -> Count:
        return self * -1

    def __sub__(self, other: Count | Size) -> Count:
        return self + -Count.of(other)

    def __mul__(self, other: Count | Size) -> Count:
        a, b = sorted((self, Count.of(other)), key=lambda x: (x.varies, is_open(x.constant)))
        if not a.varies and not (b.varies and is_open(a.constant)):
            return Count(a.constant * b.constant, {atom: a.constant * n for atom, n in b.terms.items()})
        is_plain = a.low >= 0 and b.low >= 0
        is_bounded = is_plain and not is_unbounded(a.high) and not is_unbounded(b.high)
        low, high = a.low * b.low if is_plain else -math.inf, a.high * b.high if is_bounded else math.inf
        return Count.atom(Applied(jnp.multiply, (a, b)), low, high)

    __rmul__ = __mul__

    def __floordiv__(self, other: Count | Size) -> Count:
        other = Count.of(other)
        by = other.constant
        if other.varies or is_open(by) or by <= 0:
            is_plain = self.low >= 0 and other.low >= 0
            ends = (0, self.high) if is_plain else (-math.inf, math.inf)
            return Count.atom(Applied(jnp.floor_divide, (self, other)), *ends)
        if all(factor % by == 0 for factor in self.terms.values()):
            return Count(self.constant // by, {atom: factor // by for atom, factor in self.terms.items()})
        low, high = (end if is_unbounded(end) else end // by for end in (self.low, self.high))
        return Count.atom(Applied(jnp.floor_divide, (self, other)), low, high)

    def __mod__(self, other: Count | Size) -> Count:
        other = Count.of(other)
        ends = (0, (other - 1).high) if other.low > 0 else (-math.inf, math.inf)
        return Count.atom(Applied(jnp.mod, (self, other)), *ends)


def product(counts: Iterable[Count]) -> Count:
    return math.prod(counts, start=Count(1))


def minimum(a: Count, b: Count | Size) -> Count:
    b = Count.of(b)
    if (b - a).low >= 0 or (a - b).low >= 0:
        return a if (b - a).low >= 0 else b
    return Count.atom(Applied(jnp.minimum, (a, b)), min(a.low, b.low), _smaller(a.high, b.high))


def maximum(a: Count, b: Count | Size) -> Count:
    b = Count.of(b)
    if (b - a).low >= 0 or (a - b).low >= 0:
        return b if (b - a).low >= 0 else a
    return Count.atom(Applied(jnp.maximum, (a, b)), max(a.low, b.low), _larger(a.high, b.high))


def clipped(x: Count, low: Count | Size, high: Count | Size) -> Count:
    """`low` must not exceed `high`."""
    return maximum(minimum(x, high), low)


def is_positive(x: Count) -> Count:
    """1 or 0."""
    return clipped(x, 0, 1)


def where(flag: Count, a: Count, b: Count) -> Count:
    if a == b or not (flag.varies or is_open(flag.constant)):
        return a if flag.low > 0 else b
    return Count.atom(Applied(jnp.where, (flag, a, b)), min(a.low, b.low), _larger(a.high, b.high))


def hull(counts: Iterable[Count]) -> tuple[float, Size]:
    """The least and the most of any of them."""
    low: float = math.inf
    high: Size = None
    for count in counts:
        low, high = min(low, count.low), count.high if high is None else _larger(high, count.high)
    return (0, 0) if high is None else (low, high)


def _atoms(counts: Iterable[Count]) -> Iterator[Atom]:
    """Each after those that it is made from."""
    seen: set[Atom] = set()

    def visit(count: Count) -> Iterator[Atom]:
        for atom in count.terms:
            if atom not in seen:
                seen.add(atom)
                for operand in atom.source.operands if isinstance(atom.source, Applied) else ():
                    yield from visit(operand)
                yield atom

    return (atom for count in counts for atom in visit(count))


def leaves(counts: Iterable[Count]) -> tuple[Value, ...]:
    """The values that they are computed from."""
    return tuple(dict.fromkeys(x.source.value for x in _atoms(counts) if isinstance(x.source, Element)))


def computed(counts: tuple[Count, ...], arrays: Mapping[Value, Array]) -> list[Array]:
    found: dict[Atom, Array] = {}

    def total(count: Count) -> Array:
        terms = [found[atom] if n == 1 else found[atom] * n for atom, n in count.terms.items()]
        if count.constant != 0 or not terms:
            terms.append(jnp.asarray(count.constant).astype(np.int64))
        return sum(terms[1:], terms[0])

    for atom in _atoms(counts):
        if isinstance(source := atom.source, Element):
            found[atom] = jnp.ravel(arrays[source.value])[source.place].astype(np.int64)
        else:
            found[atom] = source.function(*map(total, source.operands))
    return [*map(total, counts)]
