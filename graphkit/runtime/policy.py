"""Chooses how each part of a step runs, and says why.

Every choice is a pure function of counts and sizes. None reads the clock or a cache, so a seeded program
takes the same path, and gives the same bits, at every start.
"""

from __future__ import annotations

import enum
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphkit.compiler.ir import Cell, Function, Node, Value
from graphkit.compiler.primitives import WHILE
from graphkit.graph.registry import Bilinear, OpDef, Runs

# Seconds on two x86-64 cores. Only their ratios matter.
_PER_COMPILE, _PER_COMPILED_NODE = 1.0, 3e-3  # The first includes the import of JAX.
PER_COMPILED_CALL = 30e-6
_PER_INSTRUCTION, _PER_ELEMENT, _PER_MULTIPLY_ADD = 0.15e-6, 2e-10, 1e-11  # In the executor.
_PER_PYTHON_NODE, _PER_PYTHON_ELEMENT = 7e-6, 3e-9
_COMPILED_LOSS = 0.1  # Large ops take about this much longer in a compiled step than in the executor.
_AHEAD = 0.7  # XLA starts to compile when runs have repaid this share of its time.

# Light work takes about 0.1 s to compile and saves well under a millisecond a run. A script's one-off runs
# stay below this count, and a loop's pass it early.
_LIGHT_RUNS = 16
_PADDED_RUNS = 64  # Shapes that come by chance rarely come this often.
_MOST_PROGRAMS = 4  # For single sets of shapes. Each must also have had this share of the runs.
_KEPT_PROGRAMS = 32
_CALLS_BEFORE_CAPTURE = 256  # Short scripts stay below it, and the end of a process waits for a compile.
_MOST_FLAGS = 2  # Each doubles the programs that a step may need.

_LEAST_CAPACITY = 8
_MOST_SPARE = 6  # A program with more than this many times the real elements gets a smaller one beside it.
_FREE_SPARE = 1 << 26  # Elements in all of a program's values, which take an H100 about 0.2 ms.
_FREE_SPARE_SENT = 1 << 14  # Those of them that the host fills and sends.
_MOST_PADDED_PROGRAMS = 6  # From then on capacities only grow.

_SHORT_TRACE, _LONGEST_TRACE = 256, 16384  # Calls.
_BYTES_PER_CALL = 1 << 17  # A trace keeps its inputs, so this many count as one call.
_CALLS_PER_RUN = 2048
_MOST_SURPRISES = 2  # Each is a scalar that changes after all, and costs a new plan.
_FEW_ELEMENTS = 1 << 16

_FEW_BYTES = 1 << 16  # They cross the bus in about the time that a call takes.
_CHEAP_BYTES = 1 << 26  # Copying this much takes about a hundredth of a small compile.


class Way(enum.Enum):
    COMPILED = "compiled whole"
    PADDED = "compiled once for many shapes"
    SPLIT = "split between XLA and the host"
    HOST = "op by op"


class Decision(NamedTuple):
    way: Way
    reason: str

    def __str__(self) -> str:
        return f"{self.way.value}, as {self.reason}"


PADDED = Decision(Way.PADDED, "its shapes have changed")
BESIDE_OPERANDS = Decision(Way.COMPILED, "its large operands are on the device")
BETWEEN_HOST_STEPS = Decision(Way.HOST, "it is light work beside host steps")
_HAS_NOT_REPAID = Decision(Way.HOST, "its runs at these shapes have not repaid a compile")


@dataclass(frozen=True)
class Conditions:
    """What holds for all the work of a session, or of one of its runs."""

    engine: str = "auto"  # One of `settings.ENGINES`.
    is_data_parallel: bool = False
    processes: int = 1
    has_executor: bool = False
    is_on_cpu: bool = True
    is_forked: bool = False  # From a process that may have started XLA's threads.
    is_input: bool = False
    trains: bool = False
    is_eager: bool = False  # Results stay on the device until the program asks for them.


@dataclass
class Tally:
    """The runs of one segment at a signature that has no program of its own."""

    runs: int = 0
    saving: float = 0.0  # The seconds that such a program would have saved them, by an estimate.


