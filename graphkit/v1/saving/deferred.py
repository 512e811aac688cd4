"""Restores under eager execution, which also reach the objects that are made or attached later.

An object for which a checkpoint has more waits here. It is looked at again when it is given an attribute,
and before a new variable is first used, so nothing that makes variables has to know of restores.
"""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphkit.eager.graph import EAGER
from graphkit.formats.checkpoints import CheckpointReader
from graphkit.graph import shapes
from graphkit.graph.convert import constant
from graphkit.graph.errors import user_line
from graphkit.graph.registry import Spec
from graphkit.ops.saving import Slot, require_match
from graphkit.v1.saving import objects, parts
from graphkit.v1.state import trackable
from graphkit.v1.state.trackable import PythonState
from graphkit.v1.state.variables import Creation, Variable
from graphkit.v1.train.optimizer import Optimizer

_CONTAINERS = (list, tuple, dict)
_SLOTS, _BY_NAME = ".OPTIMIZER_SLOT", ".BY_NAME"  # What an object waits for, besides its edges.


def load(reader: CheckpointReader, targets: Mapping[str, Any]) -> None:
    """Gives variables, Python state and parts what is stored under their keys."""
    variables = {key: x._ref() for key, x in targets.items() if isinstance(x, Variable)}
    for key, handle in variables.items():
        if key in reader.variables and not shapes.compatible(reader.variables[key].shape, handle.spec.shape):
            raise ValueError(
                f"The variable '{handle.op.name}' has the shape {handle.shape}, but the checkpoint's "
                f"{key} has {tuple(reader.variables[key].shape)} (at {user_line()})"
            )
    require_match(reader, [(Slot(key), Spec(x.dtype, None)) for key, x in variables.items()])
    states = {key: x for key, x in targets.items() if isinstance(x, PythonState)}
    values = reader.read_many({**variables, **states}) if variables or states else {}
    parts.restore(None, reader, {key: x for key, x in targets.items() if isinstance(x, parts.Part)})
    EAGER.calls.settle(list(variables.values()))  # type: ignore[arg-type]
    EAGER.runner.load({handle: values[key] for key, handle in variables.items()})
    for key, state in states.items():
        state.deserialize(np.asarray(values[key], object).item())


class Restoration:
    """One call of `restore`. It keeps none of the program's objects alive."""

    def __init__(self, reader: CheckpointReader, stored: Any) -> None:
        self.reader, self.stored = reader, stored
        self.valued = set[int]() if stored is None else objects.nodes_with_values(stored)
        self.matched: set[int] = set()
        self.variables: weakref.WeakValueDictionary[int, Variable] = weakref.WeakValueDictionary()
        self.restored: dict[str, weakref.ref[Any]] = {}  # What got each key's value.

    def start(self, root: Any) -> None:
        with _WAITING.looking() as found:
            if self.stored is None:
                _WAITING.of(root, root).wanted[_BY_NAME] = self, 0
            elif self.stored.nodes:
                self.bind(0, root, root, found)

    def bind(self, number: int, item: Any, owner: Any, found: _Found) -> None:
        """The stored node is this object. `owner` is the nearest one that is no container."""
        node = self.stored.nodes[number]
        self.matched.add(number)
        own = objects.values_of(item)
        found.setdefault(self, {}).update(
            {x.checkpoint_key: own[x.name] for x in node.attributes if x.name in own}
        )
        if isinstance(item, Variable):
            self.variables[number] = item
            return
        edges = objects.stored_edges(item, node, self.valued)
        wanted = {name: (self, child) for name, child in edges.items() if child in self.valued}
        if node.slot_variables:
            wanted[_SLOTS] = self, number
        if wanted:
            _WAITING.of(item, owner).wanted.update(wanted)  # In place of what an earlier restore left.

    def bind_slots(self, number: int, optimizer: Any, found: _Found) -> bool:
        """Whether all are done. They are made at once, so that a save before the next step has them."""
        left = False
        for stored in self.stored.nodes[number].slot_variables:
            if (
                stored.slot_variable_node_id in self.matched
                or stored.slot_variable_node_id not in self.valued
            ):
                continue
            variable = self.variables.get(stored.original_variable_node_id)
            if variable is None or (slot := self._slot(optimizer, variable, stored)) is None:
                left = True
            else:
                self.bind(stored.slot_variable_node_id, slot, slot, found)
        return not left

    def _slot(self, optimizer: Any, variable: Variable, stored: Any) -> Variable | None:
        slot = objects.slots_of(optimizer, variable).get(stored.slot_name)
        creation = Creation.current()
        if slot is not None or creation.creators or creation.templates:  # Those might refuse a variable.
            return slot
        keys = [x.checkpoint_key for x in self.stored.nodes[stored.slot_variable_node_id].attributes]
        if (info := self.reader.variables.get(keys[0] if keys else "")) is None:
            return None
        zeros = constant(np.zeros(info.shape, info.dtype.numpy))
        if isinstance(optimizer, Optimizer):
            return optimizer._get_or_make_slot(variable, zeros, stored.slot_name, optimizer.get_name())
        return optimizer.add_slot(variable, stored.slot_name, zeros) if hasattr(optimizer, "_hyper") else None

    def bind_names(self, root: Any, found: _Found) -> bool:
        """For a Saver's checkpoint. Gives whether all of it is used."""
        named = {v.op.name: v for v in objects.describe(root)[1].values()}
        left = self.reader.variables.keys() - self.restored.keys()
        found.setdefault(self, {}).update({name: named[name] for name in left & named.keys()})
        return left <= named.keys()


