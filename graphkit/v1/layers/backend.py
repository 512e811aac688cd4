"""What layers share: per-graph names and learning phase, and the session that holds weights."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from graphkit.graph import dtypes, stacks
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import Graph, get_default_graph, graph_of, init_scope, reset_default_graph
from graphkit.graph.tensor import Tensor
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.state import assignments
from graphkit.v1.state.assignments import is_variable_initialized
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.tensors import arrays, control_flow, graphs


@dataclass
class GraphState:
    """What Keras keeps for one graph."""

    uids: Counter[tuple[str, str]] = field(default_factory=Counter)
    learning_phase: Any = None  # None until it is asked for or set; then a placeholder, 0 or 1.
    unchecked: dict[Any, None] = field(default_factory=dict)  # Variables that may still need initializing.
    setters: dict[Any, tuple[Tensor, Any]] = field(default_factory=dict)
    session: Any = None  # The last that Keras used here, for threads that have none of their own.
    sessions: dict[int, Any] = field(default_factory=dict)  # Each thread's own, which `_Thread` refers to.
    has_inputs: bool = False  # Whether any tensor here can descend from `keras.Input`.


class _Thread(threading.local):
    """One thread's session. Its graph keeps it alive, so that a dropped graph is freed together with it."""

    _session: weakref.ref[Any] | None = None

    @property
    def session(self) -> Any:
        return self._session and self._session()

    @session.setter
    def session(self, session: Any) -> None:
        self._session = None if session is None else weakref.ref(session)
        if session is not None:
            state(session.graph).sessions[threading.get_ident()] = session


_manual_initialization = False
_thread = _Thread()


def state(graph: Graph | None = None) -> GraphState:
    extras = (graph or get_default_graph()).extras
    if "keras" not in extras:
        extras["keras"] = GraphState()
    return extras["keras"]


@export("keras.backend.manual_variable_initialization")
def manual_variable_initialization(value: bool) -> None:
    global _manual_initialization
    _manual_initialization = value


# Names


@export("keras.backend.get_uid")
def get_uid(prefix: str = "") -> int:
    uids = state().uids
    uids["uid", prefix] += 1
    return uids["uid", prefix]


@export("keras.backend.reset_uids")
def reset_uids() -> None:
    state().uids.clear()


def unique_name(base: str, zero_based: bool = True) -> str:
    """The next of `base`, `base_1` ... in this graph; without `zero_based`, of `base_1`, `base_2` ..."""
    uids = state().uids
    number = uids["layer", base] + (not zero_based)
    uids["layer", base] += 1
    return f"{base}_{number}" if number else base


# The learning phase


@export("keras.backend.learning_phase")
def learning_phase() -> Any:
    """0 or 1 if the phase was set, or else a boolean placeholder that defaults to False."""
    current = state()
    if current.learning_phase is None:
        with init_scope(), get_default_graph().name_scope(None):
            current.learning_phase = graphs.placeholder_with_default(False, (), name="keras_learning_phase")
    return current.learning_phase


@export("keras.backend.set_learning_phase")
def set_learning_phase(value: int) -> None:
    if value not in (0, 1):
        raise ValueError(f"The learning phase must be 0 or 1, got {value!r}")
    state().learning_phase = value


@export("keras.backend.learning_phase_scope")
@contextlib.contextmanager
def learning_phase_scope(value: int) -> Iterator[None]:
    current = state()
    before = current.learning_phase
    set_learning_phase(value)
    try:
        yield
    finally:
        current.learning_phase = before


def training_flag(training: Any) -> bool | Tensor:
    """A `training` argument as a bool where that is known, or else a boolean scalar. None is the phase."""
    if training is None:
        training = learning_phase()
    if not is_symbolic(training):
        return bool(training)
    flag = convert_to_tensor(training)
    known = constant_value(flag)
    if known is not None:
        return bool(known)
    flag = arrays.cast(flag, dtypes.bool)
    return flag if flag.spec.shape == () else arrays.reshape(flag, [])


@export("keras.backend.in_train_phase")
def in_train_phase(x: Any, alt: Any, training: Any = None) -> Any:
    """`x` while training and `alt` otherwise. Each may be a function that gives the value."""
    trained, other = (value if callable(value) else lambda value=value: value for value in (x, alt))
    flag = training_flag(training)
    if isinstance(flag, bool):
        return trained() if flag else other()
    return control_flow.cond(flag, trained, other)


# The session


def track_variable(variable: Any) -> None:
    """Have the next `get_session` initialize a variable, unless something else has by then."""
    for part in variable if isinstance(variable, PartitionedVariable) else [variable]:
        if not getattr(part, "_keras_initialized", False):
            state(part.graph).unchecked[part] = None


@export("keras.backend.get_session")
def get_session(op_input_list: Any = ()) -> Any:
    """The default session, or else Keras's own, with the variables of layers initialized."""
    session = stacks.sessions.top()
    if session is None:
        graph = graph_of(op_input_list)
        session = _thread.session
        if session is None or session.graph is not graph:
            last = state(graph).session
            session = _thread.session = Session(graph=graph) if last is None or last._closed else last
        state(graph).session = session
    if not _manual_initialization:
        _initialize(session)
    return session


def _initialize(session: Any) -> None:
    unchecked = state(session.graph).unchecked
    if not unchecked:
        return
    candidates = list(unchecked)
    with session.graph.as_default(), init_scope():
        ready = session.run([is_variable_initialized(variable) for variable in candidates])
    session.run([variable.initializer for variable, done in zip(candidates, ready) if not done])
    for variable in candidates:
        variable._keras_initialized = True
        unchecked.pop(variable, None)


@export("keras.backend.set_session")
def set_session(session: Any) -> None:
    _thread.session = session


@export("keras.backend.clear_session")
def clear_session() -> None:
    cleared = state()
    reset_default_graph()
    # A pipeline's thread can keep the graph alive, and stops only once nothing refers to its session.
    cleared.sessions.pop(threading.get_ident(), None)
    cleared.session = _thread.session = None
    learning_phase()


@export("keras.backend.batch_get_value")
def batch_get_value(tensors: Any) -> list[Any]:
    return get_session(tensors).run(list(tensors)) if tensors else []


@export("keras.backend.get_value")
def get_value(x: Any) -> Any:
    return batch_get_value([x])[0] if is_symbolic(x) else x


def _setter(variable: Any) -> tuple[Tensor, Any]:
    """A placeholder, and the node that stores it in a variable."""
    setters = state(variable.graph).setters
    if variable not in setters:
        with variable.graph.as_default(), init_scope():
            value = graphs.placeholder(variable.dtype.base_dtype, variable.shape)
            setters[variable] = value, assignments.assign(variable, value).op
    return setters[variable]


@export("keras.backend.batch_set_value")
def batch_set_value(tuples: Any) -> None:
    pairs = list(tuples)
    if pairs:
        feeds = {_setter(variable)[0]: value for variable, value in pairs}
        get_session([pairs[0][0]]).run([_setter(variable)[1] for variable, _ in pairs], feeds)


@export("keras.backend.set_value")
def set_value(x: Any, value: Any) -> None:
    batch_set_value([(x, value)])