@dataclass
class History:
    """What one segment has met so far."""

    runs: int = 0  # Of all signatures that had no program of their own.
    compiles: int = 0  # Signatures that it has run whole, wherever the program came from.


# The host


def host_only(conditions: Conditions) -> Decision | None:
    """Whether all that has a reference kernel runs op by op, whatever it is."""
    if conditions.is_forked:
        return Decision(Way.HOST, "XLA does not survive a fork")
    if conditions.is_input:
        return Decision(
            Way.HOST, "input varies in shape, and a compiled call would wait for the step it feeds"
        )
    return Decision(Way.HOST, "the engine is numpy") if conditions.engine == "numpy" else None


def starts_op_by_op(conditions: Conditions) -> bool:
    """Whether the executor is about as quick as a compiled program, so that no run need wait for one."""
    is_plain = conditions.is_on_cpu and not conditions.is_data_parallel
    return conditions.has_executor and is_plain and conditions.engine in ("auto", "native")


def uses_executor(conditions: Conditions, is_all_on_host: bool) -> bool:
    """Whether it runs a program's host nodes. It would fetch arrays that a device's segments only pass on."""
    return starts_op_by_op(conditions) or (conditions.has_executor and is_all_on_host)


def never_compiles(segment: Function, steps: int) -> bool:
    """Whether a segment of a program of so many steps is left to the executor for good."""
    return steps > 1 and heavy_node(segment) is None


def threads(conditions: Conditions) -> int:
    """How many share one op of the executor; 0 for all cores. Input has threads of its own."""
    return int(conditions.is_input)


def weights_to_prepare(conditions: Conditions, read: Iterable[Cell], trained: Container[str]) -> list[Cell]:
    """A run that trains nothing prepares all, so it gives the same bits before a save and after a restore."""
    return [cell for cell in read if not conditions.trains or cell.name not in trained]


def is_input(function: Function) -> bool:
    """Whether this is a queue runner's run, which prepares one element and has no product or convolution."""
    ops = [node.op for node in function.walk()]
    return not function.results and any(op.enqueues for op in ops) and not any(op.cost for op in ops)


# Eager execution


def runs_at_once(op: OpDef, elements: int, gives_floats: bool) -> bool:
    """Whether the host runs an op whose inputs it has, in place of recording it.

    Sizes, indices and labels so stay at hand, for checks and for Python's control flow. A slice of the data
    at another offset in each step would otherwise make each step a new trace.
    """
    return (op.moves_data and 0 not in op.static) or (not gives_floats and elements <= _FEW_ELEMENTS)


def ends_trace(calls: int, input_bytes: int, starts_again: bool, is_taped: bool) -> bool:
    """Whether a trace runs before the next call, although nothing needs a value.

    A long one is cut where its first call comes again, so that the pieces of a loop are alike.
    """
    length = calls + input_bytes // _BYTES_PER_CALL
    return length >= (_SHORT_TRACE if starts_again and not is_taped else _LONGEST_TRACE)


def plans_trace(conditions: Conditions, runs: int, calls: int, multiply_adds: int, is_function: bool) -> bool:
    """Whether a trace goes through the compiler. That takes as long as several runs of one call at a time.

    Traces of unrolled sequences are long and of many lengths, so they must come more often.
    """
    if is_function or conditions.engine in ("always", "xla", "padded"):
        return True
    return runs > 1 + calls // _CALLS_PER_RUN or multiply_adds * _PER_MULTIPLY_ADD > _PER_COMPILE


def holds_literals(runs: int, surprises: int) -> bool:
    """Whether a trace's plan has the scalars that have not changed so far as constants."""
    return runs > 1 and surprises < _MOST_SURPRISES


# Compiling


def _trains(node: Node) -> bool:
    updates = node.writes_variables and not node.regions and not node.op.overwrites
    return updates and node.inputs[0].dtype.is_floating


def trained_by(function: Function) -> list[str]:
    """The variables that later programs should not prepare, as the next training step would undo that."""
    return [node.inputs[0].name for node in function.walk() if _trains(node)]


def _is_heavy(node: Node) -> bool:
    return _trains(node) or node.op is WHILE or node.op.cost is not None or node.runs is Runs.XLA


