"""`python.data.util.structure`, with which libraries describe the elements of datasets of their own."""

from __future__ import annotations

from typing import Any

from graphkit.graph import nest
from graphkit.graph.shapes import TensorShape
from graphkit.v1.api import export, export_value
from graphkit.v1.data import structure

_MODULE = "python.data.util.structure"

export_value(f"{_MODULE}.convert_legacy_structure", structure.from_legacy)
export_value(f"{_MODULE}.normalize_element", structure.normalized)


@export(f"{_MODULE}.type_spec_from_value")
def type_spec_from_value(element: Any, use_fallback: bool = True) -> Any:
    return structure.specs_of(structure.normalized(element))


@export(f"{_MODULE}.are_compatible")
def are_compatible(spec1: Any, spec2: Any) -> bool:
    try:
        nest.assert_same_structure(spec1, spec2)
    except (TypeError, ValueError):
        return False
    return all(a.is_compatible_with(b) for a, b in zip(nest.flatten(spec1), nest.flatten(spec2)))


@export(f"{_MODULE}.get_flat_tensor_types")
def get_flat_tensor_types(element_spec: Any) -> list[Any]:
    return structure.output_attrs(element_spec)["output_types"]


@export(f"{_MODULE}.get_flat_tensor_shapes")
def get_flat_tensor_shapes(element_spec: Any) -> list[Any]:
    return [TensorShape(shape) for shape in structure.output_attrs(element_spec)["output_shapes"]]
