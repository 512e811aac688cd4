"""Making model variables, and finding variables by name."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.devices import DeviceSpec
from graphkit.graph.graph import get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.v1.api import export, export_as, export_value
from graphkit.v1.contrib.framework.argument_scopes import add_arg_scope
from graphkit.v1.state.scopes import VariableScope, get_variable, get_variable_scope
from graphkit.v1.state.variables import Variable, VariableAggregation, VariableSynchronization
from graphkit.v1.tensors.graphs import get_collection, get_collection_ref
from graphkit.v1.train import global_step

for _name in ("assert_global_step", "create_global_step", "get_global_step", "get_or_create_global_step"):
    export_value(f"contrib.framework.{_name}", getattr(global_step, _name))


@export("contrib.framework.assert_or_get_global_step")
def assert_or_get_global_step(graph: Any = None, global_step_tensor: Any = None) -> Any:
    if global_step_tensor is None:
        return global_step.get_global_step(graph)
    global_step.assert_global_step(global_step_tensor)
    return global_step_tensor


def _untrained(name: str, key: str) -> Callable[..., Any]:
    def make(
        initial_value: Any, validate_shape: bool = True, name: str | None = None, use_resource: Any = None
    ) -> Any:
        return Variable(initial_value, False, [key], validate_shape, name=name, use_resource=use_resource)

    return export_as(f"contrib.framework.{name}", make)


local_variable = _untrained("local_variable", GraphKeys.LOCAL_VARIABLES)
global_variable = _untrained("global_variable", GraphKeys.GLOBAL_VARIABLES)


@export("contrib.framework.variable")
@add_arg_scope
def variable(
    name: Any,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    caching_device: Any = None,
    device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    use_resource: Any = None,
    synchronization: Any = VariableSynchronization.AUTO,
    aggregation: Any = VariableAggregation.NONE,
) -> Any:
    """`tf.get_variable` on a device. A `custom_getter` is called in its place."""
    options = dict(locals())
    del options["name"], options["device"], options["custom_getter"]
    keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else collections
    options["collections"] = list(dict.fromkeys(keys))
    with get_default_graph().device(device or ""):
        if custom_getter is None:
            return get_variable(name, **options)
        return custom_getter(name, reuse=get_variable_scope().reuse, **options)


@export("contrib.framework.model_variable")
@add_arg_scope
def model_variable(
    name: Any,
    shape: Any = None,
    dtype: Any = dtypes.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    caching_device: Any = None,
    device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    use_resource: Any = None,
    synchronization: Any = VariableSynchronization.AUTO,
    aggregation: Any = VariableAggregation.NONE,
) -> Any:
    collections = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    return variable(**locals())


def collect_once(key: Any, value: Any) -> None:
    collection = get_collection_ref(key)
    if not any(item is value for item in collection):
        collection.append(value)


@export("contrib.framework.add_model_variable")
def add_model_variable(var: Any) -> None:
    collect_once(GraphKeys.MODEL_VARIABLES, var)


@export("contrib.framework.get_variables")
def get_variables(
    scope: Any = None, suffix: Any = None, collection: Any = GraphKeys.GLOBAL_VARIABLES
) -> list[Any]:
    """The variables whose names start with one regular expression and end with another."""
    pattern = scope.name if isinstance(scope, VariableScope) else scope
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


@export("contrib.framework.get_model_variables")
def get_model_variables(scope: Any = None, suffix: Any = None) -> list[Any]:
    """The model's own variables, such as weights and moving averages, without optimizers' slots."""
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


@export("contrib.framework.get_local_variables")
def get_local_variables(scope: Any = None, suffix: Any = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


@export("contrib.framework.get_trainable_variables")
def get_trainable_variables(scope: Any = None, suffix: Any = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


@export("contrib.framework.get_variables_by_suffix")
def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, suffix)


@export("contrib.framework.get_variables_by_name")
def get_variables_by_name(given_name: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def _in_scopes(scopes: Any, label: str) -> list[Any]:
    if not isinstance(scopes, (list, tuple)):
        raise TypeError(f"`{label}` must be a list of scopes, not {scopes!r}")
    return [found for scope in scopes for found in get_variables(scope)]


@export("contrib.framework.get_variables_to_restore")
def get_variables_to_restore(include: Any = None, exclude: Any = None) -> list[Any]:
    """The global variables under the scopes of `include`, or all of them, less those under `exclude`."""
    included = get_variables() if include is None else _in_scopes(include, "include")
    excluded = set(() if exclude is None else _in_scopes(exclude, "exclude"))
    return [found for found in included if found not in excluded]


@export("contrib.framework.get_unique_variable")
def get_unique_variable(var_op_name: str) -> Any:
    for found in get_variables():
        if found.op.name == var_op_name:
            return found
    near = [found.op.name for found in get_variables(re.escape(var_op_name))]
    raise ValueError(f"No variable is named {var_op_name}" + (f"; there are {near}" if near else ""))


@export("contrib.framework.get_variable_full_name")
def get_variable_full_name(var: Any) -> str:
    """A variable's name, or for a part that of the whole."""
    return var._save_slice_info.full_name if var._save_slice_info else var.op.name


@export("contrib.framework.filter_variables")
def filter_variables(
    var_list: Any, include_patterns: Any = None, exclude_patterns: Any = None, reg_search: bool = True
) -> list[Any]:
    find = re.search if reg_search else re.match
    matches = lambda var, patterns: any(find(pattern, var.name) for pattern in patterns)
    kept = [var for var in var_list if include_patterns is None or matches(var, include_patterns)]
    return [var for var in kept if not matches(var, exclude_patterns or ())]


@export("contrib.framework.VariableDeviceChooser")
class VariableDeviceChooser:
    """A device function that gives each variable to the next task in turn."""

    def __init__(
        self,
        num_tasks: Any = 0,
        job_name: str = "ps",
        device_type: str = "CPU",
        device_index: Any = 0,
        replica: Any = None,
    ) -> None:
        self._tasks = itertools.cycle(range(num_tasks) or [None])
        self._next = next(self._tasks)
        self._fields = job_name if num_tasks else None, replica, device_type, device_index

    def __call__(self, op: Any) -> str:
        job, replica, kind, index = self._fields
        task = self._next
        if op.type in ("Variable", "VariableV2", "VarHandleOp"):  # Its initializer's ops take no turn.
            self._next = next(self._tasks)
        return DeviceSpec(job, replica, task, kind, index).to_string()
