"""Loading SavedModels."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from graphkit.formats import files, messages, protos
from graphkit.graph import errors
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.v1.api import export
from graphkit.v1.saving import meta_graph
from graphkit.v1.saving.saved_model import constants
from graphkit.v1.saving.saved_model.signatures import load_op_from_signature_def
from graphkit.v1.saving.saver import Saver
from graphkit.v1.saving.transfer import raw_session

_MODULE = "python.saved_model.loader_impl"


def _model_files(export_dir: Any) -> list[str]:
    names = constants.SAVED_MODEL_FILENAME_PB, constants.SAVED_MODEL_FILENAME_PBTXT
    return [*filter(files.isfile, [os.path.join(files.normalized(export_dir), name) for name in names])]


@export("python.saved_model.utils_impl.get_variables_path")
def variables_path(export_dir: Any) -> str:
    return os.path.join(os.fsdecode(export_dir), constants.VARIABLES_DIRECTORY, constants.VARIABLES_FILENAME)


@export("saved_model.maybe_saved_model_directory", "compat.v2.saved_model.contains_saved_model")
def maybe_saved_model_directory(export_dir: Any) -> bool:
    return bool(_model_files(export_dir))


@export(f"{_MODULE}.parse_saved_model", "python.tools.saved_model_utils.read_saved_model")
def parse_saved_model(export_dir: Any) -> Any:
    if not (paths := _model_files(export_dir)):
        raise OSError(
            f"SavedModel file does not exist at: {os.fsdecode(export_dir)}/saved_model.pb or .pbtxt"
        )
    try:
        return messages.read(paths[0], protos.SavedModel)
    except errors.DataLossError as error:
        raise OSError(error.message) from None


@export("python.tools.saved_model_utils.get_saved_model_tag_sets")
def get_saved_model_tag_sets(saved_model_dir: Any) -> list[list[str]]:
    return [list(graph.meta_info_def.tags) for graph in parse_saved_model(saved_model_dir).meta_graphs]


@export("python.tools.saved_model_utils.get_meta_graph_def")
def get_meta_graph_def(saved_model_dir: Any, tag_set: str) -> Any:
    return SavedModelLoader(saved_model_dir).get_meta_graph_def_from_tags(tag_set.split(","))


@export(f"{_MODULE}.get_asset_tensors")
def get_asset_tensors(export_dir: Any, meta_graph_def_to_load: Any, import_scope: str | None = None) -> Any:
    """The path of each asset, by the name of the tensor to feed it to."""
    assets = list(meta_graph_def_to_load.asset_file_def)
    if not assets and constants.ASSETS_KEY in meta_graph_def_to_load.collection_def:
        packed = meta_graph_def_to_load.collection_def[constants.ASSETS_KEY].any_list.value
        assets = [messages.parse(item.value, protos.AssetFileDef, "an asset's record") for item in packed]
    folder = os.path.join(os.fsdecode(export_dir), constants.ASSETS_DIRECTORY)
    for asset in assets:
        if os.path.isabs(asset.filename) or os.path.normpath(asset.filename).split(os.sep)[0] == "..":
            raise ValueError(f"The asset {asset.filename!r} lies outside the SavedModel {export_dir}")
    return {
        meta_graph.inside(import_scope, asset.tensor_info.name): os.fsencode(
            os.path.join(folder, asset.filename)
        )
        for asset in assets
    }


def _special_op(described: Any, scope: str | None, signature: str, *collections: str) -> Any:
    """The op that a signature names, or else the first of some collections."""
    if signature in described.signature_def:
        return load_op_from_signature_def(described.signature_def[signature], signature, scope)
    for key in filter(described.collection_def.__contains__, collections):
        names = described.collection_def[key].node_list.value
        if len(names) != 1:
            raise RuntimeError(f"The collection {key} of a SavedModel must hold one op, not {list(names)}")
        # Without a scope, the graph's own collection has it wherever it was imported to.
        held = [] if scope else get_default_graph().get_collection(key)
        return held[-1] if held else get_default_graph().as_graph_element(meta_graph.inside(scope, names[0]))
    return None


@export(f"{_MODULE}.get_init_op")
def get_init_op(meta_graph_def: Any, import_scope: str | None = None) -> Any:
    keys = constants.INIT_OP_SIGNATURE_KEY, constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY
    return _special_op(meta_graph_def, import_scope, *keys)


@export(f"{_MODULE}.get_train_op")
def get_train_op(meta_graph_def: Any, import_scope: str | None = None) -> Any:
    return _special_op(meta_graph_def, import_scope, constants.TRAIN_OP_SIGNATURE_KEY, constants.TRAIN_OP_KEY)


@export(f"{_MODULE}.SavedModelLoader")
class SavedModelLoader:
    def __init__(self, export_dir: Any) -> None:
        self.export_dir = export_dir
        self.variables_path = variables_path(export_dir)
        self.saved_model = parse_saved_model(export_dir)

    def get_meta_graph_def_from_tags(self, tags: Iterable[str]) -> Any:
        wanted = set(tags)
        for described in self.saved_model.meta_graphs:
            if set(described.meta_info_def.tags) == wanted:
                return described
        present = [list(described.meta_info_def.tags) for described in self.saved_model.meta_graphs]
        raise RuntimeError(
            f"MetaGraphDef associated with tags {sorted(wanted)} could not be found in SavedModel. "
            f"It has the tags {present}."
        )

    def load_graph(
        self, graph: Graph, tags: Iterable[str], import_scope: str | None = None, **saver_kwargs: Any
    ) -> tuple[Saver | None, Any]:
        described = self.get_meta_graph_def_from_tags(tags)
        scope, elements = meta_graph.load(described, graph=graph, import_scope=import_scope, **saver_kwargs)
        return Saver(saver_def=described.saver_def, name=scope) if described.HasField(
            "saver_def"
        ) else None, elements

    def restore_variables(self, sess: Any, saver: Saver | None, import_scope: str | None = None) -> None:
        if saver is not None:
            saver.restore(sess, self.variables_path)
        elif raw_session(sess).graph.get_collection(GraphKeys.GLOBAL_VARIABLES, import_scope):
            raise ValueError("The graph has variables, so restoring them needs a Saver")

    def run_init_ops(self, sess: Any, tags: Iterable[str], import_scope: str | None = None) -> None:
        described = self.get_meta_graph_def_from_tags(tags)
        with raw_session(sess).graph.as_default():
            first = get_init_op(described, import_scope)
        if first is not None:
            sess.run(first, get_asset_tensors(self.export_dir, described, import_scope))

    def load(
        self, sess: Any, tags: Iterable[str], import_scope: str | None = None, **saver_kwargs: Any
    ) -> Any:
        tags = list(tags)
        described, graph = self.get_meta_graph_def_from_tags(tags), raw_session(sess).graph
        scope, _ = meta_graph.load(described, graph=graph, import_scope=import_scope, **saver_kwargs)
        if described.HasField("saver_def"):
            Saver(saver_def=described.saver_def, name=scope).restore(sess, self.variables_path)
        self.run_init_ops(sess, tags, scope)
        return described


@export("saved_model.load")
def load(
    sess: Any, tags: Iterable[str], export_dir: Any, import_scope: str | None = None, **saver_kwargs: Any
) -> Any:
    """Imports the meta graph with these tags, restores its variables and runs its main op."""
    return SavedModelLoader(export_dir).load(sess, tags, import_scope, **saver_kwargs)
