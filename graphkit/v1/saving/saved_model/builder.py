"""Writing SavedModels, in TensorFlow's own format throughout."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from graphkit.formats import files, messages, protos
from graphkit.graph import dtypes
from graphkit.graph.graph import control_dependencies, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.saving.saved_model import constants
from graphkit.v1.saving.saved_model.loader import variables_path
from graphkit.v1.saving.saved_model.signatures import op_signature_def, predict_signature_def
from graphkit.v1.saving.saver import Saver
from graphkit.v1.saving.transfer import raw_session
from graphkit.v1.state.collections import global_variables_initializer, local_variables_initializer
from graphkit.v1.tensors.control_flow import group


@export("python.saved_model.builder._SavedModelBuilder")
class _SavedModelBuilder:
    """The builder that Estimators use, which lists assets and special ops in the meta graph itself."""

    def __init__(self, export_dir: Any) -> None:
        self._export_dir = export_dir
        self._folder = files.normalized(export_dir)
        if files.isdir(self._folder) and files.listdir(self._folder):
            raise AssertionError(
                "Export directory already exists, and isn't empty. "
                f"Choose another, or delete the contents of {self._folder}"
            )
        files.makedirs(self._folder)
        self._saved_model = protos.SavedModel(saved_model_schema_version=1)
        self._has_saved_variables = False

    def add_meta_graph_and_variables(
        self,
        sess: Any,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_list: Sequence[Tensor] | None = None,
        clear_devices: bool = False,
        init_op: Any = None,
        train_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        options = {"clear_devices": clear_devices, "strip_default_attrs": strip_default_attrs}
        self._add(sess, tags, _with_ops(signature_def_map, init_op, train_op), assets_list, saver, options)

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_list: Sequence[Tensor] | None = None,
        clear_devices: bool = False,
        init_op: Any = None,
        train_op: Any = None,
        saver: Saver | None = None,
    ) -> None:
        options = {"clear_devices": clear_devices, "strip_default_attrs": True}
        self._add(None, tags, _with_ops(signature_def_map, init_op, train_op), assets_list, saver, options)

    def _add(
        self,
        sess: Any,
        tags: Iterable[str],
        signatures: Mapping[str, Any],
        assets: Sequence[Tensor] | None,
        saver: Saver | None,
        options: Mapping[str, bool],
        main_op: Operation | None = None,
    ) -> None:
        """Add a meta graph. The first, and only that, comes with a session whose variables are saved."""
        if sess is not None and self._has_saved_variables:
            raise AssertionError("The variables have been saved already. Call add_meta_graph instead.")
        if sess is None and not self._has_saved_variables:
            raise AssertionError(
                "The variables have not been saved yet. Call add_meta_graph_and_variables first."
            )
        with (get_default_graph() if sess is None else raw_session(sess).graph).as_default():
            _set_main_op(main_op)
            copies = [(self._copy_asset(tensor), tensor.name) for tensor in assets or ()]
            saver = saver or Saver(allow_empty=True)
            if sess is not None:
                prefix = variables_path(self._folder)
                files.makedirs(os.path.dirname(prefix))
                if saver.saver_def is not None:
                    saver.transfer(sess).save(sess, prefix, {}, format="tf")
                self._has_saved_variables = True
            described = saver.export_meta_graph(**options)  # type: ignore[arg-type]
        described.meta_info_def.tags.extend(tags)
        for key, signature in signatures.items():
            described.signature_def[key].CopyFrom(signature)
        for filename, name in copies:
            self._list_asset(described, {"filename": filename, "tensor_info": {"name": name}})
        self._saved_model.meta_graphs.append(described)

    def _list_asset(self, described: Any, fields: Mapping[str, Any]) -> None:
        described.asset_file_def.add(**fields)

    def _copy_asset(self, tensor: Tensor) -> str:
        """Gives the copy's name, which is numbered if another file has the same."""
        if not isinstance(tensor, Tensor) or tensor.op.type != "Const" or tensor.dtype != dtypes.string:
            raise TypeError(f"An asset's path must be a constant string tensor, not {tensor!r}")
        folder = os.path.join(self._folder, constants.ASSETS_DIRECTORY)
        path = files.normalized(tensor.op.attrs["value"].item())
        files.makedirs(folder)
        target, count = os.path.join(folder, os.path.basename(path)), 0
        while (is_there := files.exists(target)) and not files.are_equal(path, target):
            count += 1
            target = os.path.join(folder, f"{os.path.basename(path)}_{count}")
        if not is_there:
            files.copy(path, target)
        return os.path.basename(target)

    def save(self, as_text: bool = False) -> bytes:
        name = constants.SAVED_MODEL_FILENAME_PBTXT if as_text else constants.SAVED_MODEL_FILENAME_PB
        messages.write(os.path.join(self._folder, name), self._saved_model, as_text)
        return os.fsencode(os.path.join(self._folder, name))


