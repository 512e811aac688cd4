"""Branches and loops under XLA. A ValueError here sends the node to the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.namespace import NO_FAILURE
from graphkit.compiler.blocks import Block, Instruction
from graphkit.compiler.trips import trip_bound
from graphkit.ops.lists import Padded, Stacked

if TYPE_CHECKING:
    from graphkit.compiler.trace import Tracer

_LONGEST_SPARE_TAPE = 1 << 28  # Bytes reserved for a loop that may stop long before its bound.


def trace(tracer: Tracer, instruction: Instruction, args: list[Any]) -> list[Any]:
    """A value per output of a Cond or While node."""
    return (_cond if instruction.op.type == "Cond" else _while)(tracer, instruction, args)


def _zeros(like: Any) -> Any:
    return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), like)


def _filled(value: Any, like: Any) -> Any:
    """A value with zeros where it has nothing yet and `like` has something."""
    if value is None:
        return _zeros(like)
    if isinstance(value, Stacked) and isinstance(like, Stacked) and value.buffer is None:
        return Stacked(_zeros(like.buffer), value.written)
    return value


def _layout(tree: Any) -> Any:
    return jax.tree.structure(tree), [leaf.shape for leaf in jax.tree.leaves(tree)]


def _staged(tracer: Tracer, function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that is traced once, however often its shapes are asked for, and also gives its failure."""

    def with_failure(*args: Any) -> Any:
        before = tracer.xp.failure
        try:
            found = function(*args)
            return found, NO_FAILURE if tracer.xp.failure is None else tracer.xp.failure
        finally:
            tracer.xp.failure = before

    return jax.jit(with_failure, inline=True)


def _cond(tracer: Tracer, cond: Instruction, args: list[Any]) -> list[Any]:
    (predicate,), checks = args, len(tracer.xp.checks)
    if predicate.size != 1:
        raise ValueError("The predicate must be a scalar")

    def outputs_of(block: Block) -> list[Any]:
        inner = tracer.inner(cond, block, {}).values
        tensors = block.results + [block.exposed.get(out) for out in cond.outs[len(block.results) :]]
        return [None if key is None else inner[key] for key in (*tensors, *cond.writes)]

    blocks = [cond.blocks["then_branch"], cond.blocks["else_branch"]]
    if isinstance(predicate, (np.ndarray, np.generic)) and not blocks[bool(predicate)].exposed:
        found = outputs_of(blocks[not predicate])
    else:
        first, second = (_staged(tracer, lambda block=block: outputs_of(block)) for block in blocks)

        def padded(branch: Callable[[], Any], other: Callable[[], Any]) -> Callable[[], Any]:
            def run() -> Any:
                values, failure = branch()
                return list(map(_filled, values, jax.eval_shape(other)[0])), failure

            return run

        found, failure = jax.lax.cond(predicate.reshape(()), padded(first, second), padded(second, first))
        if len(tracer.xp.checks) > checks:
            tracer.xp.failure = failure
    tracer.values.update(zip(cond.writes, found[len(cond.outs) :]))
    return found


def _while(tracer: Tracer, loop: Instruction, initial: list[Any]) -> list[Any]:
    xp, cond, body = tracer.xp, loop.blocks["cond"], loop.blocks["body"]
    room = tracer.values.get(loop.op)  # A bound that the caller has found.
    bound, exact = trip_bound(loop, initial, tracer.values) if room is None else (room, False)
    if bound == 0 or (bound is None and body.exposed):
        raise ValueError("The gradient of a loop needs a bound on its trip count")

    def run(block: Block, values: list[Any], state: list[Any]) -> tuple[dict[Any, Any], list[Any]]:
        assert block.region is not None
        given = dict(zip([*block.region.params, *loop.writes], [*values, *state]))
        inner = tracer.inner(loop, block, given).values
        return inner, [inner[key] for key in loop.writes]

    def test(values: list[Any], state: list[Any]) -> tuple[Any, list[Any]]:
        if exact:
            return np.True_, state
        inner, state = run(cond, values, state)
        return inner[cond.results[0]].reshape(()), state

    def turn(values: list[Any], state: list[Any]) -> Any:
        xp.failure = None  # A turn starts only if nothing has failed.
        inner, state = run(body, values, state)
        values = [None if tensor is None else inner[tensor] for tensor in body.results]
        going, state = test(values, state)
        return values, state, going, [inner[tensor] for tensor in body.exposed.values()]

    going, state = test(initial, [tracer.values[key] for key in loop.writes])
    checks, staged = len(xp.checks), _staged(tracer, turn)
    (following, *_), _ = jax.eval_shape(staged, initial, state)
    initial = list(map(_filled, initial, following))
    (following, next_state, _, taped), _ = jax.eval_shape(staged, initial, state)
    if _layout((initial, state)) != _layout((following, next_state)):
        raise ValueError("A loop variable changes shape")
    can_fail = len(xp.checks) > checks
    spare = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(taped)) * (bound or 0)
    if not exact and spare > _LONGEST_SPARE_TAPE:
        raise ValueError("The loop's bound is too large to reserve its tape")
    tapes = jax.tree.map(lambda leaf: jnp.zeros((bound, *leaf.shape), leaf.dtype), taped)

    def keep_going(carry: Any) -> Any:
        count, going, failure = carry[:3]
        going = count < bound if exact else going
        return going & (failure[0] == 0) if xp.failure is not None or can_fail else going

    def step(carry: Any) -> Any:
        count, _, failure, values, state, tapes = carry
        (values, state, going, taped), failed = staged(values, state)
        tapes = jax.tree.map(
            lambda tape, x: jax.lax.dynamic_update_index_in_dim(tape, x, count, 0), tapes, taped
        )
        return count + 1, going, failed if can_fail else failure, values, state, tapes

    carry = np.int32(0), going, NO_FAILURE if xp.failure is None else xp.failure, initial, state, tapes
    if xp.differentiable and bound is not None:
        masked = lambda carry, _: (jax.lax.cond(keep_going(carry), step, lambda same: same, carry), None)
        carry, _ = jax.lax.scan(masked, carry, length=bound)
    else:
        carry = jax.lax.while_loop(keep_going, step, carry)
    count, _, failure, values, state, tapes = carry
    if can_fail:
        xp.failure = failure
    tracer.values.update(zip(loop.writes, state))
    lists = {
        out: (Stacked if exact else Padded)(tape, jnp.ones(bound, bool))
        for out, tape in zip(body.exposed, tapes)
    }
    return [
        *values,
        np.array(bound, np.int32) if exact else count,
        *map(lists.get, loop.outs[len(values) + 1 :]),
    ]
