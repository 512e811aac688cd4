"""Drawings of models, through Graphviz."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

from graphkit.formats import files
from graphkit.graph.errors import UnsupportedError
from graphkit.v1.api import export
from graphkit.v1.keras.engine.network import Network
from graphkit.v1.keras.engine.summary import shape_or_multiple


def _label(layer: Any, show_shapes: bool, show_layer_names: bool) -> str:
    label = f"{layer.name}: " * show_layer_names + type(layer).__name__
    if show_shapes:
        label += f"\ninput: {shape_or_multiple(layer, 'input')}\noutput: {shape_or_multiple(layer, 'output')}"
    return json.dumps(label, ensure_ascii=False)


def _edges(model: Any) -> list[tuple[Any, Any]]:
    if not model._is_graph_network:
        stack = getattr(model, "_added_layers", [])
        return list(zip(stack, stack[1:]))
    nodes = model._topology.nodes
    return [(source, node.outbound_layer) for node in nodes for source, *_ in node.iterate_inbound(True)]


def _statements(model: Any, expand: bool, *shown: bool) -> Iterator[str]:
    def is_open(layer: Any) -> bool:
        return expand and isinstance(layer, Network) and bool(layer._sublayers())

    def end(layer: Any, index: int) -> int:
        return end(layer._sublayers()[index], index) if is_open(layer) else id(layer)

    for layer in model._sublayers():
        if is_open(layer):
            yield f"subgraph cluster_{id(layer)} {{ style=dashed; label={json.dumps(layer.name)};"
            yield from _statements(layer, expand, *shown)
            yield "}"
        else:
            yield f"{id(layer)} [label={_label(layer, *shown)}];"
    for source, target in dict.fromkeys(_edges(model)):
        yield f"{end(source, -1)} -> {end(target, 0)};"


def _drawing(model: Any, shapes: bool, names: bool, rankdir: str, expand: bool, dpi: int) -> str:
    head = f"digraph {{ rankdir={json.dumps(rankdir)}; dpi={int(dpi)}; node [shape=box];"
    return "\n".join([head, *_statements(model, expand, bool(shapes), bool(names)), "}\n"])


@export("keras.utils.model_to_dot")
def model_to_dot(
    model: Any,
    show_shapes: bool = False,
    show_layer_names: bool = True,
    rankdir: str = "TB",
    expand_nested: bool = False,
    dpi: int = 96,
    subgraph: bool = False,
) -> Any:
    if subgraph:
        raise UnsupportedError("model_to_dot gives whole graphs; for nested models, use expand_nested=True")
    try:
        import pydot
    except ImportError:
        raise ImportError("model_to_dot needs the pydot package. `plot_model` does not.") from None
    return pydot.graph_from_dot_data(
        _drawing(model, show_shapes, show_layer_names, rankdir, expand_nested, dpi)
    )[0]


@export("keras.utils.plot_model")
def plot_model(
    model: Any,
    to_file: Any = "model.png",
    show_shapes: bool = False,
    show_layer_names: bool = True,
    rankdir: str = "TB",
    expand_nested: bool = False,
    dpi: int = 96,
) -> None:
    """A path that ends in `.dot` gets the text. Any other format needs Graphviz's `dot` program."""
    drawing = _drawing(model, show_shapes, show_layer_names, rankdir, expand_nested, dpi).encode()
    kind = os.path.splitext(to_file)[1][1:] or "png"
    if kind != "dot":
        if shutil.which("dot") is None:
            raise ImportError("plot_model needs Graphviz's `dot` program, or a path that ends in .dot")
        drawing = subprocess.run(
            ["dot", f"-T{kind}"], input=drawing, stdout=subprocess.PIPE, check=True
        ).stdout
    files.write_atomically(to_file, drawing)
