"""The tools that TensorFlow runs as `python -m tensorflow.python.tools.NAME`."""

from __future__ import annotations

import argparse
import inspect
import sys
from collections.abc import Callable
from typing import Any

from graphkit.formats import messages, protos
from graphkit.graph import dtypes, errors
from graphkit.graph.graph import Graph
from graphkit.v1.api import export, export_as
from graphkit.v1.saving import freezing, reading
from graphkit.v1.saving.graphs import import_graph_def
from graphkit.v1.summary.writer import FileWriter
from graphkit.v1.tools.transforms import inference

_FLOAT = dtypes.float32.as_datatype_enum


def _command(tool: str, function: Callable[..., Any], **defaults: Any) -> None:
    """Gives a tool a `run_main`, with a flag for each of the function's parameters."""

    def run_main() -> None:
        parser = argparse.ArgumentParser(f"python -m tensorflow.python.tools.{tool}")
        for name, parameter in inspect.signature(function).parameters.items():
            default = defaults.get(name, parameter.default)
            if isinstance(default, bool):
                truth = lambda text: text.lower() in ("true", "1")
                parser.add_argument(f"--{name}", nargs="?", const=True, default=default, type=truth)
            else:
                kind, is_required = int if isinstance(default, int) else str, default is parameter.empty
                parser.add_argument(f"--{name}", default=default, type=kind, required=is_required)
        flags, unknown = parser.parse_known_args()
        if unknown:
            print(f"{tool}: these flags change nothing: {' '.join(unknown)}", file=sys.stderr)
        try:
            function(**vars(flags))
        except (errors.OpError, OSError, ValueError, KeyError, AssertionError) as error:
            sys.exit(f"{tool}: {getattr(error, 'message', error)}")

    export_as(f"python.tools.{tool}.run_main", run_main)


def _optimize(
    input: str,
    output: str,
    input_names: str,
    output_names: str,
    frozen_graph: bool = True,
    placeholder_type_enum: str = str(_FLOAT),
    toco_compatible: bool = False,
) -> None:
    types = [int(number) for number in placeholder_type_enum.split(",")]
    graph_def, inputs = messages.read(input, protos.GraphDef), input_names.split(",")
    types *= len(inputs) if len(types) == 1 else 1
    lean = inference.optimize_for_inference(
        graph_def, inputs, output_names.split(","), types, toco_compatible
    )
    messages.write(output, lean, as_text=not frozen_graph)


@export("python.tools.import_pb_to_tensorboard.import_to_tensorboard")
def import_to_tensorboard(model_dir: Any, log_dir: Any) -> None:
    """`model_dir` is the path of a GraphDef."""
    with Graph().as_default() as graph:
        import_graph_def(messages.read(model_dir, protos.GraphDef))
    FileWriter(log_dir, graph).close()
    print(f"The graph is ready for: tensorboard --logdir={log_dir}")


_command(
    "freeze_graph",
    freezing.freeze_graph,
    **dict.fromkeys(["input_graph", "input_saver", "input_checkpoint", "initializer_nodes"], ""),
    **dict.fromkeys(["restore_op_name", "filename_tensor_name"], ""),
    input_binary=False,
    clear_devices=True,
)
_command(
    "strip_unused",
    inference.strip_unused_from_files,
    input_binary=False,
    output_binary=True,
    input_node_names="",
    placeholder_type_enum=_FLOAT,
)
_command("optimize_for_inference", _optimize)
_command("import_pb_to_tensorboard", import_to_tensorboard)
_command("inspect_checkpoint", reading.print_tensors_in_checkpoint_file, tensor_name="", all_tensors=False)
