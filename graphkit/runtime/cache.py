"""Compiled programs, found by their structure. All sessions of the process share them."""

from __future__ import annotations

import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from graphkit.compiler.ir import Constant, Function
from graphkit.compiler.staging import Staging
from graphkit.compiler.structure import of_array, structure
from graphkit.graph.registry import positions

if TYPE_CHECKING:
    from graphkit.backends.xla.executable import Executable

_LARGEST_LITERAL = 2048  # Elements. XLA copies and folds a literal, which makes compiling a large one slow.
_MOST_RECENT = 32  # Programs and structures that are kept after their last user is gone.

_lock = threading.Lock()
_programs: weakref.WeakValueDictionary[Hashable, Executable] = weakref.WeakValueDictionary()
_recent: deque[Executable] = deque(maxlen=_MOST_RECENT)
# Per structure without its constants: their values when it first came, and which have had others since.
_families: OrderedDict[Hashable, tuple[list[Hashable], set[int]]] = OrderedDict()


def program(key: Hashable, make: Callable[[], Executable]) -> Executable:
    with _lock:
        found = _programs.get(key)
    found = found or make()
    with _lock:
        found = _programs.setdefault(key, found)
        if found not in _recent:
            _recent.append(found)
    return found


def clear() -> None:
    with _lock:
        _programs.clear()
        _recent.clear()
        _families.clear()


def constants_to_lift(function: Function, staging: Staging) -> list[Constant]:
    """The constants that a function should take as arguments.

    Those are the large ones, and those that had another value in an earlier function of the same structure:
    a script that builds its step anew for each learning rate then compiles twice, and not each time.
    """
    free = _liftable(function, staging)
    small = [constant for constant in free if constant.array.size <= _LARGEST_LITERAL]
    values, family = [of_array(constant.array) for constant in small], structure(function, set(free))
    with _lock:
        first, changing = _families[family] = _families.pop(family, (values, set()))
        if len(_families) > _MOST_RECENT:
            _families.popitem(last=False)
        changing.update(i for i, (old, new) in enumerate(zip(first, values)) if old != new)
        literal = {constant for i, constant in enumerate(small) if values == first or i not in changing}
    return [constant for constant in free if constant not in literal]


def _liftable(function: Function, staging: Staging) -> list[Constant]:
    """A scalar that counts turns, or that a kernel looks at, decides what code is emitted."""
    looked_at = {
        node.inputs[i]
        for node in function.walk()
        for i in positions(node.op.constant_if_known, len(node.inputs))
    }

    def is_liftable(constant: Constant) -> bool:
        array = constant.array
        if constant in staging.known or array.dtype.hasobject:
            return False
        if array.size > 1:
            return any(array.strides)  # One number repeated costs nothing as a literal.
        return constant.dtype.is_floating and constant not in looked_at

    return [value for value in function.captures if isinstance(value, Constant) and is_liftable(value)]
