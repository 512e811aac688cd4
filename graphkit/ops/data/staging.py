"""Staging areas: buffers that hand tensors from one run to a later one, in order or by key."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Spec
from graphkit.ops import rules
from graphkit.ops.data.common import kept, scalar, stateful_op, wait_for
from graphkit.ops.values import single

Element = dict[int, Array]
"""Components by their position. A map's element may lack some."""
_INVALID = errors.InvalidArgumentError.of


def _bytes(element: Element) -> int:
    return sum(getattr(value, "nbytes", 0) for value in element.values())


class _Area:
    """Elements by key, in the order in which they were completed."""

    def __init__(self, name: str, memory_limit: int) -> None:
        self.name, self.memory_limit = name, memory_limit
        self.complete: dict[int, Element] = {}
        self.incomplete: dict[int, Element] = {}
        self.arrivals = itertools.count()
        self._changed, self._closed = threading.Condition(), False

    @contextlib.contextmanager
    def once(self, is_ready: Callable[[], Any], deadline: float | None = None) -> Iterator[None]:
        """Holds the area from the moment that it is ready."""
        with self._changed:
            wait_for(self._changed, lambda: self._closed or is_ready(), deadline)
            if self._closed:
                raise errors.CancelledError.of("Session has been closed.")
            yield
            self._changed.notify_all()

    def room_for(self, element: Element, capacity: int, deadline: float | None) -> Any:
        size = _bytes(element)
        if 0 < self.memory_limit < size:
            raise errors.ResourceExhaustedError.of(
                f"{size} bytes can never fit in '{self.name}', whose memory_limit is {self.memory_limit}"
            )

        def fits() -> bool:
            held = (*self.complete.values(), *self.incomplete.values()) if self.memory_limit else ()
            is_full = 0 < capacity <= len(self.complete)
            return not is_full and not 0 < self.memory_limit < size + sum(map(_bytes, held))

        return self.once(fits, deadline)

    def components(
        self, key: int, wanted: Sequence[int], types: Sequence[DType], remove: bool
    ) -> list[Array]:
        element = self.complete[key]
        if absent := [i for i in wanted if i not in element]:
            raise _INVALID(f"The element {key} of '{self.name}' has no component {absent[0]}, or no longer")
        found = [element[i] for i in wanted]
        if [x.dtype for x in found] != [dtype.numpy for dtype in types]:
            raise _INVALID(f"'{self.name}' holds {[str(x.dtype) for x in found]}, not {list(types)}")
        for i in wanted if remove else ():
            del element[i]
        if not element:
            del self.complete[key]
        return found if remove else [x.copy() for x in found]

    def clear(self) -> None:
        with self.once(lambda: True):
            self.complete.clear()
            self.incomplete.clear()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()


def _define(name: str, family: str, rule: Callable[..., Any], **fields: Any) -> Callable[..., Any]:
    """Defines an op by `function(area, dtypes, deadline, *inputs)`."""

    def define(function: Callable[..., Any]) -> Callable[..., Any]:
        @stateful_op(name, rule, **fields)
        def kernel(
            xp: Backend,
            *inputs: Array,
            dtypes: Sequence[DType] = (),
            capacity: int = 0,
            memory_limit: int = 0,
            shared_name: str = "",
        ) -> Any:
            area = xp.resource(
                (family, shared_name or xp.node),
                lambda: _Area(shared_name or xp.node.name, memory_limit),
            )
            room = {"capacity": capacity} if fields.get("enqueues") else {}  # A run's own: see `make_room`.
            return function(area, dtypes, xp.deadline, *inputs, **room)

        return function

    return define


def _components(*inputs: Spec, dtypes: Sequence[DType]) -> list[Spec]:
    return [Spec(dtype, None) for dtype in dtypes]


def _key_and_components(*inputs: Spec, **attrs: Any) -> list[Spec]:
    return [Spec(dtypes.int64, None), *_components(dtypes=attrs["dtypes"])]


