"""Several nodes as the list of steps that one native kernel runs, and the ops that hold such a list."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from graphkit.compiler.ir import Node
from graphkit.graph.registry import Array, OpDef, Sizes
from graphkit.ops import rules

OPERATIONS = ("Add", "Sub", "Mul", "Div", "MulNoNan", "Sqrt", "Rsqrt", "Neg", "Sum")
MOST_VALUES = 96
Step = Callable[..., int]
"""`step(operation, *operands)` adds a step, and gives the number of its result."""


class Formula(NamedTuple):
    """Values are numbered: the node's inputs, and then the result of each step."""

    steps: tuple[tuple[str, int, int], ...]  # One of OPERATIONS, and its operands.
    results: tuple[int, ...]

    def __repr__(self) -> str:
        return " ".join(operation for operation, _, _ in self.steps)

    @property
    def code(self) -> list[int]:
        """The parameters that `read_steps` takes."""
        return [len(self.steps), *(n for name, a, b in self.steps for n in (OPERATIONS.index(name), a, b))]


def _plain(operation: str) -> Callable[..., int]:
    return lambda step, *operands: step(operation, *operands)


def _square(step: Step, x: int) -> int:
    return step("Mul", x, x)


ELEMENTWISE: dict[str, Callable[..., int]] = {
    **{name: _plain(name) for name in ("Add", "Sub", "Mul", "MulNoNan", "Sqrt", "Rsqrt", "Neg")},
    **{
        "AddV2": _plain("Add"),
        "RealDiv": _plain("Div"),
        "AssignAdd": _plain("Add"),
        "AssignSub": _plain("Sub"),
    },
    **dict.fromkeys(("Identity", "StopGradient", "Assign"), lambda step, *operands: operands[-1]),
    "Square": _square,
    "SquaredDifference": lambda step, x, y: _square(step, step("Sub", x, y)),
    "AddN": lambda step, *terms: functools.reduce(functools.partial(step, "Add"), terms),
}
"""For each op that a formula can hold, a function of `step` and of its operands' numbers."""


class Builder:
    """`numbers` has the number of each input and each node's output, under any key."""

    def __init__(self, inputs: Sequence[Hashable]) -> None:
        self.numbers = {key: i for i, key in enumerate(inputs)}
        self._inputs = len(inputs)
        self._steps: list[tuple[str, int, int]] = []

    def step(self, operation: str, *operands: int) -> int:
        self._steps.append((operation, operands[0], operands[-1]))
        return self._inputs + len(self._steps) - 1

    def elementwise(self, node: Node, operands: Sequence[Hashable]) -> int:
        return ELEMENTWISE[node.op.name](self.step, *(self.numbers[key] for key in operands))

    def formula(self, results: Sequence[Hashable]) -> Formula | None:
        """None if it is too long for the kernels."""
        if max(self._inputs + len(self._steps), len(results)) > MOST_VALUES:
            return None
        return Formula(tuple(self._steps), tuple(self.numbers[key] for key in results))


def _update(xp: Any, *inputs: Array, formula: Formula, arrays: int, scalars: int) -> Sequence[Array]:
    count = len(formula.results)
    parameters = inputs[0].size, arrays, scalars, *formula.code, count, *formula.results
    awaited = [x.ravel()[:1] for x in inputs[arrays + scalars :]]  # So that the rest of it can be freed.
    given = [xp.asarray(xp.ok), *inputs[: arrays + scalars], *awaited]
    return xp.call_native("update", given, [inputs[0].shape] * count, parameters, range(1, 1 + count))


def _rows(
    xp: Any,
    *inputs: Array,
    formula: Formula,
    matrix: Sizes,
    varies: Sequence[tuple[bool, bool]],
    shapes: Sequence[Sizes],
) -> Sequence[Array]:
    given, wide = varies[: len(inputs)], [across for _, across in varies[len(inputs) :]]
    results = [number for pair in zip(wide, formula.results) for number in pair]
    parameters = (
        *matrix,
        len(given),
        *(flag for pair in given for flag in pair),
        *formula.code,
        len(wide),
        *results,
    )
    return xp.call_native("rows", inputs, shapes, parameters)


UPDATE = OpDef("Update", _update, rules.no_outputs, cost=rules.unknown_cost)
"""Gives the new values of some variables, or the old ones if a check has failed. It takes those variables and
other `arrays`, then `scalars`, and then whatever it only waits for."""
ROWS = OpDef("Rows", _rows, rules.no_outputs, cost=rules.unknown_cost)
"""A formula over a `matrix`. `varies` says of each input and output whether it does down and across that."""
