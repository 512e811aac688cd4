"""The generic gradient: `jax.vjp` of another op's kernel."""

from __future__ import annotations

from typing import Any

from graphkit.graph.backend import Backend
from graphkit.graph.errors import PermissionDeniedError
from graphkit.graph.registry import OPS, Array, Runs, Spec, op, positions
from graphkit.ops import rules

_CANDIDATES = range(16)  # The forward node says which of these are static.


def _dynamic(inputs: Any, attrs: dict[str, Any]) -> list[int]:
    return [i for i in _CANDIDATES if i not in attrs["static"]]


def _rule(*inputs: Spec, wrt: tuple[int, ...]) -> list[Spec]:
    return [inputs[i].like(inputs[i].shape) for i in wrt]


@op("Vjp", _rule, static=_CANDIDATES, runtime_inputs=_dynamic, runs=Runs.XLA, cost=rules.unknown_cost)
def _vjp(
    xp: Backend,
    *inputs: Array,
    forward: str,
    attrs: dict[str, Any],
    arity: int,
    static: tuple[int, ...],
    wrt: tuple[int, ...],
    given: tuple[int, ...],
) -> Any:
    """Takes the forward node's `arity` inputs, then a cotangent for each output in `given`."""
    if OPS[forward].reach is not None:  # Only a forged file asks for this.
        raise PermissionDeniedError.of(f"A gradient cannot run {forward}, which opens files or calls Python")
    kept = {
        *static,
        *positions(OPS[forward].static, arity),
        *positions(OPS[forward].constant_if_known, arity),
    }
    values, cotangents = (
        [x if i in kept else xp.asarray(x) for i, x in enumerate(inputs[:arity])],
        inputs[arity:],
    )

    def outputs(*chosen: Array) -> list[Array]:
        replaced = dict(zip(wrt, chosen))
        found = xp.apply(OPS[forward], [replaced.get(i, x) for i, x in enumerate(values)], attrs)
        found = found if isinstance(found, (list, tuple)) else [found]
        return [xp.refitted(xp.asarray(found[i]).astype(g.dtype), g.shape) for i, g in zip(given, cotangents)]

    # TensorFlow's complex gradients are the conjugates of JAX's.
    with xp.unchecked():
        _, pull_back = xp.jax.vjp(outputs, *[xp.asarray(values[i]) for i in wrt])
        return [xp.conj(g) for g in pull_back([xp.conj(g) for g in cotangents])]
