"""From a GraphDef to nodes of a graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.graphdef import import_rules, nodes, stored  # noqa: F401
from graphkit.graphdef.assembly import Assembly
from graphkit.graphdef.functions import Library
from graphkit.graphdef.nodes import BOUND, Node, split_name
from graphkit.graphdef.verbatim import PRODUCER


def from_graph_def(
    graph: Graph,
    graph_def: Any,
    prefix: str,
    input_map: Mapping[str, Tensor | Operation],
    return_elements: Sequence[str],
    keep_devices: bool = True,
) -> list[Any]:
    """Add the nodes, each under `prefix` and its own name, and give the elements that are asked for."""
    if graph_def.versions.min_consumer > PRODUCER:
        raise ValueError(
            f"The GraphDef needs a reader of version {graph_def.versions.min_consumer}, not {PRODUCER}"
        )
    if graph_def.versions.producer < 0 or PRODUCER in graph_def.versions.bad_consumers:
        raise ValueError(f"The GraphDef cannot be read by version {PRODUCER}: {graph_def.versions}")
    assembly = Assembly(graph, prefix, Library(graph_def, keep_devices))
    assembly.controls, assembly.overrides = graph.blocks.controls, graph.blocks.overrides
    bound: dict[Any, Node] = {}
    for name, value in input_map.items():
        node = bound[name[1:] if name.startswith("^") else split_name(name)] = Node(name, BOUND)
        assembly.bind(node, value)
        assembly.mapped.add(node)
    parsed = nodes.of_graph(graph_def, bound)
    if unknown := [node.name for key, node in bound.items() if not _is_known(key, node, parsed)]:
        raise ValueError(f"Attempted to map inputs that were not found in graph_def: {unknown}")
    for name in return_elements:
        if split_name(name)[0] not in parsed:
            raise ValueError(f"Requested return element '{name}' not found in graph def")
    placers = graph.blocks.devices
    named = tuple(device for device in placers if not callable(device))
    settings = {"scope": prefix.rstrip("/"), "controls": (), "overrides": {}, "devices": named}
    with graph._lock, graph.as_default(), graph.building(**settings):
        start = len(graph._nodes)
        assembly.add(list(parsed.values()))
        stored.show(assembly, list(parsed.values()), graph_def, start, placers)
    return [_element(assembly, name, parsed, bound) for name in return_elements]


def _is_known(key: Any, node: Node, parsed: Mapping[str, Node]) -> bool:
    if isinstance(key, str) or node.readers:
        return bool(node.readers) or key in parsed
    found = parsed.get(key[0])
    return found is not None and (
        not found.signature or key[1] < len(found.signature.output_types(found.attrs))
    )


def _element(assembly: Assembly, name: str, parsed: Mapping[str, Node], bound: Mapping[Any, Node]) -> Any:
    key = split_name(name)
    op = assembly.named[parsed[key[0]]]
    if ":" not in name:
        return op
    if key in bound:
        return assembly.values[bound[key]][0]
    if key[1] >= len(op.outputs):
        raise ValueError(f"Requested return tensor '{name}' not found in graph def")
    return op.outputs[key[1]]
