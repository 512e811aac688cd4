"""The rest of `python.util.nest`, and `python.data.util.nest`, for which a list is a leaf."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import nest
from graphkit.graph.composite import Composite
from graphkit.v1.api import export, export_value
from graphkit.v1.data import structure as elements
from graphkit.v1.tensors import structures

_NEST, _DATA = "python.util.nest", "python.data.util.nest"


@export(f"{_NEST}.is_sequence_or_composite")
def is_sequence_or_composite(o: Any) -> bool:
    return nest.is_nested(o) or isinstance(o, Composite)


@export(f"{_NEST}.flatten_with_tuple_paths_up_to")
def flatten_with_tuple_paths_up_to(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> list[Any]:
    return list(
        zip(
            structures.yield_flat_paths(shallow_tree),
            nest.flatten_up_to(shallow_tree, input_tree, check_types),
        )
    )


@export(f"{_NEST}.map_structure_with_tuple_paths_up_to")
def map_structure_with_tuple_paths_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True
) -> Any:
    paths = structures.yield_flat_paths(shallow_tree)
    return nest.map_structure_up_to(
        shallow_tree, lambda *leaves: func(next(paths), *leaves), *inputs, check_types=check_types
    )


@export(f"{_NEST}.map_structure_with_tuple_paths")
def map_structure_with_tuple_paths(
    func: Callable[..., Any], *structure: Any, check_types: bool = True
) -> Any:
    return map_structure_with_tuple_paths_up_to(structure[0], func, *structure, check_types=check_types)


class _Leaf:
    """Hides a value, which may be a list, from the general functions."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _hidden(structure: Any) -> Any:
    return elements.map_leaves(_Leaf, structure)


def _shown(structure: Any) -> Any:
    return nest.map_structure(lambda leaf: leaf.value, structure)


export_value(f"{_DATA}.is_sequence", elements.is_nested)


@export(f"{_DATA}.flatten")
def flatten(nest: Any) -> list[Any]:
    return _shown(structures.flatten(_hidden(nest)))


@export(f"{_DATA}.pack_sequence_as")
def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    return nest.pack_sequence_as(_hidden(structure), flat_sequence)


@export(f"{_DATA}.assert_same_structure")
def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    nest.assert_same_structure(_hidden(nest1), _hidden(nest2), check_types)


@export(f"{_DATA}.map_structure")
def map_structure(func: Callable[..., Any], *structure: Any, check_types: bool = True) -> Any:
    return nest.map_structure(
        lambda *leaves: func(*_shown(leaves)), *map(_hidden, structure), check_types=check_types
    )


@export(f"{_DATA}.flatten_up_to")
def flatten_up_to(shallow_tree: Any, input_tree: Any) -> list[Any]:
    return _shown(nest.flatten_up_to(_hidden(shallow_tree), _hidden(input_tree)))


@export(f"{_DATA}.assert_shallow_structure")
def assert_shallow_structure(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> None:
    nest.flatten_up_to(_hidden(shallow_tree), _hidden(input_tree), check_types)


@export(f"{_DATA}.map_structure_up_to")
def map_structure_up_to(shallow_tree: Any, func: Callable[..., Any], *inputs: Any) -> Any:
    flat = [flatten_up_to(shallow_tree, tree) for tree in inputs]
    return pack_sequence_as(shallow_tree, [func(*leaves) for leaves in zip(*flat)])


@export(f"{_NEST}._is_namedtuple")
def is_namedtuple(instance: Any, strict: bool = False) -> bool:
    """With `strict`, an instance of a subclass of a named tuple does not count."""
    if strict and type(instance).__base__ is not tuple:
        return False
    return isinstance(instance, tuple) and isinstance(getattr(instance, "_fields", None), Sequence)


@export(f"{_NEST}.get_traverse_shallow_structure")
def get_traverse_shallow_structure(traverse_fn: Callable[[Any], Any], structure: Any) -> Any:
    """The top of a structure, as far down as `traverse_fn` says, with a flag at each end."""
    verdict = traverse_fn(structure)
    if not all(isinstance(flag, bool) for flag in nest.flatten(verdict)):
        raise TypeError(f"traverse_fn must give bools, but gave {verdict!r} for {structure!r}")
    if not nest.is_nested(verdict) and not (verdict and nest.is_nested(structure)):
        return verdict
    children = [child for _, child in nest.children(structure)] if nest.is_nested(structure) else []
    flags = [True] * len(children)
    if nest.is_nested(verdict):
        nest.flatten_up_to(verdict, structure)
        flags = [flag for _, flag in nest.children(verdict)]
    return nest.rebuild(
        structure,
        [flag and get_traverse_shallow_structure(traverse_fn, x) for flag, x in zip(flags, children)],
    )
