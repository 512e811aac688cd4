"""A segment compiled for one set of shapes: a pure function of variables and inputs."""

from __future__ import annotations

import contextlib
import signal
import threading
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import jax

# Its first import outdates every compiled program, and Orbax imports it at the first save.
import jax.experimental.pallas
import numpy as np

from graphkit.backends.xla.namespace import XlaBackend, error_for
from graphkit.compiler import options
from graphkit.compiler.trace import NeedsHost, Tracer
from graphkit.graph import errors
from graphkit.graph.tensor import Operation
from graphkit.runtime.context import UNFINISHED, Env
from graphkit.runtime.placement import Placement, Spread
from graphkit.runtime.store import uninitialized

if TYPE_CHECKING:
    from graphkit.runtime.segment import Segment

_LARGEST_LITERAL = 2048  # Larger constants are arguments, which keeps compiling quick.


@contextlib.contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Hold back Ctrl-C until the block ends."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    caught: list[Any] = []
    signal.signal(signal.SIGINT, lambda *args: caught.append(args))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])


class Executable:
    """Traces when it is made, which may raise NeedsHost, and compiles at its first run."""

    def __init__(
        self, segment: Segment, env: Env, platform: str | None = None, known: Env | None = None
    ) -> None:
        self.store, self.lock, devices = segment.context.store, segment.lock, segment.context.devices
        self.instructions, self.outputs = segment.instructions, segment.outputs
        self._static = segment.static_values(env) | (known or {})
        self.inputs = [tensor for tensor in segment.inputs if tensor not in self._static]

        # Updated variables are donated. Random streams are not, as another thread may be reading them.
        variables = [key for key in segment.reads if not isinstance(key, Operation)]
        self._donated = [key for key in variables if key in segment.writes]
        self._read = [key for key in variables if key not in segment.writes]
        self._assigned = [key for key in segment.writes if key not in segment.reads]
        self._streams = [key for key in segment.reads if isinstance(key, Operation)]
        self._has_variables = bool(variables)
        # The last call's result, which starts with the donated variables.
        self._latest: list[Any] = [((), None)]
        self._read_arrays: list[Any] = []
        self._prepares_inputs = True
        self._gives_array = bool(self.outputs) and self.outputs[0].dtype.kind != "O"
        self._x64 = jax.enable_x64(True)  # Entered under the lock, so one object serves every call.

        self._placement = Placement(devices, segment.device)
        if segment.is_spread:
            self._placement = Spread(devices, [env[tensor] for tensor in self.inputs], len(self._streams))
        self._large = [
            tensor
            for tensor, value in segment.constants.items()
            if value.size > _LARGEST_LITERAL and any(value.strides) and value.dtype != object
            if tensor not in segment.static_constants
        ]
        self._xp = XlaBackend(platform or self._placement.platform)
        self._checks_before: dict[Any, int] = {}
        self.traced_for: dict[Any, Any] = {}
        jit = partial(jax.jit, self._step, donate_argnums=0, **self._placement.jit_options)
        with self.lock, jax.enable_x64(True):
            if segment.placed is None:
                segment.placed = [self._placement.put(segment.constants[tensor]) for tensor in self._large]
            self._constants = segment.placed
            self.traced = jit().trace(*self.arguments([env[tensor] for tensor in self.inputs]))
        # JAX keeps the trace, so the function is not traced again for these options.
        chosen = options.for_platform(self._xp.platform, self.traced.jaxpr)
        self.jitted = jit(compiler_options=chosen)

    def _step(self, donated: list[Any], read: list[Any], inputs: list[Any]) -> tuple[Any, ...]:
        keys = chain(self._donated, self._read, self._large, self.inputs, self._streams)
        values = dict(zip(keys, chain(donated, read, self._placement.receive(inputs)))) | self._static
        self._xp.failure = None
        tracer = Tracer(self._xp, values, self.traced_for)
        tracer.run(self.instructions)
        self._checks_before = tracer.checks_before
        given = [values[key] for key in (*self.outputs, *self._assigned, *self._streams)]
        failure, self._xp.failure = self._xp.failure, None
        return [values[key] for key in self._donated], given, failure

    def arguments(self, inputs: list[Any]) -> tuple[list[Any], list[Any], list[Any]]:
        """The compiled function's arguments, from the values of `inputs`. The caller holds the lock."""
        if self.store.borrower is not self:
            self._borrow()
        inputs = [*inputs, *map(self.store.stream, self._streams)]
        if self._placement.moves:
            inputs = self._placement.deal(inputs)
        return self._latest[0][0], self._read_arrays, inputs

    def _borrow(self) -> None:
        donated = [self._stored(key) for key in self._donated]
        read = [self._stored(key) for key in self._read]
        if self._placement.moves:
            donated, read = self._placement.gather(donated), self._placement.gather(read)
        self._latest[:], self._read_arrays = [(donated, None)], read + self._constants
        self._prepares_inputs = bool(self._streams) or self._placement.moves
        if self._has_variables:
            self.store.borrower = self

    def hand_back(self, values: dict[Any, Any]) -> None:
        values.update(zip(self._donated, self._latest[0][0]))
        self.store.borrower = None
        self._latest[:], self._read_arrays = [((), None)], []

    def _stored(self, variable: Any) -> Any:
        store = self.store
        if not store.has(variable):
            reader = next(instruction for instruction in self.instructions if variable in instruction.reads)
            if reader.blocks:
                raise NeedsHost(reader, f"{variable.op.name} is not initialised yet")
            raise uninitialized(variable, reader.op)
        if variable in store.on_host:
            store.values[variable] = self._placement.put(np.asarray(store.values[variable]))
            store.on_host.discard(variable)
        return store.values[variable]

    def run_first(self, env: Env) -> None:
        """The first call goes through Python inside JAX, where Ctrl-C could lose the donated variables."""
        self.traced = None
        with _interrupt_deferred(), warnings.catch_warnings():
            # A variable that is assigned another shape cannot reuse its buffer, which is no fault.
            warnings.filterwarnings("ignore", "Some donated buffers were not usable")
            self.run(env)

    def run(self, env: Env) -> None:
        env.update(zip(self.outputs, self.call([env[tensor] for tensor in self.inputs], env.get(UNFINISHED))))

    def call(self, inputs: list[Any], unfinished: list[Any] | None = None) -> list[Any]:
        """Gives the values of `outputs`, then others. With `unfinished`, it may leave the wait there."""
        latest = self._latest
        with self.lock, self._x64:
            if self._prepares_inputs or self.store.borrower is not self:
                inputs = self.arguments(inputs)[2]
            try:
                # One step of the interpreter calls and stores, so Ctrl-C cannot come between the two.
                latest[:] = map(self.jitted, (latest[0][0],), (self._read_arrays,), (inputs,))
                updated, given, failure = latest[0]
                latest[0] = updated, None
                if self._streams:
                    self.store.streams.update(zip(self._streams, given[-len(self._streams) :]))
                if unfinished is not None and not updated and not self._assigned:
                    unfinished.append(partial(self._finish, updated, given, failure))
                elif failure is None and self._gives_array and not self._assigned:
                    given[0].block_until_ready()
                else:
                    self._finish(updated, given, failure)
            except jax.errors.JaxRuntimeError as error:
                raise _translated(error) from error
        return given

    def _finish(self, updated: list[Any], given: list[Any], failure: Any) -> None:
        """Wait for the program, after which the user may change a fed array, and raise if a check failed."""
        try:
            if failure is not None:
                failure = np.asanyarray(failure)
            elif self.inputs and (given or updated):
                witness = (given or updated)[0]
                jax.block_until_ready(witness) if isinstance(witness, tuple) else witness.block_until_ready()
        except jax.errors.JaxRuntimeError as error:
            raise _translated(error) from error
        failed = 0 if failure is None else failure[0]
        for key, value in zip(self._assigned, given[len(self.outputs) :]) if self._assigned else ():
            if not failed or failed > self._checks_before[key]:
                self.store.values[key] = value
                self.store.on_host.discard(key)
        if failed:
            raise error_for(failure, self._xp.checks)


def _translated(error: Exception) -> errors.OpError:
    exhausted = "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error)
    return (errors.ResourceExhaustedError if exhausted else errors.InternalError).of(str(error))
