"""Nodes that the native executor runs one after another, and what it asks of Python meanwhile."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from graphkit.backends.host.kernel import Datum, Untaken, on_host
from graphkit.backends.native import library
from graphkit.backends.native.executor import formulas, ops, plans
from graphkit.backends.native.executor.program import Assembler
from graphkit.compiler import kernels, pipeline
from graphkit.compiler.ir import Cell, Constant, Function, Node, Value
from graphkit.compiler.passes.thread_state import Interface
from graphkit.compiler.primitives import CHAIN
from graphkit.compiler.staging import flags
from graphkit.graph import dtypes
from graphkit.ops import philox
from graphkit.ops.lists import HostList
from graphkit.runtime import policy, profile
from graphkit.runtime.context import Context
from graphkit.runtime.control_flow import holds
from graphkit.runtime.frame import Frame
from graphkit.runtime.host_step import HostStep
from graphkit.runtime.transaction import Transaction


class Stretch:
    """It has a program for each value of its flags, and none for shapes."""

    def __init__(
        self, context: Context, function: Function, is_final: bool, host_step: Callable[[Node], HostStep]
    ) -> None:
        self.function, self._context, self._is_final, self._host_step = function, context, is_final, host_step
        self._interface = Interface.of(function)
        self.inputs = self._interface.inputs
        chosen = policy.flags_to_fix(
            context.conditions, policy.heavy_node(function), flags(function, self.inputs)
        )
        self._flags = [i for i, value in enumerate(self.inputs) if value in chosen]
        self._threads = policy.threads(context.conditions)
        self._programs: dict[Hashable, _Program] = {}
        self._trained = 0

    def call(self, frame: Frame, args: Sequence[Datum]) -> list[Datum]:
        if self._trained != len(frame.store.trained):
            self._trained = len(frame.store.trained)
            self._programs = {key: p for key, p in self._programs.items() if p.weights == self._weights()}
        key = self._key(args) if self._flags else ()
        program = self._programs.get(key) or self._programs.setdefault(key, self._program(key))
        seconds = [0.0] * len(program.nodes) if profile.times_steps() else []
        results, work = program.run(program.handle, program, frame, tuple(args), self._threads, seconds)
        for node, taken in zip(program.nodes, seconds):
            profile.note_step(node, taken)
        frame.saving += policy.saving_in_executor(*work)
        return results

    def _weights(self) -> list[Cell]:
        """None where an effect could change them during the run."""
        if any(node.has_effects for node in self.function.nodes):
            return []
        return policy.weights_to_prepare(
            self._context.conditions, self._interface.read, self._context.store.trained
        )

    def _key(self, args: Sequence[Datum]) -> tuple[bool | None, ...]:
        return tuple([_truth(args[i]) for i in self._flags])

    def _passes(self, key: Sequence[bool | None]) -> list[pipeline.Pass]:
        known = [(self.inputs[i], truth) for i, truth in zip(self._flags, key) if truth is not None]
        constants = {value: Constant(np.array(truth), dtypes.bool) for value, truth in known}
        abilities = pipeline.Abilities(ops.takes_epilogue, formulas.is_step, library.multiplies_pairs())
        return pipeline.for_executor(abilities, constants, self._weights())

    def rehearse(self, known: Mapping[Value, Datum], observe: pipeline.Observer) -> None:
        """Run the passes alone, given the values of some inputs."""
        key = self._key([known.get(value) for value in self.inputs])
        pipeline.run(self.function, self._passes(key), observe)

    def _program(self, key: Sequence[bool | None]) -> _Program:
        function = pipeline.run(self.function, self._passes(key))
        return _Program(
            self._context, function, self.inputs, self._weights(), self._is_final, self._host_step
        )


def _truth(flag: Datum) -> bool | None:
    return None if flag is None or isinstance(flag, Untaken) or flag.shape else bool(flag)


class _Program:
    """The executor calls the public methods. Most take the frame, and the number of an instruction's node."""

    def __init__(
        self,
        context: Context,
        function: Function,
        inputs: Sequence[Value],
        weights: list[Cell],
        is_final: bool,
        host_step: Callable[[Node], HostStep],
    ) -> None:
        code, module = Assembler(function, inputs, weights, is_final), library.load()
        assert module is not None
        self.weights, self.run = weights, module.run_program
        self.handle = module.build_program(
            self, tuple(code.constants), code.variables, code.registers, code.body
        )
        self.nodes, self._clock, self._host_step = code.nodes, context.clock, host_step
        self._steps: dict[int, HostStep] = {}
        self._writes = any(cell.is_variable for cell in function.writes)

    def _step(self, number: int) -> HostStep:
        node = self.nodes[number]
        step = self._host_step(node.regions["body"].nodes[0] if node.op is CHAIN else node)
        return self._steps.setdefault(number, step)

    def open(self, frame: Frame) -> Transaction:
        """Before the variables are read, so that threads lose no update."""
        if self._writes:
            frame.transaction.open()
        return frame.transaction

    def apply(self, frame: Frame, number: int, args: list[Datum]) -> list[Datum]:
        step = self._steps.get(number) or self._step(number)
        if step.compiles:
            frame.saving += policy.saving_in_python(
                step.node, max([x.size for x in args if type(x) is np.ndarray], default=0)
            )
        return step.call(frame, args)

    def plan(self, frame: Frame, number: int, args: list[Datum]) -> plans.Plan | None:
        step = self._steps.get(number) or self._step(number)
        try:
            call = step.kernel.routine(args)
        except Exception as error:
            raise kernels.blame(error, step.node.origin)  # noqa: B904 `blame` sets the cause.
        return None if call is None else plans.plan(step.node, call, args)

    def reserve(self, frame: Frame, number: int, count: int) -> tuple[int, int, int]:
        """A stream's state, which then moves past `count` numbers."""
        store, (cell,) = frame.store, self.nodes[number].writes
        lock = store.stream_lock(cell.name)
        while not lock.acquire(False):  # For the reason that `once_free` gives.
            time.sleep(1e-4)
        try:
            key, high, low = store.stream(cell).tolist()
            following = key, high, (low + count * philox.RESERVED) % 2**64
            store.streams[cell.name] = np.fromiter(following, np.uint64, 3)
        finally:
            lock.release()
        return key, high, low

    def holds(self, frame: Frame, number: int, args: list[Datum]) -> bool:
        return holds(args[0], self.nodes[number].origin)

    def poll(self, frame: Frame, number: int, args: list[Datum]) -> None:
        self._clock.check()

    @staticmethod
    def adopt(datum: Datum) -> Datum:
        """An array, a tuple for a list, or else the same object."""
        if hasattr(datum, "__array__"):
            return np.asarray(datum)
        items = on_host(datum, dtypes.variant)
        return tuple(items.values) if isinstance(items, HostList) else datum

    as_list = HostList
