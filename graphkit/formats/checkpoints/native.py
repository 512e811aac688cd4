"""graphkit's own format: an Orbax PyTree checkpoint plus a manifest. docs/checkpoints.md describes it.

Orbax writes it. Reading takes each array's one file directly, which needs neither Orbax nor JAX,
allocates nothing but the result, and hands no unchecked byte to native code.
"""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google_crc32c import value as crc32c

from graphkit.formats import tensor_proto, varint
from graphkit.formats.checkpoints import orbax_writer
from graphkit.formats.checkpoints.disk import raw_bytes, read_range, sync, write_durably
from graphkit.formats.checkpoints.reader import CheckpointReader, Variable, VariableInfo
from graphkit.graph import dtypes
from graphkit.graph.errors import InternalError, UnsupportedError

FORMAT_VERSION = 1
MANIFEST = "graphkit.json"
_COMMIT_NOTE = "commit_success.txt"
_PLACEHOLDER = "~empty"  # Orbax refuses a tree with no array.
_MAX_RANK = 32  # TensorStore's limit. An array of more dimensions is stored flat.

# Orbax makes a key into a path. These are the parts of a name that are safe in one.
_PLAIN_PART = re.compile(r"(?!\.)[\w.:+=,@ -]{1,200}(?<![. ])(?<!\.__lock)", re.ASCII)
_RESERVED = re.compile(
    r"_(checkpoint_)?metadata|_sharding|_strings\.json|array_metadatas|checkpoint|manifest\.ocdbt"
    rf"|ocdbt\..*|.*\.orbax-checkpoint-tmp.*|{MANIFEST}|{_COMMIT_NOTE}"
)


def _keys(names: Iterable[str]) -> dict[str, str]:
    """Each name's key in the tree: itself, unless that cannot be a path beside the others on every system."""
    keys = {}
    taken: set[str] = set()
    for index, name in enumerate(sorted(names, key=lambda name: (name.lower(), name))):
        parts = name.lower().split("/")
        inside_data_file = any(
            re.fullmatch(r"0(\.0)*", part) and "/".join(parts[:i]) in taken for i, part in enumerate(parts)
        )
        plain = len(name) < 600 and all(map(_PLAIN_PART.fullmatch, name.split("/")))
        if plain and not (name.lower() in taken or inside_data_file or _RESERVED.fullmatch(parts[0])):
            keys[name] = name
            taken.add(name.lower())
        else:
            keys[name] = f"{re.sub(r'[^A-Za-z0-9_]', '_', name)[:100]}~{index}"
    return keys


def _stored_form(variable: Variable) -> np.ndarray:
    if variable.dtype == dtypes.string:
        items = variable.array.ravel().tolist()
        return np.frombuffer(b"".join([*(varint.encode(len(item)) for item in items), *items]), np.uint8)
    return variable.array if variable.array.ndim <= _MAX_RANK else variable.array.ravel()


def _checksum(manifest: Mapping[str, Any]) -> int:
    contents = {key: value for key, value in manifest.items() if key != "crc32c"}
    return crc32c(json.dumps(contents, sort_keys=True, separators=(",", ":")).encode())


def list_files(folder: str) -> list[str]:
    """Every file under a folder, as relative paths with forward slashes."""
    return sorted(
        os.path.relpath(os.path.join(parent, name), folder).replace(os.sep, "/")
        for parent, _, names in os.walk(folder)
        for name in names
    )


def write(folder: str, variables: Mapping[str, Variable], metadata: Mapping[str, Any]) -> None:
    """Writes a checkpoint to a folder that does not exist yet, and returns once it is on the disk."""
    metadata = json.loads(json.dumps(dict(metadata)))
    keys = _keys(variables)
    tree, entries = {}, {}
    for name, variable in variables.items():
        entries[name] = entry = dict[str, Any](dtype=variable.dtype.name, shape=list(variable.array.shape))
        if variable.array.size:  # Orbax refuses empty arrays, and the manifest says all about them.
            tree[keys[name]] = stored = _stored_form(variable)
            path = orbax_writer.data_file(keys[name], stored)
            entry.update(file=path, size=stored.nbytes, crc32c=crc32c(raw_bytes(stored)))
    orbax_writer.save_tree(folder, tree or {_PLACEHOLDER: np.zeros((), np.uint8)})
    write_durably(os.path.join(folder, _COMMIT_NOTE), [])  # Orbax's note holds this machine's path.

    sizes = {entry["file"]: entry["size"] for entry in entries.values() if "file" in entry}
    written = {path: Path(folder, path) for path in list_files(folder)}
    if any(path not in written or written[path].stat().st_size != size for path, size in sizes.items()):
        raise InternalError.of("This version of Orbax did not store each array as one plain file.")
    others = {path: crc32c(file.read_bytes()) for path, file in written.items() if path not in sizes}
    manifest = dict(format_version=FORMAT_VERSION, variables=entries, files=others, metadata=metadata)
    manifest["crc32c"] = _checksum(manifest)
    write_durably(os.path.join(folder, MANIFEST), [json.dumps(manifest).encode()])
    for path in others:
        if "/" not in path:  # TensorStore has synced the rest.
            sync(str(written[path]))
    for parent, _, _ in os.walk(folder):
        sync(parent)


