"""A function compiled for one set of shapes. It holds no state, so any session may call it."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import jax

# Its first import outdates every compiled program, and Orbax imports it at the first save.
import jax.experimental.pallas
import numpy as np

from graphkit.backends.xla import capture, options, traces
from graphkit.backends.xla.emit import Emitter, Traced, build
from graphkit.backends.xla.failures import Note, check_of, notes_of
from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import GPUS
from graphkit.compiler import cost
from graphkit.compiler.ir import Function, ListType, Origin
from graphkit.compiler.primitives import PREPARED
from graphkit.graph import errors

Arguments = tuple[Sequence[Traced], Sequence[Traced], Sequence[Traced]]
"""First the updated variables. Then the other variables, the lifted constants, HIDDEN_ZERO and the prepared
weights. Then the inputs and the streams."""
HIDDEN_ZERO = np.zeros((), np.float32)
"""For `XlaBackend.rounded`. As an argument, no pass of XLA's can see through it."""


class Layout(Protocol):
    """How a program lies on its devices."""

    @property
    def platform(self) -> str: ...

    @property
    def is_on_default_device(self) -> bool: ...

    @property
    def jit_options(self) -> Mapping[str, object]: ...

    def receive(self, inputs: Sequence[Traced]) -> Sequence[Traced]:
        """The inputs as the function takes them, from how they were dealt to the devices."""


class Use(NamedTuple):
    """How a program will be called."""

    donates: bool  # It updates the variables in place.
    signals: bool  # It gives an array by which the host can later wait for it.
    tunes_products: bool  # It is worth seconds of compiling to make its matrix products a little quicker.


def _without_preparation(function: Function, updated: int, read: int) -> tuple[Function, Function]:
    """The prepared weights as a function of those that are read, and the rest, which takes them last."""
    weights, first = function.params[updated : updated + read], next(iter(function.nodes), None)
    if first is None or first.op is not PREPARED:
        return Function(weights, (), ()), function
    rest = Function((*function.params, *first.outputs), function.nodes[1:], function.results)
    return replace(first.regions["body"], params=weights), rest


class Executable:
    """Traces when it is made, which may raise NeedsHost, and compiles at its first call.

    `jitted` takes `Arguments`, in 64-bit mode, and gives the updated variables, the other results, the
    failure, which is None for a program without checks, and the signal or None.
    """

    def __init__(
        self,
        function: Function,
        origins: Sequence[Origin],
        layout: Layout,
        arguments: Arguments,
        use: Use,
        path: Path | None = None,
    ) -> None:
        """`origins` are those of the nodes before any pass. Each user of the program has its own.

        `arguments` lack the prepared weights. `path` is where starts of the script keep the trace.
        """
        given = len(arguments[1])
        self.preparation, function = _without_preparation(function, len(arguments[0]), given - 1)
        prepared = [build(value.type, jax.ShapeDtypeStruct) for value in self.preparation.results]
        arguments = list(arguments[0]), [*arguments[1], *prepared], list(arguments[2])
        self.peak_bytes = cost.peak_bytes(function)
        self.has_run = self.is_captured = False
        self._compiling: threading.Thread | None = None
        self._capturing: threading.Thread | None = None
        checks: list[Note] = []

        def step(
            updated: Sequence[Traced], read: Sequence[Traced], inputs: Sequence[Traced]
        ) -> tuple[Traced, ...]:
            xp = XlaBackend(layout.platform, hidden_zero=read[given - 1])
            args = [*updated, *read[: given - 1], *layout.receive(inputs), *read[given:]]
            results = Emitter(xp).call(function, args)
            checks[:] = notes_of(xp.checks, origins)
            signal = np.True_ if use.signals else None  # The next call takes the variables away.
            return results[: len(updated)], results[len(updated) :], xp.failure, signal

        if any(isinstance(value.type, ListType) for value in (*function.params, *function.results)):
            path = None  # JAX cannot write their classes.
        jit = partial(jax.jit, donate_argnums=(0,) if use.donates else (), **layout.jit_options)
        trace = path and traces.load(path)
        if not trace:
            self.traced = jit(step).trace(*arguments)
            chosen = options.for_platform(layout.platform, self.traced.jaxpr, use.tunes_products)
            can_capture = layout.platform in GPUS and not options.has_control_flow(self.traced.jaxpr)
            if path and (exported := traces.exported(jit(step), arguments, layout.platform)):
                trace = traces.Trace(exported, checks, chosen, can_capture)
                traces.save(path, trace)
        if trace:  # In the first start too, so that the second finds the same program compiled.
            checks, chosen, can_capture = trace.checks, trace.options, trace.can_capture
        if layout.is_on_default_device:
            # A stored trace commits its results to the device. Left to infer where arguments are, JAX
            # would compile again for each new mixture of committed arrays and others.
            jit = partial(jit, in_shardings=arguments[1][given - 1].sharding)
        # JAX keeps the trace, so the function is not traced again for these options.
        whole = trace.step if trace else step
        self.jitted: jax.stages.Wrapped = jit(whole, compiler_options=chosen)
        self.options = chosen
        self._captured: jax.stages.Wrapped | None = None
        if can_capture:
            self._captured = jit(whole, compiler_options=chosen | options.for_capture())
        self.runs_ahead = use.signals and not checks
        self._checks, self._shapes = checks, jax.tree.map(_shape_of, arguments)

    def compile_ahead(self, around: capture.Around) -> None:
        if not self.has_run and self._compiling is None:
            self._compiling = capture.compile_in_background(self.jitted, self._shapes, around)

    def advance_capture(self, arguments: Arguments, around: capture.Around) -> bool:
        """Takes the next step towards one CUDA graph, given a call's arguments. False once none is left."""
        if self._captured is None:
            return False
        if self._capturing is None:
            with around():
                self._capturing = capture.compile_in_background(self._captured, self._shapes, around)
        elif not self._capturing.is_alive():
            captured, self._captured = self._captured, None
            with around():
                self.is_captured = capture.agree(self.jitted, captured, *arguments)
                self.jitted = captured if self.is_captured else self.jitted
        return True

    def wait(self) -> None:
        if self._compiling is not None:
            self._compiling.join()

    def error_for(self, failure: np.ndarray, origins: Sequence[Origin]) -> errors.OpError:
        """The error of a failed check, at the caller's own node."""
        return check_of(self._checks[int(failure[0]) - 1], origins).error_for(failure)


def _shape_of(x: Traced) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(x.shape, x.dtype)


def translated(error: jax.errors.JaxRuntimeError) -> errors.OpError:
    exhausted = "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error)
    return (errors.ResourceExhaustedError if exhausted else errors.InternalError).of(str(error))
