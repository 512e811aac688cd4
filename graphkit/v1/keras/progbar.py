"""`keras.utils.Progbar`."""

from __future__ import annotations

import sys
import time
from typing import Any

import numpy as np

from graphkit.v1.api import export

_LOG_INTERVAL = 10.0  # Seconds between lines where a line cannot be redrawn.


def _can_redraw() -> bool:
    return getattr(sys.stdout, "isatty", bool)() or "ipykernel" in sys.modules


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return f"{minutes}:{seconds:02}" if minutes else f"{seconds}s"


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.0f}{unit}"


@export("keras.utils.Progbar")
class Progbar:
    """On a terminal it redraws one line. Elsewhere it prints a plain line now and then, and at the end."""

    def __init__(
        self,
        target: Any,
        width: int = 30,
        verbose: int = 1,
        interval: float = 0.05,
        stateful_metrics: Any = None,
        unit_name: str = "step",
    ) -> None:
        self.target, self.width, self.verbose, self.interval = target, width, verbose, interval
        self.stateful_metrics = set(stateful_metrics or ())
        self.unit_name = unit_name
        self._redraws = _can_redraw()
        self._sums: dict[str, tuple[Any, int]] = {}
        self._seen_so_far = self._drawn = 0
        self._start = self._last_drawn = time.monotonic()

    def add(self, n: int, values: Any = None) -> None:
        self.update(self._seen_so_far + n, values)

    def update(self, current: int, values: Any = None) -> None:
        """`values` are (name, value) pairs. Each is averaged over the steps, unless it is stateful."""
        self._record(current, values)
        if self.target is not None and current >= self.target:
            self._draw(finished=True)
        elif self.verbose == 1:
            if time.monotonic() - self._last_drawn >= (self.interval if self._redraws else _LOG_INTERVAL):
                self._draw(finished=False)

    def _record(self, current: int, values: Any) -> None:
        gained, self._seen_so_far = current - self._seen_so_far, current
        for name, value in values or ():
            if name in self.stateful_metrics:
                self._sums[name] = value, 1
            else:
                total, count = self._sums.get(name, (0.0, 0))
                self._sums[name] = total + value * gained, count + gained

    def _bar(self) -> str:
        current, target = self._seen_so_far, self.target
        if target is None:
            return f"{current:7}/Unknown"
        count = f"{current:{len(str(target))}}/{target}"
        if self.verbose != 1:
            return count
        filled = int(self.width * min(current / target, 1)) if target else self.width
        arrow = ("=" * (filled - 1) + (">" if current < target else "=")) if filled else ""
        return f"{count} [{arrow.ljust(self.width, '.')}]"

    def _draw(self, finished: bool) -> None:
        if not self.verbose:
            return
        self._last_drawn = time.monotonic()
        elapsed = self._last_drawn - self._start
        pace = elapsed / max(self._seen_so_far, 1)
        if not finished and self.target is not None:
            timing = f"ETA: {_clock(pace * (self.target - self._seen_so_far))}"
        else:
            timing = f"{elapsed:.0f}s" + (f" {_duration(pace)}/{self.unit_name}" if self.verbose == 1 else "")
        parts = [self._bar(), timing]
        for name, (total, count) in self._sums.items():
            mean = np.mean(total / max(count, 1))
            parts.append(f"{name}: {mean:.4f}" if abs(mean) > 1e-3 else f"{name}: {mean:.4e}")
        line = " - ".join(parts)
        if self._redraws and self.verbose == 1:
            print("\r" + line.ljust(self._drawn), end="\n" if finished else "", flush=True)
            self._drawn = len(line)
        else:
            print(line, flush=True)
