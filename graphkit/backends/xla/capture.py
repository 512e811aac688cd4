"""A second compile of a GPU's busy program, as one CUDA graph. It takes over if it gives the same results.

Launched one by one, a network's kernels can take longer to start than to run. But XLA leaves convolutions
out of its graphs by default, and with reason: cuDNN fails in a capture unless it has run the same kernels
before, and some kernels cannot be captured at all.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

import jax
import numpy as np

from graphkit.backends.xla.emit import Traced

Around = Callable[[], AbstractContextManager[None]]
_RELATIVE, _ABSOLUTE = 1e-3, 1e-6  # Atomic sums come in any order, so two runs of one program differ too.


def compile_in_background(
    jitted: jax.stages.Wrapped, shapes: Sequence[Any], around: Around
) -> threading.Thread:
    """JAX keeps the program for the first call. Whatever fails here fails again then."""
    with jax.enable_x64(True):
        lowered = jitted.lower(*shapes)

    def compile() -> None:
        with around(), jax.enable_x64(True), suppress(jax.errors.JaxRuntimeError):
            lowered.compile()

    thread = threading.Thread(target=compile, name="graphkit compile", daemon=True)
    thread.start()
    return thread


def agree(
    proven: jax.stages.Wrapped,
    captured: jax.stages.Wrapped,
    updated: Sequence[Traced],
    *others: Sequence[Traced],
) -> bool:
    """Whether two programs give the same for some arguments. Each updates copies of the variables."""

    def outcome(program: jax.stages.Wrapped) -> list[Traced]:
        return jax.tree.leaves(program(jax.device_put(list(updated), may_alias=False), *others))

    try:
        return all(map(_is_close, outcome(proven), outcome(captured)))
    except jax.errors.JaxRuntimeError:
        return False


def _is_close(want: jax.Array, got: jax.Array) -> bool:
    x, y = np.asarray(want), np.asarray(got)
    if np.array_equal(x, y):
        return True
    is_finite = np.isfinite(x)  # A padded program's spare room may hold NaN.
    if x.dtype.kind in "biu" or not np.array_equal(is_finite, np.isfinite(y)):
        return False
    x, y = (z[is_finite].astype(np.complex128 if z.dtype.kind == "c" else np.float64) for z in (x, y))
    return bool(np.linalg.norm(x - y) <= _RELATIVE * np.linalg.norm(x) + _ABSOLUTE * np.sqrt(x.size))
