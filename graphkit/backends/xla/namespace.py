"""`xp` in its JAX form: checks become values that the program returns."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.xla import deadlines, ffi, padding, symbols
from graphkit.backends.xla.failures import DETAILS, NO_FAILURE, Check
from graphkit.backends.xla.registry import GPUS, kernel_for
from graphkit.compiler.ir import Origin
from graphkit.graph import errors
from graphkit.graph.backend import Backend
from graphkit.graph.registry import OPS, Array, Kernel, OpDef

_BFLOAT16 = "BF16_BF16_F32"


def barrier(x: Array) -> Array:
    """The same array, computed once. On a CPU, XLA would copy a cheap op into the loop of each user."""
    return jax.lax.optimization_barrier(x)


def _is_power_of_two(y: int | np.ndarray) -> bool:
    number = np.asarray(y).item()
    return isinstance(number, (int, float)) and 1 <= number <= 1 << 14 and math.frexp(number)[0] == 0.5


class XlaBackend(Backend):
    _arrays = "jax.numpy"
    _modules = {
        "special": "jax.scipy.special",
        "scipy_linalg": "jax.scipy.linalg",
        "lax": "jax.lax",
        "jax": "jax",
    }

    def __init__(self, platform: str, differentiable: bool = False, hidden_zero: Array = None) -> None:
        self.platform = platform
        self.differentiable = differentiable  # The caller may apply jax.grad, so loops should be scans.
        self.checks: list[Check] = []
        self.failure: Array = None  # None until the first check.
        self.origin: Origin | None = None  # Of the node that is being emitted.
        self.is_in_update = False  # An optimizer's, which needs no last bit, and on most GPUs no float64.
        self._hidden_zero = hidden_zero  # As an argument of the program, if the caller can pass one.
        self._guarded: dict[int, tuple[Array, Array]] = {}  # Each guard's result and failure, by the former.
        self._checking = True
        self._precision = jax.config.jax_default_matmul_precision

    def apply(self, op: OpDef, args: Sequence[Any], attrs: Mapping[str, Any]) -> Any:
        """Only the user's products and convolutions may round their factors, not those inside a resize."""
        kernel = kernel_for(op, self.platform, args, attrs)
        if self.platform == "cpu" and self._precision != _BFLOAT16:
            return kernel(self, *args, **attrs)
        with jax.default_matmul_precision(self._precision if op.bilinear else "highest"):
            return kernel(self, *args, **attrs)

    def divide(self, x: Array, y: Array) -> Array:
        """A true quotient. XLA would multiply by the reciprocal of a constant or a repeated divisor."""
        if isinstance(y, (int, np.ndarray)) and np.size(y) == 1 and _is_power_of_two(y):
            return x / y  # Its reciprocal is exact.
        if self.platform in GPUS and not self.is_in_update and jnp.result_type(x, y) == np.float32:
            # A GPU's own quotient is up to two bits off. This one is too near to round to another float32.
            x, y = (jnp.asarray(z, np.float32).astype(np.float64) for z in (x, y))
            return (x * self.rounded(1 / y)).astype(np.float32)
        x = self.rounded(jnp.asarray(x))
        return x / jnp.where(x != x, x, y)  # Where x is NaN, so is the quotient, whatever the divisor.

    def rounded(self, x: Array) -> Array:
        """The same numbers, which XLA can no longer merge with the arithmetic that uses them."""
        if not jnp.issubdtype(x.dtype, jnp.floating):
            return x
        # Subtracting 0 changes no number. XLA cannot see that it is 0, and a multiplication that is fused
        # with this subtraction is rounded just as if it stood alone.
        zero = barrier(np.float32(0)) if self._hidden_zero is None else self._hidden_zero
        return jax.lax.sub(x, jax.lax.convert_element_type(zero, x.dtype))

    def cumsum(self, x: Array, axis: int = 0, dtype: Any = None) -> Array:
        return self._scanned(jnp.cumsum, jax.lax.add, 0, jnp.asarray(x, dtype), axis)

    def cumprod(self, x: Array, axis: int = 0, dtype: Any = None) -> Array:
        return self._scanned(jnp.cumprod, jax.lax.mul, 1, jnp.asarray(x, dtype), axis)

    def _scanned(self, scan: Kernel, combine: Kernel, start: int, x: Array, axis: int) -> Array:
        """For a GPU, JAX makes a scan of a fixed shape into an op that older readers of StableHLO refuse."""
        if self.platform != "export" or self.differentiable or symbols.has_open_sizes(x) or not x.size:
            return scan(x, axis, dtype=x.dtype)
        window = [size if i == axis % x.ndim else 1 for i, size in enumerate(x.shape)]
        edges = [(size - 1, 0) for size in window]
        return jax.lax.reduce_window(x, np.array(start, x.dtype), combine, window, [1] * x.ndim, edges)

    barrier = staticmethod(barrier)
    refitted = staticmethod(symbols.refitted)
    call_native = staticmethod(ffi.call_native)

    def padded(self, sizes: Array, inputs: Sequence[Array], **attrs: Any) -> list[Array]:
        return padding.run(self, sizes, inputs, **attrs)

    def in_bfloat16(
        self, inputs: Sequence[Array], op: str, attrs: Mapping[str, Any], is_convolution: bool
    ) -> Array:
        if is_convolution:  # cuDNN sums in float32, and then rounds the result to its factors' type.
            inputs = [x.astype(jnp.bfloat16) if x.dtype == np.float32 else x for x in inputs]
            return self.apply(OPS[op], inputs, attrs)
        before, self._precision = self._precision, _BFLOAT16
        try:
            return self.apply(OPS[op], inputs, attrs)
        finally:
            self._precision = before

    def guard(self, new: Array, old: Array) -> Array:
        """A variable's new value, or its old one if a check has failed."""
        if self.failure is None or self._guarded.get(id(new), (None, None))[1] is self.failure:
            return new
        chosen = jnp.where(self.ok, new, old)
        self._guarded[id(chosen)] = chosen, self.failure
        return chosen

    def poll(self, state: Array) -> Array:
        state, in_time = deadlines.poll(state)
        self.check(in_time, "Timed out in a loop", error=errors.DeadlineExceededError)
        return state

    def check(
        self,
        ok: Array,
        message: str,
        *values: Array,
        error: type[errors.OpError] = errors.InvalidArgumentError,
    ) -> None:
        if not self._checking or (isinstance(ok, (np.ndarray, np.generic, bool)) and np.all(ok)):
            return
        self.checks.append(Check(self.origin, error, message, [jnp.result_type(value) for value in values]))
        details = [jnp.real(value).astype(np.float64).reshape(()) for value in values[:DETAILS]]
        report: Array = NO_FAILURE.copy()
        report[0] = len(self.checks)
        if details:
            report = jnp.concatenate(
                [report[:1], jax.lax.stop_gradient(jnp.stack(details)), report[1 + len(details) :]]
            )
        self.fail_with(jnp.where(jnp.all(ok), NO_FAILURE, report))

    def check_range(self, indices: Array, limit: int, what: str = "indices") -> None:
        if not symbols.has_open_sizes(indices) and not symbols.is_open(limit):
            return super().check_range(indices, limit, what)
        wide = jnp.asarray(indices, np.int64)
        low, high = wide.min(initial=0), wide.max(initial=-1)
        worst = jnp.where(low < 0, low, high)
        self.check((low >= 0) & (high < limit), f"{what} holds {{}}, which is not in [0, {limit})", worst)

    def fail_with(self, failure: Array) -> None:
        """Keep the first failure."""
        self.failure = failure if self.failure is None else jnp.where(self.ok, failure, self.failure)

    @property
    def ok(self) -> Array:
        return True if self.failure is None else self.failure[0] == 0

    @contextlib.contextmanager
    def unchecked(self) -> Iterator[None]:
        before, self._checking = self._checking, False
        try:
            yield
        finally:
            self._checking = before

    def scatter(self, target: Array, index: Any, updates: Array, how: str = "set") -> Array:
        method = {"minimum": "min", "maximum": "max"}.get(how, how)
        return getattr(jnp.asarray(target).at[index], method)(updates, mode="drop")

    def kept_updates(self, keeps: Array, indices: Array, updates: Array, past: Any) -> tuple[Array, Array]:
        keeps = keeps.reshape(keeps.shape + (1,) * (indices.ndim - keeps.ndim))
        return jnp.where(keeps, indices, past), updates

    def scatter_rows(self, variable: Array, rows: Array, updates: Array, how: str) -> Array:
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
        flat = table.reshape(-1)
        return (symbols.refitted(flat, [count]) if symbols.is_open(count) else flat[:count]).astype(dtype)

    def repeat_until(
        self, done: Array, attempt: Callable[..., tuple[Array, tuple[Array, ...]]], lanes: tuple[Array, ...]
    ) -> tuple[Array, ...]:
        def step(state: tuple[Array, tuple[Array, ...]]) -> tuple[Array, tuple[Array, ...]]:
            finished, old = state
            accepted, new = attempt(*old)
            return finished | accepted, tuple(jnp.where(finished, a, b) for a, b in zip(old, new))

        return self.loop(lambda state: ~jnp.all(state[0]), step, (done, lanes))[1]

    def search_rows(self, ordered: Array, values: Array, side: Literal["left", "right"]) -> Array:
        search = symbols.bisect if symbols.is_open(ordered.shape[1]) else jnp.searchsorted
        return jax.vmap(lambda row, wanted: search(row, wanted, side))(ordered, values)
