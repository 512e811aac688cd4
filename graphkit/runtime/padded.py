"""A segment's programs for many shapes each, and which of them serves a run."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphkit.backends.cropped import Cropped, CroppedList
from graphkit.backends.host.kernel import Datum
from graphkit.backends.lists import DeviceList, mapped
from graphkit.compiler.ir import Constant, Function
from graphkit.compiler.padding import (
    SIZES,
    Extent,
    Padding,
    Survey,
    Variation,
    capacity_of,
    survey,
    values_of,
)
from graphkit.compiler.passes.specialize import Argument
from graphkit.compiler.passes.thread_state import Interface, thread_state
from graphkit.graph.registry import Sizes
from graphkit.runtime import lifetime, policy
from graphkit.runtime.compiled import CompiledFunction, Signature
from graphkit.runtime.frame import Frame

if TYPE_CHECKING:
    from graphkit.runtime.binding import Binding

_MOST_FITS = 4096
_MOST_UNSURVEYED = 4


class _Program:
    def __init__(self, padding: Padding) -> None:
        self.padding, self.elements = padding, padding.elements()
        self.binding: Binding | None = None


class Fit(NamedTuple):
    """How the runs of one signature use a program."""

    program: _Program
    sizes: np.ndarray
    capacities: list[Sizes]  # Of the inputs.
    shapes: list[Sizes]  # The real ones of the results.


class _Family(NamedTuple):
    """The runs of one form."""

    variation: Variation
    programs: list[_Program]


class PaddedFunction:
    def __init__(self, compiled: CompiledFunction, conditions: policy.Conditions) -> None:
        self._compiled, self._conditions, self._lock = compiled, conditions, threading.Lock()
        self._unsurveyed: list[tuple[bool, list[Argument]]] = []
        self._families: dict[Hashable, _Family] = {}
        self._fits: dict[Signature, Fit] = {}
        self._sources: dict[bool, tuple[Function, Interface]] = {}  # With and without a time limit.
        self._functions: dict[bool, Function] = {}

    def note(self, arguments: tuple[bool, list[Argument]]) -> None:
        """Of a run that was compiled whole. Most segments never meet another, so it is only surveyed then."""
        self._unsurveyed.append(arguments)
        del self._unsurveyed[:-_MOST_UNSURVEYED]

    def arguments(self, inputs: Sequence[Datum]) -> tuple[bool, list[Argument]]:
        """Whether a run has a time limit, and what is known of its arguments before it changes any."""
        is_timed = self._compiled.is_timed
        if is_timed not in self._sources:
            self._sources[is_timed] = self._compiled.prepared(is_padded=True)
        return is_timed, self._compiled.arguments(
            self._sources[is_timed][1], [*inputs, np.zeros(0, np.int64)]
        )

    def _function(self, is_timed: bool) -> Function:
        if is_timed not in self._functions:
            self._functions[is_timed] = thread_state(*self._sources[is_timed])
        return self._functions[is_timed]

    def _survey(self, is_timed: bool, arguments: list[Argument]) -> Survey:
        import jax

        from graphkit.backends.xla.oracle import XlaOracle

        with lifetime.compiling(), jax.enable_x64(True):
            found = survey(self._function(is_timed), arguments, XlaOracle("cpu"))
        variables = [
            x.type if isinstance(x, Constant) else x for x in arguments[: len(self._compiled.variables)]
        ]
        return found._replace(form=(is_timed, found.form, *variables))

    def fit(self, signature: Signature, inputs: Sequence[Datum]) -> Fit | None:
        """None if no earlier run had this one's form. Raises NeedsHost if XLA cannot hold it at all."""
        if known := self._fits.get(signature):
            return known
        with self._lock:
            while self._unsurveyed:
                earlier = self._survey(*self._unsurveyed.pop(0))
                family = self._families.setdefault(earlier.form, _Family(Variation(earlier), []))
                family.variation.note(earlier.numbers)
            is_timed, arguments = self.arguments(inputs)
            form, _, numbers = self._survey(is_timed, arguments)
            if form not in self._families:
                return None
            first = self._function(is_timed).params.index(SIZES) - len(inputs)
            fed = [place for place, x in enumerate(inputs, first) if type(x) is np.ndarray]
            program = self._program(self._families[form], numbers, fed)
            if len(self._fits) >= _MOST_FITS:
                self._fits.clear()
            return self._fits.setdefault(signature, self._fit(self._function(is_timed), program, numbers))

    def _program(self, family: _Family, numbers: np.ndarray, fed: list[int]) -> _Program:
        """`fed` are the parameters that come from the host."""
        variation, programs = family

        def is_free(padding: Padding) -> bool:
            sizes = numbers[padding.slots].tolist()
            spare = (padding.elements(None, some) - padding.elements(sizes, some) for some in (None, fed))
            return policy.is_spare_free(self._conditions, *spare)

        variation.note(numbers)
        fitting = [program for program in programs if program.padding.fits(numbers)]
        if best := min(fitting, key=lambda program: program.elements, default=None):
            needed = best.padding.elements(numbers[best.padding.slots].tolist())
            if policy.reuses_padding(len(programs), best.elements, needed) or is_free(best.padding):
                return best
        earlier = [program.padding.capacities for program in programs]
        room = policy.capacities(numbers, earlier)
        ample = map(variation.padding, policy.ample_capacities(room, earlier))
        padding = next(filter(is_free, ample), None) or variation.padding(room)
        if best and best.padding.layout == padding.layout:
            return best
        programs.append(_Program(padding))
        return programs[-1]

    def _fit(self, function: Function, program: _Program, numbers: np.ndarray) -> Fit:
        facts = dict(zip(values_of(function), program.padding.layout))
        sizes, interface = numbers[program.padding.slots], self._compiled.interface
        real = lambda extent: extent if isinstance(extent, int) else int(sizes[extent.place])

        def shape(value: object) -> tuple[Extent, ...]:
            found = facts.get(value)  # type: ignore[call-overload]
            return found.shape if found else ()

        first = function.params.index(SIZES) - len(interface.inputs)
        inputs = function.params[first : first + len(interface.inputs)]
        results = function.results[len(interface.updated) :]
        capacities = [tuple(map(capacity_of, shape(value))) for value in inputs]
        return Fit(program, sizes, capacities, [tuple(map(real, shape(value))) for value in results])

    def run(self, frame: Frame, fit: Fit, inputs: Sequence[Datum], cause: str) -> list[Datum] | None:
        """None, with nothing run, if a variable has changed shape. It may raise NeedsHost."""
        program, given = fit.program, [*map(_with_room, inputs, fit.capacities), fit.sizes]
        if program.binding is None:
            keep = partial(setattr, program, "binding")
            found = self._compiled.compile_and_run(frame, given, cause, keep, program.padding.layout)
        elif (again := program.binding.run(frame, given)) is not None:
            found = again
        else:
            self._fits, self._families = {}, {}
            return None
        return list(map(_cropped, found, fit.shapes))


def _cropped(whole: Datum, shape: Sizes) -> Datum:
    if isinstance(whole, DeviceList):
        return CroppedList(whole, shape)
    return Cropped(whole, shape) if shape and whole.shape != shape else whole


def _with_room(datum: Datum, capacities: Sizes) -> Datum:
    """What is added is absurd, so that a kernel which let it through would be seen to."""
    whole = datum.whole if isinstance(datum, (Cropped, CroppedList)) else datum
    if isinstance(whole, DeviceList):
        return mapped(lambda array: _with_room(array, capacities[: array.ndim]), whole)
    if whole.shape == capacities:
        return whole
    if not isinstance(whole, np.ndarray):
        import jax

        from graphkit.backends.xla.padding.site import fitted

        with jax.enable_x64(True):
            return fitted(whole, capacities)
    absurd = np.iinfo(whole.dtype).max if whole.dtype.kind in "iu" else np.nan
    padded = np.full(capacities, absurd, whole.dtype)
    padded[tuple(map(slice, whole.shape))] = whole
    return padded
