"""Makes a function pure and closed: its cells, and all else that it captures, become parameters."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import NamedTuple

from graphkit.compiler.ir import Cell, Constant, Function, Node, Value, is_computed
from graphkit.compiler.primitives import COND, NO_OP, WHILE
from graphkit.compiler.rewrite import Rewriter


class Interface(NamedTuple):
    """What the pure function takes, in the order of these fields.

    It gives the new values of `updated`, then the old function's results, then the new states of `streams`.
    """

    updated: tuple[Cell, ...]
    read: tuple[Cell, ...]
    lifted: tuple[Constant, ...]  # Constants that the caller passes, so that the program does not hold them.
    inputs: tuple[Value, ...]
    streams: tuple[Cell, ...]

    @classmethod
    def of(cls, function: Function, lifted: Sequence[Constant] = ()) -> Interface:
        cells, writes = (
            [value for value in function.captures if isinstance(value, Cell)],
            set(function.writes),
        )
        return cls(
            tuple(cell for cell in cells if cell.is_variable and cell in writes),
            tuple(cell for cell in cells if cell.is_variable and cell not in writes),
            tuple(lifted),
            (*function.params, *filter(is_computed, function.captures)),
            tuple(cell for cell in cells if not cell.is_variable),
        )

    @property
    def arguments(self) -> tuple[Value, ...]:
        return tuple(value for group in self for value in group)

    def weights(self, trained: Container[str] = ()) -> tuple[int, ...]:
        """The places of the arguments that later runs are likely to get again, unchanged."""
        places = enumerate((*self.read, *self.lifted), len(self.updated))
        return tuple(i for i, value in places if value.name not in trained)


def thread_state(function: Function, interface: Interface) -> Function:
    """A write gives a new value, and a branch or a loop carries the cells that it writes."""
    threader = _Threader()
    threader.renew([value for value in interface.arguments if not is_computed(value)])
    params = threader.values(interface.arguments)
    results = (*interface.updated, *function.results, *interface.streams)
    return replace(threader.function(Function((), function.nodes, results)), params=params)


class _Threader(Rewriter):
    """A cell's substitute is the value that it holds at this point of the program."""

    def renew(self, cells: Sequence[Value]) -> tuple[Value, ...]:
        fresh = tuple(Value(cell.type, cell.name) for cell in cells)
        self.substitutes.update(zip(cells, fresh))
        return fresh

    def step(self, node: Node) -> None:
        if node.op is NO_OP:
            return
        if node.after or node.token:
            node = replace(node, after=(), token=None)
        if node.op is COND:
            self._branch(node)
        elif node.op is WHILE:
            self._loop(node)
        else:
            outputs = self.keep(self.rebound(node))
            self.substitutes.update(zip(node.writes, outputs))

    def _branch(self, node: Node) -> None:
        inputs, before, regions = self.values(node.inputs), self.values(node.writes), {}
        for name, branch in node.regions.items():
            self.substitutes.update(zip(node.writes, before))
            regions[name] = self.function(replace(branch, results=(*branch.results, *node.writes)))
        self.keep(
            replace(node, inputs=inputs, regions=regions, outputs=(*node.outputs, *self.renew(node.writes)))
        )

    def _loop(self, node: Node) -> None:
        cond, body, size = node.regions["cond"], node.regions["body"], len(node.inputs)
        cells = (*(cell for cell in node.writes if cell not in cond.writes), *cond.writes)
        inputs = self.values((*node.inputs, *cells))

        def carrying(region: Function, results: tuple[Value, ...]) -> Function:
            return self.function(Function((*region.params, *self.renew(cells)), region.nodes, results))

        regions = {
            "cond": carrying(cond, (*cond.results, *cond.writes)),
            "body": carrying(body, (*body.results[:size], *cells, *body.results[size:])),
        }
        outputs = (*node.outputs[:size], *self.renew(cells), *node.outputs[size:])
        self.keep(replace(node, inputs=inputs, regions=regions, outputs=outputs))
