"""`tf.nest`, and the wider `tensorflow.python.util.nest`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from graphkit.graph import nest
from graphkit.graph.composite import Composite
from graphkit.v1.api import export, export_value


def _expanded(leaf: Any) -> list[Any]:
    return leaf.parts() if isinstance(leaf, Composite) else [leaf]


@export("nest.flatten")
def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    leaves = nest.flatten(structure)
    return [part for leaf in leaves for part in _expanded(leaf)] if expand_composites else leaves


@export("nest.pack_sequence_as")
def pack_sequence_as(structure: Any, flat_sequence: Any, expand_composites: bool = False) -> Any:
    if not nest.is_nested(flat_sequence):
        raise TypeError("flat_sequence must be a sequence")
    if expand_composites:
        if len(flat_sequence) != (count := len(flatten(structure, True))):
            raise ValueError(
                f"The structure has {count} elements, but {len(flat_sequence)} were given to pack."
            )
        parts = iter(flat_sequence)
        flat_sequence = [
            leaf.with_parts([next(parts) for _ in leaf.parts()])
            if isinstance(leaf, Composite)
            else next(parts)
            for leaf in nest.flatten(structure)
        ]
    return nest.pack_sequence_as(structure, flat_sequence)


@export("nest.assert_same_structure")
def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    nest.assert_same_structure(nest1, nest2, check_types)
    for a, b in zip(nest.flatten(nest1), nest.flatten(nest2)) if expand_composites else ():
        if (isinstance(a, Composite) or isinstance(b, Composite)) and type(a) is not type(b):
            raise ValueError(f"The two structures don't have the same nested structure: {a} and {b}")


@export("nest.map_structure")
def map_structure(func: Callable[..., Any], *structure: Any, **kwargs: Any) -> Any:
    check_types, expand = kwargs.pop("check_types", True), kwargs.pop("expand_composites", False)
    if kwargs or not structure:
        raise ValueError("map_structure takes at least one structure, check_types and expand_composites")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types, expand)
    flat = [func(*leaves) for leaves in zip(*[flatten(item, expand) for item in structure])]
    return pack_sequence_as(structure[0], flat, expand)


export_value("nest.is_nested", nest.is_nested)
export_value("python.util.nest.is_sequence", nest.is_nested)
export_value("python.util.nest.flatten_up_to", nest.flatten_up_to)
export_value("python.util.nest.map_structure_up_to", nest.map_structure_up_to)
export_value("python.util.nest._sequence_like", nest.rebuild)


@export("python.util.nest.assert_shallow_structure")
def assert_shallow_structure(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> None:
    nest.flatten_up_to(shallow_tree, input_tree, check_types)


@export("python.util.nest.flatten_with_tuple_paths")
def flatten_with_tuple_paths(structure: Any) -> list[Any]:
    return list(nest.flatten_with_paths(structure))


@export("python.util.nest.yield_flat_paths")
def yield_flat_paths(nest: Any) -> Any:
    return (path for path, _ in flatten_with_tuple_paths(nest))


@export("python.util.nest.flatten_with_joined_string_paths")
def flatten_with_joined_string_paths(structure: Any, separator: str = "/") -> list[Any]:
    return [(separator.join(map(str, path)), leaf) for path, leaf in nest.flatten_with_paths(structure)]


@export("python.util.nest.map_structure_with_paths")
def map_structure_with_paths(func: Callable[..., Any], *structure: Any, **kwargs: Any) -> Any:
    paths = [path for path, _ in flatten_with_joined_string_paths(structure[0])]
    return map_structure(func, nest.pack_sequence_as(structure[0], paths), *structure, **kwargs)


@export("python.util.nest.flatten_dict_items")
def flatten_dict_items(dictionary: dict[Any, Any]) -> dict[Any, Any]:
    if not isinstance(dictionary, Mapping):
        raise TypeError(f"Expected a dict, not {dictionary!r:.200}")
    pairs = [
        pair
        for key, value in dictionary.items()
        for pair in (
            zip(nest.flatten(key), nest.flatten(value), strict=True)
            if nest.is_nested(key)
            else [(key, value)]
        )
    ]
    if len(flat := dict(pairs)) < len(pairs):
        raise ValueError(f"The flattened keys are not unique: {[key for key, _ in pairs]}")
    return flat
