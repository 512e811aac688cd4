"""Slots: variables that accompany another variable or a tensor, and are named after it."""

from __future__ import annotations

import contextlib
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.shapes import TensorShape
from graphkit.v1.api import export
from graphkit.v1.state import initializers, scopes
from graphkit.v1.state.variables import Variable


@export("python.training.slot_creator.create_slot_with_initializer")
def create_slot_with_initializer(
    primary: Any, initializer: Any, shape: Any, dtype: Any, name: str, colocate_with_primary: bool = True
) -> Variable:
    placed = primary.graph.colocate_with(primary) if colocate_with_primary else contextlib.nullcontext()
    with scopes.variable_scope(None, f"{primary.op.name}/{name}", [primary]) as scope, placed:
        scope.set_partitioner(None)
        slot = scopes.get_variable(
            "",
            shape if callable(initializer) else None,
            dtype,
            initializer,
            trainable=False,
            validate_shape=TensorShape(shape).is_fully_defined(),
            use_resource=primary._is_resource if isinstance(primary, Variable) else None,
        )
    if part := getattr(primary, "_save_slice_info", None):
        whole = f"{part.full_name}/{slot.op.name[len(primary.op.name) + 1 :]}"
        slot._set_save_slice_info(
            Variable.SaveSliceInfo(whole, part.full_shape, part.var_offset, part.var_shape)
        )
    return slot


@export("python.training.slot_creator.create_slot")
def create_slot(primary: Any, val: Any, name: str, colocate_with_primary: bool = True) -> Variable:
    return create_slot_with_initializer(primary, val, val.shape, None, name, colocate_with_primary)


def create_filled_slot(
    primary: Any, value: Any, name: str, dtype: Any = None, colocate: bool = True
) -> Variable:
    """A slot of the primary's shape, even if that is known only once the primary is initialised."""
    dtype, shape = dtype or primary.dtype, primary.shape
    if shape.is_fully_defined():
        fill = initializers.Constant(value) if value else initializers.Zeros()
        return create_slot_with_initializer(primary, fill, shape, dtype, name, colocate)
    known = primary.initialized_value() if isinstance(primary, Variable) else primary
    return create_slot(
        primary, raw.Fill(raw.Shape(known), initializers.Constant(value)([], dtype)), name, colocate
    )


@export("python.training.slot_creator.create_zeros_slot")
def create_zeros_slot(
    primary: Any, name: str, dtype: Any = None, colocate_with_primary: bool = True
) -> Variable:
    return create_filled_slot(primary, 0, name, dtype, colocate_with_primary)
