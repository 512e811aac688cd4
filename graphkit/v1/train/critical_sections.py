"""`tf.CriticalSection`.

A function is built as a branch that is always taken. That makes it one node, whose reads and writes no
other node of the run comes between, and a run's transaction keeps out the other threads.
Eager code takes a lock.
"""

from __future__ import annotations

import threading
import uuid
import weakref
from collections.abc import Callable
from typing import Any

from graphkit.graph import nest, stacks
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import get_default_graph, name_scope
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.registry import Runs
from graphkit.graph.tensor import Operation, Tensor, variable_behind
from graphkit.v1.api import export
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors.control_flow import cond, group
from graphkit.v1.tensors.tensor_array import TensorArray

_CLAIMS: PerGraph[list[Any]] = PerGraph(list)
_HELD: PerGraph[set[Any]] = PerGraph(set)

_locks: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_held = stacks.DefaultStack()


def _stand_in(leaf: Any) -> Any:
    """What the branch that is never taken gives."""
    if isinstance(leaf, TensorArray):
        return TensorArray(leaf.dtype, 0)
    if isinstance(leaf, Operation):
        return raw.NoOp()
    return constant([], leaf.dtype)


@export("CriticalSection")
class CriticalSection:
    def __init__(
        self,
        name: str | None = None,
        shared_name: str | None = None,
        critical_section_def: Any = None,
        import_scope: str | None = None,
    ) -> None:
        if critical_section_def:
            raise NotImplementedError("As in TensorFlow, a CriticalSection cannot be made from a message")
        with name_scope(name, "CriticalSection", []) as scope:
            self.name, self._key = scope[:-1], shared_name or scope
        if get_default_graph().eager is not None:  # Its names are not unique.
            self._key = shared_name or uuid.uuid4().hex
        self._lock = _locks.setdefault(self._key, threading.Lock())
        get_default_graph().add_to_collection("critical_sections", self)

    def _claim(self, built: list[Operation], is_exclusive: bool) -> None:
        """Check what a function's nodes do, and note the variables that they use."""
        for op in built:
            waits = op.op_def.stateful and op.op_def.where(op.attrs) is Runs.HOST
            if waits and op.type not in ("Assert", "IsVariableInitialized"):
                raise UnsupportedError(f"Other threads run during {op.describe()}, even in a CriticalSection")
        used = {variable_behind(tensor) for op in built for tensor in op.inputs} - {None}
        claims = _CLAIMS.of(get_default_graph())
        for key, variables, was_exclusive in claims:
            if key != self._key and (is_exclusive or was_exclusive) and (both := used & variables):
                raise ValueError(
                    f"Another CriticalSection uses {sorted(v.name for v in both)} too. To allow that, pass "
                    f"exclusive_resource_access=False to both (at {user_line()})"
                )
        claims.append((self._key, used, is_exclusive))

    def _execute_now(self, fn: Callable[[], Any]) -> Any:
        if self._key in _held.stack:
            raise ValueError(f"The function enters its own CriticalSection, a deadlock (at {user_line()})")
        with self._lock, _held.holding(self._key):  # The next thread's calls wait for those that are pending.
            return nest.map_structure(lambda x: x.read_value() if isinstance(x, Variable) else x, fn())

    def execute(
        self, fn: Callable[[], Any], exclusive_resource_access: bool = True, name: str | None = None
    ) -> Any:
        graph, results = get_default_graph(), []
        if graph.is_eager:
            return self._execute_now(fn)
        held = _HELD.of(graph)
        if self._key in held:
            raise ValueError(f"The function enters its own CriticalSection, a deadlock (at {user_line()})")

        def body() -> Any:
            start = graph.version
            given = nest.map_structure(
                lambda x: x if isinstance(x, (Operation, TensorArray)) else convert_to_tensor(x), fn()
            )
            built = graph.get_operations()[start:]
            self._claim([op for op in built if op.region is not None], exclusive_resource_access)
            results.append(given)
            return given

        with name_scope(name, "critical_section_execute", []):
            held.add(self._key)
            try:
                merged = cond(constant(True), body, lambda: nest.map_structure(_stand_in, results[0]), True)
            finally:
                held.remove(self._key)
            everything = group([x.flow if isinstance(x, TensorArray) else x for x in nest.flatten(merged)])

            def finished(inner: Any, outer: Any) -> Any:
                if isinstance(inner, Operation):
                    return raw.NoOp()
                if isinstance(inner, TensorArray):
                    return inner.with_parts([raw.Identity(outer.flow)])
                result: Tensor = raw.Identity(outer)
                result.set_shape(inner.shape)
                return result

            with graph.control_dependencies([everything]):
                return nest.map_structure(finished, results[0], merged)
