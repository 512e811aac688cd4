"""Calls of JAX: any pure function, such as a Flax module or an Optax optimizer, or an export's program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import errors
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.ops import rules


@op("JaxCall", lambda *inputs, outputs: list(outputs), runs=Runs.XLA, cost=rules.unknown_cost)
def _jax_call(
    xp: Backend, *inputs: Array, function: Callable[..., list[Any]], outputs: tuple[Spec, ...]
) -> Any:
    return function(*inputs)


def program_key(number: int) -> tuple[str, int]:
    """Where a session keeps a program of the export that it runs, as a function of arrays."""
    return "program", number


@op("CallProgram", lambda *inputs, types: [Spec(dtype, None) for dtype in types], runs=Runs.HOST, grad=None)
def _call_program(xp: Backend, *inputs: Array, number: int, types: Sequence[DType]) -> Any:
    def missing() -> Any:
        raise errors.NotFoundError.of("This graph is part of an export. Open its folder with graphkit.load.")

    return xp.resource(program_key(number), missing)(*inputs)
