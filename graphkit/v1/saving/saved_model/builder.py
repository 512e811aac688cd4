"""Writing SavedModels, in TensorFlow's own format throughout."""

from __future__ import annotations

import filecmp
import os
import shutil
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
from graphkit.v1.saving.saved_model.signatures import predict_signature_def
from graphkit.v1.saving.saver import Saver
from graphkit.v1.saving.transfer import raw_session
from graphkit.v1.state.collections import global_variables_initializer, local_variables_initializer
from graphkit.v1.tensors.control_flow import group

_ASSET_TYPE = "type.googleapis.com/tensorflow.AssetFileDef"


@export("saved_model.Builder", "python.saved_model.builder._SavedModelBuilder")
class SavedModelBuilder:
    def __init__(self, export_dir: Any) -> None:
        self._export_dir = export_dir
        self._folder = files.local_path(export_dir)
        if os.path.isdir(self._folder) and os.listdir(self._folder):
            raise AssertionError(
                "Export directory already exists, and isn't empty. "
                f"Choose another, or delete the contents of {self._folder}"
            )
        with files.accessing(self._folder):
            os.makedirs(self._folder, exist_ok=True)
        self._saved_model = protos.SavedModel(saved_model_schema_version=1)
        self._has_saved_variables = False

    def add_meta_graph_and_variables(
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
        if self._has_saved_variables:
            raise AssertionError("The variables have been saved already. Call add_meta_graph instead.")
        with raw_session(sess).graph.as_default():
            saver = saver or Saver(allow_empty=True)
            _require_complete(signature_def_map)
            prefix = variables_path(self._folder)
            with files.accessing(prefix):
                os.makedirs(os.path.dirname(prefix), exist_ok=True)
            if saver.saver_def is not None:
                saver.transfer(sess).save(sess, prefix, {}, for_tensorflow=True)
            self._has_saved_variables = True
            self.add_meta_graph(
                tags,
                signature_def_map,
                assets_collection,
                legacy_init_op,
                clear_devices,
                main_op,
                strip_default_attrs,
                saver,
            )

    def add_meta_graph(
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
        if not self._has_saved_variables:
            raise AssertionError(
                "The variables have not been saved yet. Call add_meta_graph_and_variables first."
            )
        _require_complete(signature_def_map)
        _set_main_op(legacy_init_op if main_op is None else main_op)
        described = (saver or Saver(allow_empty=True)).export_meta_graph(
            clear_devices=clear_devices, strip_default_attrs=strip_default_attrs
        )
        described.meta_info_def.tags.extend(tags)
        for key, signature in (signature_def_map or {}).items():
            described.signature_def[key].CopyFrom(signature)
        for tensor in assets_collection or ():
            asset = protos.AssetFileDef(filename=self._copy_asset(tensor), tensor_info={"name": tensor.name})
            packed = described.collection_def[constants.ASSETS_KEY].any_list.value
            packed.add(type_url=_ASSET_TYPE, value=asset.SerializeToString())
        self._saved_model.meta_graphs.append(described)

    def _copy_asset(self, tensor: Tensor) -> str:
        """Gives the copy's name, which is numbered if another file has the same."""
        if not isinstance(tensor, Tensor) or tensor.op.type != "Const" or tensor.dtype != dtypes.string:
            raise TypeError(f"An asset's path must be a constant string tensor, not {tensor!r}")
        folder = os.path.join(self._folder, constants.ASSETS_DIRECTORY)
        with files.accessing(tensor.op.attrs["value"].item()) as path:
            os.makedirs(folder, exist_ok=True)
            target, count = os.path.join(folder, os.path.basename(path)), 0
            while os.path.exists(target) and not filecmp.cmp(path, target, shallow=False):
                count += 1
                target = os.path.join(folder, f"{os.path.basename(path)}_{count}")
            if not os.path.exists(target):
                shutil.copyfile(path, target)
        return os.path.basename(target)

    def save(self, as_text: bool = False) -> bytes:
        name = constants.SAVED_MODEL_FILENAME_PBTXT if as_text else constants.SAVED_MODEL_FILENAME_PB
        messages.write(os.path.join(self._folder, name), self._saved_model, as_text)
        return os.fsencode(os.path.join(self._folder, name))


def _require_complete(signatures: Mapping[str, Any] | None) -> None:
    for signature in (signatures or {}).values():
        for info in [*signature.inputs.values(), *signature.outputs.values()]:
            if info.WhichOneof("encoding") is None or not info.dtype:
                raise AssertionError(f"Each TensorInfo of a signature needs a name and a dtype: {info}")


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
