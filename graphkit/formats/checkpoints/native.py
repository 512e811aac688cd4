"""graphkit's own format: an Orbax PyTree checkpoint plus a manifest. docs/checkpoints.md describes it.

Orbax writes it. Reading takes each array's one file directly, which needs neither Orbax nor JAX,
allocates nothing but the result, and hands no unchecked byte to native code.
"""

from __future__ import annotations

import copy
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from google_crc32c import value as crc32c

from graphkit.formats import storage, tensor_proto, varint
from graphkit.formats.checkpoints import manifest, orbax_writer
from graphkit.formats.checkpoints.disk import raw_bytes, read_file, read_range, sync_all, write_durably
from graphkit.formats.checkpoints.reader import CheckpointReader, Variable, VariableInfo
from graphkit.graph import dtypes
from graphkit.graph.errors import InternalError

_COMMIT_NOTE = "commit_success.txt"
_PLACEHOLDER = "~empty"  # Orbax refuses a tree with no array.
_MAX_RANK = 32  # TensorStore's limit. An array of more dimensions is stored flat.

# Orbax makes a key into a path. These are the parts of a name that are safe in one.
_PLAIN_PART = re.compile(r"(?!\.)[\w.:+=,@ -]{1,200}(?<![. ])(?<!\.__lock)", re.ASCII)
_RESERVED = re.compile(
    r"_(checkpoint_)?metadata|_sharding|_strings\.json|array_metadatas|checkpoint|manifest\.ocdbt"
    rf"|ocdbt\..*|.*\.orbax-checkpoint-tmp.*|{manifest.NAME}|{_COMMIT_NOTE}"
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


def write(
    folder: str,
    variables: Mapping[str, Variable],
    metadata: Mapping[str, Any],
    bundle: manifest.Bundle | None,
    stands_alone: bool,
) -> bytes:
    """Writes a local folder that does not exist yet. Gives its marker, once it is on the disk."""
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
    written = {path: os.path.join(folder, path) for path in storage.find(folder)}
    if any(path not in written or os.path.getsize(written[path]) != size for path, size in sizes.items()):
        raise InternalError.of("This version of Orbax did not store each array as one plain file.")
    others = {path: crc32c(read_file(file)) for path, file in written.items() if path not in sizes}
    text = manifest.encode(
        variables=entries,
        files=others,
        metadata=metadata,
        bundle=bundle and bundle._asdict(),
        stands_alone=stands_alone,
    )
    write_durably(os.path.join(folder, manifest.NAME), [text])
    sync_all([*written.values(), *(parent for parent, _, _ in os.walk(folder))])
    return manifest.parse(text).marker()


class NativeReader(CheckpointReader):
    format = "orbax"

    def __init__(self, prefix: str, find: Callable[[str], str]) -> None:
        """`find` gives the path of a file in the folder."""
        super().__init__(prefix)
        self._find = find
        self.manifest = manifest.read(find(manifest.NAME))
        self.variables, self.metadata = self.manifest.variables, copy.deepcopy(self.manifest.metadata)
        for path in self.manifest.tree_files:
            self._read_file(path, self.manifest.files[path])

    def _read_file(self, relative: str, crc: int, expected_size: int | None = None) -> np.ndarray:
        path = self._find(relative)
        size = storage.status(path).length
        if expected_size not in (None, size):
            fault = f"{path} has {size} bytes, not {expected_size}"
        elif crc32c(data := read_range(path, 0, size, size)) != crc:
            fault = f"{path} does not match its checksum"
        else:
            return data
        overwritten = manifest.read(self._find(manifest.NAME)).crc32c != self.manifest.crc32c
        raise ValueError("another save has replaced it since it was opened" if overwritten else fault)

    def _read(self, name: str, info: VariableInfo) -> np.ndarray:
        if name not in self.manifest.data:
            return np.empty(info.shape, info.dtype.numpy)
        path, size, crc = self.manifest.data[name]
        description = path.rpartition("/")[0] + "/.zarray"
        # Copying with `*` drops dot files. That harms plain Orbax alone, so it does not stop a restore.
        if description in self.manifest.files and storage.exists(self._find(description)):
            self._read_file(description, self.manifest.files[description])
        data = self._read_file(path, crc, size)
        if info.dtype != dtypes.string:
            return data.view(info.dtype.numpy).reshape(info.shape)
        content = data.tobytes()
        items = varint.split(content, *varint.read_many(content, math.prod(info.shape)))
        return tensor_proto.string_array(items, info.shape)
