"""Finds the nodes of a segment whose shapes differ from one signature to another."""

from __future__ import annotations

import math
import threading
from collections.abc import Hashable, Sequence

from graphkit.backends.host.kernel import Datum
from graphkit.compiler import cost
from graphkit.compiler.ir import Cell, Constant, Node
from graphkit.compiler.passes.specialize import Argument, Specializer
from graphkit.compiler.passes.thread_state import thread_state
from graphkit.graph.registry import Runs
from graphkit.runtime import lifetime
from graphkit.runtime.compiled import CompiledFunction

Sample = tuple[list[Argument], int]
"""The arguments of one run, and the number of elements in its inputs."""


def _elements(inputs: Sequence[Datum]) -> int:
    return 1 + sum(math.prod(datum.shape) for datum in inputs if hasattr(datum, "dtype"))


class Variation:
    """It is told of each signature that is compiled, and compares them only when it is asked."""

    def __init__(self, compiled: CompiledFunction) -> None:
        self._compiled, self._lock = compiled, threading.Lock()
        self._pending: list[Sample] = []
        self._first: dict[Node, Hashable] = {}
        self._nodes: frozenset[Node] = frozenset()
        self._work, self._elements = cost.Work(), 1

    def sample(self, inputs: Sequence[Datum]) -> Sample:
        """What to note of a run, taken before it changes any variable."""
        return self._compiled.arguments(self._compiled.interface, inputs), _elements(inputs)

    def note(self, sample: Sample) -> None:
        self._pending.append(sample)
        del self._pending[1:-2]  # Those between would add little, and a segment may never ask.

    def nodes(self) -> frozenset[Node]:
        """The nodes that the host should run, so that the rest always see the same shapes."""
        with self._lock:
            while self._pending:
                self._compare(*self._pending.pop(0))
        return self._nodes

    def work(self, inputs: Sequence[Datum]) -> cost.Work | None:
        """What those nodes would do for these inputs, if it grows as they do. None if there are none."""
        if not self.nodes():
            return None
        scale, work = _elements(inputs) / self._elements, self._work
        return cost.Work(work.nodes, int(work.elements * scale), int(work.multiply_adds * scale))

    def _compare(self, arguments: list[Argument], size: int) -> None:
        import jax

        from graphkit.backends.xla.oracle import XlaOracle

        function, known = self._compiled.function, self._compiled.staging.known
        pure = thread_state(function, self._compiled.interface)
        with lifetime.compiling(), jax.enable_x64(True):
            specializer = Specializer(pure, arguments, XlaOracle("cpu"))

        def footprint(node: Node) -> Hashable:
            values = [
                value for value in (*node.uses, *node.outputs) if not isinstance(value, (Cell, Constant))
            ]
            pairs = zip(values, specializer.values(values))
            return tuple(
                (new.type, old in known and isinstance(new, Constant) and new.array.tobytes())
                for old, new in pairs
            )

        changed = {
            node for node in function.nodes if self._first.setdefault(node, found := footprint(node)) != found
        }
        self._nodes |= {node for node in changed if node.runs is not Runs.XLA}
        origins = {node.origin for node in self._nodes}
        self._work = cost.work_of(node for node in specializer.result.nodes if node.origin in origins)
        self._elements = size
