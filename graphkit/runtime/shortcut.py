"""The quickest way through a run that is one compiled program, for feeds of the shapes that it last had."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.runtime.context import Env
from graphkit.runtime.program import Program
from graphkit.runtime.segment import Segment


def _positions(wanted: list[Any], among: list[Any]) -> list[int]:
    position = {tensor: i for i, tensor in enumerate(among)}
    return [position[tensor] for tensor in wanted]


class Shortcut:
    """Passes the fed arrays to the executable by position, with none of the look-ups of the steps between."""

    def __init__(self, executable: Any, env: Env, fed: list[Any], results: list[Any]) -> None:
        self.shapes = [env[tensor].shape for tensor in fed]
        self._call = executable.call
        self._inputs = _positions(executable.inputs, fed)
        self._results = _positions(results, executable.outputs)

    def run(self, arrays: list[np.ndarray]) -> list[Any]:
        given = self._call(list(map(arrays.__getitem__, self._inputs)))
        return list(map(given.__getitem__, self._results))


def lone_segment(program: Program) -> Segment | None:
    """The segment that gives all of a program's results, if the shapes of its feeds alone choose its code."""
    steps = [step for step, _ in program.steps]
    if len(steps) != 1 or not isinstance(steps[0], Segment) or steps[0].keyed:
        return None
    return steps[0] if set(program.block.results) <= set(steps[0].outputs) else None
