"""`xp`, the array namespace that kernels are written against, in its NumPy form."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import errors
from graphkit.graph.registry import Array, OpDef


@functools.cache
def _look_up(module: str, name: str | None) -> Any:
    found = importlib.import_module(module)
    return found if name is None else getattr(found, name)


class Backend:
    """NumPy's functions, and the few things that NumPy and JAX spell differently.

    The compiler subclasses it for JAX, where `traced` is true and `xp.lax` and `xp.jax` exist too.
    A host kernel's `xp` also has `node`, `session` and `resource` (see `runtime.host`).
    """

    traced = False
    platform = "cpu"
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

    def check(
        self,
        ok: Array,
        message: str,
        *values: Array,
        error: type[errors.OpError] = errors.InvalidArgumentError,
    ) -> None:
        """Fail the run unless all of `ok` holds. Scalar `values` fill the `{}` fields of the message."""
        if not np.all(ok):
            raise error.of(message.format(*values))

    def check_range(self, indices: Array, limit: int, what: str = "indices") -> None:
        """Fail the run unless every index is in [0, limit)."""
        if not indices.size:
            return
        low, high = self.min(indices), self.max(indices)
        worst = self.where(low < 0, low, high)
        self.check((low >= 0) & (high < limit), f"{what} holds {{}}, which is not in [0, {limit})", worst)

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