@export("saved_model.Builder")
class SavedModelBuilder(_SavedModelBuilder):
    """Keeps assets and the main op in collections."""

    def add_meta_graph_and_variables(  # type: ignore[override]
        self,
        sess: Any,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Sequence[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        options = {"clear_devices": clear_devices, "strip_default_attrs": strip_default_attrs}
        first = legacy_init_op if main_op is None else main_op
        self._add(
            raw_session(sess), tags, _with_ops(signature_def_map), assets_collection, saver, options, first
        )

    def add_meta_graph(  # type: ignore[override]
        self,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Sequence[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        options = {"clear_devices": clear_devices, "strip_default_attrs": strip_default_attrs}
        first = legacy_init_op if main_op is None else main_op
        self._add(None, tags, _with_ops(signature_def_map), assets_collection, saver, options, first)

    def _list_asset(self, described: Any, fields: Mapping[str, Any]) -> None:
        described.collection_def[constants.ASSETS_KEY].any_list.value.add().Pack(
            protos.AssetFileDef(**fields)
        )


def _with_ops(
    signatures: Mapping[str, Any] | None, init_op: Any = None, train_op: Any = None
) -> dict[str, Any]:
    """The signatures, checked, and one more for each special op."""
    signatures = dict(signatures or {})
    special = {constants.INIT_OP_SIGNATURE_KEY: init_op, constants.TRAIN_OP_SIGNATURE_KEY: train_op}
    if reserved := special.keys() & signatures.keys():
        raise KeyError(f"A signature cannot have the reserved name {reserved.pop()}")
    for signature in signatures.values():
        for info in [*signature.inputs.values(), *signature.outputs.values()]:
            for part in info.composite_tensor.components or [info]:
                if part.WhichOneof("encoding") is None or not part.dtype:
                    raise AssertionError(f"Each TensorInfo of a signature needs a name and a dtype: {part}")
    return signatures | {key: op_signature_def(op, key) for key, op in special.items() if op is not None}


def _set_main_op(op: Operation | None) -> None:
    if op is None:
        return
    if not isinstance(op, Operation):
        raise TypeError(f"main_op needs to be an Operation: {op!r}")
    for key in (constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY):
        if op.graph.get_collection(key):
            raise ValueError(f"Graph already contains one or more main ops under the collection {key}.")
    op.graph.add_to_collection(constants.MAIN_OP_KEY, op)


@export("saved_model.simple_save")
def simple_save(
    session: Any,
    export_dir: Any,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    legacy_init_op: Operation | None = None,
) -> None:
    signatures = {constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY: predict_signature_def(inputs, outputs)}
    assets = raw_session(session).graph.get_collection(GraphKeys.ASSET_FILEPATHS)
    builder = SavedModelBuilder(export_dir)
    builder.add_meta_graph_and_variables(
        session, [constants.SERVING], signatures, assets, main_op=legacy_init_op, clear_devices=True
    )
    builder.save()


@export("saved_model.main_op.main_op")
def main_op() -> Operation:
    tables = get_default_graph().get_collection(GraphKeys.TABLE_INITIALIZERS)
    return group(global_variables_initializer(), local_variables_initializer(), *tables)


@export("saved_model.main_op_with_restore")
def main_op_with_restore(restore_op_name: Any) -> Operation:
    restore = get_default_graph().as_graph_element(restore_op_name)
    with control_dependencies([main_op()]):
        return group(restore)
