"""What layers share: per-graph names and learning phase, and the session that holds weights.

Under eager execution, inputs and what is built on them go to one graph, whose variables are eager.
"""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphkit.eager.function_graph import FunctionGraph
from graphkit.eager.graph import EAGER
from graphkit.eager.tensors import EagerTensor
from graphkit.graph import dtypes, stacks
from graphkit.graph.composite import Composite
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import Graph, get_default_graph, graph_of, init_scope, reset_default_graph
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Tensor
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.state import assignments
from graphkit.v1.state.assignments import is_variable_initialized
from graphkit.v1.state.eager_variables import EagerVariable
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
    symbolic: Graph | None = None  # Of eager execution: the graph of its Keras tensors.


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
_STATE = PerGraph(GraphState)


def state(graph: Graph | None = None) -> GraphState:
    return _STATE.of(graph or get_default_graph())


_SYMBOLIC, _SCRATCH = "keras_graph", "build_graph"


@export("python.keras.backend.get_graph")
def get_graph() -> Graph:
    """Where placeholders go."""
    graph = get_default_graph()
    if not graph.is_eager:
        return graph
    current = state(graph)
    if current.symbolic is None:
        current.symbolic = FunctionGraph(graph, _SYMBOLIC)
        state(current.symbolic).learning_phase = current.learning_phase
    return current.symbolic


def symbolic_graph_of(values: Any) -> Graph:
    graph = graph_of(values)
    return get_graph() if graph.is_eager else graph


def is_keras_graph(graph: Graph) -> bool:
    return isinstance(graph, FunctionGraph) and graph.name == _SYMBOLIC


def is_for_shapes(graph: Graph) -> bool:
    """Whether a call there, under eager execution, is made for what it shows of the outputs."""
    return isinstance(graph, FunctionGraph) and graph.name in (_SYMBOLIC, _SCRATCH)


def runs_as_called(graph: Graph) -> bool:
    """Whether effects happen where the program has them, as they do eagerly and in a function."""
    return graph.eager is not None and not is_keras_graph(graph)


def scratch_graph() -> Graph:
    """For a call on placeholders that only serves to make weights or to find shapes."""
    graph = get_default_graph()
    return graph if graph.eager is None else FunctionGraph(EAGER, _SCRATCH)


@contextlib.contextmanager
def outside_functions() -> Iterator[None]:
    """What is made here outlives the call: under eager execution it is eager, and on no tape."""
    graph = get_default_graph()
    if graph.eager is None:
        yield
        return
    with EAGER.as_default(), EAGER.building(scope=graph.blocks.scope), EAGER.calls.recording([]):
        yield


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
    """0 or 1 if the phase was set, or else a boolean placeholder that defaults to False, or eagerly 0."""
    if runs_as_called(get_default_graph()):
        return state(EAGER).learning_phase or 0
    current = state()
    if current.learning_phase is None:
        with init_scope(), get_default_graph().name_scope(None):
            current.learning_phase = graphs.placeholder_with_default(False, (), name="keras_learning_phase")
    return current.learning_phase


@export("python.keras.backend.symbolic_learning_phase")
def symbolic_learning_phase() -> Any:
    with get_graph().as_default():
        return learning_phase()


def _phase_holders() -> list[GraphState]:
    graph = get_default_graph()
    if not runs_as_called(graph):
        return [state(graph)]
    with EAGER.as_default():
        return [state(EAGER), state(get_graph())]


@export("keras.backend.set_learning_phase")
def set_learning_phase(value: int) -> None:
    if value not in (0, 1):
        raise ValueError(f"The learning phase must be 0 or 1, got {value!r}")
    for holder in _phase_holders():
        holder.learning_phase = value


@export("keras.backend.learning_phase_scope")
@contextlib.contextmanager
def learning_phase_scope(value: int) -> Iterator[None]:
    before = [(holder, holder.learning_phase) for holder in _phase_holders()]
    set_learning_phase(value)
    try:
        yield
    finally:
        for holder, phase in before:
            holder.learning_phase = phase


def training_flag(training: Any) -> bool | Tensor:
    """A `training` argument as a bool where that is known, or else a boolean scalar. None is the phase."""
    if training is None:
        training = learning_phase()
    if isinstance(training, int) or not is_symbolic(training):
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
        if not (isinstance(part, EagerVariable) or getattr(part, "_keras_initialized", False)):
            state(part.graph).unchecked[part] = None


@export("keras.backend.get_session")
def get_session(op_input_list: Any = ()) -> Any:
    """The default session, or else Keras's own, with the variables of layers initialized."""
    session, graph = stacks.sessions.top(), graph_of(op_input_list)
    if graph.eager is not None:  # Any session has the eager variables, so each graph keeps its own.
        current = state(graph := symbolic_graph_of(op_input_list))
        if current.session is None or current.session._closed:
            current.session = Session(graph=graph, config=EAGER.config)
        return current.session
    if session is None:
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


def has_value(x: Any) -> bool:
    """Whether it is an eager tensor or variable, or is made of those."""
    if isinstance(x, Composite):
        return all(map(has_value, x.parts()))
    return isinstance(x, (EagerTensor, EagerVariable))


def value_of(x: Any) -> Any:
    """What a session would give for something that `has_value`. Anything else stays as it is."""
    if not has_value(x):
        return x
    return x.value_of(list(map(value_of, x.parts()))) if isinstance(x, Composite) else x.numpy()


@export("keras.backend.batch_get_value")
def batch_get_value(tensors: Any) -> list[Any]:
    if all(map(has_value, tensors)):
        return list(map(value_of, tensors))
    return get_session(tensors).run(list(tensors))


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
    if pairs and isinstance(pairs[0][0], EagerVariable):
        with outside_functions():
            for variable, value in pairs:
                variable.assign(np.asarray(value, variable.dtype.numpy))
    elif pairs:
        feeds = {_setter(variable)[0]: value for variable, value in pairs}
        get_session([pairs[0][0]]).run([_setter(variable)[1] for variable, _ in pairs], feeds)


@export("keras.backend.set_value")
def set_value(x: Any, value: Any) -> None:
    batch_set_value([(x, value)])
