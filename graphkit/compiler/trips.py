"""Reads a loop's trip count, or a bound on it, off its condition."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

from graphkit.compiler.ir import Constant, Function, Node, Value
from graphkit.graph.shapes import at_least

# For `counter OP limit`: the direction in which the counter must move, and whether the limit is included.
_COMPARISONS = {"Less": (1, 0), "LessEqual": (1, 1), "Greater": (-1, 0), "GreaterEqual": (-1, 1)}
_SIGNS = {"Add": 1, "AddV2": 1, "Sub": -1}


class Progression(NamedTuple):
    start: int
    step: int


class Trips(NamedTuple):
    bound: int | None  # The most turns that the loop can take.
    exact: bool  # It takes just as many, and its condition has no effects.


def progression(loop: Node, index: int) -> Progression | None:
    """How one of the carried values moves, if it starts at a known integer and moves in known steps."""
    body = loop.regions["body"]
    start, following = _integer(loop.inputs[index]), source(body.results[index], body)
    if start is None:
        return None
    if following is body.params[index]:
        return Progression(start, 0)
    maker = body.makers.get(following)
    if (
        maker is None
        or maker.op.name not in _SIGNS
        or source(maker.inputs[0], body) is not body.params[index]
    ):
        return None
    step = _integer(source(maker.inputs[1], body))
    return None if not isinstance(step, int) else Progression(start, _SIGNS[maker.op.name] * step)


def course_in(loop: Node, value: Value) -> Progression | None:
    """How a value of the body moves, if it is a sum of counters and constants."""
    body = loop.regions["body"]
    value = source(value, body)
    if value in body.params:
        return progression(loop, body.params.index(value))
    if (fixed := _integer(value)) is not None:
        return Progression(fixed, 0)
    if (maker := body.makers.get(value)) is None or maker.op.name not in _SIGNS:
        return None
    sign, (x, y) = _SIGNS[maker.op.name], (course_in(loop, term) for term in maker.inputs)
    return x and y and Progression(x.start + sign * y.start, x.step + sign * y.step)


def trips(loop: Node) -> Trips:
    """In an export, a start, a limit and so the bound may be symbols."""
    cond = loop.regions["cond"]

    def course(value: Value) -> Progression | None:
        if value in cond.params:
            return progression(loop, cond.params.index(value))
        fixed = _integer(value)
        return None if fixed is None else Progression(fixed, 0)

    def turns(test: Node | None) -> int | None:
        if test is None or test.op.name not in _COMPARISONS:
            return None
        direction, inclusive = _COMPARISONS[test.op.name]
        counter, limit = (course(source(value, cond)) for value in test.inputs)
        if counter is None or limit is None or (speed := direction * (counter.step - limit.step)) <= 0:
            return None
        return at_least(-(-(direction * (limit.start - counter.start) + inclusive) // speed), 0)

    found = [turns(test) for test in _conjuncts(cond.results[0], cond)]
    bounds = [bound for bound in found if bound is not None]
    is_quiet = all(node.is_pure for node in cond.nodes)
    least = functools.reduce(lambda a, b: -at_least(-a, -b), bounds) if bounds else None
    return Trips(least, is_quiet and len(bounds) == len(found))


def _integer(value: Value) -> int | None:
    array = value.array if isinstance(value, Constant) else None
    return array.item() if array is not None and array.size == 1 and value.dtype.is_integer else None


def source(value: Value, region: Function) -> Value:
    while (maker := region.makers.get(value)) is not None and maker.op.name == "Identity":
        value = maker.inputs[0]
    return value


def _conjuncts(value: Value, cond: Function) -> Iterator[Node | None]:
    maker = cond.makers.get(source(value, cond))
    if maker is not None and maker.op.name == "LogicalAnd":
        for part in maker.inputs:
            yield from _conjuncts(part, cond)
    else:
        yield maker
