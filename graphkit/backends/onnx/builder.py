"""What a conversion is given: ONNX's nodes, and idioms for sizes, checks, loops and branches."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from graphkit.backends.onnx.nodes import Nodes
from graphkit.backends.onnx.terms import Inexpressible, Operand, Size, Term, Write, either
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType

END = 2**63 - 1
"""Past the end of any axis."""
_ASSUMED = operator.attrgetter("shape", "is_blank", "length")


def product(sizes: Iterable[Size]) -> Size:
    return functools.reduce(operator.mul, [n for n in sizes if isinstance(n, Term) or n != 1] or [1])


def _plain(x: Term) -> Any:
    return x if x.value is None else x.value.item()


def _is_settled(x: Term) -> bool:
    return x.shape is not None and None not in x.shape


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
        count = self.index(count)
        return self.Range(0, count, 1).shaped((count.symbol,))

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
        rows = self.Unsqueeze(x if x.known is not None else self.term([self.Shape(x), 0]), [0])
        node = self.add("Gather", [rows, self.count(~self.term(ok, dtypes.bool))], 1)
        node.name += f": {problem}"
        if x.known is not None:
            return Term(self, node.output[0], x.dtype, x.shape)
        shape = self.cut(Term(self, node.output[0], dtypes.int64, rows.dims[1:]), 0, 0, -1)
        return self.reshape(x, shape).shaped(x.shape)

    def Gather(self, x: Operand, indices: Operand, axis: int = 0) -> Term:
        """Of each row of strings, ONNX Runtime copies only the first."""
        if not isinstance(x, Term) or x.dtype is not dtypes.string or len(x.shape or ()) == 1:
            return self.node("Gather", x, indices, axis=axis)
        places = self.reshape(self.arange(self.Size(x)), self.Shape(x))
        return self.node("Gather", self.reshape(x, [-1]), self.Gather(places, indices, axis))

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
        scatter: Callable[..., Term] | None = None,
    ) -> list[Term]:
        """`body(turn, *values)` gives whether to go on, the next values, and any others to be stacked.

        Each write to one of ONNX's sequences copies it. With `scatter(list, places, rows, grows=)`, a list
        that the loop only fills is not carried: its items are stacked, and put in afterwards.
        """
        params = [either(x, x, self.fresh()) for x in initial]
        turn, went = (Term(self, self.fresh(), dtype, ()) for dtype in (dtypes.int64, dtypes.bool))
        while True:  # Until the shapes that the body assumes hold for every turn.
            with self.subgraph():
                again, *found = (self.term(x, dtypes.bool) for x in body(turn, *params))
                looser = [either(x, y, x.name) for x, y in zip(params, found)]
                if [*map(_ASSUMED, params)] == [*map(_ASSUMED, looser)]:
                    writes = self._fillings(initial, params, [*found, again]) if scatter else {}
                    kept = [i for i in range(len(params)) if i not in writes]
                    stacked = [
                        *found[len(params) :],
                        *(x for w in writes.values() for x in (w.place, w.item)),
                    ]
                    results = [again, *(found[i] for i in kept), *stacked]
                    graph = self.graph([turn, went, *(params[i] for i in kept)], results, is_shaped=True)
                    break
            params = looser
        limits = [None if turns is None else self.index(turns), self.term(going, dtypes.bool)]
        names = iter(
            self.add("Loop", [*limits, *(initial[i] for i in kept)], len(results) - 1, body=graph).output
        )
        last = {i: replace(params[i], name=next(names)) for i in kept}
        rows = [
            Term(self, next(names), x.dtype, None if x.shape is None else (None, *x.shape)) for x in stacked
        ]
        for i, write in reversed(writes.items()):
            assert scatter
            items, places = rows.pop(), rows.pop()
            last[i] = scatter(initial[i], places, items, grows=write.grows)
        return [*(last[i] for i in sorted(last)), *rows]

    def _fillings(
        self, initial: Sequence[Term], params: Sequence[Term], found: Sequence[Term]
    ) -> dict[int, Write]:
        """The lists that start blank, get one item of one shape in each turn, and are not read."""
        writes = {
            i: y.write
            for i, (first, x, y) in enumerate(zip(initial, params, found))
            if first.is_blank and y.write and y.write.before == x.name and _is_settled(y.write.item)
        }
        while True:
            others = [y for i, y in enumerate(found) if i not in writes]
            _, needed = self.needed([*others, *(x for w in writes.values() for x in (w.place, w.item))])
            if not (read := [i for i in writes if params[i].name in needed]):
                return writes
            writes = {i: write for i, write in writes.items() if i not in read}
