"""Loads the build of the kernels that suits this processor, and calls it on NumPy's arrays."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import math
import os
import sys
from collections.abc import Sequence
from typing import Protocol, cast

import numpy as np

from graphkit.graph import errors
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Sizes

LEVELS = ("avx512", "avx2", "portable")
VARIABLE = "GRAPHKIT_KERNELS"
"""Set to one of LEVELS, or to "xla" for none, it overrides the choice."""
_ALIGNMENT = 64


class Module(Protocol):
    __name__: str

    def run(
        self,
        kernel: str,
        inputs: tuple[Array, ...],
        outputs: tuple[Array, ...],
        parameters: tuple[float, ...],
        threads: int,
        /,
    ) -> None: ...

    def build_program(
        self,
        host: object,
        constants: tuple[object, ...],
        variables: tuple[str, ...],
        registers: int,
        body: object,
        /,
    ) -> object: ...

    def run_program(
        self,
        program: object,
        host: object,
        frame: object,
        arguments: tuple[object, ...],
        threads: int,
        seconds: list[float],
        /,
    ) -> tuple[list[Array], tuple[float, float, float]]: ...

    def loops(self) -> list[tuple[str, int, int]]: ...

    def __hash__(self) -> int: ...

    def handler(self) -> object: ...

    def features(self) -> dict[str, int]: ...


def _build(level: str) -> Module:
    return cast(Module, importlib.import_module(f"{__package__}._{level}"))


def levels() -> list[str]:
    """The builds that this processor can run, best first. Raises ImportError if there is none."""
    features = _build("portable").features()
    usable = [level for level in LEVELS if features.get(level, level == "portable")]
    return [level for level in usable if importlib.util.find_spec(f"{__package__}._{level}")]


def warn_of_absence(reason: str) -> None:
    print(f"graphkit: XLA's slower kernels serve in place of the native ones, as {reason}", file=sys.stderr)


@functools.cache
def load() -> Module | None:
    wanted = os.environ.get(VARIABLE)
    if wanted == "xla":
        return None
    try:
        usable = levels()
        if wanted and wanted not in usable:
            raise errors.InvalidArgumentError.of(
                f"{VARIABLE} must be one of {', '.join(usable)} or xla here, not {wanted!r}"
            )
        return _build(wanted or usable[0])
    except ModuleNotFoundError:
        warn_of_absence("those were not built. Reinstall graphkit with a C++ compiler and Python's headers.")
    except ImportError as error:
        warn_of_absence(f"those do not load: {error}")
    return None


def _has(feature: str) -> bool:
    return (module := load()) is not None and bool(module.features().get(feature))


def has_bfloat16() -> bool:
    """Whether the processor is known to have instructions that multiply bfloat16."""
    return _has("bfloat16")


def multiplies_pairs() -> bool:
    """Whether the kernels are quicker on pairs of bfloat16 (src/pairs.h) than on float32."""
    return _has("pairs")


def _aligned(shape: Sizes) -> np.ndarray:
    """JAX takes such an array without copying it."""
    size = 4 * math.prod(shape)
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, np.float32, memory, -memory.ctypes.data % _ALIGNMENT)


class _NativeNumpy(Backend):
    threads = 0  # How many the work is cut for; 0 for as many as there are cores.

    def call_native(
        self,
        kernel: str,
        inputs: Sequence[Array],
        shapes: Sequence[Sizes],
        parameters: Sequence[float],
        overwritten: Sequence[int] = (),
    ) -> Sequence[Array]:
        """Like `ffi.call_native`, but it overwrites nothing."""
        module, outputs = load(), tuple(map(_aligned, shapes))
        assert module is not None
        arrays = tuple([np.require(x, requirements=["C", "A"]) for x in inputs])
        module.run(kernel, arrays, outputs, tuple(parameters), self.threads)
        return outputs


NUMPY = _NativeNumpy()
