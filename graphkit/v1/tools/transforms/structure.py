"""Transforms that remove, merge, reorder and relabel nodes."""

from __future__ import annotations

import collections
import itertools
import string
from collections.abc import Iterator, Sequence
from typing import Any

from graphkit.formats import protos, tensor_proto
from graphkit.graph import dtypes
from graphkit.graph.registry import OPS
from graphkit.graphdef import attributes, private_attributes
from graphkit.graphdef.signatures import signature
from graphkit.graphdef.translation import RENAMED
from graphkit.v1.tools.transforms.draft import Draft, data_inputs, invalid, node_name, tensor_name, transform


def _placeholder(name: str, type_name: str, shape: str) -> Any:
    node = protos.NodeDef(name=name, op="Placeholder")
    try:
        node.attr["dtype"].type = dtypes.as_dtype(type_name).as_datatype_enum
        sizes = [int(size) for size in shape.split(",") if size.strip()]
    except (TypeError, ValueError):
        raise invalid(f"The input '{name}' cannot have the type '{type_name}' and shape '{shape}'") from None
    node.attr["shape"].shape.CopyFrom(tensor_proto.shape_to_proto([None if n < 0 else n for n in sizes]))
    return node


@transform
def strip_unused_nodes(
    draft: Draft,
    *,
    type: str = "float",
    shape: str = "",
    name: Sequence[str] = (),
    type_for_name: Sequence[str] = (),
    shape_for_name: Sequence[str] = (),
) -> None:
    """As in TensorFlow, an input that becomes a placeholder is a float scalar unless the options say more."""
    draft.keep(draft.needed(draft.inputs) | draft.ends)
    for cut in draft.inputs:
        if cut in draft.nodes and draft.nodes[cut].op != "Placeholder":
            if not len(name) == len(type_for_name) == len(shape_for_name):
                raise invalid("strip_unused_nodes takes a type_for_name and a shape_for_name for each name")
            chosen = dict(zip(name, zip(type_for_name, shape_for_name)))
            draft.put(_placeholder(cut, *chosen.get(cut, (type, shape))))


@transform
def remove_nodes(draft: Draft, *, op: Sequence[str], max_inputs: int = 1) -> None:
    """Readers take a removed node's first input. It stays where a branch or a graphkit op needs it."""
    nodes = draft.nodes.values()
    waits = [(node_name(edge), node) for node in nodes for edge in node.input if edge.startswith("^")]
    pinned = draft.ends | {
        name
        for name, reader in waits
        if private_attributes.KEY in reader.attr
        or any(draft.maker(edge).op.endswith("Switch") for edge in draft.maker(name).input[:1])
    }
    removed = {
        node.name: node.input[0]
        for node in draft.of_type(*op)
        if data_inputs(node) and len(node.input) <= max_inputs and node.name not in pinned
    }

    def bypassing(edge: str) -> str:
        for _ in range(len(removed)):
            source = removed.get(tensor_name(edge).lstrip("^"))
            if source is None:
                break
            edge = "^" + node_name(source) if edge.startswith("^") else source
        return edge

    draft.keep(draft.nodes.keys() - removed.keys())
    draft.rewire(bypassing)


def _is_pure(node: Any) -> bool:
    definition = OPS.get(node.op) or OPS.get(RENAMED.get(node.op, ""))
    return definition is not None and not definition.stateful and not node.op.startswith("Placeholder")


@transform
def merge_duplicate_nodes(draft: Draft) -> None:
    while True:
        firsts: dict[bytes, str] = {}
        merged = {}
        for name, node in draft.nodes.items():
            if _is_pure(node) and name not in draft.ends:
                nameless = protos.NodeDef(op=node.op, input=node.input, device=node.device, attr=node.attr)
                if (first := firsts.setdefault(nameless.SerializeToString(deterministic=True), name)) != name:
                    merged[name] = first
        if not merged:
            return
        draft.keep(draft.nodes.keys() - merged.keys())
        draft.rename(merged)


@transform
def sort_by_execution_order(draft: Draft) -> None:
    readers, waiting = collections.defaultdict(list), {}
    for name, node in draft.nodes.items():
        spare = len(data_inputs(node)) - 1 if node.op in ("Merge", "RefMerge") else 0
        waiting[name] = len(node.input) - spare
        for edge in node.input:
            readers[draft.maker(edge, node).name].append(name)
    ready, ordered = [name for name, count in waiting.items() if not count], []
    while ready:
        ordered.append(ready.pop())
        for name in readers[ordered[-1]]:
            waiting[name] -= 1
            ready += [name] * (not waiting[name])
    if stuck := draft.nodes.keys() - set(ordered):
        raise invalid(f"The graph has a cycle, behind which lie {sorted(stuck)[:5]}")
    draft.nodes = {name: draft.nodes[name] for name in ordered}


def _short_names() -> Iterator[str]:
    digits = string.digits + string.ascii_letters
    for length in itertools.count(1):
        words = map("".join, itertools.product(digits, repeat=length))
        yield from (word for word in words if length == 1 or word[0] != "0")


@transform
def obfuscate_names(draft: Draft) -> None:
    free = (name for name in _short_names() if name not in draft.ends)
    names = {name: name if name in draft.ends else next(free) for name in draft.nodes}
    draft.rename(names)
    for node in draft.nodes.values():
        node.name = names[node.name]
    draft.nodes = {node.name: node for node in draft.nodes.values()}


@transform
def remove_control_dependencies(draft: Draft) -> None:
    for node in draft.nodes.values():
        node.input[:] = data_inputs(node)


@transform
def set_device(draft: Draft, *, device: str = "", if_default: bool = False) -> None:
    for node in draft.nodes.values():
        node.device = (if_default and node.device) or device


@transform
def remove_device(draft: Draft) -> None:
    set_device(draft)


@transform
def rename_op(draft: Draft, *, old_op_name: str, new_op_name: str) -> None:
    for node in draft.of_type(old_op_name):
        node.op = new_op_name


def _having(draft: Draft, attribute_name: str, op_name: str) -> list[Any]:
    return [
        node for node in draft.nodes.values() if attribute_name in node.attr and op_name in ("*", node.op)
    ]


@transform
def remove_attribute(draft: Draft, *, attribute_name: str, op_name: str = "*") -> None:
    for node in _having(draft, attribute_name, op_name):
        del node.attr[attribute_name]


@transform
def rename_attribute(
    draft: Draft, *, old_attribute_name: str, new_attribute_name: str, op_name: str = "*"
) -> None:
    for node in _having(draft, old_attribute_name, op_name):
        value = node.attr[old_attribute_name].SerializeToString()
        del node.attr[old_attribute_name]
        node.attr[new_attribute_name].ParseFromString(value)


@transform
def add_default_attributes(draft: Draft) -> None:
    for node in draft.nodes.values():
        if known := signature(node.op):
            for name in known.defaults.keys() - set(node.attr):
                if known.defaults[name] is not None or known.kinds[name] == "shape":
                    attributes.write(node.attr[name], known.kinds[name], known.defaults[name])
