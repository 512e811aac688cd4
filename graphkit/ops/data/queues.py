"""Blocking queues of elements, each a sequence with an array per component."""

from __future__ import annotations

import contextlib
import heapq
import itertools
import sys
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Spec
from graphkit.graph.shapes import is_known
from graphkit.ops import philox, rules
from graphkit.ops.data.common import HEAD_START, kept, padded, scalar, stacked, stateful_op, wait_for
from graphkit.ops.values import single

Types = Sequence[DType]
Shapes = Sequence[Any]
_HANDLE = scalar(dtypes.resource)


class Queue:
    """First in, first out. A subclass changes the order by `_add`, `_remove` and `_put_back`."""

    reserve = 0  # How many elements stay behind until the queue is closed.

    def __init__(self, name: str, types: Types, sizes: Shapes, capacity: int, pads: bool = False) -> None:
        self.name, self.types, self.shapes, self.pads = name, types, sizes, pads
        self.capacity = sys.maxsize if capacity < 0 else capacity
        self.items: Any = deque()
        self.closed = self.cancelled = False
        self._abandoned = False
        self._changed = threading.Condition()
        self._writers: deque[object] = deque()  # Those waiting, in order. Only the first may act.
        self._readers: deque[object] = deque()

    def _add(self, element: Any) -> None:
        self.items.append(element)

    def _remove(self) -> Any:
        return self.items.popleft()

    def _put_back(self, elements: list[Any]) -> None:
        self.items.extendleft(reversed(elements))

    @contextlib.contextmanager
    def _in_line(self, line: deque[object]) -> Any:
        with self._changed:
            line.append(ticket := object())
            try:
                yield lambda: line[0] is ticket
            finally:
                line.remove(ticket)
                self._changed.notify_all()

    def put(self, elements: Iterable[Any], deadline: float | None) -> None:
        with self._in_line(self._writers) as is_first:

            def may_go() -> bool:
                return self.cancelled or (is_first() and len(self.items) < self.capacity)

            if self.closed:
                raise errors.CancelledError.of(f"Queue '{self.name}' is closed.")
            for element in elements:
                while not may_go():
                    self._changed.notify_all()
                    wait_for(self._changed, may_go, deadline)
                    self._changed.wait_for(lambda: self._readers or self.cancelled, HEAD_START)
                if self.cancelled:
                    raise errors.CancelledError.of("Enqueue operation was cancelled")
                self._add(element)

    def take(self, count: int, deadline: float | None, fewer: bool = False) -> list[Any]:
        """`count` elements; or with `fewer`, what a closed queue has left. A call that fails takes none."""
        taken: list[Any] = []
        with self._in_line(self._readers) as is_first:

            def is_ending() -> bool:
                return self.closed and not self._writers

            def may_go() -> bool:
                return self._abandoned or (is_first() and (len(self.items) > self.reserve or is_ending()))

            try:
                while len(taken) < count:
                    if not may_go():
                        self._changed.notify_all()
                        wait_for(self._changed, may_go, deadline)
                    if self._abandoned:
                        raise errors.CancelledError.of("Session has been closed.")
                    left = len(taken) + len(self.items)
                    if is_ending() and left < count:
                        if not (fewer and left):
                            raise errors.OutOfRangeError.of(
                                f"Queue '{self.name}' is closed and has insufficient elements "
                                f"(requested {count}, current size {left})"
                            )
                        count = left
                    else:
                        taken.append(self._remove())
            except BaseException:
                self._put_back(taken)
                raise
        return taken

    def finish(self, cancel: bool) -> None:
        """Accept no more elements. Those already waiting still come in, unless they are cancelled."""
        with self._changed:
            self.closed, self.cancelled = True, self.cancelled or cancel
            self._changed.notify_all()

    def close(self) -> None:
        self._abandoned = True
        self.finish(cancel=True)

    def check(self, given: Sequence[tuple[int, ...]]) -> None:
        for i, (shape, wanted) in enumerate(zip(given, self.shapes)):
            if shape != wanted and not shapes.compatible(shape, wanted):
                raise errors.InvalidArgumentError.of(
                    f"Shape mismatch in component {i}. Expected {shapes.show(wanted)}, got {list(shape)}"
                )

    def batch(self, count: int, deadline: float | None, fewer: bool) -> list[Array]:
        if count < 0:
            raise errors.InvalidArgumentError.of(f"Cannot dequeue {count} elements")
        if not self.shapes or not (self.pads or all(map(is_known, self.shapes))):
            raise errors.InvalidArgumentError.of(
                "A batch can only be dequeued from a queue with specified shapes."
            )
        columns = list(zip(*self.take(count, deadline, fewer))) or [()] * len(self.types)
        return [
            stacked(column) if column and is_known(shape) else padded(column, shape, rules.zero(dtype.numpy))
            for column, dtype, shape in zip(columns, self.types, self.shapes)
        ]


