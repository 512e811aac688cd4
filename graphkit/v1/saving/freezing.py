"""The `freeze_graph` tool: from a graph file and a checkpoint to one file of constants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.formats import checkpoints, messages, protos
from graphkit.graph.graph import Graph
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.saving import meta_graph
from graphkit.v1.saving.graphs import convert_variables_to_constants, import_graph_def
from graphkit.v1.saving.saved_model import constants, loader
from graphkit.v1.saving.saver import Saver

_MODULE = "python.tools.freeze_graph"


def _names(text: str) -> list[str]:
    return [name for name in text.replace(" ", "").split(",") if name]


def _restore(sess: Session, saver_def: Any, prefix: str) -> None:
    """Without a saver, each variable that the checkpoint has under the same name."""
    if saver_def is None:
        stored = checkpoints.open_checkpoint(prefix).variables
        ops = [op for op in sess.graph.get_operations() if op.built.type == "VariableV2"]
        saver_def = Saver({op.name: op.outputs[0] for op in ops if op.name in stored}).saver_def
    Saver(saver_def=saver_def).restore(sess, prefix)


@export(f"{_MODULE}.freeze_graph_with_def_protos")
def freeze_graph_with_def_protos(
    input_graph_def: Any,
    input_saver_def: Any,
    input_checkpoint: str,
    output_node_names: str,
    restore_op_name: Any,
    filename_tensor_name: Any,
    output_graph: Any,
    clear_devices: bool,
    initializer_nodes: str,
    variable_names_whitelist: str = "",
    variable_names_blacklist: str = "",
    input_meta_graph_def: Any = None,
    input_saved_model_dir: Any = None,
    saved_model_tags: Sequence[str] | None = None,
    checkpoint_version: int = 2,
) -> Any:
    """As in TensorFlow, `restore_op_name` and `filename_tensor_name` have no effect."""
    if not output_node_names:
        raise ValueError("You need to supply the name of a node in output_node_names.")
    with Graph().as_default(), Session() as sess:
        if input_saved_model_dir:
            input_graph_def = loader.load(sess, saved_model_tags or [], input_saved_model_dir).graph_def
        elif input_meta_graph_def:
            meta_graph.load(input_meta_graph_def, clear_devices=True)
            input_graph_def = input_meta_graph_def.graph_def
            own = input_meta_graph_def.saver_def if input_meta_graph_def.HasField("saver_def") else None
            _restore(sess, input_saver_def or own, input_checkpoint)
        else:
            import_graph_def(input_graph_def, name="")
            _restore(sess, input_saver_def, input_checkpoint)
        sess.run(_names(initializer_nodes or ""))
        chosen = [_names(text or "") or None for text in (variable_names_whitelist, variable_names_blacklist)]
        frozen = convert_variables_to_constants(sess, input_graph_def, _names(output_node_names), *chosen)
    for node in frozen.node if clear_devices else ():
        node.device = ""
    if output_graph:
        messages.write(output_graph, frozen, as_text=False)
    return frozen


@export(f"{_MODULE}.freeze_graph")
def freeze_graph(
    input_graph: Any,
    input_saver: Any,
    input_binary: bool,
    input_checkpoint: str,
    output_node_names: str,
    restore_op_name: Any,
    filename_tensor_name: Any,
    output_graph: Any,
    clear_devices: bool,
    initializer_nodes: str,
    variable_names_whitelist: str = "",
    variable_names_blacklist: str = "",
    input_meta_graph: Any = None,
    input_saved_model_dir: Any = None,
    saved_model_tags: str = constants.SERVING,
    checkpoint_version: int = 2,
) -> Any:
    """Each file may be binary or text, whatever `input_binary` says."""
    return freeze_graph_with_def_protos(
        messages.read(input_graph, protos.GraphDef) if input_graph else None,
        messages.read(input_saver, protos.SaverDef) if input_saver else None,
        input_checkpoint,
        output_node_names,
        restore_op_name,
        filename_tensor_name,
        output_graph,
        clear_devices,
        initializer_nodes,
        variable_names_whitelist,
        variable_names_blacklist,
        meta_graph.read_meta_graph_file(input_meta_graph) if input_meta_graph else None,
        input_saved_model_dir,
        _names(saved_model_tags),
    )
