"""Finds a node's shapes by running its rule with a telling number in the place of each count."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from graphkit.backends.xla.bounds.arithmetic import Shape
from graphkit.backends.xla.bounds.counts import Count
from graphkit.backends.xla.bounds.sizing import Operand, Sizing
from graphkit.backends.xla.symbols import holds_symbols, is_open
from graphkit.compiler.ir import Constant
from graphkit.compiler.kernels import NeedsHost
from graphkit.graph.registry import Spec

_FIRST_PROBES = (100_003, 200_003)
_Numbers = Mapping[Count, int | None]


def _is_number(count: Count) -> bool:
    return not count.varies and not is_open(count.constant)


def _is_plain(x: Operand) -> bool:
    return isinstance(x.value, Constant) and not holds_symbols(x.value.array)


def _inferred(s: Sizing, inputs: Sequence[Operand], numbers: _Numbers) -> list[Spec] | None:
    """None if the rule refuses. A count that has no number is unknown."""

    def number(count: Count) -> int | None:
        return count.constant if _is_number(count) else numbers.get(count)

    def spec(place: int, x: Operand) -> Spec:
        shape = [*map(number, x.shape)]
        if place not in s.node.static_inputs:
            return Spec(x.value.dtype, shape)
        if _is_plain(x):
            return Spec(x.value.dtype, shape, x.constant)
        found = np.array([*map(number, x.elements.flat)], object).reshape(x.elements.shape)
        if None in found.flat:
            return Spec(x.value.dtype, shape, partial=found.tolist())
        return Spec(x.value.dtype, shape, found.astype(x.value.dtype.numpy))

    try:
        return s.node.op.infer([spec(*pair) for pair in enumerate(inputs)], s.node.attrs)
    except (ValueError, TypeError):
        return None


def _tie(s: Sizing, inputs: Sequence[Operand]) -> None:
    """Ties the sizes that the rule wants equal."""
    counts = list(dict.fromkeys(size for x in inputs for size in x.shape))
    for a, b in itertools.permutations(counts, 2):
        places = [(x, axis) for x in inputs for axis, size in enumerate(x.shape) if size in (a, b)]
        if not a.varies or len({x.shape[axis] for x, axis in places}) < 2:
            continue
        other = b.constant if _is_number(b) else _FIRST_PROBES[1]
        if _inferred(s, inputs, {a: _FIRST_PROBES[0], b: other}) is None:
            if _inferred(s, inputs, {a: other, b: other}) is not None:
                s.tie(places)


def probed(s: Sizing, *inputs: Operand) -> list[Shape]:
    def attempt(first: int) -> tuple[list[Spec] | None, dict[int, Count]]:
        statics = (inputs[i].elements.flat for i in s.node.static_inputs if not _is_plain(inputs[i]))
        counts = dict.fromkeys(itertools.chain(*(x.shape for x in inputs), *statics))
        probes = dict(zip(itertools.count(first, 6), itertools.filterfalse(_is_number, counts)))
        return _inferred(s, inputs, {count: number for number, count in probes.items()}), probes

    if attempt(_FIRST_PROBES[0])[0] is None:
        _tie(s, inputs)
    (some, probes), (others, other_probes) = map(attempt, _FIRST_PROBES)

    def count(a: int | None, b: int | None) -> Count:
        if a is not None and a == b:
            return Count(a)
        if a not in probes or b not in other_probes or probes[a] != other_probes[b]:
            raise NeedsHost("it computes with a size that depends on data")
        return probes[a]

    if some is None or others is None or any(spec.shape is None for spec in some):
        raise NeedsHost("its shapes depend on data")
    return [tuple(map(count, a.shape or (), b.shape or ())) for a, b in zip(some, others)]
