"""The folder that `graphkit export` writes: a manifest, JAX programs, a SavedModel and a graph."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphkit.formats import files, folders, limits, messages, own_files, protos, storage
from graphkit.formats.checkpoints import tf_v2
from graphkit.formats.checkpoints.reader import Variable
from graphkit.graph import errors

VERSION = 2
MANIFEST = "manifest.json"
PROGRAM = "model.jax"  # A serialized `jax.export.Exported`.
STABLEHLO = "model.stablehlo"
SAVED_MODEL = "saved_model.pb"
GRAPH = "graph.pb"
STEPS = "steps.pb"  # The graph again, with calls of the programs in the place of their nodes.
VARIABLES = "variables/variables"
INDEX = VARIABLES + ".index"
PREFIX, RESTORE, INITIALIZE = "export/prefix", "export/restore", "export/initialize"
"""Nodes of a graph in steps: the checkpoint's path, what reads it, and what fills the tables."""
FAILED = "failed_check"  # An extra output of a program that checks its inputs.
SHAPE = "/shape"  # Ends the name of an extra output, which has the real shape of one with spare room.
PREDICT = "tensorflow/serving/predict"
_PROGRAMS = "programs"
_FORMAT = "graphkit export"
_MANIFEST_BYTES = 64 * limits.MIB
_PART_BYTES = 2048 * limits.MIB
_OWN_ENTRIES = {MANIFEST, PROGRAM, STABLEHLO, SAVED_MODEL, GRAPH, STEPS, _PROGRAMS, "variables"}


def require_replaceable(path: files.Path) -> None:
    """Only an empty folder or an earlier export is ever replaced."""
    path = files.normalized(path)
    if files.exists(path) or os.path.islink(path):
        entries = set(files.listdir(path)) if files.isdir(path) else {path}
        # An export that was cut short in a bucket has no manifest.
        if entries and not (entries & {MANIFEST, PROGRAM, STABLEHLO, STEPS} and entries <= _OWN_ENTRIES):
            raise errors.AlreadyExistsError.of(f"{path} exists and is not an export, so it is left as it is.")


def program_file(number: int) -> str:
    return f"{_PROGRAMS}/{number}.jax"


def call_name(number: int) -> str:
    """Of the node that calls a program."""
    return f"program_{number}"


def write(
    path: files.Path,
    manifest: Mapping[str, Any],
    contents: Mapping[str, bytes],
    weights: Mapping[str, np.ndarray],
    check: Callable[[str], None],
) -> None:
    """Write the whole folder, or on any error nothing. `check` gets it before it is moved into place."""
    with files.accessing(path) as name:
        target = storage.real(name)
        with folders.draft(target if storage.is_remote(target) else os.path.dirname(target)) as new:
            os.makedirs(os.path.join(new, "variables"))
            if weights:
                variables = {name: Variable.of(name, array) for name, array in weights.items()}
                entries = tf_v2.write_shard(
                    os.path.join(new, VARIABLES + tf_v2.shard_suffix(0, 1)), variables
                )
                contents = {
                    **contents,
                    INDEX: tf_v2.encode_index(entries, 1),
                }  # It has the values' checksums.
            for name, data in {**contents, MANIFEST: _manifest(manifest, contents)}.items():
                files.makedirs(os.path.dirname(os.path.join(new, name)))
                files.write_atomically(os.path.join(new, name), data)
            check(new)
            require_replaceable(target)
            folders.move(new, target, [MANIFEST, SAVED_MODEL])


def _manifest(fields: Mapping[str, Any], contents: Mapping[str, bytes]) -> bytes:
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    text = json.dumps({"format": _FORMAT, "version": VERSION, **fields, "sha256": sums}, indent=2).encode()
    try:
        limits.parse_json(text, _MANIFEST_BYTES)
    except limits.Exceeded as error:
        raise ValueError(f"The fixed values are too large for an export's manifest: {error}") from None
    return text


def _has_fields(entry: Any, **kinds: type) -> bool:
    return isinstance(entry, dict) and all(isinstance(entry.get(key), kind) for key, kind in kinds.items())


def _is_whole(manifest: dict[str, Any]) -> bool:
    if not _has_fields(manifest, inputs=dict, outputs=dict, fixed=dict, checks=list, sha256=dict):
        return False
    programs = manifest.get("programs", [])
    if not isinstance(programs, list) or not all(_has_fields(x, checks=list, weights=list) for x in programs):
        return False
    entries = [*manifest["inputs"].values(), *manifest["outputs"].values()]
    return isinstance(manifest.get("method", ""), str) and all(
        _has_fields(entry, dtype=str, shape=list, tensor=str) for entry in entries
    )


class Export:
    """An export on disk. Each file is checked as it is read."""

    def __init__(self, path: files.Path) -> None:
        self._folder = files.normalized(path)
        own_files.require_plain(
            map(self.path, (MANIFEST, PROGRAM, GRAPH, STEPS, _PROGRAMS, "variables")), self._folder
        )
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

    @property
    def method(self) -> str:
        return self.manifest.get("method", PREDICT)

    @property
    def fixed(self) -> dict[str, Any]:
        """What the graph must be fed beside the inputs. One in steps has those values built in."""
        return {} if self.has(STEPS) else self.manifest["fixed"]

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

    def graph_def(self, name: str = GRAPH) -> Any:
        return messages.parse(self.read(name), protos.GraphDef, self.path(name))
