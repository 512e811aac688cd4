"""A stretch of instructions that XLA can run, and the choice of how to run it at each set of shapes."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import Any

import numpy as np

from graphkit.compiler.blocks import Block, Instruction
from graphkit.graph import errors
from graphkit.graph.registry import Runs
from graphkit.graph.tensor import Tensor
from graphkit.ops.lists import Items
from graphkit.runtime import cluster, profile
from graphkit.runtime.context import Context, Env
from graphkit.runtime.host import Untaken

_LIGHT_RUNS = 16  # Light work is compiled once the same shapes have come this often.
_SHAPES_BEFORE_CUT = 3  # A full batch, a last batch and a test batch are each compiled whole.
_PAYBACK = 3.0  # Shapes are compiled whole once their cut runs have taken this many compile times.
_SHAPES_BEFORE_WARNING = 12
_MOST_PROGRAMS = 32
_MOST_TALLIES = 4096


def _is_heavy(instruction: Instruction) -> bool:
    """Whether a segment that holds this is compiled from its first run, and so always gives the same bits."""
    op = instruction.op
    if op.op_def.cost or instruction.runs is Runs.XLA or op.type == "While":
        return True
    return instruction.target is not None and op.type != "Assign" and instruction.target.dtype.is_floating


class Segment:
    def __init__(self, context: Context, instructions: list[Instruction], wanted: Collection[Tensor]) -> None:
        self.context = context
        self.instructions = instructions
        made = {tensor: None for instruction in instructions for tensor in instruction.results}
        self.reads: dict[Any, None] = {}  # What is read from the store: not what an assign has just replaced.
        self.writes: dict[Any, None] = {}
        for instruction in instructions:
            self.reads.update({key: None for key in instruction.reads if key not in self.writes})
            self.writes.update(instruction.writes)
        self.constants = {
            t: value for instruction in instructions for t, value in instruction.constants.items()
        }
        inner = made | self.reads | self.writes | self.constants
        self.inputs = list(
            {t: None for instruction in instructions for t in instruction.uses if t not in inner}
        )
        self.outputs = [tensor for tensor in made if tensor in wanted]
        static = {tensor: None for instruction in instructions for tensor in instruction.static}
        self.static_constants = static.keys() & self.constants.keys()
        self.keyed = [tensor for tensor in static if tensor not in made and tensor not in self.constants]
        self.writes_variables = any(isinstance(key, Tensor) for key in self.writes)
        has_variables = self.writes_variables or any(isinstance(key, Tensor) for key in self.reads)
        self.lock = context.store.lock if has_variables else context.store.stream_lock
        self.compiled: dict[Any, Any] = {}  # Per key, an executable, or a program where XLA refused.
        self._is_light = context.settings.engine == "auto" and not any(
            _is_heavy(inner) for instruction in instructions for inner in instruction.nested()
        )
        self.device = context.devices.of(instructions[0].op)
        # Input threads run without variables, and must not meet the other processes.
        self.is_spread = context.devices.is_spread and (
            has_variables or not (self._is_light or cluster.size > 1)
        )
        self._may_cut = context.settings.engine == "auto" and not self.is_spread
        self._programs: dict[frozenset[Instruction], Any] = {}
        self._tallies: dict[Any, float] = {}
        self._traced_for: dict[Instruction, Any] = {}
        self._varying: set[Instruction] = set()
        self._movable: frozenset[Instruction] = frozenset()  # Those of them that NumPy can run.
        self.placed: list[Any] | None = None  # Large constants on the device, one copy for all shapes.
        self._last_seen: dict[str, str] = {}
        self._has_repeated = False
        self._compiles = 0
        self._compile_seconds = 0.0

    def key(self, env: Env) -> tuple[Any, ...]:
        key = tuple([env[tensor].shape for tensor in self.inputs])
        if self.keyed:
            key += tuple([value.tobytes() for value in self.static_values(env).values()])
        return key

    def run(self, env: Env) -> None:
        key = self.key(env)
        runner = self.compiled.get(key)
        if runner is None:
            self._run_new(env, key)
        else:
            self._has_repeated = True
            runner.run(env)

    def static_values(self, env: Env) -> dict[Tensor, np.ndarray]:
        store = self.context.store
        return {t: store.read(t) if t in self.reads else np.asarray(env[t]) for t in self.keyed}

    def with_host(self, forced: Collection[Instruction]) -> Any:
        """These instructions as a program that gives some of them to the host."""
        key = frozenset(forced)
        if key not in self._programs:
            block = Block(None, self.instructions, list(self.outputs), {}, {}, {})
            self._programs[key] = self.context.program(block, key)
        return self._programs[key]

    def _run_new(self, env: Env, key: Any) -> None:
        if untraceable := {t for t in self.inputs if isinstance(env[t], (Items, Untaken))}:
            self.with_host([i for i in self.instructions if not untraceable.isdisjoint(i.uses)]).run(env)
        elif self._is_light and not self._is_worth_compiling(key):
            self._interpret(env)
        elif self._should_cut(key):
            start, cut = time.perf_counter(), self.with_host(self._movable)
            cut.run(env)
            self._tally(key, min(time.perf_counter() - start, self._compile_seconds / 4))
        else:
            self._compile(env, key)

    def _is_worth_compiling(self, key: Any) -> bool:
        """For light work. Across processes it never is, as one of them may run it alone."""
        return cluster.size == 1 and self._tally(key, 1) > _LIGHT_RUNS and self._compiles < _SHAPES_BEFORE_CUT

    def _interpret(self, env: Env) -> None:
        if self.writes:
            with self.lock:
                self.with_host(self.instructions).run(env)
        else:
            self.with_host(self.instructions).run(env)

    def _tally(self, key: Any, amount: float) -> float:
        if len(self._tallies) >= _MOST_TALLIES:
            self._tallies.clear()
        self._tallies[key] = self._tallies.get(key, 0) + amount
        return self._tallies[key]

    def _should_cut(self, key: Any) -> bool:
        # Shapes that changed at each of the first runs will go on changing.
        patience = _SHAPES_BEFORE_CUT - (not self._has_repeated or bool(self._programs))
        if not self._may_cut or self._compiles < patience or not self._movable:
            return False
        return self._tallies.get(key, 0) < _PAYBACK * self._compile_seconds

    def _compile(self, env: Env, key: Any) -> None:
        from graphkit.compiler.trace import NeedsHost  # These import JAX.
        from graphkit.runtime.executable import Executable

        start = time.perf_counter()
        runner: Any
        try:
            executable = Executable(self, env)
        except NeedsHost as refusal:
            runner = self.with_host([refusal.instruction])
            runner.run(env)
        else:
            executable.run_first(env)
            runner = executable
            profile.note_compile(self._cause(env), time.perf_counter() - start)
            self._note(executable.traced_for, time.perf_counter() - start)
        if len(self.compiled) >= _MOST_PROGRAMS:
            self.compiled.pop(next(iter(self.compiled)), None)
        self.compiled[key] = runner

    def _cause(self, env: Env) -> str:
        """Why this compile was needed."""
        seen = {t.name: f"shape {env[t].shape}" for t in self.inputs}
        seen |= {t.name: f"value {value.tolist()!s:.40}" for t, value in self.static_values(env).items()}
        before, self._last_seen = self._last_seen, seen
        changes = [f"'{name}' has {text}" for name, text in seen.items() if before and before[name] != text]
        last = self.instructions[-1].op
        return f"{len(self.instructions)} nodes up to '{last.name}': {', '.join(changes[:3]) or 'first run'}"

    def _note(self, traced_for: dict[Instruction, Any], seconds: float) -> None:
        """Learn from a compile which instructions see changing shapes."""
        self._compiles += 1
        self._compile_seconds = max(self._compile_seconds, seconds)
        self._varying |= {
            i for i, shapes in traced_for.items() if self._traced_for.setdefault(i, shapes) != shapes
        }
        self._movable = frozenset(i for i in self._varying if i.runs is not Runs.XLA)
        if self._compiles == _SHAPES_BEFORE_WARNING and "recompiling" not in self.context.warned:
            self.context.warned.add("recompiling")
            used = {tensor for instruction in self._varying for tensor in instruction.uses}
            names = ", ".join(f"'{t.name}' ({t.op.source})" for t in self.inputs if t in used)
            errors.warn(
                f"graphkit has compiled one step {self._compiles} times, because the shape or value "
                f"of {names} keeps changing. Padding to a few fixed sizes avoids that."
            )