_Found = dict[Restoration, dict[str, Any]]


@dataclass
class _Waiter:
    owner: weakref.ref[Any]
    container: Any  # A list or a dict has no weak references. It waits while its owner lives.
    wanted: dict[str, tuple[Restoration, int]] = field(default_factory=dict)
    is_changed: Callable[[], bool] | None = None  # For the changes that nothing announces.

    def look(self, found: _Found) -> None:
        owner, self.is_changed = self.owner(), None
        if owner is None:
            self.wanted.clear()
            return
        item = owner if self.container is None else self.container
        own, unbuilt = objects.children_so_far(item)
        for name, (restoration, number) in list(self.wanted.items()):
            if name == _BY_NAME and restoration.bind_names(item, found):
                del self.wanted[name]
            elif name not in (_SLOTS, _BY_NAME) and (number in restoration.matched or name in own):
                del self.wanted[name]
                if number not in restoration.matched:
                    restoration.bind(number, own[name], owner, found)
        if self.container is not None:
            before = _contents(item)
            self.is_changed = lambda: _contents(item) != before
        elif unbuilt is not None:
            layer = weakref.ref(unbuilt)
            self.is_changed = lambda: getattr(layer(), "built", True)


def _contents(container: Any) -> list[int]:
    return list(map(id, container.values() if isinstance(container, dict) else container))


class _Waiting:
    def __init__(self) -> None:
        self._waiters: dict[int, _Waiter] = {}
        self._queue: list[_Waiter] = []
        self._probes: list[Callable[[], bool]] = []
        self._lock, self._is_looking = threading.RLock(), False

    def of(self, item: Any, owner: Any) -> _Waiter:
        """An object's entry, which will be looked at."""
        waiter = self._waiters.get(id(item))
        if waiter is None or waiter.owner() is None:
            is_container = isinstance(item, _CONTAINERS)
            waiter = _Waiter(weakref.ref(owner if is_container else item), item if is_container else None)
            self._waiters[id(item)] = waiter
        self._queue.append(waiter)
        return waiter

    @contextlib.contextmanager
    def looking(self) -> Iterator[_Found]:
        """Follows the edges of the entries that the block has asked for, and restores what they lead to."""
        found: _Found = {}
        with self._lock, EAGER.as_default(), EAGER.calls.recording([]), EAGER.name_scope(None):  # type: ignore[attr-defined]
            was_looking, self._is_looking = self._is_looking, True
            try:
                yield found
                while self._queue:
                    self._queue.pop(0).look(found)
                for waiter in list(self._waiters.values()):
                    if _SLOTS in waiter.wanted and (optimizer := waiter.owner()) is not None:
                        restoration, number = waiter.wanted[_SLOTS]
                        if restoration.bind_slots(number, optimizer, found):
                            del waiter.wanted[_SLOTS]
                for restoration, targets in found.items():
                    load(restoration.reader, targets)
                    restoration.restored |= {
                        key: weakref.ref(x.owner if isinstance(x, parts.Part) else x)
                        for key, x in targets.items()
                    }
            finally:
                self._is_looking, self._queue = was_looking, []
                self._waiters = {k: x for k, x in self._waiters.items() if x.wanted and x.owner() is not None}
                self._probes = [x.is_changed for x in self._waiters.values() if x.is_changed]
                trackable.watchers[:] = [self] if self._waiters else []

    def catch_up(self, owner: Any = None) -> None:
        with self._lock:
            if self._waiters and not self._is_looking:
                with self.looking():
                    self._queue += self._waiters.values() if owner is None else [self._waiters[id(owner)]]

    def attached(self, owner: Any, value: Any) -> None:
        if id(owner) in self._waiters and (isinstance(value, _CONTAINERS) or objects.is_trackable(value)):
            self.catch_up(owner)

    def used(self, variable: Any) -> None:
        if not self._is_looking and variable._is_new or any(probe() for probe in self._probes):
            variable._is_new = False
            self.catch_up()


_WAITING = _Waiting()
catch_up = _WAITING.catch_up
