"""A call of any pure JAX function, which carries Flax modules and Optax optimizers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.ops import rules


@op("JaxCall", lambda *inputs, outputs: list(outputs), runs=Runs.XLA, cost=rules.unknown_cost)
def _jax_call(
    xp: Backend, *inputs: Array, function: Callable[..., list[Any]], outputs: tuple[Spec, ...]
) -> Any:
    return function(*inputs)