class _ShuffleQueue(Queue):
    def __init__(
        self, name: str, types: Types, sizes: Shapes, capacity: int, reserve: int, seeds: Any
    ) -> None:
        super().__init__(name, types, sizes, capacity)
        if not 0 <= reserve < self.capacity:
            raise errors.InvalidArgumentError.of(
                f"min_after_dequeue {reserve} must be >= 0 and less than the capacity, {capacity}"
            )
        self.items, self.reserve, self._words = [], reserve, philox.words(philox.start(seeds))

    def _remove(self) -> Any:
        chosen = next(self._words) % len(self.items)
        self.items[chosen], self.items[-1] = self.items[-1], self.items[chosen]
        return self.items.pop()

    def _put_back(self, elements: list[Any]) -> None:
        self.items += reversed(elements)


class _PriorityQueue(Queue):
    def __init__(self, name: str, types: Types, sizes: Shapes, capacity: int) -> None:
        super().__init__(name, [dtypes.int64, *types], [(), *sizes] if sizes else [], capacity)
        self.items, self._arrivals = [], itertools.count()

    def _add(self, element: Any) -> None:
        heapq.heappush(self.items, (single(element[0], "A priority"), next(self._arrivals), element))

    def _remove(self) -> Any:
        return heapq.heappop(self.items)[-1]

    def _put_back(self, elements: list[Any]) -> None:
        for element in elements:
            self._add(element)


def _shared(xp: Backend, shared_name: str, kind: type[Queue], *arguments: Any) -> Queue:
    return xp.resource(
        ("queue", shared_name or xp.node), lambda: kind(shared_name or xp.node.name, *arguments)
    )


def _define(name: str, kind: type[Queue], *options: Any) -> None:
    @stateful_op(name, _HANDLE)
    def kernel(
        xp: Backend, *, component_types: Types, shapes: Shapes = (), capacity: int = -1, shared_name: str = ""
    ) -> Queue:
        return _shared(xp, shared_name, kind, component_types, shapes, capacity, *options)


_define("FIFOQueueV2", Queue)
_define("PaddingFIFOQueueV2", Queue, True)
_define("PriorityQueueV2", _PriorityQueue)


@stateful_op("RandomShuffleQueueV2", _HANDLE)
def _shuffle_queue(
    xp: Backend,
    *,
    component_types: Types,
    shapes: Shapes = (),
    capacity: int = -1,
    min_after_dequeue: int = 0,
    seed: int = 0,
    seed2: int = 0,
    shared_name: str = "",
) -> Queue:
    seeds = {"seed": seed, "seed2": seed2}
    return _shared(
        xp, shared_name, _ShuffleQueue, component_types, shapes, capacity, min_after_dequeue, seeds
    )


@stateful_op("QueueEnqueueV2", rules.no_outputs, enqueues=True)
def _enqueue(xp: Backend, handle: Queue, *components: Array) -> None:
    handle.check([x.shape for x in components])
    handle.put([list(map(kept, components))], xp.deadline)


@stateful_op("QueueEnqueueManyV2", rules.no_outputs, enqueues=True)
def _enqueue_many(xp: Backend, handle: Queue, *components: Array) -> None:
    if not all(x.ndim for x in components) or len(set(map(len, components))) > 1:
        raise errors.InvalidArgumentError.of(
            f"The components differ in their first dimension: {[x.shape for x in components]}"
        )
    handle.check([x.shape[1:] for x in components])
    columns = list(map(kept, components))
    handle.put(([x[i, ...] for x in columns] for i in range(len(columns[0]))), xp.deadline)


def _components(*inputs: Spec, component_types: Types) -> list[Spec]:
    return [Spec(dtype, None) for dtype in component_types]


@stateful_op("QueueDequeueV2", _components)
def _dequeue(xp: Backend, handle: Queue, *, component_types: Types) -> Any:
    return handle.take(1, xp.deadline)[0]


@stateful_op("QueueDequeueManyV2", _components)
def _dequeue_many(xp: Backend, handle: Queue, n: Array, *, component_types: Types) -> Any:
    return handle.batch(single(n, "The number of elements"), xp.deadline, fewer=False)


@stateful_op("QueueDequeueUpToV2", _components)
def _dequeue_up_to(xp: Backend, handle: Queue, n: Array, *, component_types: Types) -> Any:
    return handle.batch(single(n, "The number of elements"), xp.deadline, fewer=True)


@stateful_op("QueueCloseV2", rules.no_outputs)
def _close(xp: Backend, handle: Queue, *, cancel_pending_enqueues: bool = False) -> None:
    handle.finish(cancel_pending_enqueues)


stateful_op("QueueSizeV2", scalar(dtypes.int32))(lambda xp, handle: len(handle.items))
stateful_op("QueueIsClosedV2", scalar(dtypes.bool))(lambda xp, handle: handle.closed)


@stateful_op("QueueSelect", _HANDLE)
def _select(xp: Backend, index: Array, *handles: Queue) -> Queue:
    xp.check_range(index, len(handles), "The index of the queue")
    return handles[single(index, "The index of the queue")]
