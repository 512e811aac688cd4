"""A function's compiled programs in one session, one for each signature."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from graphkit.backends.cropped import Cropped, CroppedList
from graphkit.backends.host.kernel import Datum
from graphkit.backends.lists import DeviceList
from graphkit.backends.native import library, routines
from graphkit.compiler import pipeline
from graphkit.compiler.ir import Cell, Constant, Function, Origin, TensorType, Value
from graphkit.compiler.kernels import NeedsHost
from graphkit.compiler.padding import SIZES, Layout, is_counted
from graphkit.compiler.passes.pad import pad
from graphkit.compiler.passes.poll_deadline import poll_deadline
from graphkit.compiler.passes.precision import round_factors
from graphkit.compiler.passes.specialize import Argument
from graphkit.compiler.passes.thread_state import Interface
from graphkit.compiler.primitives import WHILE
from graphkit.compiler.staging import flags, stage
from graphkit.compiler.structure import structure
from graphkit.graph import errors
from graphkit.runtime import cache, lifetime, policy, profile
from graphkit.runtime.context import Context
from graphkit.runtime.frame import Frame

if TYPE_CHECKING:
    from graphkit.backends.xla.executable import Executable
    from graphkit.runtime.binding import Binding

_CROPPED = {Cropped, CroppedList}
Signature = tuple[Hashable, ...]
"""What tells one program from another: the inputs' shapes, and the values of sizes and flags."""


