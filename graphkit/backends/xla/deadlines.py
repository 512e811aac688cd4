"""How a compiled loop learns that its time is up.

Asking Python for the time costs as much as thousands of small turns, so the loop asks only every so many
turns, and each answer says how many to take before the next. The clock can only end a run: it changes no
result. The state is four int32: the milliseconds left at the last answer, the time of that answer, the turns
that it allowed, and how many of those remain. Time counts from the first turn, so a compile takes none of it.
"""

from __future__ import annotations

import time

import jax
import numpy as np

_INTERVAL = 10  # Milliseconds between answers, to aim for.
_MOST_GROWTH = 8
_MOST_TURNS = 1 << 24
_WRAP = 1 << 31


def start(seconds: float) -> np.ndarray:
    """The state for a run that has this much time left."""
    return np.array([np.clip(1000 * seconds, -1, _WRAP - 1), 0, 0, 0], np.int32)


def _answer(state: np.ndarray) -> np.ndarray:
    (left, then, turns, _), now = np.asarray(state).tolist(), int(1000 * time.monotonic()) % _WRAP
    elapsed = (now - then) % _WRAP if turns else 0
    left, growth = max(left - elapsed, -1), min(_MOST_GROWTH, _INTERVAL / max(elapsed, 1))
    turns = min(max(int(turns * growth), 1), _MOST_TURNS) if left >= 0 else 0
    return np.array([left, now, turns, turns], np.int32)


def poll(state: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The state after one more turn, and whether there is still time."""
    state = state - np.array([0, 0, 0, 1], np.int32)
    like = jax.ShapeDtypeStruct(state.shape, state.dtype)
    state = jax.lax.cond(
        state[3] > 0, lambda same: same, lambda old: jax.pure_callback(_answer, like, old), state
    )
    return state, state[3] > 0
