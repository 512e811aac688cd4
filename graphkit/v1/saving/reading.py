"""Looking into a checkpoint without a graph."""

from __future__ import annotations

import math
import re
from typing import Any

from graphkit.formats import checkpoints, files, protos
from graphkit.graph.dtypes import DType
from graphkit.v1.api import export, export_value
from graphkit.v1.saving.management import latest_checkpoint

OBJECT_GRAPH_KEY = export_value(
    "python.training.tracking.base.OBJECT_GRAPH_PROTO_KEY", "_CHECKPOINTABLE_OBJECT_GRAPH"
)


def _text(name: str | bytes) -> str:
    return name.decode() if isinstance(name, bytes) else name


@export("python.pywrap_tensorflow.CheckpointReader")
class CheckpointReader:
    def __init__(self, filename: Any) -> None:
        self._reader = checkpoints.open_checkpoint(filename)

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(info.shape) for name, info in self._reader.variables.items()}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        return {name: info.dtype for name, info in self._reader.variables.items()}

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        return _text(tensor_str) in self._reader.variables

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        return self._reader.read(_text(tensor_str))[()]

    def debug_string(self) -> bytes:
        lines = [
            f"{name} ({protos.DataType.Name(dtype.as_datatype_enum)}) [{','.join(map(str, shape))}]\n"
            for name, (dtype, shape) in sorted(self._reader.variables.items())
        ]
        return "".join(lines).encode()


@export("train.NewCheckpointReader")
def NewCheckpointReader(filepattern: Any) -> CheckpointReader:
    """Opens a checkpoint by its prefix, to read its variables' names, shapes and values without a graph."""
    return CheckpointReader(filepattern)


def prefix_of(ckpt_dir_or_file: Any) -> str:
    """A checkpoint's prefix, given that or a folder. An Orbax checkpoint is itself a folder."""
    path = files.normalized(ckpt_dir_or_file)
    if not files.isdir(path):
        return path
    prefix = latest_checkpoint(path) or (path if checkpoints.checkpoint_exists(path) else None)
    if prefix is None:
        raise ValueError(f"Couldn't find 'checkpoint' file or checkpoints in given directory {path}")
    return prefix


@export("train.load_checkpoint")
def load_checkpoint(ckpt_dir_or_file: Any) -> CheckpointReader:
    return CheckpointReader(prefix_of(ckpt_dir_or_file))


@export("train.load_variable")
def load_variable(ckpt_dir_or_file: Any, name: str) -> Any:
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


@export("train.list_variables")
def list_variables(ckpt_dir_or_file: Any) -> list[tuple[str, list[int]]]:
    """The `(name, shape)` of each variable in a checkpoint, sorted by name."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def object_graph(reader: checkpoints.CheckpointReader) -> Any:
    """The `TrackableObjectGraph` of a checkpoint that `tf.train.Checkpoint` wrote, or None."""
    if OBJECT_GRAPH_KEY not in reader.variables:
        return None
    return protos.TrackableObjectGraph.FromString(reader.read(OBJECT_GRAPH_KEY).item())


def keys_by_variable_name(reader: checkpoints.CheckpointReader) -> dict[str, str]:
    """Where an object-based checkpoint keeps each variable. Empty for other checkpoints."""
    graph = object_graph(reader)
    nodes = graph.nodes if graph else ()
    return {value.full_name: value.checkpoint_key for node in nodes for value in node.attributes}


@export("python.tools.inspect_checkpoint.print_tensors_in_checkpoint_file")
def print_tensors_in_checkpoint_file(
    file_name: Any,
    tensor_name: str | None,
    all_tensors: bool,
    all_tensor_names: bool = False,
    count_exclude_pattern: str = "",
) -> None:
    reader = CheckpointReader(file_name)
    shapes = reader.get_variable_to_shape_map()
    if not (all_tensors or all_tensor_names or tensor_name):
        print(reader.debug_string().decode())
    for name in sorted(shapes) if all_tensors or all_tensor_names else filter(None, [tensor_name]):
        print("tensor_name: ", name)
        if all_tensors or not all_tensor_names:
            print(reader.get_tensor(name))
    counted = [
        name for name in shapes if not (count_exclude_pattern and re.search(count_exclude_pattern, name))
    ]
    print(f"# Total number of params: {sum(math.prod(shapes[name]) for name in counted)}")
