"""Chooses how each part of a step runs, and says why.

Every choice is a pure function of counts and sizes. None reads the clock or a cache, so a seeded program
takes the same path, and gives the same bits, at every start.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import NamedTuple

from graphkit.compiler.cost import Work
from graphkit.compiler.ir import Function, Node, Value
from graphkit.compiler.primitives import WHILE
from graphkit.graph.registry import Runs

# Light work takes about 0.1 s to compile and saves well under a millisecond a run. A script's one-off runs
# stay below this count, and a loop's pass it early.
_LIGHT_RUNS = 16
_SHAPES_BEFORE_SPLIT = 3  # A full batch, a last batch and a test batch are each compiled whole.
_PAYBACK = 3  # A set of shapes is compiled whole once its split runs have cost this many compiles.
_LEAST_SPLIT_RUNS = 12  # However dear those are: shapes that come by chance rarely come this often.
# Seconds on two AMD EPYC cores. Only their ratios matter.
_PER_COMPILE, _PER_COMPILED_NODE = 0.1, 1e-3
_PER_HOST_NODE, _PER_HOST_ELEMENT, _PER_HOST_MULTIPLY_ADD = 6e-6, 1e-9, 3e-11

_MOST_FLAGS = 2  # Each doubles the programs that a step may need.

_LEAST_CAPACITY = 16
_MOST_SPARE = 8  # A capacity of more than this many times the trip count is not used again.
_MOST_PADDED_PROGRAMS = 6

_CHEAP_BYTES = 1 << 26  # Copying this much takes about a hundredth of a small compile.


class Way(enum.Enum):
    COMPILED = "compiled whole"
    PADDED = "compiled once for many trip counts"
    SPLIT = "split between XLA and the host"
    HOST = "op by op"


class Decision(NamedTuple):
    way: Way
    reason: str

    def __str__(self) -> str:
        return f"{self.way.value}, as {self.reason}"


@dataclass(frozen=True)
class Conditions:
    """What holds for all the work of a session, or of its input pipelines."""

    engine: str = "auto"  # One of `settings.ENGINES`.
    is_input: bool = False
    is_data_parallel: bool = False
    processes: int = 1
    is_forked: bool = False  # From a process that may have started XLA's threads.


@dataclass
class History:
    """What one segment has met so far."""

    compiles: int = 0  # Sets of shapes that it has run whole, wherever the program came from.
    has_repeated: bool = False  # Whether any of those has come again.
    has_split: bool = False


def host_only(conditions: Conditions) -> Decision | None:
    """Whether all that has a reference kernel runs op by op, whatever it is."""
    if conditions.is_forked:
        return Decision(Way.HOST, "XLA does not survive a fork")
    if conditions.is_input:
        return Decision(
            Way.HOST, "input varies in shape, and a compiled call would wait for the step it feeds"
        )
    return Decision(Way.HOST, "the engine is numpy") if conditions.engine == "numpy" else None


def is_input(function: Function) -> bool:
    """Whether this is a queue runner's run, which prepares one element and has no product or convolution."""
    ops = [node.op for node in function.walk()]
    return not function.results and any(op.enqueues for op in ops) and not any(op.cost for op in ops)


def _trains(node: Node) -> bool:
    updates = node.writes_variables and not node.regions and not node.op.overwrites
    return updates and node.inputs[0].dtype.is_floating


def trained_by(function: Function) -> list[str]:
    """The variables that later programs should not prepare, as the next training step would undo that."""
    return [node.inputs[0].name for node in function.walk() if _trains(node)]


def heavy_node(function: Function) -> Node | None:
    """A node for whose sake a segment is compiled from its first run."""

    def is_heavy(node: Node) -> bool:
        return _trains(node) or node.op is WHILE or node.op.cost is not None or node.runs is Runs.XLA

    return next(filter(is_heavy, function.walk()), None)


def is_sharded(conditions: Conditions, has_variables: bool, heavy: Node | None) -> bool:
    """Whether a segment runs on all devices. Work without variables must not meet the other processes."""
    worth_it = (heavy is not None or conditions.engine != "auto") and conditions.processes == 1
    return conditions.is_data_parallel and (has_variables or worth_it)


def calls_native(platform: str, is_sharded: bool) -> bool:
    """Whether a program may call the native kernels. XLA cannot share such a call among devices."""
    return platform == "cpu" and not is_sharded


