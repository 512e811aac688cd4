"""`xp` in its JAX form: checks become values that the program returns."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla.registry import kernel_for
from graphkit.graph import errors
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, OpDef
from graphkit.graph.tensor import Operation

_DETAILS = 7
NO_FAILURE = np.zeros(1 + _DETAILS, np.float64)
"""A failure is the number of the first failed check, from 1, followed by the values for its message."""


class Check(NamedTuple):
    op: Operation | None
    error: type[errors.OpError]
    message: str
    dtypes: list[Any]


def error_for(failure: np.ndarray, checks: Sequence[Check]) -> errors.OpError:
    check = checks[int(failure[0]) - 1]
    values = [dtype.type(value) for dtype, value in zip(check.dtypes, failure[1:])]
    return check.error.of(check.message.format(*values, *["?"] * len(check.dtypes)), check.op)


class XlaBackend(Backend):
    traced = True
    _arrays = "jax.numpy"
    _modules = {
        "special": "jax.scipy.special",
        "scipy_linalg": "jax.scipy.linalg",
        "lax": "jax.lax",
        "jax": "jax",
    }

    def __init__(self, platform: str, differentiable: bool = False) -> None:
        self.platform = platform
        self.differentiable = differentiable  # The caller may apply jax.grad, so loops should be scans.
        self.checks: list[Check] = []
        self.failure: Array = None  # None until the first check.
        self.node: Operation | None = None
        self.guarded = False  # Whether the running kernel guarded its write by itself.
        self._checking = True

    def apply(self, op: OpDef, args: Sequence[Any], attrs: Mapping[str, Any]) -> Any:
        return kernel_for(op, self.platform, args, attrs)(self, *args, **attrs)

    def divide(self, x: Array, y: Array) -> Array:
        """A true quotient. XLA would multiply by the reciprocal of a constant or a repeated divisor."""
        x = self.rounded(jnp.asarray(x))
        return x / jnp.where(x != x, x, y)  # Where x is NaN, so is the quotient, whatever the divisor.

    def rounded(self, x: Array) -> Array:
        """The same numbers, which XLA can no longer merge with the arithmetic that uses them."""
        if not jnp.issubdtype(x.dtype, jnp.floating):
            return x
        return x + jax.lax.optimization_barrier(np.array(-0.0, x.dtype))

    def check(
        self,
        ok: Array,
        message: str,
        *values: Array,
        error: type[errors.OpError] = errors.InvalidArgumentError,
    ) -> None:
        if not self._checking or (isinstance(ok, (np.ndarray, np.generic, bool)) and np.all(ok)):
            return
        self.checks.append(Check(self.node, error, message, [jnp.result_type(value) for value in values]))
        details = [jnp.real(value).astype(np.float64).reshape(()) for value in values[:_DETAILS]]
        report = NO_FAILURE.copy()
        report[0] = len(self.checks)
        if details:
            report = jnp.concatenate(
                [report[:1], jax.lax.stop_gradient(jnp.stack(details)), report[1 + len(details) :]]
            )
        self.fail_with(jnp.where(jnp.all(ok), NO_FAILURE, report))

    def fail_with(self, failure: Array) -> None:
        """Keep the first failure."""
        self.failure = failure if self.failure is None else jnp.where(self.ok, failure, self.failure)

    @property
    def ok(self) -> Array:
        return True if self.failure is None else self.failure[0] == 0

    @contextlib.contextmanager
    def unchecked(self) -> Iterator[None]:
        """For repeating a kernel whose checks have been made."""
        before, self._checking = self._checking, False
        try:
            yield
        finally:
            self._checking = before

    def scatter(self, target: Array, index: Any, updates: Array, how: str = "set") -> Array:
        method = {"minimum": "min", "maximum": "max"}.get(how, how)
        return getattr(jnp.asarray(target).at[index], method)(updates, mode="drop")

    def scatter_rows(self, variable: Array, rows: Array, updates: Array, how: str) -> Array:
        self.guarded = True
        if self.failure is not None:
            rows = jnp.where(self.ok, rows, variable.shape[0])
        return self.scatter(variable, rows, updates, how)

    def loop(self, keep_going: Callable[[Any], Any], step: Callable[[Any], Any], state: Any) -> Any:
        return jax.lax.while_loop(keep_going, step, state)

    def bitcast(self, x: Array, dtype: Any) -> Array:
        return jax.lax.bitcast_convert_type(x, dtype)

    def pad_edges(self, x: Array, edges: Sequence[Sequence[int]], fill: Any) -> Array:
        return jax.lax.pad(x, jnp.asarray(fill, x.dtype), [(before, after, 0) for before, after in edges])

    def strided_slice(self, x: Array, cells: Sequence[slice]) -> Array:
        return jax.lax.slice(x, [c.start for c in cells], [c.stop for c in cells], [c.step for c in cells])

    def add_to_slice(self, total: Array, cells: Sequence[slice], x: Array) -> Array:
        return total.at[tuple(cells)].add(x)

    def unstack(self, x: Array, axis: int = 0) -> Sequence[Array]:
        return jnp.unstack(x, axis=axis)

    def interleave(
        self, columns: Callable[[Array], Sequence[Array]], width: int, count: int, dtype: np.dtype
    ) -> Array:
        table = jnp.stack(columns(jnp.arange(-(-count // width), dtype=np.uint64)), -1)
        return table.reshape(-1)[:count].astype(dtype)

    def repeat_until(
        self, done: Array, attempt: Callable[..., tuple[Array, tuple[Array, ...]]], lanes: tuple[Array, ...]
    ) -> tuple[Array, ...]:
        def step(state: tuple[Array, tuple[Array, ...]]) -> tuple[Array, tuple[Array, ...]]:
            finished, old = state
            accepted, new = attempt(*old)
            return finished | accepted, tuple(jnp.where(finished, a, b) for a, b in zip(old, new))

        return self.loop(lambda state: ~jnp.all(state[0]), step, (done, lanes))[1]

    def search_rows(self, ordered: Array, values: Array, side: Literal["left", "right"]) -> Array:
        return jax.vmap(lambda row, wanted: jnp.searchsorted(row, wanted, side))(ordered, values)
