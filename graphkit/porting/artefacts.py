"""Converts checkpoints between formats, and describes any saved file, with no graph built."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

from graphkit.formats import checkpoints, files, keras_hdf5, messages, protos, tensor_proto
from graphkit.formats.checkpoints.table import is_table
from graphkit.graph import dtypes, errors, nest, shapes
from graphkit.graphdef import private_attributes
from graphkit.graphdef.nodes import Node
from graphkit.graphdef.translation import is_implemented
from graphkit.v1.saving import foreign, management
from graphkit.v1.saving.saved_model import loader

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_MOST_OUTPUTS = 30


def convert(source: str, target: str, to: str) -> int:
    """Copy a checkpoint and its meta graph into another format. Gives the number of variables."""
    is_model = loader.maybe_saved_model_directory(source)
    reader = checkpoints.open_checkpoint(foreign.saved_model(source).prefix if is_model else _prefix(source))
    meta = reader.prefix + ".meta"
    checkpoints.write_checkpoint(
        target,
        reader.read_many(),
        reader.metadata,
        extra_files={".meta": files.read_bytes(meta)} if files.isfile(meta) else {},
        dtypes={name: info.dtype for name, info in reader.variables.items()},
        format=to,
    )
    folder = os.path.dirname(target)
    if not files.exists(os.path.join(folder, "checkpoint")):
        management.record_checkpoints(folder, target, save_relative_paths=True)
    return len(reader.variables)


def _prefix(path: str) -> str:
    prefix = foreign.checkpoint(path).model
    if files.isdir(prefix) and not checkpoints.checkpoint_exists(prefix):
        raise ValueError(f"Couldn't find 'checkpoint' file or checkpoints in given directory {path}")
    return prefix


def describe(path: str) -> Iterator[str]:
    """The lines of a report on a checkpoint, a meta graph, a GraphDef, a SavedModel or a Keras file."""
    if os.path.basename(path).startswith("saved_model.pb"):
        path = os.path.dirname(path) or "."
    if loader.maybe_saved_model_directory(path):
        yield from _saved_model(path)
        return
    if path.endswith(".index") or ".data-" in os.path.basename(path):
        path = os.path.splitext(path)[0]
    if keras_hdf5.is_hdf5(path):
        yield from _keras(path)
        return
    if files.isfile(path) and not is_table(path):
        yield from _graph_file(path)
        return
    prefix = _prefix(path)
    yield from _checkpoint(prefix)
    if files.isfile(prefix + ".meta"):
        yield from _graph(
            messages.read(prefix + ".meta", protos.MetaGraphDef).graph_def, with_variables=False
        )


def _section(title: str, rows: list[tuple[Any, ...]]) -> Iterator[str]:
    if rows:
        yield f"\n{title}:"
        widths = [max(len(str(cell)) for cell in column) for column in zip(*rows)]
        for row in rows:
            yield "  " + "  ".join(str(cell).ljust(width) for cell, width in zip(row, widths)).rstrip()


def _checkpoint(prefix: str) -> Iterator[str]:
    reader = checkpoints.open_checkpoint(prefix)
    count = sum(math.prod(info.shape) for info in reader.variables.values())
    yield f"Checkpoint {prefix} ({reader.format}): {len(reader.variables)} variables, {count:,} values"
    rows = [(name, dtype.name, list(shape)) for name, (dtype, shape) in sorted(reader.variables.items())]
    yield from _section("Variables", rows)


def _keras(path: str) -> Iterator[str]:
    stored = keras_hdf5.read(path)
    weights = [*(pair for _, named in stored.layers for pair in named), *stored.own_weights]
    kind = "weights" if stored.model_config is None else "model"
    count = sum(array.size for _, array in weights)
    yield f"Keras {kind} {path} (Keras {stored.keras_version}): {len(weights)} variables, {count:,} values"
    for title, named in (("Variables", weights), ("The optimizer's variables", stored.optimizer_weights)):
        yield from _section(title, [(name, array.dtype.name, list(array.shape)) for name, array in named])
    if stored.model_config is not None:
        try:
            yield from _keras_layers(stored.model_config["config"])
        except (LookupError, TypeError, AttributeError) as error:
            raise files.damaged(path, f"its configuration describes no model ({error!r})") from None


def _keras_layers(config: Any) -> Iterator[str]:
    """A Sequential model's configuration was once the list of its layers."""
    is_list = isinstance(config, list)
    layers = [(x["class_name"], x["config"]) for x in (config if is_list else config.get("layers", []))]
    inputs = [
        (layer.get("name"), layer.get("dtype") or "", shapes.show(layer["batch_input_shape"]))
        for place, (kind, layer) in enumerate(layers)
        if layer.get("batch_input_shape") and (kind == "InputLayer" or place == 0)
    ]
    yield from _section("Inputs", inputs)
    ends = None if is_list else config.get("output_layers")
    names = (
        [x for x in nest.flatten(ends) if isinstance(x, str)]
        if ends
        else [x.get("name") for _, x in layers[-1:]]
    )
    yield from _section("Outputs", [(name,) for name in names])
    yield from _section("Layers", [(layer.get("name"), kind) for kind, layer in layers])