def heavy_node(function: Function) -> Node | None:
    """A node for whose sake a segment belongs on the device."""
    return next(filter(_is_heavy, function.walk()), None)


def _compiles_light_work(conditions: Conditions) -> bool:
    return conditions.engine in ("xla", "padded")


def is_sharded(conditions: Conditions, has_variables: bool, heavy: Node | None) -> bool:
    """Whether a segment runs on all devices. Work without variables must not meet the other processes."""
    worth_it = (heavy is not None or _compiles_light_work(conditions)) and conditions.processes == 1
    return conditions.is_data_parallel and (has_variables or worth_it)


def calls_native(platform: str, is_sharded: bool) -> bool:
    """Whether a program may call the native kernels. XLA cannot share such a call among devices."""
    return platform == "cpu" and not is_sharded


def flags_to_fix(conditions: Conditions, heavy: Node | None, flags: list[Value]) -> list[Value]:
    """The flags whose values choose a program. In several processes, those could choose different ones."""
    return flags if heavy is not None and len(flags) <= _MOST_FLAGS and conditions.processes == 1 else []


def runs_ahead(conditions: Conditions, function: Function) -> bool:
    """Whether a run may return while the device still works on a segment, unless that has checks."""
    is_awaited = bool(function.results) and not conditions.is_eager
    return not conditions.is_on_cpu and not is_awaited and any(c.is_variable for c in function.writes)


def tunes_products(trained: Collection[str], is_padded: bool) -> bool:
    """Whether XLA writes and times kernels for a GPU's matrix products, which about doubles a compile.

    That speeds up the small products of a session that only serves. Training gains little or loses.
    """
    return not trained and not is_padded


def calls_before_capture(platform: str, is_on_one_device: bool, calls_python: bool) -> int | None:
    """How often a program is called before it is compiled again as one CUDA graph. None for never."""
    return _CALLS_BEFORE_CAPTURE if platform == "cuda" and is_on_one_device and not calls_python else None


def room_for_capture(peak_bytes: int, variable_bytes: int) -> int:
    """The free memory that its trial needs. A step that fills the GPU is not held up by launches anyway."""
    return 3 * (peak_bytes + variable_bytes)


def programs_to_keep(conditions: Conditions) -> int:
    """For one segment. A GPU has no other way to run a set of shapes that cannot be padded."""
    return _KEPT_PROGRAMS if conditions.is_on_cpu else 8 * _KEPT_PROGRAMS


def stays_on_device(conditions: Conditions, history: History, bytes_there: int) -> bool:
    """Whether light work is compiled for the sake of its operands. Once, fetching them is quicker."""
    is_repeated = history.runs + history.compiles > 0
    return not conditions.is_on_cpu and conditions.processes == 1 and is_repeated and bytes_there > _FEW_BYTES


def may_split_off(conditions: Conditions, nodes: Iterable[Node]) -> bool:
    """Whether the host may run nodes that cannot be padded, or each set of shapes must be compiled."""
    needs_device = lambda node: any(c.is_variable for c in node.cells) or any(map(_is_heavy, node.walk()))
    return conditions.is_on_cpu or not any(map(needs_device, nodes))


def saving_in_executor(instructions: float, elements: float, multiply_adds: float) -> float:
    """The seconds by which a compiled program would shorten some of the executor's work."""
    kernels = elements * _PER_ELEMENT + multiply_adds * _PER_MULTIPLY_ADD
    return instructions * _PER_INSTRUCTION - _COMPILED_LOSS * kernels


def saving_in_python(node: Node, elements: int) -> float:
    """The same for a node that it leaves to NumPy, which is quick at elementwise work and matrix products."""
    is_product = node.op.bilinear is Bilinear.PRODUCT
    is_quick = (node.op.elementwise or is_product) and node.outputs[0].dtype.size > 2
    return _PER_PYTHON_NODE + (0 if is_quick else elements * _PER_PYTHON_ELEMENT)


def _deserves_a_program(history: History, tally: Tally) -> bool:
    return history.compiles < _MOST_PROGRAMS and tally.runs * _MOST_PROGRAMS >= history.runs


