"""Calls of the native kernels from inside a compiled program, which run on XLA's threads."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import jax
import numpy as np

from graphkit.backends.native import library
from graphkit.graph.registry import Array, Sizes


def target() -> str | None:
    """The name that programs call; None if there are no kernels."""
    module = library.load()
    return None if module is None else _registered(module)


@functools.cache
def _registered(module: library.Module) -> str | None:
    """The name of a build's handler, such as `graphkit_avx2`."""
    name = "graphkit" + module.__name__.rpartition(".")[2]
    jax.local_devices(backend="cpu")  # Until the back end has started, JAX would put off a refusal.
    try:
        jax.ffi.register_ffi_target(name, module.handler())
    except RuntimeError as error:
        library.warn_of_absence(f"this XLA refuses them: {error}")
        return None
    return name


def call_native(
    kernel: str,
    inputs: Sequence[Array],
    shapes: Sequence[Sizes],
    parameters: Sequence[float],
    overwritten: Sequence[int] = (),
) -> Sequence[Array]:
    """Gives a float32 array of each shape. The first few may take the memory of the inputs `overwritten`."""
    name, aliases = target(), {given: result for result, given in enumerate(overwritten)}
    assert name is not None
    results = [jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes]
    call = jax.ffi.ffi_call(name, results, input_output_aliases=aliases)
    return call(*inputs, kernel=kernel, parameters=np.array(parameters, np.float64))
