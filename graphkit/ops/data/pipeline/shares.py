"""Has each of several processes map only the rows of a batch that its own devices compute on.

Every process still goes through all elements as they are before the maps, such as file names or records. So
the order is that of one process, and whoever needs the other rows can make them without asking anyone.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph.graph import Graph
from graphkit.graph.registry import Array
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import philox
from graphkit.ops.data.common import stacked
from graphkit.ops.data.pipeline.ahead import Ahead
from graphkit.ops.data.pipeline.batching import Batch
from graphkit.ops.data.pipeline.functions import Map
from graphkit.ops.data.pipeline.ordering import Prefetch, Repeat, Shard, Shuffle, Skip, Take
from graphkit.ops.data.pipeline.stage import Failure, Place, Rows, Scope, Stage, Stream

OwnRows = Callable[[int], range]
"""This process's rows of a batch of some size."""
_IN_ANY_ORDER = (Prefetch, Repeat, Shard, Shuffle, Skip, Take)
_ONLY_READS = frozenset({"Parameter", "Assert", "LookupTableFindV2", "LookupTableSizeV2"})
_KEEPS_PLACE = frozenset({"IteratorState", "SerializeIterator", "RestoreIterator", "DeserializeIterator"})


class _Elements:
    """Those of one batch. Each is mapped once, when it is first needed."""

    def __init__(self, given: list[Any], mapped: Callable[[Any], Any]) -> None:
        self.given, self._mapped = given, mapped
        self._made: dict[int, Any] = {}
        self._lock = threading.Lock()

    def make(self, row: int) -> Any:
        return (
            self._made[row]
            if row in self._made
            else self._made.setdefault(row, self._mapped(self.given[row]))
        )

    def column(self, component: int, rows: range) -> Array:
        """Raises the error of the first row that has one."""
        with self._lock:
            found = list(map(self.make, rows))
        if failure := next((item for item in found if type(item) is Failure), None):
            raise failure.error
        return stacked([item[component] for item in found])


class Share:
    """One component of a batch, of which this process has made its own `rows`. NumPy gets all of them."""

    def __init__(self, elements: _Elements, component: int, rows: range, result: Tensor) -> None:
        self._elements, self._component = elements, component
        self.shape, self.dtype = (len(elements.given), *result.shape.as_list()), result.dtype.numpy
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.has_failed = any(type(elements.make(row)) is Failure for row in rows)
        is_made = rows and not self.has_failed
        self.own = elements.column(component, rows) if is_made else np.zeros((0, *self.shape[1:]), self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._elements.column(self._component, range(self.shape[0])), dtype)


class _Deferred(NamedTuple):
    order: Stage
    maps: list[Map]  # In their order.


class _SharedBatch(Batch):
    def __init__(self, batch: Batch, deferred: _Deferred, results: Sequence[Tensor], own: OwnRows) -> None:
        vars(self).update(vars(batch), source=deferred.order, is_instant=False)
        self._maps, self._results, self._own = deferred.maps, results, own

    def _rows(self) -> Rows:
        return Rows(self.source, list)

    def stream(self, scope: Scope, place: Place) -> Stream:
        def mapped(item: Any) -> Any:
            for stage in self._maps:
                item = item if type(item) is Failure else scope.attempt(stage.f, item)
            return item

        def tasks(batches: Stream) -> Stream:
            """Each of this process's rows, and then None for the end of the batch."""
            for given in batches:
                if type(given) is Failure:
                    yield given
                else:
                    elements = _Elements(given, mapped)
                    yield from ((elements, row) for row in (*self._own(len(given)), None))

        def work(task: tuple[_Elements, int | None]) -> Any:
            elements, row = task
            if row is not None:
                elements.make(row)
            return task

        for name in {name for stage in self._maps for name in vars(stage.f)["draws"]}:
            # The processes' unseeded streams start alike, which would crop all their shares alike.
            scope.xp.session.context.store.streams[name] = philox.private()
        threads = max(1, *(stage.threads for stage in self._maps))
        for task in Ahead(scope, {}, tasks(super().stream(scope, place)), 4 * threads, threads, work):
            if type(task) is Failure:
                yield task
            elif task[1] is None:
                rows = self._own(len(task[0].given))
                yield [Share(task[0], i, rows, result) for i, result in enumerate(self._results)]


def _node_of(stage: Stage, graph: Graph) -> Operation:
    assert stage.recipe is not None
    return graph.get_operation_by_name(stage.recipe.node)


def _may_skip(op: Operation) -> bool:
    """Whether leaving elements out changes no result. Unseeded numbers are none that a program can expect."""
    if op.op_def.state is not None:
        return not op.attrs.get("seed") and not op.attrs.get("seed2")
    is_harmless = not op.op_def.stateful or op.built.type in _ONLY_READS
    return is_harmless and all(_may_skip(inner) for region in op.regions for inner in region.ops)


def _deferred(stage: Stage, graph: Graph) -> _Deferred:
    if type(stage) is Map and all(map(_may_skip, _node_of(stage, graph).attrs["f"].ops)):
        order, maps = _deferred(stage.source, graph)
        return _Deferred(order, [*maps, stage])
    if isinstance(stage, _IN_ANY_ORDER) and (inner := _deferred(stage.source, graph)).maps:
        return _Deferred(stage.reading(inner.order), inner.maps)
    return _Deferred(stage, [])


def shared(stage: Stage, graph: Graph, own: OwnRows) -> Stage | None:
    """The pipeline with its last batches in shares. None if that could change a result or saves nothing."""
    if isinstance(stage, _IN_ANY_ORDER):
        source = shared(stage.source, graph, own)
        return source and stage.reading(source)
    if type(stage) is not Batch or any(op.built.type in _KEEPS_PLACE for op in graph.get_operations()):
        return None
    deferred = _deferred(stage.source, graph)
    if all(each.batched is not None for each in deferred.maps):  # Those take whole batches, and little time.
        return None
    results = _node_of(deferred.maps[-1], graph).attrs["f"].results
    are_known = all(result.shape.is_fully_defined() and result.dtype.kind != "O" for result in results)
    return _SharedBatch(stage, deferred, results, own) if are_known else None
