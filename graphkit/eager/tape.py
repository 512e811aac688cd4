"""The calls that a gradient tape has seen, and the walk back through them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from graphkit.autodiff import cotangents
from graphkit.eager.templates import Cotangent
from graphkit.eager.tensors import Handle
from graphkit.graph.tensor import Tensor

Backward = Callable[["Entry", list[Cotangent], list[bool]], Sequence[Cotangent]]
"""From the cotangent of each output, and whether each input needs one, to those of the inputs."""


class Entry(NamedTuple):
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    backward: Backward


class Tape:
    def __init__(self, watches_variables: bool) -> None:
        self.watches_variables = watches_variables
        self.watched: dict[Handle, Any] = {}  # Each with its Variable.
        self._followed: set[Tensor] = set()
        self._entries: list[Entry] = []

    def watch(self, tensor: Tensor) -> None:
        self._followed.add(tensor)
        if isinstance(tensor, Handle):
            self.watched[tensor] = tensor.owner()

    def follows(self, inputs: Iterable[Tensor], read: Iterable[Handle]) -> bool:
        """Whether a call belongs on the tape. Reading a trainable variable may start to watch it."""
        if self.watches_variables:
            for handle in read:
                if handle not in self.watched and getattr(handle.owner(), "trainable", False):
                    self.watch(handle)
        return not self._followed.isdisjoint(inputs)

    def note(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._followed.update([y for y in entry.outputs if y.dtype.kind in "fcO"])

    def release(self) -> None:
        """A step computes only the tensors that something still holds."""
        self._followed, self._entries = set(), []

    def gradients(self, seeds: Iterable[tuple[Tensor, Any]], sources: Sequence[Tensor]) -> list[Cotangent]:
        reached, between = self._followed.intersection(sources), []
        for entry in self._entries:
            if not reached.isdisjoint(entry.inputs):
                between.append(entry)
                reached.update(entry.outputs)
        terms: dict[Tensor, list[Any]] = {}
        for tensor, seed in seeds:
            if tensor in reached:
                terms.setdefault(tensor, []).append(seed)
        asked, totals = set(sources), dict[Tensor, Cotangent]()
        for entry in reversed(between):
            given = [_total(terms.pop(y), y) if y in terms else None for y in entry.outputs]
            if given.count(None) == len(given):
                continue
            if not asked.isdisjoint(entry.outputs):
                totals.update(zip(entry.outputs, given))
            wanted = [x in reached and x.dtype.kind in "fcO" for x in entry.inputs]
            for x, is_wanted, found in zip(entry.inputs, wanted, entry.backward(entry, given, wanted)):
                if is_wanted and found is not None:
                    terms.setdefault(x, []).append(found)
        totals.update({x: _total(terms[x], x) for x in sources if x in terms})
        return list(map(totals.get, sources))


def _total(terms: list[Any], of: Tensor) -> Cotangent:
    return terms[0] if len(terms) == 1 else cotangents.total(terms, of)
