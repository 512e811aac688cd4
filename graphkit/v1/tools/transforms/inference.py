"""`strip_unused_lib` and `optimize_for_inference_lib`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.formats import messages, protos
from graphkit.v1.api import export
from graphkit.v1.saving.graphs import extract_sub_graph, remove_training_nodes
from graphkit.v1.tools.transforms import convolutions
from graphkit.v1.tools.transforms.draft import Draft, new_node, node_name, value_of

_STRIP = "python.tools.strip_unused_lib"
_OPTIMIZE = "python.tools.optimize_for_inference_lib"


@export(f"{_STRIP}.strip_unused")
def strip_unused(
    input_graph_def: Any,
    input_node_names: Sequence[str],
    output_node_names: Sequence[str],
    placeholder_type_enum: Any,
) -> Any:
    """What lies between the inputs, which become placeholders of the given types, and the outputs."""
    draft, types = Draft(input_graph_def), placeholder_type_enum
    types = types if isinstance(types, (list, tuple)) else [types] * len(input_node_names)
    if len(types) < len(input_node_names):
        raise ValueError(f"{len(input_node_names)} inputs need as many placeholder types, not {types}")
    for name, number in zip(input_node_names, types):
        if ":" in name:
            raise ValueError(f"The input '{name}' names a tensor. Name its node, '{node_name(name)}'")
        if name not in draft.nodes:
            raise KeyError(f"The graph has no node '{name}' to make an input of")
        draft.put(new_node(name, "Placeholder", [], draft.nodes[name], "_output_shapes shape"))
        draft.nodes[name].attr["dtype"].type = number
        if "shape" not in draft.nodes[name].attr:
            draft.nodes[name].attr["shape"].shape.unknown_rank = True
    return extract_sub_graph(draft.graph_def(), output_node_names)


@export(f"{_STRIP}.strip_unused_from_files")
def strip_unused_from_files(
    input_graph: Any,
    input_binary: bool,
    output_graph: Any,
    output_binary: bool,
    input_node_names: str,
    output_node_names: str,
    placeholder_type_enum: Any,
) -> None:
    """The input may be binary or text, whatever `input_binary` says."""
    if not output_node_names:
        raise ValueError("output_node_names must name at least one node")
    inputs, outputs = ([*filter(None, text.split(","))] for text in (input_node_names, output_node_names))
    stripped = strip_unused(
        messages.read(input_graph, protos.GraphDef), inputs, outputs, placeholder_type_enum
    )
    messages.write(output_graph, stripped, as_text=not output_binary)
    print(f"The stripped graph has {len(stripped.node)} nodes.")


@export(f"{_OPTIMIZE}.ensure_graph_is_valid")
def ensure_graph_is_valid(graph_def: Any) -> None:
    Draft(graph_def).check_edges()


@export(f"{_OPTIMIZE}.fold_batch_norms")
def fold_batch_norms(input_graph_def: Any) -> Any:
    convolutions.fold_normalizations(draft := Draft(input_graph_def), through_joins=False)
    return draft.graph_def()


@export(f"{_OPTIMIZE}.fuse_resize_and_conv")
def fuse_resize_and_conv(input_graph_def: Any, output_node_names: Sequence[str]) -> Any:
    draft = Draft(input_graph_def, outputs=output_node_names)
    convolutions.fuse_into_convolutions(draft, "resize pad", "resize", "pad")
    return draft.graph_def()


@export(f"{_OPTIMIZE}.optimize_for_inference")
def optimize_for_inference(
    input_graph_def: Any,
    input_node_names: Sequence[str],
    output_node_names: Sequence[str],
    placeholder_type_enum: Any,
    toco_compatible: bool = False,
) -> Any:
    ensure_graph_is_valid(input_graph_def)
    cut = strip_unused(input_graph_def, input_node_names, output_node_names, placeholder_type_enum)
    draft = Draft(remove_training_nodes(cut, output_node_names), input_node_names, output_node_names)
    convolutions.fold_normalizations(draft, through_joins=False)
    if not toco_compatible:
        convolutions.fuse_into_convolutions(draft, "resize pad", "resize", "pad")
    return draft.graph_def()


@export(f"{_OPTIMIZE}.node_name_from_input")
def node_name_from_input(node_name: str) -> str:
    return node_name.lstrip("^").partition(":")[0]


@export(f"{_OPTIMIZE}.node_from_map")
def node_from_map(node_map: Mapping[str, Any], name: str) -> Any:
    if node_name(name) not in node_map:
        raise ValueError(f"There is no node '{node_name(name)}'")
    return node_map[node_name(name)]


@export(f"{_OPTIMIZE}.values_from_const")
def values_from_const(node_def: Any) -> np.ndarray:
    if node_def.op != "Const":
        raise ValueError(f"'{node_def.name}' is a {node_def.op}, and so holds no value")
    return value_of(node_def)