class CompiledFunction:
    """JAX is imported when the first program is needed."""

    def __init__(self, context: Context, function: Function, is_final: bool) -> None:
        """`is_final`: no later step of the run writes variables, so this one may update them in place."""
        self.function, self._context, self._is_final = function, context, is_final
        self.staging, self.interface = stage(function), Interface.of(function)
        self.inputs = self.interface.inputs
        self.variables = (*self.interface.updated, *self.interface.read)
        self.heavy = policy.heavy_node(function)
        self.is_sharded = policy.is_sharded(context.conditions, bool(self.variables), self.heavy)
        self.bindings: dict[Signature, Binding] = {}
        self.device = context.devices.of(function.nodes[0])
        self.flags = policy.flags_to_fix(context.conditions, self.heavy, flags(function, self.inputs))
        self.static_inputs = {value for value in self.inputs if value in self.staging.known} | {*self.flags}
        self._static_places = [i for i, value in enumerate(self.inputs) if value in self.static_inputs]
        self._static_variables = [cell for cell in self.variables if cell in self.staging.known]
        # Processes could disagree on the time, and then wait for each other for ever.
        self._polls = not self.is_sharded and any(node.op is WHILE for node in function.walk())
        self._placed: dict[Constant, Datum] = {}  # One copy of each lifted constant, for all signatures.

    @property
    def depends_on_values(self) -> bool:
        return bool(self._static_places or self._static_variables)

    @cached_property
    def origins(self) -> list[Origin]:
        return [node.origin for node in self.function.walk()]

    @cached_property
    def _lifted(self) -> list[Constant]:
        return cache.constants_to_lift(self.function, self.staging)

    @cached_property
    def _structure(self) -> Hashable:
        return structure(self.function, set(self._lifted))

    def uninitialized(self) -> list[Cell]:
        return [cell for cell in self.variables if not self._context.store.has(cell.name)]

    def bytes_on_device(self, inputs: Sequence[Datum]) -> int:
        """What the host would have to fetch in order to do the work itself."""
        if self._worked_on is None:
            return 0
        store = self._context.store
        shapes = [(store.shape(cell.name), cell.dtype) for cell in self._worked_on if store.has(cell.name)]
        shapes += [
            (x.shape, value.dtype)
            for value, x in zip(self.inputs, inputs)
            if type(x) is Cropped or hasattr(x, "sharding")
        ]
        return sum(math.prod(shape) * dtype.size for shape, dtype in shapes)

    @cached_property
    def _worked_on(self) -> set[Cell] | None:
        """The variables that it reads. None if it only passes arrays on to be fetched."""
        if all(node.op.name in ("Identity", "NoOp") for node in self.function.nodes):
            return None
        read = (v for node in self.function.walk() for v in node.inputs[node.op.overwrites :])
        return {value for value in read if isinstance(value, Cell) and value.is_variable}

    def signature(self, inputs: Sequence[Datum]) -> Signature:
        signature: list[Hashable] = [datum.shape for datum in inputs]
        for i in self._static_places:
            signature.append(np.asarray(inputs[i]).tobytes())
        for cell in self._static_variables:
            store = self._context.store
            signature.append(store.read(cell.name).tobytes() if store.has(cell.name) else None)
        if self.is_timed:
            signature.append("timed")
        return tuple(signature)

    @property
    def is_timed(self) -> bool:
        return self._polls and self._context.clock.deadline is not None

    def arguments(self, interface: Interface, inputs: Sequence[Datum]) -> list[Argument]:
        """What `specialize` is told of each of the interface's arguments."""
        given, store = dict(zip(interface.inputs, inputs)), self._context.store

        def argument(value: Value) -> Argument:
            if value in given:
                datum = given[value]
            elif not isinstance(value, Cell) or not value.is_variable:
                return value.type
            elif value not in self.staging.known:
                return TensorType(value.dtype, store.shape(value.name))
            else:
                datum = store.read(value.name)
            if isinstance(datum, (DeviceList, CroppedList)):
                return datum.shape
            is_static = value in self.staging.known or value in self.flags
            return (
                Constant(np.array(datum), value.dtype) if is_static else TensorType(value.dtype, datum.shape)
            )

        return list(map(argument, interface.arguments))

    def run_if_known(self, frame: Frame, signature: Signature, inputs: Sequence[Datum]) -> list[Datum] | None:
        """The results, or None if there is no program for this signature and these variables."""
        binding = self.bindings.get(signature)
        found = None if binding is None else binding.run(frame, exact(inputs))
        if binding is not None and found is None:
            self.bindings.pop(signature, None)
        return found

    def compile_whole(
        self, frame: Frame, signature: Signature, inputs: Sequence[Datum], cause: str
    ) -> list[Datum]:
        def keep(binding: Binding) -> None:
            if len(self.bindings) >= policy.programs_to_keep(self._context.conditions):
                self.bindings.pop(next(iter(self.bindings)), None)
            self.bindings[signature] = binding

        return self.compile_and_run(frame, exact(inputs), cause, keep)

    def compile_and_run(
        self,
        frame: Frame,
        inputs: Sequence[Datum],
        cause: str,
        keep: Callable[[Binding], None],
        layout: Layout | None = None,
    ) -> list[Datum]:
        """Raises NeedsHost, before anything has run, if XLA cannot hold the function.

        With a layout, the inputs have their capacities and end in the real sizes.
        """
        if self._context.conditions.is_forked:
            name, kind, source = (self.heavy or self.function.nodes[0]).origin
            raise errors.UnsupportedError(
                f"The node '{name}' ({kind}) needs XLA, which does not survive a fork. Start the worker with "
                'multiprocessing.get_context("spawn"), or fork before the first run',
                source,
            )
        start = time.perf_counter()
        with lifetime.compiling():
            if self.variables:
                frame.transaction.open()  # No other thread may change a variable's shape meanwhile.
            with self._context.clock.stopped():
                binding = self.bind(inputs, layout=layout)
                binding.executable.wait()
            is_new, binding.executable.has_run = not binding.executable.has_run, True
            keep(binding)
            with self._context.clock.stopped():
                found = binding.run(frame, inputs)
        if is_new:
            size, last = len(self.function.nodes), self.function.nodes[-1].origin.name
            profile.note_compile(f"{size} nodes up to '{last}': {cause}", time.perf_counter() - start)
        assert found is not None
        return found

    def compile_ahead(self, frame: Frame, inputs: Sequence[Datum]) -> Executable | None:
        """Have XLA compile while the runs go on. `compile_whole` finds the program while it is held."""
        with lifetime.compiling(), self._context.clock.stopped(), contextlib.suppress(NeedsHost):
            if self.variables:
                frame.transaction.open()
            executable = self.bind(exact(inputs)).executable
            executable.compile_ahead(lifetime.compiling)
            return executable
        return None

    def prepared(
        self, is_padded: bool, observe: pipeline.Observer | None = None
    ) -> tuple[Function, Interface]:
        """The function that this run's program is made of, and what that takes."""
        # A layout counts the function's values, so these passes cannot wait until it is padded.
        passes: list[pipeline.Pass] = [*[poll_deadline] * self.is_timed, *[round_factors] * is_padded]
        function = pipeline.run(self.function, passes, observe)
        interface = Interface.of(function, self._lifted)
        return function, interface._replace(inputs=(*interface.inputs, *[SIZES] * is_padded))

    def bind(
        self,
        inputs: Sequence[Datum],
        platform: str | None = None,
        observe: pipeline.Observer | None = None,
        layout: Layout | None = None,
    ) -> Binding:
        """A program for these inputs. One that is observed, as by `graphkit.lower`, is made anew."""
        import jax

        from graphkit.backends.xla import ffi, padding, traces
        from graphkit.backends.xla.executable import Executable, Use
        from graphkit.backends.xla.oracle import XlaOracle
        from graphkit.runtime.binding import Binding
        from graphkit.runtime.operands import Operands
        from graphkit.runtime.placement import placement_for

        is_timed, context = self.is_timed, self._context
        function, interface = self.prepared(layout is not None, observe)
        arguments = self.arguments(interface, inputs)
        if layout is not None:  # It holds their values, or has them in the real sizes.
            arguments = [x.type if isinstance(x, Constant) and is_counted(x) else x for x in arguments]
        placement = placement_for(context.devices, self.device, inputs if self.is_sharded else None, platform)
        operands = Operands(context, interface, placement, self._placed)
        # Ctrl-C could land in a timed program's call back to Python, and lose what was donated.
        donates = self._is_final and not is_timed
        signals = donates and policy.runs_ahead(context.conditions, function)
        tunes = placement.platform != "cpu" and policy.tunes_products(
            context.store.trained, layout is not None
        )
        use = Use(donates, signals, tunes)
        target = self._target(placement.platform, interface)

        def make() -> Executable:
            padder = [] if layout is None else [partial(pad, layout=layout, can_pad=padding.KERNELS)]
            passes = pipeline.for_xla(target, interface, arguments, XlaOracle(placement.platform), padder)
            final = pipeline.run(function, passes, observe)
            is_kept = not (observe or is_timed or self.is_sharded)
            library_name = target.library and ffi.target()
            path = (
                traces.path_for((*key[1:], target._replace(library=None), library_name)) if is_kept else None
            )
            return Executable(final, self.origins, placement.layout, operands.samples(inputs), use, path)

        known = tuple(x.array.tobytes() if isinstance(x, Constant) else None for x in arguments)
        types = tuple(x.type if isinstance(x, Constant) else x for x in arguments)
        key = target, self._structure, types, known, placement.layout, use, is_timed, layout
        with jax.enable_x64(True):
            executable = make() if observe else cache.program(key, make)
        return Binding(executable, operands, self.origins, donates)

    def _target(self, platform: str, interface: Interface) -> pipeline.Target:
        from graphkit.backends.xla import ffi

        bfloat16 = self._context.bfloat16 and (platform != "cpu" or library.has_bfloat16())
        if not policy.calls_native(platform, self.is_sharded) or not ffi.target():
            return pipeline.Target(platform, bfloat16=bfloat16)
        weights = interface.weights(self._context.store.trained)
        pairs = self._context.bfloat16 and library.multiplies_pairs()
        return pipeline.Target(platform, routines.for_node, weights, bfloat16, pairs)


def exact(inputs: Sequence[Datum]) -> Sequence[Datum]:
    """Without the spare room that padded programs have left in them."""
    if _CROPPED.isdisjoint(map(type, inputs)):
        return inputs
    import jax

    with jax.enable_x64(True):
        return [x.exact() if type(x) in _CROPPED else x for x in inputs]
