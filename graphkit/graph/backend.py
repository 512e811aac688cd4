"""`xp`, the array namespace that kernels are written against, in its NumPy form."""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from graphkit.graph import errors
from graphkit.graph.registry import Array, OpDef


@functools.cache
def _look_up(module: str, name: str | None) -> Any:
    found = importlib.import_module(module)
    return found if name is None else getattr(found, name)


class Backend:
    """NumPy's functions, and the few things that NumPy and JAX spell differently.

    XLA's back end subclasses it for JAX, where `xp.lax` and `xp.jax` exist too. A host kernel's `xp` also
    has `node`, `session` and `resource` (see `runtime.host_step`).
    """

    _arrays = "numpy"
    _modules = {"special": "scipy.special", "scipy_linalg": "scipy.linalg"}

    def __getattr__(self, name: str) -> Any:
        module = self._modules.get(name)
        found = _look_up(module, None) if module else _look_up(self._arrays, name)
        setattr(self, name, found)
        return found

    def apply(self, op: OpDef, args: Sequence[Any], attrs: Mapping[str, Any]) -> Any:
        """Run an op as this back end does."""
        return op.kernel(self, *args, **attrs)

    def rounded(self, x: Array) -> Array:
        """A result that must be rounded before the next operation uses it, as NumPy always does."""
        return x

    def check(
        self,
        ok: Array,
        message: str,
        *values: Array,
        error: type[errors.OpError] = errors.InvalidArgumentError,
    ) -> None:
        """Fail the run unless all of `ok` holds. Scalar `values` fill the `{}` fields of the message."""
        if ok is not True and ok is not np.True_ and not np.all(ok):
            raise error.of(message.format(*values))

    def check_range(self, indices: Array, limit: int, what: str = "indices") -> None:
        """Fail the run unless every index is in [0, limit)."""
        if not indices.size:
            return
        low, high = indices.min(), indices.max()
        if (
            isinstance(indices, np.ndarray)
            and isinstance(limit, (int, np.integer))
            and 0 <= low <= high < limit
        ):
            return
        worst = self.where(low < 0, low, high)
        self.check((low >= 0) & (high < limit), f"{what} holds {{}}, which is not in [0, {limit})", worst)

    def unchecked(self) -> contextlib.AbstractContextManager[None]:
        """For a kernel whose checks are known to pass. They cost NumPy little."""
        return contextlib.nullcontext()

    def kept_updates(self, keeps: Array, indices: Array, updates: Array, past: Any) -> tuple[Array, Array]:
        """The operands of a scatter that makes only some updates. `past` is an index beyond the target."""
        return indices[keeps], updates[keeps] if updates.ndim >= keeps.ndim else updates

    def places(self, size: int) -> Array:
        """0 up to a size: a constant of the program, unless the size is open."""
        return np.arange(size) if isinstance(size, (int, np.integer)) else self.arange(size)

    def scatter(self, target: Array, index: Any, updates: Array, how: str = "set") -> Array:
        """A copy of `target` with `target[index]` combined with the updates.

        `how` is set, add, subtract, multiply, divide, minimum or maximum; repeated indices accumulate.
        """
        return self.scatter_into(np.array(target), index, updates, how)

    @staticmethod
    def scatter_into(target: np.ndarray, index: Any, updates: Array, how: str) -> np.ndarray:
        if how == "set":
            target[index] = updates
        else:
            getattr(np, how).at(target, index, updates)
        return target

    def scatter_rows(self, variable: Array, rows: Array, updates: Array, how: str) -> Array:
        """`scatter` for a variable's new value: it costs by the rows, and is skipped after a failed check."""
        return self.scatter(variable, rows, updates, how)

    def loop(self, keep_going: Callable[[Any], Any], step: Callable[[Any], Any], state: Any) -> Any:
        """A while loop over a tuple of arrays whose shapes do not change."""
        while keep_going(state):
            state = step(state)
        return state

    def bitcast(self, x: Array, dtype: Any) -> Array:
        """The same bits as another dtype of the same width."""
        return np.asarray(x).view(dtype)

    def pad_edges(self, x: Array, edges: Sequence[Sequence[int]], fill: Any) -> Array:
        """Add cells before and after along each axis. A negative number drops cells."""
        margins = [(max(before, 0), max(after, 0)) for before, after in edges]
        grown: Array = np.full([n + sum(pair) for n, pair in zip(x.shape, margins)], fill, x.dtype)
        grown[(*(slice(before, before + n) for n, (before, _) in zip(x.shape, margins)), ...)] = x
        return grown[(*(slice(max(-a, 0), n + min(b, 0)) for (a, b), n in zip(edges, grown.shape)), ...)]

    def strided_slice(self, x: Array, cells: Sequence[slice]) -> Array:
        """`x[cells]`, for one slice per axis, each with bounds inside the array and a positive step."""
        return x[tuple(cells)]

    def add_to_slice(self, total: Array, cells: Sequence[slice], x: Array) -> Array:
        """`total` with `x` added to some of its cells. The caller gives `total` up: it may change."""
        total[tuple(cells)] += x
        return total

    def unstack(self, x: Array, axis: int = 0) -> Sequence[Array]:
        """The slices along an axis. Unlike NumPy's, those of a vector are still arrays."""
        rows = np.moveaxis(x, axis, 0)
        return [rows[i, ...] for i in range(len(rows))]

    def interleave(
        self, columns: Callable[[Array], Sequence[Array]], width: int, count: int, dtype: np.dtype
    ) -> Array:
        """The first `count` numbers, row by row, of a table whose `width` columns are `columns(rows)`.

        `rows` is a vector of uint64 row numbers.
        """
        table = np.empty((-(-count // width), width), dtype)
        step = 1 << 14  # The temporary arrays for this many rows stay in the cache.
        for first in range(0, len(table), step):
            last = min(first + step, len(table))
            for i, column in enumerate(columns(np.arange(first, last, dtype=np.uint64))):
                table[first:last, i] = column
        return table.reshape(-1)[:count]

    def repeat_until(
        self, done: Array, attempt: Callable[..., tuple[Array, tuple[Array, ...]]], lanes: tuple[Array, ...]
    ) -> tuple[Array, ...]:
        """Repeat `done, lanes = attempt(*lanes)` on each element of some vectors until it is done."""
        lanes, left = tuple(np.array(lane) for lane in lanes), np.flatnonzero(~done)
        while left.size:
            accepted, new = attempt(*[lane[left] for lane in lanes])
            for lane, values in zip(lanes, new):
                lane[left] = values
            left = left[~accepted]
        return lanes

    def search_rows(self, ordered: Array, values: Array, side: Literal["left", "right"]) -> Array:
        """`searchsorted` for each row of two matrices."""
        found = [np.searchsorted(row, wanted, side) for row, wanted in zip(ordered, values)]
        return np.array(found, np.int64).reshape(values.shape)
