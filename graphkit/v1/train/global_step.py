"""The variable that counts training steps."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph, executing_eagerly, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.state import assignments, initializers, scopes
from graphkit.v1.state.collections import collecting_graph
from graphkit.v1.state.variables import Variable

_READ: PerGraph[Tensor | None] = PerGraph(lambda: None)


@export("train.global_step")
def global_step(sess: Any, global_step_tensor: Any) -> int:
    return int(global_step_tensor if executing_eagerly() else sess.run(global_step_tensor))


@export("train.assert_global_step")
def assert_global_step(global_step_tensor: Any) -> None:
    step = global_step_tensor
    if not isinstance(step, (Variable, Tensor)) or not step.dtype.is_integer or step.shape.rank:
        raise TypeError(f"The global step must be an integer scalar, not {step!r} (at {user_line()})")


@export("train.get_global_step")
def get_global_step(graph: Graph | None = None) -> Any:
    """The graph's step counter, which this never makes.

    The one member of the GLOBAL_STEP collection, or else the tensor named global_step, or else None.
    """
    graph = collecting_graph() if graph in (None, get_default_graph()) else graph
    try:
        found = graph.get_collection(GraphKeys.GLOBAL_STEP) or [graph.get_tensor_by_name("global_step:0")]
    except KeyError:
        return None
    if len(found) > 1:
        return None
    assert_global_step(found[0])
    return found[0]


@export("train.create_global_step")
def create_global_step(graph: Graph | None = None) -> Variable:
    graph = get_default_graph() if graph is None or executing_eagerly() else graph
    if get_global_step(graph) is not None:
        raise ValueError(f"The graph already has a global step (at {user_line()})")
    keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP]
    with graph.as_default():
        return scopes.get_variable(
            GraphKeys.GLOBAL_STEP, [], dtypes.int64, initializers.Zeros(), trainable=False, collections=keys
        )


@export("train.get_or_create_global_step")
def get_or_create_global_step(graph: Graph | None = None) -> Any:
    """The graph's int64 step counter, which is made if there is none.

    `minimize` advances it only if it is given.
    """
    found = get_global_step(graph)
    return create_global_step(graph) if found is None else found


@export("python.training.training_util._get_or_create_global_step_read")
def read_before_step(graph: Graph | None = None) -> Tensor | None:
    """The global step as it was when a run began. The variable itself, fetched, gives it at the end."""
    graph = graph or get_default_graph()
    if _READ.of(graph) is None and (step := get_global_step(graph)) is not None:
        with graph.as_default(), graph.control_dependencies(None), graph.name_scope(f"{step.op.name}/"):
            _READ.set(graph, step + 0)
    return _READ.of(graph)


@export("python.training.training_util._increment_global_step")
def increment_global_step(increment: Any, graph: Graph | None = None) -> Tensor:
    step = get_global_step(graph)
    if step is None:
        raise ValueError(
            f"Make a global step first, with tf.train.get_or_create_global_step (at {user_line()})"
        )
    return assignments.assign_add(step, increment)
