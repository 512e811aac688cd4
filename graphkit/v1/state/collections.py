"""The collections of variables, and the ops that initialise them or report on that."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphkit.eager.graph import EAGER
from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.graph import Graph, get_default_graph, get_users_graph, graph_of, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.state.assignments import is_variable_initialized


def collecting_graph() -> Graph:
    """The graph whose collections list variables. Eager code and its functions use the global one."""
    graph = get_default_graph()
    if graph.eager is None:
        return graph
    with EAGER.as_default():
        return get_users_graph()


def collected(key: str, scope: str | None = None) -> list[Any]:
    """A function sees the variables that it has made, after those from outside."""
    graph, outer = get_default_graph(), collecting_graph()
    found = outer.get_collection(key, scope)
    return found if graph is outer else list(dict.fromkeys(found + graph.get_collection(key, scope)))


@export("global_variables")
def global_variables(scope: str | None = None) -> list[Any]:
    """The variables that a Saver saves by default, with optimizers' slots and moving averages.

    `scope` filters them by the start of their names.
    """
    return collected(GraphKeys.GLOBAL_VARIABLES, scope)


@export("local_variables")
def local_variables(scope: str | None = None) -> list[Any]:
    return collected(GraphKeys.LOCAL_VARIABLES, scope)


@export("model_variables")
def model_variables(scope: str | None = None) -> list[Any]:
    return collected(GraphKeys.MODEL_VARIABLES, scope)


@export("trainable_variables")
def trainable_variables(scope: str | None = None) -> list[Any]:
    """The variables that optimizers update by default.

    `scope` is a regular expression for the start of their names.
    """
    return collected(GraphKeys.TRAINABLE_VARIABLES, scope)


@export("moving_average_variables")
def moving_average_variables(scope: str | None = None) -> list[Any]:
    """The variables of which an `ExponentialMovingAverage` keeps averages, rather than the averages."""
    return collected(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


@export("all_variables")
def all_variables() -> list[Any]:
    """The older name of `global_variables`."""
    return global_variables()


@export("python.ops.variables._all_saveable_objects")
def all_saveable_objects(scope: str | None = None) -> list[Any]:
    return global_variables(scope) + collected(GraphKeys.SAVEABLE_OBJECTS, scope)


@export("variables_initializer", "initialize_variables")
def variables_initializer(var_list: Iterable[Any], name: str = "init") -> Operation:
    """An op that gives the listed variables their initial values, even those that have a value."""
    initializers = [variable.initializer for variable in var_list or () if variable.initializer is not None]
    graph = graph_of(initializers)
    with graph.as_default(), graph.control_dependencies(initializers):
        return raw.NoOp(name=name)


@export("global_variables_initializer", "initialize_all_variables")
def global_variables_initializer() -> Operation:
    """The older name of `global_variables_initializer`."""
    return variables_initializer(() if get_default_graph().is_eager else global_variables())


@export("local_variables_initializer", "initialize_local_variables")
def local_variables_initializer() -> Operation:
    """An op that resets the local variables, such as the totals of `tf.metrics` and epoch counters."""
    return variables_initializer(() if get_default_graph().is_eager else local_variables())


@export("assert_variables_initialized")
def assert_variables_initialized(var_list: Sequence[Any] | None = None) -> Tensor | None:
    """A tensor whose run raises FailedPreconditionError if a variable has no value; None for no variables."""
    chosen = global_variables() + local_variables() if var_list is None else var_list
    reads = [variable.read_value() for variable in chosen]
    if not reads:
        return None
    with reads[0].graph.control_dependencies(reads):
        ranks = [raw.Rank(read) for read in reads]
        return ranks[0] if len(ranks) == 1 else raw.Pack(*ranks)


@export("report_uninitialized_variables")
def report_uninitialized_variables(
    var_list: Sequence[Any] | None = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    """The names of the variables that have no value yet."""
    chosen = list(global_variables() + local_variables() if var_list is None else var_list)
    with name_scope(name, values=chosen):
        names = constant(np.array([variable.op.name for variable in chosen], object), dtypes.string)
        if not chosen:
            return names
        missing = raw.LogicalNot(raw.Pack(*map(is_variable_initialized, chosen)))
        return raw.GatherV2(names, raw.Reshape(raw.Where(missing), [-1]), 0)
