"""`Session.partial_run`: one run in several calls.

As in TensorFlow, everything that was declared runs as soon as its feeds have come. Each call also fetches the
values that later ones need, and those are fed to them.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from graphkit.compiler.prune import Element, Live
from graphkit.graph import dtypes
from graphkit.graph.errors import InvalidArgumentError, UnsupportedError
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor, variable_behind
from graphkit.runtime.conversions import conversion_for
from graphkit.runtime.feeds import Feeds
from graphkit.runtime.fetches import Fetches


def _can_be_kept(tensor: Tensor) -> bool:
    """Handles, lists and a branch's inner tensors cannot leave a run. Constants and variables need not."""
    op = tensor.op.built
    is_inner = any(tensor in region.exposed.values() for region in op.regions)
    is_fixed = op.type == "Const" or variable_behind(tensor) is not None
    return tensor.dtype.kind != "O" and tensor.graph.is_feedable(tensor) and not is_inner and not is_fixed


def _has_effects(op: Operation) -> bool:
    is_handle = bool(op.outputs) and all(tensor.dtype is dtypes.resource for tensor in op.outputs)
    return op.op_def.stateful and op.built.type not in ("VariableV2", "Parameter") and not is_handle


def _used(wanted: Collection[Element], feeds: set[Tensor]) -> set[Tensor]:
    """The feeds that a run would read."""
    live = Live(wanted, feeds)
    inputs = [tensor for op in live.ops for tensor in op.built.inputs]
    return feeds & set(map(live.resolve, [*inputs, *(item for item in wanted if isinstance(item, Tensor))]))


def _require_left(given: Collection[Element], left: set[Any], declared: set[Any], verb: str) -> None:
    for item in given:
        if item not in left:
            problem = f"cannot be {verb} twice" if item in declared else f"is not among those to be {verb}"
            raise InvalidArgumentError.of(f"'{item.name}' {problem} in this partial run")


class PartialRun:
    def __init__(self, graph: Graph, fetches: Any, feeds: Any) -> None:
        wanted = Fetches(graph, fetches)
        self._graph, self._fetches = graph, {*wanted.tensors, *wanted.targets}
        if not self._fetches:
            raise InvalidArgumentError.of("A partial run needs something to fetch")
        keys = [] if feeds is None else feeds if isinstance(feeds, (list, tuple)) else [feeds]
        if any(map(conversion_for, keys)):
            raise UnsupportedError("A partial run cannot feed a registered class; feed its tensors")
        self._feeds = set(Feeds(graph, dict.fromkeys(keys)).tensors)
        self._unfetched, self._unfed = set(wanted.tensors), set(self._feeds)
        elements: list[Element] = [*wanted.tensors, *wanted.targets]
        self._waiting = {item: _used([item], self._feeds) for item in elements}
        self._known: dict[Tensor, Any] = {}
        self._results: dict[Element, Any] = {}
        self._done: set[Operation] = set()

    @property
    def is_over(self) -> bool:
        return not self._unfetched and not self._unfed

    def _refuse_repeats(self, live: Live) -> None:
        """A node may be computed again, unless that could give other values or act twice."""
        has_written = any(op.op_def.writes for op in self._done)
        for op in live.ops & self._done:
            reads = any(variable_behind(tensor) is not None for tensor in op.built.inputs)
            if _has_effects(op) or (has_written and reads):
                raise UnsupportedError(f"This partial run would run {op.describe()} a second time")

    def _advance(self, session: Any) -> None:
        ready = [item for item, needs in self._waiting.items() if needs.isdisjoint(self._unfed)]
        if not ready:
            return
        live = Live(ready, self._known)
        self._refuse_repeats(live)
        computed = set(filter(_can_be_kept, live.tensors))
        later = self._waiting.keys() - ready
        kept = sorted(computed & _used(later, {*self._feeds, *self._known, *computed}), key=lambda t: t.name)
        results, values = session.run([ready, kept], self._known)
        self._results.update(zip(ready, results))
        self._known.update(zip(kept, values))
        self._waiting = {item: needs for item, needs in self._waiting.items() if item in later}
        self._done |= live.ops

    def step(self, session: Any, fetches: Any, feed_dict: Mapping[Any, Any]) -> Any:
        feeds, wanted = Feeds(self._graph, feed_dict), Fetches(self._graph, fetches)
        if wanted.targets:
            raise RuntimeError("partial_run fetches tensors only. Give operations to partial_run_setup")
        _require_left(feeds.tensors, self._unfed, self._feeds, "fed")
        _require_left(wanted.tensors, self._unfetched, self._fetches, "fetched")
        unfed = self._unfed.difference(feeds.tensors)
        for tensor in wanted.tensors:
            if early := self._waiting.get(tensor, set()) & unfed:
                raise InvalidArgumentError.of(f"'{tensor.name}' needs a value for '{early.pop().name}' first")
        self._known.update({t: value.copy() for t, value in zip(feeds.tensors, feeds.bind(feed_dict))})
        self._unfed = unfed
        self._advance(session)
        self._unfetched.difference_update(wanted.tensors)
        values = [self._results.pop(tensor) for tensor in wanted.tensors]
        return wanted.assemble([np.array(x, object) if isinstance(x, bytes) else x for x in values])
