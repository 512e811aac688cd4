"""A segment compiled for one set of shapes: a pure function of variables and inputs."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from graphkit.compiler import options
from graphkit.compiler.trace import NeedsHost, Tracer
from graphkit.compiler.traced import TracedBackend, error_for
from graphkit.ir import errors
from graphkit.ir.tensor import Operation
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

    def __init__(self, segment: Segment, env: Env, platform: str | None = None) -> None:
        self.store, self.lock, devices = segment.context.store, segment.lock, segment.context.devices
        self.instructions, self.outputs = segment.instructions, segment.outputs
        self._static = segment.static_values(env)
        self._inputs = [tensor for tensor in segment.inputs if tensor not in self._static]
        self._placement = Placement(devices, segment.device)
        if segment.is_spread:
            self._placement = Spread(devices, [env[tensor] for tensor in self._inputs])

        # Updated variables are donated. Random streams are not, as another thread may be reading them.
        updated = [key for key in segment.writes if key in segment.reads]
        self._donated = [key for key in updated if not isinstance(key, Operation)]
        self._streams = [key for key in updated if isinstance(key, Operation)]
        self._read = [key for key in segment.reads if key not in segment.writes] + self._streams
        self._assigned = [key for key in segment.writes if key not in segment.reads]
        self._stored = [*self._donated, *self._streams, self]
        self._keys = segment.reads

        self._large = [
            tensor
            for tensor, value in segment.constants.items()
            if value.size > _LARGEST_LITERAL and any(value.strides) and value.dtype != object
            if tensor not in segment.static_constants
        ]
        self._xp = TracedBackend(platform or self._placement.platform)
        self._checks_before: dict[Any, int] = {}
        self.traced_for: dict[Any, Any] = {}
        self.jitted = jax.jit(
            self._step,
            donate_argnums=0,
            compiler_options=options.for_platform(self._xp.platform),
            **self._placement.jit_options,
        )
        with self.lock, jax.enable_x64(True):
            if segment.placed is None:
                segment.placed = [self._placement.put(segment.constants[tensor]) for tensor in self._large]
            self._constants = segment.placed
            self.traced = self.jitted.trace(*self.arguments(env))

    def _step(self, donated: list[Any], read: list[Any], inputs: list[Any]) -> tuple[Any, ...]:
        keys = chain(self._donated, self._read, self._large, self._inputs)
        values = dict(zip(keys, chain(donated, read, self._placement.receive(inputs)))) | self._static
        self._xp.failure = None
        tracer = Tracer(self._xp, values, self.traced_for)
        tracer.run(self.instructions)
        self._checks_before = tracer.checks_before
        given = [values[key] for key in (*self.outputs, *self._assigned)]
        failure, self._xp.failure = self._xp.failure, None
        return *[values[key] for key in self._stored[:-1]], (given, failure)

    def arguments(self, env: Env) -> tuple[list[Any], list[Any], list[Any]]:
        """The compiled function's arguments. The caller holds the lock."""
        store, placement = self.store, self._placement
        if store.on_host and not self._keys.keys().isdisjoint(store.on_host):
            self._move_to_device()
        stored = store.values.__getitem__
        try:
            donated, read = list(map(stored, self._donated)), [*map(stored, self._read), *self._constants]
        except KeyError as error:
            self._supply(error.args[0])
            return self.arguments(env)
        inputs = list(map(env.__getitem__, self._inputs))
        if placement.moves:
            return placement.gather(donated), placement.gather(read), placement.deal(inputs)
        return donated, read, inputs

    def _move_to_device(self) -> None:
        for key in self._keys:
            if key in self.store.on_host:
                self.store.values[key] = self._placement.put(self.store.values[key])
                self.store.on_host.discard(key)

    def _supply(self, key: Any) -> None:
        """Deal with a key that the store lacks."""
        if isinstance(key, Operation):
            for node in self._streams:
                self.store.stream(node)
            return
        reader = next(instruction for instruction in self.instructions if key in instruction.reads)
        if reader.blocks:
            raise NeedsHost(reader, f"{key.op.name} is not initialised yet")
        raise uninitialized(key, reader.op)

    def run_first(self, env: Env) -> None:
        """The first call goes through Python inside JAX, where Ctrl-C could lose the donated variables."""
        self.traced = None
        with _interrupt_deferred():
            self.run(env)

    def run(self, env: Env) -> None:
        values = self.store.values
        with self.lock, jax.enable_x64(True):
            donated, read, inputs = self.arguments(env)
            try:
                # One step of the interpreter calls and stores, so Ctrl-C cannot come between the two.
                call = map(self.jitted, (donated,), (read,), (inputs,))
                values.update(zip(self._stored, chain.from_iterable(call)))
            except jax.errors.JaxRuntimeError as error:
                raise _translated(error) from error
            given, failure = values.pop(self)
            env.update(zip(self.outputs, given))
            if UNFINISHED in env and not self._donated and not self._assigned:
                env[UNFINISHED].append(partial(self._finish, given, failure))
            else:
                self._finish(given, failure)

    def _finish(self, given: list[Any], failure: Any) -> None:
        """Wait for the program, after which the user may change a fed array, and raise if a check failed."""
        try:
            if failure is not None:
                failure = np.asarray(failure)
            elif self._inputs and (given or self._donated):
                witness = given[0] if given else self.store.values[self._donated[0]]
                jax.block_until_ready(witness) if isinstance(witness, tuple) else witness.block_until_ready()
        except jax.errors.JaxRuntimeError as error:
            raise _translated(error) from error
        failed = 0 if failure is None else failure[0]
        for key, value in zip(self._assigned, given[len(self.outputs) :]):
            if not failed or failed > self._checks_before[key]:
                self.store.values[key] = value
                self.store.on_host.discard(key)
        if failed:
            raise error_for(failure, self._xp.checks)


def _translated(error: Exception) -> errors.OpError:
    exhausted = "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error)
    return (errors.ResourceExhaustedError if exhausted else errors.InternalError).of(str(error))
