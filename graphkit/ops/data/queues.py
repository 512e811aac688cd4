"""Blocking queues of elements, each a sequence with an array per component."""

from __future__ import annotations

import heapq
import itertools
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Spec
from graphkit.graph.shapes import is_known
from graphkit.ops import philox, rules
from graphkit.ops.data.common import (
    HEAD_START,
    kept,
    once_free,
    padded,
    scalar,
    stacked,
    stateful_op,
    wait_for,
)
from graphkit.ops.values import single

Types = Sequence[DType]
Shapes = Sequence[Any]
_HANDLE = scalar(dtypes.resource)


class _Attempt:
    """A put or a take. Whichever thread can take it further does so, and wakes its own only at the end."""

    def __init__(self, elements: Any, count: int = 0, fewer: bool = False) -> None:
        self.elements, self.count, self.fewer = elements, count, fewer  # Those still to put, or those taken.
        self.is_over = False
        self.error: Exception | None = None
        self.ended: threading.Condition | None = None


class Queue:
    """First in, first out. A subclass changes the order by `_add`, `_remove` and `_put_back`."""

    reserve = 0  # How many elements stay behind until the queue is closed.

    def __init__(self, name: str, types: Types, sizes: Shapes, capacity: int, pads: bool = False) -> None:
        self.name, self.types, self.shapes, self.pads = name, types, sizes, pads
        self.capacity = sys.maxsize if capacity < 0 else capacity
        self.items: Any = deque()
        self.closed = self.cancelled = False
        self._abandoned = False
        self._lock = threading.Lock()
        self._puts: deque[_Attempt] = deque()  # Those waiting, in order. Only the first may go on.
        self._takes: deque[_Attempt] = deque()

    def _add(self, element: Any) -> None:
        self.items.append(element)

    def _remove(self) -> Any:
        return self.items.popleft()

    def _put_back(self, elements: list[Any]) -> None:
        self.items.extendleft(reversed(elements))

    def put(self, elements: Sequence[Any], deadline: float | None) -> None:
        with once_free(self._lock):
            if self.closed:
                raise errors.CancelledError.of(f"Queue '{self.name}' is closed.")
            if len(elements) == 1 and not self._puts and len(self.items) < self.capacity:
                self._add(elements[0])
                self._serve(self._takes, self._taking)
                return
            self._make(attempt := _Attempt(deque(elements)), self._puts, deadline)
        if attempt.ended and not self._takes:
            time.sleep(HEAD_START)

    def take(self, count: int, deadline: float | None, fewer: bool = False) -> list[Any]:
        """`count` elements; or with `fewer`, what a closed queue has left. A call that fails takes none."""
        attempt = _Attempt([], count, fewer)
        with once_free(self._lock):
            self._make(attempt, self._takes, deadline)
        return attempt.elements

    def _make(self, attempt: _Attempt, line: deque[_Attempt], deadline: float | None) -> None:
        try:
            line.append(attempt)
            self._advance()
            if not attempt.is_over:
                attempt.ended = threading.Condition(self._lock)
                wait_for(attempt.ended, lambda: attempt.is_over, deadline)
        except BaseException:
            if attempt in line:
                line.remove(attempt)
            if line is self._takes:
                self._put_back(attempt.elements)
            self._advance()
            raise
        if attempt.error:
            raise attempt.error

    def _advance(self) -> None:
        """Each side makes room for the other, until neither can go on."""
        has_moved = True
        while has_moved:
            size = len(self.items)
            has_moved = self._serve(self._puts, self._putting) or size != len(self.items)
            size = len(self.items)
            has_moved |= self._serve(self._takes, self._taking) or size != len(self.items)
            has_moved = has_moved and bool(self._puts)

    @staticmethod
    def _serve(line: deque[_Attempt], proceed: Callable[[_Attempt], bool]) -> bool:
        """Whether any attempt ended."""
        waiting = len(line)
        while line:
            try:
                if not proceed(line[0]):
                    break
            except errors.OpError as error:
                line[0].error = error
            attempt = line.popleft()
            attempt.is_over = True
            if attempt.ended:
                attempt.ended.notify()
        return len(line) < waiting

    def _putting(self, attempt: _Attempt) -> bool:
        if self.cancelled:
            raise errors.CancelledError.of("Enqueue operation was cancelled")
        while attempt.elements and len(self.items) < self.capacity:
            self._add(attempt.elements.popleft())
        return not attempt.elements

    def _taking(self, attempt: _Attempt) -> bool:
        taken, is_ending = attempt.elements, self.closed and not self._puts
        if self._abandoned:
            raise errors.CancelledError.of("Session has been closed.")
        if is_ending and (left := len(taken) + len(self.items)) < attempt.count:
            if not (attempt.fewer and left):
                self._put_back(taken)
                raise errors.OutOfRangeError.of(
                    f"Queue '{self.name}' is closed and has insufficient elements "
                    f"(requested {attempt.count}, current size {left})"
                )
            attempt.count = left
        while len(taken) < attempt.count and (is_ending or len(self.items) > self.reserve):
            taken.append(self._remove())
        return len(taken) == attempt.count

    def finish(self, cancel: bool) -> None:
        """Accept no more elements. Those already waiting still come in, unless they are cancelled."""
        with self._lock:
            self.closed, self.cancelled = True, self.cancelled or cancel
            self._advance()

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
    make = lambda: kind(shared_name or xp.node.name, *arguments)
    if shared_name:
        first = xp.resource(("queue settings", shared_name), lambda: (kind, arguments))
        xp.check(first == (kind, arguments), "The shared queue {} was made with other settings", shared_name)
    return xp.resource(("queue", shared_name or xp.node), make)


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
    if shared_name:  # With no seeds of its own, it takes those of the queue that it shares.
        first = xp.resource(("queue seeds", shared_name), seeds.copy)
        seeds = seeds if seed or seed2 else first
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
    handle.put([[x[i, ...] for x in columns] for i in range(len(columns[0]))], xp.deadline)


def _components(*inputs: Spec, component_types: Types) -> list[Spec]:
    return [Spec(dtype, None) for dtype in component_types]


@stateful_op("QueueDequeueV2", _components, dequeues=True)
def _dequeue(xp: Backend, handle: Queue, *, component_types: Types) -> Any:
    return handle.take(1, xp.deadline)[0]


@stateful_op("QueueDequeueManyV2", _components, dequeues=True)
def _dequeue_many(xp: Backend, handle: Queue, n: Array, *, component_types: Types) -> Any:
    return handle.batch(single(n, "The number of elements"), xp.deadline, fewer=False)


@stateful_op("QueueDequeueUpToV2", _components, dequeues=True)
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
