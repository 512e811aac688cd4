"""When two values count as the same."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

_ROUNDINGS = 4  # How many units in the last place a stored value may be off.
_NOISE_MARGIN = 4


def _wide(value: Any) -> np.ndarray:
    array = np.asarray(value)
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def distance(ours: Any, theirs: Any) -> np.ndarray:
    """Per element. It is 0 for two NaNs or equal infinities, and infinite where only one is finite."""
    ours, theirs = _wide(ours), _wide(theirs)
    with np.errstate(all="ignore"):
        gap = np.abs(ours - theirs)
    same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.where(same, 0.0, np.where(np.isnan(gap), np.inf, gap))


def _magnitude(value: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(value), np.abs(value), 0.0)


@dataclass
class Expected:
    """TensorFlow's value. A variable is judged by its change from `before`, which is often far smaller."""

    value: np.ndarray
    tolerance: float
    before: np.ndarray | None = None

    def mismatch(self, ours: Any, noise: np.ndarray | float = 0.0) -> str | None:
        """How a value differs, or None if it does not. `noise` is how far rounding alone moves it."""
        ours, theirs = np.asarray(ours), self.value
        if ours.shape != theirs.shape:
            return f"its shape is {ours.shape} here and {theirs.shape} in TensorFlow"
        if ours.dtype != theirs.dtype:
            return f"its dtype is {ours.dtype} here and {theirs.dtype} in TensorFlow"
        if not theirs.size:
            return None
        if theirs.dtype.kind in "fc":
            gap = distance(ours, theirs)
            wrong = gap > self._allowed() + _NOISE_MARGIN * noise
        else:
            gap = wrong = np.asarray(ours != theirs)
        if not wrong.any():
            return None
        worst = np.unravel_index(np.argmax(np.where(wrong, gap, 0)), theirs.shape)
        values = f"{ours[worst]!s:.60} here and {theirs[worst]!s:.60} in TensorFlow"
        if not worst:
            return f"it is {values}"
        return f"{wrong.sum()} of {wrong.size} elements differ; {list(map(int, worst))} is {values}"

    def _allowed(self) -> np.ndarray:
        value, step = _wide(self.value), _ROUNDINGS * float(np.finfo(self.value.dtype).eps)
        changed = self.before is not None and self.before.shape == value.shape
        with np.errstate(all="ignore"):
            size = _magnitude(value - _wide(self.before) if changed else value)
        # An element near zero is a sum of larger terms. The median ignores masks such as -1e9.
        typical = np.median(size[size > 0]) if size.any() else 0.0
        smallest = float(np.finfo(self.value.dtype).tiny)  # Libraries may flush anything below it to zero.
        return max(self.tolerance, step) * (size + typical) + step * _magnitude(value) + smallest

    def error(self, ours: Any) -> float:
        """The largest absolute difference."""
        if self.value.dtype.kind not in "fc" or np.shape(ours) != self.value.shape:
            return 0.0
        return float(distance(ours, self.value).max(initial=0.0))


def jiggled(value: Any, generator: np.random.Generator) -> Any:
    """An array as other roundings might have left it. Scalars and whole numbers, such as labels, stay."""
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f" or not value.ndim:
        return value
    steps = generator.integers(-_ROUNDINGS, _ROUNDINGS + 1, value.shape) * float(np.finfo(value.dtype).eps)
    return np.where(value == np.round(value), value, value * (1 + steps)).astype(value.dtype)