def _held(values: Sequence[Array]) -> list[Array]:
    return [kept(np.asarray(x)) for x in values]


@_define("Stage", "stage", rules.no_outputs, enqueues=True)
def _stage(
    area: _Area, types: Sequence[DType], deadline: float | None, *values: Array, capacity: int
) -> None:
    element = dict(enumerate(_held(values)))
    with area.room_for(element, capacity, deadline):
        area.complete[next(area.arrivals)] = element


def _in_line(area: _Area, types: Sequence[DType], deadline: float | None, place: int, remove: bool) -> Any:
    if place < 0:
        raise _INVALID(f"Cannot peek at position {place}")
    with area.once(lambda: place < len(area.complete), deadline):
        key = next(itertools.islice(area.complete, place, None))
        if len(area.complete[key]) != len(types):
            count = len(area.complete.pop(key) if remove else area.complete[key])
            raise _INVALID(f"{count} tensors were put in '{area.name}', but {len(types)} are asked for")
        return area.components(key, range(len(types)), types, remove)


@_define("Unstage", "stage", _components)
def _unstage(area: _Area, types: Sequence[DType], deadline: float | None) -> Any:
    return _in_line(area, types, deadline, 0, True)


@_define("StagePeek", "stage", _components)
def _peek(area: _Area, types: Sequence[DType], deadline: float | None, index: Array) -> Any:
    return _in_line(area, types, deadline, single(index, "The index"), False)


def _positions(indices: Array) -> list[int]:
    found = indices.ravel().tolist()
    if found != sorted(set(found)):
        raise _INVALID(f"The indices of components must increase, but are {found}")
    return found


def _put(
    area: _Area,
    types: Sequence[DType],
    deadline: float | None,
    key: Array,
    indices: Array,
    *values: Array,
    capacity: int,
) -> None:
    number, positions = single(key, "The key"), _positions(indices)
    if len(positions) != len(values) or not all(0 <= i < len(types) for i in positions):
        raise _INVALID(f"The indices {positions} do not place {len(values)} of {len(types)} components")
    element = dict(zip(positions, _held(values)))
    with area.room_for(element, capacity if len(element) == len(types) else 0, deadline):
        if len(element) < len(types):
            earlier = area.incomplete.get(number, {})
            if twice := earlier.keys() & element.keys():
                raise _INVALID(f"The key {number} already has its component {min(twice)}")
            element = area.incomplete[number] = earlier | element
            if len(element) < len(types):
                return
            del area.incomplete[number]
        area.complete.setdefault(number, element)


def _by_key(remove: bool) -> Callable[..., Any]:
    def get(area: _Area, types: Sequence[DType], deadline: float | None, key: Array, indices: Array) -> Any:
        number, positions = single(key, "The key"), _positions(indices)
        with area.once(lambda: number in area.complete, deadline):
            return area.components(number, positions, types, remove)

    return get


def _lowest(area: _Area, types: Sequence[DType], deadline: float | None, indices: Array) -> Any:
    positions = _positions(indices)
    with area.once(lambda: area.complete, deadline):
        key = min(area.complete)
        return [key, *area.components(key, positions, types, True)]


_COUNT = scalar(dtypes.int32)
for _family in ("Stage", "Map", "OrderedMap"):
    _define(f"{_family}Size", _family.lower(), _COUNT)(lambda area, *_: len(area.complete))
    _define(f"{_family}Clear", _family.lower(), rules.no_outputs)(lambda area, *_: area.clear())
for _family in ("Map", "OrderedMap"):
    _define(f"{_family}Stage", _family.lower(), rules.no_outputs, enqueues=True)(_put)
    _define(f"{_family}Peek", _family.lower(), _components)(_by_key(remove=False))
    _define(f"{_family}Unstage", _family.lower(), _components)(_by_key(remove=True))
    _define(f"{_family}UnstageNoKey", _family.lower(), _key_and_components)(_lowest)
    _define(f"{_family}IncompleteSize", _family.lower(), _COUNT)(lambda area, *_: len(area.incomplete))