def _compile_time(size: int) -> float:
    return _PER_COMPILE + size * _PER_COMPILED_NODE


def compiles_ahead(conditions: Conditions, history: History, tally: Tally, size: int) -> bool:
    """Whether a signature will soon have repaid a compile, which can then overlap with its runs."""
    is_near = tally.saving >= _AHEAD * _compile_time(size) and conditions.engine == "auto"
    return is_near and starts_op_by_op(conditions) and _deserves_a_program(history, tally)


def before_compiling(
    conditions: Conditions, heavy: Node | None, history: History, tally: Tally, size: int
) -> Decision | None:
    """Why a segment of `size` nodes still runs op by op at a signature, if it does."""
    if starts_op_by_op(conditions):
        if conditions.engine == "native":
            return Decision(Way.HOST, "compiling is turned off")
        if tally.saving < _compile_time(size):
            return _HAS_NOT_REPAID
    elif heavy is not None or _compiles_light_work(conditions):
        return None
    elif conditions.engine == "native":
        return Decision(Way.HOST, "it is light, and compiling is turned off")
    elif conditions.processes > 1:
        return Decision(Way.HOST, "it is light, and one process may be running it alone")
    elif tally.runs < _LIGHT_RUNS:
        return Decision(Way.HOST, f"it is light, and its shapes have not come {_LIGHT_RUNS} times")
    return None if _deserves_a_program(history, tally) else Decision(Way.HOST, "its shapes keep changing")


def compiling(conditions: Conditions, heavy: Node | None, tally: Tally) -> Decision:
    """Why a segment is compiled whole for a signature."""
    if tally.runs:
        return Decision(Way.COMPILED, f"these shapes have come {tally.runs} times")
    if heavy is None or _compiles_light_work(conditions):
        return Decision(Way.COMPILED, f"the engine is {conditions.engine}")
    return Decision(Way.COMPILED, f"it holds {heavy.op.name} '{heavy.origin.name}'")


# Padding


def pads(conditions: Conditions, history: History, tally: Tally) -> bool:
    """Whether a signature that XLA is to run shares a padded program, if it can."""
    if conditions.engine in ("always", "xla") or conditions.is_data_parallel or not history.compiles:
        return False
    if conditions.engine == "native" and not starts_op_by_op(conditions):
        return True  # Only what cannot run otherwise is compiled.
    is_steady = tally.runs >= (1 if starts_op_by_op(conditions) else _PADDED_RUNS)
    return not (is_steady and _deserves_a_program(history, tally))


def is_spare_free(conditions: Conditions, in_all: int, in_feeds: int) -> bool:
    """Whether so many spare elements cost next to nothing, as a GPU does not notice small arrays."""
    return not conditions.is_on_cpu and in_all <= _FREE_SPARE and in_feeds <= _FREE_SPARE_SENT


def reuses_padding(programs: int, elements: int, needed: int) -> bool:
    """Whether the smallest of so many padded programs that has room for a run is small enough."""
    return programs >= _MOST_PADDED_PROGRAMS or elements <= _MOST_SPARE * needed


def ample_capacities(room: np.ndarray, earlier: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Capacities that would save later compiles, if their spare room is free. The largest come first."""
    return [factor * np.max([room, *earlier], axis=0) for factor in (4, 2, 1)]


def capacities(sizes: np.ndarray, earlier: Sequence[np.ndarray]) -> np.ndarray:
    """The room for each size in a new padded program, given that of the earlier ones."""
    room = 1 << np.ceil(np.log2(np.clip(sizes, _LEAST_CAPACITY, 1 << 48))).astype(np.int64)
    return np.max([room, *earlier], axis=0) if len(earlier) >= _MOST_PADDED_PROGRAMS else room


# Memory


def may_exhaust_memory(peak_bytes: int) -> bool:
    """Whether a program is large enough that each call should first ask if its memory is there."""
    return peak_bytes > _CHEAP_BYTES


def keeps_old_values(is_first_call: bool, variable_bytes: int, has_room: bool) -> bool:
    """Whether a call that would update variables in place works on copies, so that it can be undone."""
    return not has_room or (is_first_call and variable_bytes <= _CHEAP_BYTES)