def flags_to_fix(conditions: Conditions, heavy: Node | None, flags: list[Value]) -> list[Value]:
    """The flags whose values choose a program. In several processes, those could choose different ones."""
    return flags if heavy is not None and len(flags) <= _MOST_FLAGS and conditions.processes == 1 else []


def looks_ahead(conditions: Conditions, history: History) -> bool:
    """Whether what varies should be learned from each new signature, and not only from those compiled."""
    return conditions.engine == "split" and history.compiles > 0


def needs_variation(conditions: Conditions, history: History) -> bool:
    """Whether `for_segment` should be told which part of the segment sees changing shapes."""
    if looks_ahead(conditions, history):
        return True
    # Shapes that changed at each of the first runs will go on changing.
    patience = (
        _SHAPES_BEFORE_SPLIT if history.has_repeated and not history.has_split else _SHAPES_BEFORE_SPLIT - 1
    )
    return conditions.engine == "auto" and not conditions.is_data_parallel and history.compiles >= patience


def for_segment(
    conditions: Conditions,
    heavy: Node | None,
    history: History,
    runs: int,
    size: int,
    varying: Work | None = None,
    obstacle: str | None = None,
) -> Decision:
    """How to run a segment of `size` nodes at shapes for which it has no program, and has had `runs` runs.

    varying: the work of the nodes whose shapes have changed, if `needs_variation` and there are any.
    obstacle: why XLA cannot take the whole segment at these shapes, if it cannot.
    """
    if conditions.engine == "auto" and heavy is None:
        if conditions.processes > 1:
            return Decision(Way.HOST, "it is light, and one process may be running it alone")
        if runs < _LIGHT_RUNS:
            return Decision(Way.HOST, f"it is light, and its shapes have not come {_LIGHT_RUNS} times")
        if history.compiles >= _SHAPES_BEFORE_SPLIT:
            return Decision(Way.HOST, "it is light, and its shapes keep changing")
    if obstacle is not None:
        return Decision(Way.SPLIT, obstacle)
    if varying is not None:
        if conditions.engine == "split" or runs < _runs_to_repay(size, varying):
            return Decision(Way.SPLIT, "its shapes keep changing, and these have not repaid a compile")
        return Decision(Way.COMPILED, f"these shapes have come {runs} times")
    if conditions.engine != "auto":
        return Decision(Way.COMPILED, f"the engine is {conditions.engine}")
    if heavy is None:
        return Decision(Way.COMPILED, f"its shapes have come {_LIGHT_RUNS} times")
    return Decision(Way.COMPILED, f"it holds {heavy.op.name} '{heavy.origin.name}'")


def _runs_to_repay(size: int, varying: Work) -> float:
    compiling = _PER_COMPILE + size * _PER_COMPILED_NODE
    running = (
        max(varying.nodes, 1) * _PER_HOST_NODE
        + varying.elements * _PER_HOST_ELEMENT
        + varying.multiply_adds * _PER_HOST_MULTIPLY_ADD
    )
    return max(_LEAST_SPLIT_RUNS, _PAYBACK * compiling / running)


def may_pad(conditions: Conditions) -> bool:
    """Whether a loop that is left to the host may be compiled with spare capacity instead."""
    return conditions.engine in ("auto", "split") and not (
        host_only(conditions) or conditions.is_data_parallel
    )


def capacity(needed: int, last: int) -> int:
    """The length for a padded loop's lists. Steps of four keep the number of programs small."""
    if needed <= last <= _MOST_SPARE * needed:
        return last
    found = _LEAST_CAPACITY
    while found < needed:
        found *= 4
    return found


def for_loop(programs: int, only_length_changed: bool) -> Decision:
    """How to run a counted loop that has `programs` padded programs, none of them for these shapes."""
    if not only_length_changed:
        return Decision(Way.HOST, "more than its trip count changes")
    if programs >= _MOST_PADDED_PROGRAMS:
        return Decision(Way.HOST, f"it has been compiled {programs} times")
    return Decision(Way.PADDED, "only its trip count changes")


def may_exhaust_memory(peak_bytes: int) -> bool:
    """Whether a program is large enough that each call should first ask if its memory is there."""
    return peak_bytes > _CHEAP_BYTES


def keeps_old_values(is_first_call: bool, variable_bytes: int, has_room: bool) -> bool:
    """Whether a call that would update variables in place works on copies, so that it can be undone."""
    return not has_room or (is_first_call and variable_bytes <= _CHEAP_BYTES)
