"""Lowers a Function to a StableHLO program with open sizes."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.mlir.dialects import stablehlo

from graphkit.backends.xla.bounds.control import BoundingOracle
from graphkit.backends.xla.symbols import FixedSizeError
from graphkit.compiler import pipeline
from graphkit.compiler.ir import Function, Value
from graphkit.formats import exports
from graphkit.formats.xla_saved_model import Module
from graphkit.interop.function import PLATFORM, Result, trace

PLATFORMS = ("cpu", "cuda")
_OLDEST_STABLEHLO = "1.5.0"
_OLDEST_CONVENTION = 9  # The next one only adds Shardy, and TensorFlow 2.19 refuses it.
_PORTABLE_CALLS = re.compile(r"shape_assertion|stablehlo\.\w+|mhlo\.\w+|Sharding")
"""The custom calls that every XLA knows. JAX registers the others, such as LAPACK's, by itself."""


class Signature(NamedTuple):
    """A size is a number or a symbol's name."""

    inputs: Mapping[str, tuple[Value, Sequence[Any]]]
    outputs: Sequence[str]
    constants: Mapping[Value, np.ndarray]  # What the program holds. An array of objects holds sizes.

    def with_size(self, symbol: str, size: int | str) -> Signature:
        put = lambda sizes: [size if n == symbol else n for n in sizes]
        constants = {
            value: np.array(put(x.flat), object).reshape(x.shape) if x.dtype.hasobject else x
            for value, x in self.constants.items()
        }
        return Signature(
            {n: (x, put(sizes)) for n, (x, sizes) in self.inputs.items()}, self.outputs, constants
        )


class Program(NamedTuple):
    exported: jax.export.Exported
    for_platforms: Callable[..., jax.export.Exported]
    signature: Signature  # With the sizes that turned out not to be open.
    checks: list[str]
    written: list[str]  # The variables whose updates it drops.

    def module(self) -> Module:
        exported: Any = self.exported
        text = exported.mlir_module()
        calls = {*re.findall(r'custom_call @"?([\w.]+)', text)}
        outputs = exported.out_tree.unflatten(exported.out_avals)
        is_plain = "sdy." not in text  # Shardy's annotations come with LAPACK's calls and with sharded Flax.
        return Module(
            stablehlo.serialize_portable_artifact_str(text, _OLDEST_STABLEHLO)
            if is_plain
            else exported.mlir_module_serialized,
            _OLDEST_CONVENTION if is_plain else exported.calling_convention_version,
            [platform.upper() for platform in exported.platforms],
            {name: (x.dtype, x.shape) for name, x in zip(sorted(self.signature.inputs), exported.in_avals)},
            {name: (x.dtype, x.shape) for name, x in sorted(outputs.items())},
            list(self.signature.outputs),
            sorted(call for call in calls if not _PORTABLE_CALLS.fullmatch(call)),
        )


@contextlib.contextmanager
def _without_source_paths() -> Iterator[None]:
    before = jax.config.jax_traceback_in_locations_limit
    jax.config.update("jax_traceback_in_locations_limit", 0)
    try:
        yield
    finally:
        jax.config.update("jax_traceback_in_locations_limit", before)


def lower(function: Function, signature: Signature) -> Program:
    """A symbol for which the function takes just one size, or that of another symbol, gives way to that."""
    function = pipeline.run(function, pipeline.common())
    while True:
        try:
            return _lowered(function, signature)
        except FixedSizeError as error:
            if not any(error.symbol in sizes for _, sizes in signature.inputs.values()):
                raise
            signature = signature.with_size(error.symbol, error.value)


def _lowered(function: Function, signature: Signature) -> Program:
    scope, traced = jax.export.SymbolicScope(), list[Result]()

    def resolved(sizes: Any) -> tuple[Any, ...]:
        return tuple(jax.export.symbolic_shape(n, scope=scope)[0] if isinstance(n, str) else n for n in sizes)

    def constant(value: Value, x: np.ndarray) -> np.ndarray:
        if not x.dtype.hasobject:
            return x
        is_open = any(isinstance(n, str) for n in x.flat)
        return np.array(resolved(x.flat), object if is_open else value.dtype.numpy).reshape(x.shape)

    def call(**arrays: Any) -> dict[str, Any]:
        given = {value: constant(value, x) for value, x in signature.constants.items()}
        given |= {value: arrays[name] for name, (value, _) in signature.inputs.items()}
        traced.append(result := trace(function, given, BoundingOracle(PLATFORM)))
        found = dict(zip(signature.outputs, result.outputs))
        found |= {n + exports.SHAPE: x for n, x in zip(signature.outputs, result.sizes) if x is not None}
        return found if result.failed is None else found | {exports.FAILED: result.failed}

    specs = {
        n: jax.ShapeDtypeStruct(resolved(sizes), x.dtype.numpy) for n, (x, sizes) in signature.inputs.items()
    }
    jitted = jax.jit(call, keep_unused=True)  # It keeps its trace for other platforms.

    def for_platforms(*platforms: str) -> jax.export.Exported:
        with jax.enable_x64(True), _without_source_paths():
            return jax.export.export(jitted, platforms=platforms)(**specs)

    exported = for_platforms(*PLATFORMS)
    checks = [
        f"{c.message.format(*'?' * len(c.dtypes))} (node {c.origin and c.origin.name})"
        for c in traced[0].checks
    ]
    return Program(exported, for_platforms, signature, checks, [cell.name for cell in traced[0].updates])