def _saved_model(folder: str) -> Iterator[str]:
    foreign.saved_model(folder)
    for described in loader.parse_saved_model(folder).meta_graphs:
        yield f"SavedModel {folder}, tags: {', '.join(described.meta_info_def.tags)}"
        yield from _meta_graph(described, with_variables=False)
        yield ""
    if checkpoints.checkpoint_exists(loader.variables_path(folder)):
        yield from _checkpoint(loader.variables_path(folder))


def _graph_file(path: str) -> Iterator[str]:
    data, problem = messages.read_bytes(path), f"{path} holds no graph, and is no checkpoint."
    for kind in (protos.GraphDef, protos.MetaGraphDef)[:: -1 if ".meta" in path else 1]:
        try:
            found = messages.parse(data, kind, path)
        except errors.DataLossError as error:
            problem = problem if kind is protos.MetaGraphDef and ".meta" not in path else error.message
            continue
        graph_def = getattr(found, "graph_def", found)
        if graph_def.node and all(node.name and node.op for node in graph_def.node):
            yield f"{kind.DESCRIPTOR.name} {path}"
            yield from _graph(found, True) if found is graph_def else _meta_graph(found, True)
            return
    raise errors.DataLossError.of(problem)


def _typed(dtype: int, shape: Any) -> tuple[str, str]:
    return dtypes.as_dtype(dtype).base_dtype.name if dtype else "", shapes.show(
        tensor_proto.shape_from_proto(shape)
    )


def _meta_graph(described: Any, with_variables: bool) -> Iterator[str]:
    for key, signature in sorted(described.signature_def.items()):
        rows = [
            (side, name, info.name, *_typed(info.dtype, info.tensor_shape))
            for side, infos in (("input", signature.inputs), ("output", signature.outputs))
            for name, info in sorted(infos.items())
        ]
        yield from _section(f"Signature {key}", rows)
    yield from _graph(described.graph_def, with_variables)


def _graph(graph_def: Any, with_variables: bool) -> Iterator[str]:
    def declared(*kinds: str) -> list[tuple[Any, ...]]:
        chosen = [node for node in graph_def.node if node.op in kinds]
        return [(node.name, *_typed(node.attr["dtype"].type, node.attr["shape"].shape)) for node in chosen]

    yield from _section("Variables", declared(*_VARIABLES) if with_variables else [])
    yield from _section("Inputs", declared("Placeholder", "PlaceholderV2", "PlaceholderWithDefault"))
    used = {name.lstrip("^").partition(":")[0] for node in graph_def.node for name in node.input}
    ends = [
        node
        for node in graph_def.node
        if node.name not in used and node.input and private_attributes.KEY not in node.attr
    ]
    outputs = [(node.name, node.op) for node in ends if not _is_plumbing(node)]
    more = [(f"and {len(outputs) - _MOST_OUTPUTS} more", "")] if len(outputs) > _MOST_OUTPUTS else []
    yield from _section("Outputs (nodes that nothing uses)", outputs[:_MOST_OUTPUTS] + more)
    functions = {function.signature.name: function.node_def for function in graph_def.library.function}
    everything = [*graph_def.node, *[node for body in functions.values() for node in body]]
    counts = Counter(
        original.op if (original := Node(x.name, x.op, x).original) else x.op for x in everything
    )
    rows = [
        (kind, count, "" if kind in functions or is_implemented(kind) else "not implemented")
        for kind, count in counts.most_common()
    ]
    yield from _section(f"Ops ({len(everything)} nodes)", rows)


def _is_plumbing(node: Any) -> bool:
    parts = node.name.split("/")
    return parts[0].startswith(("gradients", "save")) or parts[-1].startswith(("switch_", "Exit", "read"))
