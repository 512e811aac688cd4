"""What was compared and how it came out, as text and as an exit status."""

from __future__ import annotations

import enum
from collections import Counter
from dataclasses import dataclass, field


class Outcome(enum.Enum):
    AGREES = "agrees"
    RACED = "agrees up to a race with an update"
    NOISE = "within its own rounding noise"
    DIFFERS = "DIFFERS"
    RECORDED = "not compared (an input or a draw)"
    SUMMARY = "not compared (a summary)"
    MISSING = "NOT COMPARED (no counterpart)"


@dataclass
class Row:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    error: float = 0.0


@dataclass
class Report:
    runs: int
    replayed: int = 0
    rows: dict[tuple[str, str], Row] = field(default_factory=dict)
    supplied: dict[str, None] = field(default_factory=dict)  # The kinds of values that were not computed.
    gaps: dict[str, None] = field(default_factory=dict)  # What may explain a difference.
    differences: dict[int, str] = field(default_factory=dict)  # By run: the first, and any that fails.

    def add(self, kind: str, name: str, outcome: Outcome, error: float = 0.0) -> None:
        row = self.rows.setdefault((kind, name), Row())
        row.outcomes[outcome] += 1
        row.error = max(row.error, error)

    def _seen(self, outcome: Outcome) -> bool:
        return any(outcome in row.outcomes for row in self.rows.values())

    @property
    def status(self) -> int:
        """0 for agreement, 1 for a difference, and 2 where the evidence is incomplete."""
        if self.differences:
            return 1
        whole = self.replayed == self.runs and not self._seen(Outcome.MISSING)
        return 0 if whole and (self._seen(Outcome.AGREES) or self._seen(Outcome.RACED)) else 2

    def _verdict(self) -> str:
        if self.differences:
            return "DIFFERENT. " + "\n".join(text for _, text in sorted(self.differences.items()))
        if self.status:
            return "INCOMPLETE. Nothing differed, but too little could be compared."
        return "AGREES with TensorFlow in all that was compared."

    def __str__(self) -> str:
        lines = [self._verdict(), f"Replayed {self.replayed} of {self.runs} recorded runs."]
        width = min(max((len(name) for _, name in self.rows), default=0), 48)
        for (kind, name), row in sorted(self.rows.items(), key=lambda item: item[0][0]):
            counts = [f"{key.value} in {n} run{'s' * (n > 1)}" for key, n in row.outcomes.items()]
            error = f", largest difference {row.error:.1e}" if row.error else ""
            lines.append(f"  {kind:8} {name:{width}}  {', '.join(counts)}{error}")
        if self.supplied:
            lines.append(f"Taken from the recording, so not checked: {', '.join(self.supplied)}.")
        if self.status:
            lines += [f"Not replayed: {gap}" for gap in self.gaps]
        return "\n".join(lines)
