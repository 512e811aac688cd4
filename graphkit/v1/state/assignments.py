"""The functions that write to a variable. Every write is atomic, so `use_locking` changes nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor, index_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import beside, name_scope
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export, export_as


def _element(ref: Any) -> Any:
    return ref._as_graph_element() if hasattr(ref, "_as_graph_element") else ref


def is_assignable(ref: Any) -> bool:
    tensor = _element(ref)
    return isinstance(tensor, Tensor) and (tensor.op.built.type == "VariableV2" or tensor.op.op_def.writes)


def target(ref: Any) -> Tensor:
    """The tensor through which `ref` is written: a variable's own, or the result of an earlier write."""
    if is_assignable(ref):
        return _element(ref)
    # TensorFlow fails here while looking for an `assign` method, hence the class.
    raise AttributeError(f"Only a variable can be assigned to, and {ref!r:.200} is none (at {user_line()})")


def _assigns_itself(ref: Any) -> bool:
    """Whether `ref` is a view of variables with `assign` methods of its own, as a slice is."""
    return hasattr(ref, "assign") and (isinstance(ref, Tensor) or not hasattr(ref, "_as_graph_element"))


def _result(ref: Any, written: Tensor) -> Any:
    """An eager write gives the variable, so that no copy of the value outlives the next one."""
    return ref if written.is_eager else written


def op_of(written: Any) -> Operation | None:
    return None if written.op.graph.is_eager else written.op


@export("assign")
def assign(
    ref: Any,
    value: Any,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """An op that sets a variable when it is run, and gives the new value.

    Each call adds a node, so build it outside the loop.
    """
    if _assigns_itself(ref):
        return ref.assign(value, name=name)
    if getattr(ref, "_is_resource", False) and isinstance(value, Tensor):
        if not shapes.is_known(value.spec.shape) and ref.shape.is_compatible_with(value.shape):
            # A resource variable's shape is checked while the graph is built, and never in a run.
            written = raw.Assign(target(ref), value, validate_shape=False, name=name)
            written.set_shape(ref.shape)
            return written
    if (variable := target(ref)).is_eager:
        value = convert_to_tensor(value, variable.dtype)
        ref.shape.assert_is_compatible_with(value.shape)
        validate_shape = ref.shape.is_fully_defined()
    validate_shape = validate_shape is None or validate_shape
    return _result(ref, raw.Assign(variable, value, validate_shape=validate_shape, name=name))


@export("assign_add")
def assign_add(ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None) -> Tensor:
    """An op that adds to a variable when it is run, and gives the new value."""
    if _assigns_itself(ref):
        return ref.assign_add(value, name=name)
    return _result(ref, raw.AssignAdd(target(ref), value, name=name))


@export("assign_sub")
def assign_sub(ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None) -> Tensor:
    """An op that subtracts from a variable when it is run, and gives the new value."""
    if _assigns_itself(ref):
        return ref.assign_sub(value, name=name)
    return _result(ref, raw.AssignSub(target(ref), value, name=name))


def _scatter(kind: str, label: str, locking: bool = False) -> Callable[..., Tensor]:
    def function(
        ref: Any, indices: Any, updates: Any, use_locking: bool = locking, name: str | None = None
    ) -> Tensor:
        written = target(ref)
        with name_scope(name, kind, [written]) as scope:
            indices = index_tensor(indices, "indices")
            return _result(ref, getattr(raw, kind)(written, indices, updates, name=scope))

    return export_as(label, function)


scatter_update = _scatter("ScatterUpdate", "scatter_update", locking=True)
scatter_add = _scatter("ScatterAdd", "scatter_add")
scatter_sub = _scatter("ScatterSub", "scatter_sub")
scatter_mul = _scatter("ScatterMul", "scatter_mul")
scatter_div = _scatter("ScatterDiv", "scatter_div")
scatter_min = _scatter("ScatterMin", "scatter_min")
scatter_max = _scatter("ScatterMax", "scatter_max")
scatter_nd_update = _scatter("ScatterNdUpdate", "scatter_nd_update", locking=True)
scatter_nd_add = _scatter("ScatterNdAdd", "scatter_nd_add")
scatter_nd_sub = _scatter("ScatterNdSub", "scatter_nd_sub")


@export("batch_scatter_update")
def batch_scatter_update(
    ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: str | None = None
) -> Tensor:
    """`ref[i, ..., indices[i, ..., j]] = updates[i, ..., j]`."""
    with name_scope(name, "batch_scatter_update", [ref]):
        indices = convert_to_tensor(indices, name="indices")
        rank = indices.spec.rank
        if rank is None:
            raise ValueError(f"batch_scatter_update needs indices of known rank (at {user_line()})")
        sizes = raw.Shape(indices, out_type=indices.dtype)
        zero, one = constant(0, indices.dtype), constant(1, indices.dtype)
        places = []
        for axis in range(rank - 1):
            counted = raw.Reshape(raw.Range(zero, sizes[axis], one), [-1] + [1] * (rank - 1 - axis))
            places.append(raw.BroadcastTo(counted, sizes))
        return scatter_nd_update(ref, raw.Pack(*places, indices, axis=-1), updates)


@export("count_up_to")
def count_up_to(ref: Any, limit: int, name: str | None = None) -> Tensor:
    """Add one and give the value from before; at the limit a run raises OutOfRangeError."""
    with name_scope(name, "CountUpTo", [ref]) as scope, beside(target(ref)):
        return raw.Sub(raw.IncrementBelow(target(ref), limit=int(limit)), 1, name=scope)


@export("is_variable_initialized")
def is_variable_initialized(variable: Any) -> Tensor:
    """A boolean tensor that tells whether a variable has a value in the session."""
    return raw.IsVariableInitialized(target(variable))