def _read_manifest(folder: str) -> dict[str, Any]:
    path = Path(folder, MANIFEST)
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format_version"]
        if version > FORMAT_VERSION:
            raise UnsupportedError(
                f"The checkpoint {folder} has format version {version}, and this graphkit reads up to "
                f"version {FORMAT_VERSION}. Upgrade graphkit to open it"
            )
        if manifest["crc32c"] == _checksum(manifest):
            return manifest
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise ValueError(f"{path} is damaged")


def _inside(path: str) -> str:
    if os.path.isabs(path) or ".." in re.split(r"[/\\]", path):
        raise ValueError(f"{MANIFEST} points outside the checkpoint, to {path}")
    return path


class NativeReader(CheckpointReader):
    format = "orbax"

    def __init__(self, prefix: str, folder: str) -> None:
        super().__init__(prefix)
        self._folder = os.path.join(os.getcwd(), folder)
        manifest = _read_manifest(folder)
        self._manifest_crc = manifest["crc32c"]
        self._data: dict[str, tuple[str, int, int]] = {}
        try:
            self.metadata = dict(manifest["metadata"])
            self._crcs = {_inside(path): crc for path, crc in manifest["files"].items()}
            for name, entry in manifest["variables"].items():
                dtype = dtypes.as_dtype(entry["dtype"])
                info = self.variables[name] = VariableInfo.checked(int(dtype), map(int, entry["shape"]))
                if math.prod(info.shape):
                    self._data[name] = _inside(entry["file"]), int(entry["size"]), entry["crc32c"]
        except (KeyError, TypeError, AttributeError, OverflowError) as error:
            raise ValueError(f"its {MANIFEST} is malformed ({error!r})") from None

    def own_files(self) -> set[str]:
        """The files in the folder that belong to the checkpoint."""
        return {MANIFEST, *self._crcs, *(path for path, _, _ in self._data.values())}

    def check_tree_files(self) -> None:
        """Checks the files in which Orbax describes the whole tree."""
        for path, crc in self._crcs.items():
            if "/" not in path:
                self._read_file(path, crc)

    def _read_file(self, relative: str, crc: int, expected_size: int | None = None) -> np.ndarray:
        path = os.path.join(self._folder, relative)
        size = os.path.getsize(path)
        if expected_size not in (None, size):
            fault = f"{path} has {size} bytes, not {expected_size}"
        elif crc32c(data := read_range(path, 0, size)) != crc:
            fault = f"{path} does not match its checksum"
        else:
            return data
        overwritten = _read_manifest(self._folder)["crc32c"] != self._manifest_crc
        raise ValueError("another save has replaced it since it was opened" if overwritten else fault)

    def _read(self, name: str, info: VariableInfo) -> np.ndarray:
        if name not in self._data:
            return np.empty(info.shape, info.dtype.numpy)
        path, size, crc = self._data[name]
        description = path.rpartition("/")[0] + "/.zarray"
        # Copying with `*` drops dot files. That harms plain Orbax alone, so it does not stop a restore.
        if description in self._crcs and os.path.exists(os.path.join(self._folder, description)):
            self._read_file(description, self._crcs[description])
        data = self._read_file(path, crc, size)
        if info.dtype != dtypes.string:
            return data.view(info.dtype.numpy).reshape(info.shape)
        content = data.tobytes()
        items = varint.split(content, *varint.read_many(content, math.prod(info.shape)))
        return tensor_proto.string_array(items, info.shape)
