"""What a conversion is given: a builder of ONNX's nodes, with idioms for sizes, checks, loops and branches."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from graphkit.backends.onnx.nodes import Nodes
from graphkit.backends.onnx.terms import Inexpressible, Operand, Size, Term, either
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType

END = 2**63 - 1
"""Past the end of any axis."""


def product(sizes: Iterable[Size]) -> Size:
    return functools.reduce(operator.mul, [n for n in sizes if isinstance(n, Term) or n != 1] or [1])


def _plain(x: Term) -> Any:
    return x if x.value is None else x.value.item()


class Builder(Nodes):
    results: Sequence[Term] = ()
    """What the outputs of the op in hand must be like."""

    def index(self, x: Operand) -> Term:
        """As ONNX takes sizes, axes and indices."""
        return self.term(x).to(dtypes.int64)

    def zero(self, dtype: DType) -> Term:
        return self.constant(b"" if dtype.kind == "S" else 0, dtype)

    def size(self, x: Term, axis: int) -> Size:
        if x.shape is not None and isinstance(x.shape[axis], int):
            return x.shape[axis]
        return self.Gather(self.Shape(x), axis).shaped(())

    def sizes(self, x: Term) -> list[Size]:
        return [self.size(x, axis) for axis in range(x.rank)]

    def items(self, x: Term) -> list[Size]:
        """The elements of a few integers, in a row."""
        if x.known is None:
            raise Inexpressible("the number of axes or sizes is unknown")
        flat = self.index(x if x.rank == 1 else self.reshape(x, [x.known.size]))
        return [_plain(self.Gather(flat, i)) for i in range(x.known.size)]

    def scalar(self, x: Term) -> Term:
        return x if x.shape == () else self.reshape(x, [])

    def reshape(self, x: Term, sizes: Operand) -> Term:
        """Unless ONNX is told otherwise, a size of 0 stands for the input's."""
        shape = self.index(sizes)
        return self.Reshape(
            x, shape, **({} if shape.value is not None and shape.value.all() else {"allowzero": 1})
        )

    def moveaxis(self, x: Term, source: int, target: int) -> Term:
        order = [axis for axis in range(x.rank) if axis != source % x.rank]
        order.insert(target % x.rank, source % x.rank)
        return self.Transpose(x, perm=order)

    def trailing(self, x: Term, count: int) -> Term:
        """With more axes of one element at the end."""
        return self.Unsqueeze(x, range(-count, 0)) if count > 0 else x

    def stack(self, terms: Sequence[Term], axis: int) -> Term:
        rows = [self.Unsqueeze(x, [axis]) for x in terms]
        return self.Concat(*rows, axis=axis) if len(rows) > 1 else rows[0]

    def cut(self, x: Term, axis: int, start: Size, stop: Size = END, step: Size = 1) -> Term:
        return self.Slice(x, [start], [stop], [axis], [step])

    def flip(self, x: Term, axis: int) -> Term:
        return self.cut(x, axis, -1, -END, -1).shaped(x.shape)

    def pad(self, x: Term, pairs: Sequence[Sequence[Size]], fill: Operand = None, **attrs: Any) -> Term:
        """`pairs` has the cells to add before and after, for the first axes."""
        pads = self.term([n for side in zip(*pairs, *[(0, 0)] * (x.rank - len(pairs))) for n in side])
        return x if pads.holds(0) else self.Pad(x, pads, fill, **attrs)

    def arange(self, count: Size) -> Term:
        return self.Range(0, self.index(count), 1).shaped(tuple(self.term([count]).known.tolist()))  # type: ignore[union-attr]

    def full(self, sizes: Operand, value: Term) -> Term:
        return self.Expand(value, self.index(sizes))

    def reduce(self, kind: str, x: Term, *axes: int, keep: bool = False) -> Term:
        """Over all axes, if none is given. ONNX Runtime overlooks a negative axis of an empty tensor."""
        chosen = [[axis if x.shape is None else axis % x.rank for axis in axes]] if axes else []
        return self.node(f"Reduce{kind}", x, *chosen, keepdims=int(keep))

    def count(self, flags: Term, *axes: int) -> Term:
        return self.reduce("Sum", self.index(flags), *axes)

    def checked(self, x: Operand, ok: Term | bool, problem: str) -> Term:
        """`x`, but the run fails unless all is ok. It does so at a lookup, whose name tells the problem."""
        x = self.term(x)
        if ok is True or (isinstance(ok, Term) and ok.holds(True)):
            return x
        bad = ~self.term(ok, dtypes.bool)
        return self._looked_up(self.Unsqueeze(x, [0]), self.count(bad), problem).shaped(x.shape)

    def _looked_up(self, rows: Term, index: Term, problem: str) -> Term:
        node = self.add("Gather", [rows, index], 1)
        node.name += f": {problem}"
        return Term(self, node.output[0], rows.dtype)

    def unwrapped(self, indices: Term) -> Term:
        """ONNX counts a negative index from the end. This puts it out of range, as it is in TensorFlow."""
        indices = self.index(indices)
        return self.Where(indices < 0, 2**31 - 1, indices)

    def branch(self, predicate: Term, *branches: Callable[[], Sequence[Term]]) -> list[Term]:
        """The results of the first if the predicate holds, and else of the second."""
        if predicate.value is not None:
            return list(branches[not predicate.value.item()]())
        graphs, found = {}, []
        for name, results in zip(("then_branch", "else_branch"), branches):
            with self.subgraph():
                found.append(results())
                graphs[name] = self.graph((), found[-1])
        node = self.add("If", [predicate], len(found[0]), **graphs)
        return [*map(either, *found, node.output)]

    def loop(
        self,
        body: Callable[..., Sequence[Operand]],
        *initial: Term,
        turns: Size | None = None,
        going: Operand = True,
    ) -> list[Term]:
        """`body(turn, *values)` gives whether to go on, the next values, and any others to be stacked.

        The body is built again until the shapes that it assumes hold for every turn.
        """
        params = [either(x, x, self.fresh()) for x in initial]
        turn, went = (Term(self, self.fresh(), dtype, ()) for dtype in (dtypes.int64, dtypes.bool))
        while True:
            with self.subgraph():
                again, *found = (self.term(x, dtypes.bool) for x in body(turn, *params))
                looser = [either(x, y, x.name) for x, y in zip(params, found)]
                if all((x.shape, x.is_blank) == (y.shape, y.is_blank) for x, y in zip(params, looser)):
                    graph = self.graph([turn, went, *params], [again, *found])
                    break
            params = looser
        limits = [None if turns is None else self.index(turns), self.term(going, dtypes.bool)]
        names = self.add("Loop", [*limits, *initial], len(found), body=graph).output
        stacked = [Term(self, "", x.dtype, None if x.shape is None else (None, *x.shape)) for x in found]
        return [replace(x, name=name) for x, name in zip([*params, *stacked[len(params) :]], names)]
