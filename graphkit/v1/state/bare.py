"""Variables as bare nodes, with no `Variable` around them: `tf.raw_ops.VariableV2` and its kin."""

from __future__ import annotations

from typing import Any

from graphkit.graph import shapes
from graphkit.graph.build import raw
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.graph import beside, get_default_graph, name_scope
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.state.assignments import assign, target

_SHARED: PerGraph[dict[Any, Any]] = PerGraph(dict)


@export("raw_ops.VariableV2", "python.ops.gen_state_ops.variable_v2")
def variable_v2(
    shape: Any, dtype: Any, container: str = "", shared_name: str = "", name: str | None = None
) -> Tensor:
    """Nodes with one container and one shared name are one variable."""
    dtype, shape = as_dtype(dtype).base_dtype, shapes.plain(shape)
    shared = _SHARED.of(get_default_graph())
    if (found := shared.get((container, shared_name))) is None:
        found = raw.VariableV2(dtype=dtype, shape=shape, name=name)
        shared[container, shared_name or found.op.name] = found
    if found.dtype != dtype or not shapes.compatible(found.spec.shape, shape):
        raise ValueError(f"The shared name '{shared_name}' belongs to the unlike {found} (at {user_line()})")
    return found


@export("raw_ops.Variable", "python.ops.gen_state_ops.variable")
def variable(
    shape: Any, dtype: Any, container: str = "", shared_name: str = "", name: str | None = None
) -> Tensor:
    """In this older op, the shape of a scalar stands for an unknown one."""
    return variable_v2(shapes.plain(shape) or None, dtype, container, shared_name, name or "Variable")


@export("raw_ops.VarHandleOp", "python.ops.gen_resource_variable_ops.var_handle_op")
def var_handle_op(
    dtype: Any, shape: Any, container: str = "", shared_name: str = "", name: str | None = None
) -> Tensor:
    return variable_v2(shape, dtype, container, shared_name, name or "VarHandleOp")


@export("raw_ops.TemporaryVariable", "python.ops.gen_state_ops.temporary_variable")
def temporary_variable(shape: Any, dtype: Any, var_name: str = "", name: str | None = None) -> Tensor:
    """It keeps its last value, which a program cannot tell, as each run must assign before it reads."""
    return variable_v2(shape, dtype, name=name or "TemporaryVariable")


@export("raw_ops.DestroyTemporaryVariable", "python.ops.gen_state_ops.destroy_temporary_variable")
def destroy_temporary_variable(ref: Any, var_name: str, name: str | None = None) -> Tensor:
    return raw.Identity(target(ref), name=name or "DestroyTemporaryVariable")


@export("python.ops.state_ops.is_variable_initialized")
def is_variable_initialized(ref: Any, name: str | None = None) -> Tensor:
    return raw.IsVariableInitialized(target(ref), name=name)


@export("python.ops.state_ops.variable_op")
def variable_op(
    shape: Any,
    dtype: Any,
    name: str = "Variable",
    set_shape: bool = True,
    container: str = "",
    shared_name: str = "",
) -> Tensor:
    return variable_v2(shape if set_shape else None, dtype, container, shared_name, name)


@export("python.ops.state_ops.variable_op_v2")
def variable_op_v2(
    shape: Any, dtype: Any, name: str = "Variable", container: str = "", shared_name: str = ""
) -> Tensor:
    return variable_v2(shape, dtype, container, shared_name, name)


@export("python.ops.state_ops.init_variable")
def init_variable(v: Tensor, init: Any, name: str = "init") -> Tensor:
    with name_scope(f"{v.op.name}/", values=[v]), name_scope(name) as scope, beside(v):
        return assign(v, init(v.shape.as_list(), v.dtype) if callable(init) else init, name=scope)
