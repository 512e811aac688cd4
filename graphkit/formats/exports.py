"""The folder that `graphkit export` writes: a manifest, a JAX program, a SavedModel and a frozen graph."""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any

from graphkit.formats import files, folders, limits, messages, own_files, protos, storage, tensor_proto
from graphkit.graph import dtypes, errors

VERSION = 1
MANIFEST = "manifest.json"
PROGRAM = "model.jax"  # A serialized `jax.export.Exported`.
STABLEHLO = "model.stablehlo"
SAVED_MODEL = "saved_model.pb"
GRAPH = "graph.pb"
FAILED = "failed_check"  # An extra output of a graph that checks its inputs.
_FORMAT = "graphkit export"
_MANIFEST_BYTES = 64 * limits.MIB
_PART_BYTES = 2048 * limits.MIB
_OWN_ENTRIES = {MANIFEST, PROGRAM, STABLEHLO, SAVED_MODEL, GRAPH, "variables"}


def require_replaceable(path: files.Path) -> None:
    """Only an empty folder or an earlier export is ever replaced."""
    path = files.normalized(path)
    if files.exists(path) or os.path.islink(path):
        entries = set(files.listdir(path)) if files.isdir(path) else {path}
        # An export that was cut short in a bucket has no manifest.
        if entries and not (entries & {MANIFEST, PROGRAM, STABLEHLO} and entries <= _OWN_ENTRIES):
            raise errors.AlreadyExistsError.of(f"{path} exists and is not an export, so it is left as it is.")


def write(
    path: files.Path, exported: Any, stablehlo: bytes, manifest: dict[str, Any], graph_def: Any
) -> None:
    """Write the whole folder, or on any error nothing."""
    contents = {PROGRAM: bytes(exported.serialize()), STABLEHLO: stablehlo}
    contents[SAVED_MODEL] = _saved_model(exported, manifest).SerializeToString(deterministic=True)
    if graph_def is not None:
        contents[GRAPH] = graph_def.SerializeToString(deterministic=True)
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    contents[MANIFEST] = json.dumps(
        {"format": _FORMAT, "version": VERSION, **manifest, "sha256": sums}, indent=2
    ).encode()
    try:
        limits.parse_json(contents[MANIFEST], _MANIFEST_BYTES)
    except limits.Exceeded as error:
        raise ValueError(f"The fixed values are too large for an export's manifest: {error}") from None
    with files.accessing(path) as name:
        target = storage.real(name)
        with folders.draft(target if storage.is_remote(target) else os.path.dirname(target)) as new:
            os.makedirs(os.path.join(new, "variables"))
            for name, data in contents.items():
                files.write_atomically(os.path.join(new, name), data)
            require_replaceable(target)
            folders.move(new, target, [MANIFEST, SAVED_MODEL])


def _saved_model(exported: Any, manifest: dict[str, Any]) -> Any:
    """Placeholders, one XlaCallModule node and identities, with a `serving_default` signature."""
    saved = protos.SavedModel(saved_model_schema_version=1)
    meta = saved.meta_graphs.add()
    meta.meta_info_def.tags.append("serve")
    graph, signature = meta.graph_def, meta.signature_def["serving_default"]
    signature.method_name = "tensorflow/serving/predict"

    def describe(info: Any, node: Any, aval: Any) -> Any:
        info.name, info.dtype = f"{node.name}:0", dtypes.as_dtype(aval.dtype).as_datatype_enum
        info.tensor_shape.CopyFrom(
            tensor_proto.shape_to_proto([n if isinstance(n, int) else None for n in aval.shape])
        )
        return info

    call = protos.NodeDef(name="model", op="XlaCallModule")
    for i, (name, aval) in enumerate(zip(sorted(manifest["inputs"]), exported.in_avals, strict=True)):
        node = graph.node.add(name=f"input_{i}", op="Placeholder")
        info = describe(signature.inputs[name], node, aval)
        node.attr["dtype"].type = info.dtype
        node.attr["shape"].shape.CopyFrom(info.tensor_shape)
        call.input.append(node.name)
        call.attr["Tin"].list.type.append(info.dtype)
    for i, (name, aval) in enumerate(sorted(exported.out_tree.unflatten(exported.out_avals).items())):
        node = graph.node.add(name=f"output_{i}", op="Identity", input=[f"model:{i}"])
        info = describe(signature.outputs[name], node, aval)
        node.attr["T"].type = info.dtype
        call.attr["Tout"].list.type.append(info.dtype)
        call.attr["Sout"].list.shape.append(info.tensor_shape)
    call.attr["version"].i = exported.calling_convention_version
    call.attr["module"].s = exported.mlir_module_serialized
    call.attr["platforms"].list.s.extend(platform.upper().encode() for platform in exported.platforms)
    graph.node.append(call)
    return saved


def _has_fields(entry: Any, **kinds: type) -> bool:
    return isinstance(entry, dict) and all(isinstance(entry.get(key), kind) for key, kind in kinds.items())


def _is_whole(manifest: dict[str, Any]) -> bool:
    if not _has_fields(manifest, inputs=dict, outputs=dict, fixed=dict, checks=list, sha256=dict):
        return False
    entries = [*manifest["inputs"].values(), *manifest["outputs"].values()]
    return all(_has_fields(entry, dtype=str, shape=list, tensor=str) for entry in entries)


class Export:
    """An export on disk. Each file is checked as it is read."""

    def __init__(self, path: files.Path) -> None:
        self._folder = files.normalized(path)
        own_files.require_plain(map(self.path, (MANIFEST, PROGRAM, GRAPH)), self._folder)
        manifest = self.path(MANIFEST)
        if not files.isfile(manifest):
            raise errors.NotFoundError.of(f"{self._folder} is not an export: it has no {MANIFEST}.")
        try:
            self.manifest = limits.parse_json(limits.read_bytes(manifest, _MANIFEST_BYTES), _MANIFEST_BYTES)
            is_ours, is_newer = self.manifest["format"] == _FORMAT, self.manifest["version"] > VERSION
            if not is_ours or not (is_newer or _is_whole(self.manifest)):
                raise ValueError("it does not describe an export")
        except limits.Exceeded as error:
            raise errors.DataLossError.of(f"Cannot read {manifest}: {error}.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise files.damaged(manifest, error) from None
        if is_newer:
            raise errors.UnsupportedError(
                f"{self._folder} has format version {self.manifest['version']}, and this graphkit reads "
                f"up to {VERSION}. Upgrade it"
            )

    def path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def has(self, name: str) -> bool:
        return name in self.manifest["sha256"]

    def read(self, name: str) -> bytes:
        path = self.path(name)
        try:
            data = limits.read_bytes(path, _PART_BYTES)
        except limits.Exceeded as error:
            raise errors.DataLossError.of(f"Cannot read {path}: {error}.") from None
        if hashlib.sha256(data).hexdigest() != self.manifest["sha256"].get(name):
            raise files.damaged(path, "its checksum differs from the manifest's")
        return data

    def graph_def(self) -> Any:
        return messages.parse(self.read(GRAPH), protos.GraphDef, self.path(GRAPH))
