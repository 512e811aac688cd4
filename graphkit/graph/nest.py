"""Nested lists, tuples, named tuples and dicts, flattened in TensorFlow's order (dicts by sorted key)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence
from typing import Any

from graphkit.graph.composite import SparseTensorValue
from graphkit.graph.tensor import Operand

_LEAVES = (str, bytes, range, SparseTensorValue)


def is_nested(seq: Any) -> bool:
    if type(seq) is list or type(seq) is tuple:
        return True
    if isinstance(seq, Operand):  # The abstract classes below are slow to ask.
        return False
    if isinstance(seq, (Sequence, Mapping, MappingView)):
        return not isinstance(seq, _LEAVES)
    return hasattr(type(seq), "__attrs_attrs__")


def children(node: Any) -> list[tuple[Any, Any]]:
    """A container's keys and items."""
    if isinstance(node, Mapping):
        try:
            keys = sorted(node)
        except TypeError:
            keys = list(node)
        return [(key, node[key]) for key in keys]
    if hasattr(type(node), "__attrs_attrs__"):
        return [(field.name, getattr(node, field.name)) for field in type(node).__attrs_attrs__]
    return list(zip(getattr(node, "_fields", range(len(node))), node))


def rebuild(node: Any, items: list[Any]) -> Any:
    """A container like `node` that holds `items`, given in the order of `children`."""
    kind = type(node)
    if isinstance(node, Mapping):
        found = dict(zip([key for key, _ in children(node)], items))
        ordered = {key: found[key] for key in node}
        return kind(node.default_factory, ordered) if isinstance(node, defaultdict) else kind(ordered)
    if hasattr(node, "_fields") or hasattr(kind, "__attrs_attrs__"):
        return kind(*items)
    return items if isinstance(node, MappingView) else kind(items)


def flatten_with_paths(structure: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if not is_nested(structure):
        yield path, structure
        return
    for key, child in children(structure):
        yield from flatten_with_paths(child, (*path, key))


def flatten(structure: Any) -> list[Any]:
    if not is_nested(structure):
        return [structure]
    if type(structure) is list or type(structure) is tuple:
        return [leaf for child in structure for leaf in flatten(child)]
    return [leaf for _, child in children(structure) for leaf in flatten(child)]


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    count = len(flatten(structure))
    if count != len(flat_sequence):
        raise ValueError(f"The structure has {count} elements, but {len(flat_sequence)} were given to pack.")
    leaves = iter(flat_sequence)

    def pack(node: Any) -> Any:
        return (
            rebuild(node, [pack(child) for _, child in children(node)]) if is_nested(node) else next(leaves)
        )

    return pack(structure)


def _same_kind(a: Any, b: Any) -> bool:
    if hasattr(a, "_fields") and hasattr(b, "_fields"):
        return type(a).__name__ == type(b).__name__ and a._fields == b._fields
    if isinstance(a, tuple) and isinstance(b, tuple):
        return True
    return type(a) is type(b) or any(isinstance(a, t) and isinstance(b, t) for t in (list, Mapping))


def _matched(a: Any, b: Any, check_types: bool) -> Iterator[tuple[Any, Any]]:
    """The children of two containers, in pairs."""
    problem = f"The two structures don't have the same nested structure: {a!r:.300} and {b!r:.300}"
    if check_types and not _same_kind(a, b):
        raise TypeError(problem)
    left, right = children(a), children(b)
    keyed = isinstance(a, Mapping) and isinstance(b, Mapping)
    if len(left) != len(right) or (keyed and set(a) != set(b)):
        raise ValueError(problem)
    return ((x, y) for (_, x), (_, y) in zip(left, right))


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    if is_nested(nest1) != is_nested(nest2):
        raise ValueError(
            f"The two structures don't have the same nested structure: {nest1!r:.300} and {nest2!r:.300}"
        )
    if is_nested(nest1):
        for a, b in _matched(nest1, nest2, check_types):
            assert_same_structure(a, b, check_types)


def map_structure(func: Callable[..., Any], *structure: Any, check_types: bool = True) -> Any:
    if len(structure) == 1 and not is_nested(structure[0]):
        return func(*structure)
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    return pack_sequence_as(structure[0], [func(*leaves) for leaves in zip(*map(flatten, structure))])


def flatten_up_to(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> list[Any]:
    """Flatten `input_tree` only as deep as `shallow_tree` goes."""
    if not is_nested(shallow_tree):
        return [input_tree]
    if not is_nested(input_tree):
        raise TypeError(f"Expected a structure like {shallow_tree!r:.300}, but got {input_tree!r:.300}")
    pairs = _matched(shallow_tree, input_tree, check_types)
    return [leaf for a, b in pairs for leaf in flatten_up_to(a, b, check_types)]


def map_structure_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True
) -> Any:
    flat = [flatten_up_to(shallow_tree, tree, check_types) for tree in inputs]
    return pack_sequence_as(shallow_tree, [func(*leaves) for leaves in zip(*flat)])
