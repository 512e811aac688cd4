"""Reads a recording, and finds its tensors in the graph that the script builds here."""

from __future__ import annotations

import difflib
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from graphkit.formats import arrays, limits
from graphkit.graph.tensor import Tensor
from graphkit.porting import recorder

Entry = dict[str, Any]
"""A recorded tensor: its name, op type, dtype and site, and the keys of its values."""
Site = tuple[tuple[str, int], ...]
Pairs = list[tuple[Entry, Tensor]]

_MANIFEST, _MANIFEST_BYTES = "manifest.json", 128 * limits.MIB
_LISTS = "feeds", "drawn", "seeded", "variables", "fetches", "probes"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    AttributeError,
)


class Recording:
    def __init__(self, path: str) -> None:
        try:
            self._zip = zipfile.ZipFile(path)
            size = self._zip.getinfo(_MANIFEST).file_size
            limits.require_size(size, _MANIFEST_BYTES, "its manifest")
            limits.require_unzippable(self._zip, os.path.getsize(path))
            with self._zip.open(_MANIFEST) as file:
                manifest = limits.parse_json(file.read(size), _MANIFEST_BYTES)
            if manifest["format"] != recorder.FORMAT:
                raise ValueError("another format")
            version = manifest["version"]
            if version == recorder.VERSION:
                self.runs: list[dict[str, Any]] = manifest["runs"]
                self.seed, self.tensorflow = manifest["seed"], manifest["tensorflow"]
                self._modules, self._sites = manifest["modules"], manifest["sites"]
                if self._zip.testzip() is not None:
                    raise ValueError("an array fails its checksum")
                self._check()
        except limits.Exceeded as error:
            raise ValueError(f"Cannot read {path}: {error}") from None
        except _DAMAGE as error:
            raise ValueError(f"{path} is not a recording, or is damaged ({error})") from None
        if version != recorder.VERSION:
            raise ValueError(f"{path} has format version {version}, which needs a newer graphkit")
        self._moved: dict[str, dict[int, int]] = {}

    def _check(self) -> None:
        """Finds now what would otherwise fail in the middle of the script, and look like its fault."""
        if not isinstance(self.seed, int) or not isinstance(self.tensorflow, str):
            raise ValueError("it lacks its seed or TensorFlow's version")
        for run in self.runs:
            for entry in [run, *(x for key in _LISTS if "error" not in run for x in run[key])]:
                dict(self._sites[entry["site"]])
                for key in filter(None, map(entry.get, ("value", "before", "after"))):
                    for name in (key["lengths"], key["bytes"]) if isinstance(key, dict) else [key]:
                        self._zip.getinfo(name)
        for member in self._zip.infolist():
            if member.filename.endswith(".npy"):
                with self._zip.open(member) as file:
                    if arrays.npy_header(file, member.file_size)[1].hasobject:
                        raise ValueError(f"{member.filename} holds pickled objects, which could run code")

    def array(self, key: Any) -> np.ndarray:
        if isinstance(key, dict):
            lengths, content = self.array(key["lengths"]), self.array(key["bytes"]).tobytes()
            items = [content[end - size : end] for size, end in zip(lengths.flat, np.cumsum(lengths))]
            return np.array(items, object).reshape(lengths.shape)
        return arrays.read_member(self._zip, key)

    def site(self, entry: Entry) -> Site:
        """The statements behind a tensor or a run, with the line numbers that they have now."""
        return tuple((module, self._line(module, line)) for module, line in self._sites[entry["site"]])

    def _line(self, module: str, line: int) -> int:
        if module not in recorder.user_files:
            return line
        if module not in self._moved:
            now = recorder.line_hashes(recorder.user_files[module])
            edits = difflib.SequenceMatcher(None, self._modules[module], now, autojunk=False).get_opcodes()
            self._moved[module] = {
                old + 1: new + 1
                for _, start, stop, new_start, new_stop in edits
                for old, new in zip(range(start, stop), range(new_start, new_stop))
            }
        return self._moved[module].get(line, 0)

    def pair(self, entries: Sequence[Entry], tensors: Iterable[Tensor], names_first: bool = False) -> Pairs:
        """Gives recorded tensors their counterparts: by statement and order, else by name.

        The names of variables are TensorFlow's, so they go first. Those of inner nodes need not be.
        """

        def by_site(name: str, kind: str, dtype: str, site: Site) -> Hashable:
            return site, _family(kind), dtype

        def by_name(name: str, kind: str, dtype: str, site: Site) -> Hashable:
            return name, _family(kind), dtype

        def by_type(name: str, kind: str, dtype: str, site: Site) -> Hashable:
            return site, kind, dtype

        left = list(entries)
        right = sorted(tensors, key=lambda tensor: (tensor.op._id, tensor.value_index))
        pairs: Pairs = []
        for key in (by_name, by_site) if names_first else (by_site, by_type, by_name):
            pairs += self._pair_by(key, left, right)
            left, right = unpaired(left, right, pairs)
        return pairs

    def _pair_by(self, key: Callable[..., Hashable], entries: list[Entry], tensors: list[Tensor]) -> Pairs:
        groups: dict[Hashable, tuple[list[Entry], list[Tensor]]] = defaultdict(lambda: ([], []))
        for entry in entries:
            groups[key(entry["name"], entry["type"], entry["dtype"], self.site(entry))][0].append(entry)
        for tensor in tensors:
            site = recorder.site_of(tensor.op)
            groups[key(tensor.name, tensor.op.type, recorder.dtype_of(tensor), site)][1].append(tensor)
        pairs: Pairs = []
        for theirs, ours in groups.values():
            named = {tensor.name: tensor for tensor in ours}
            if named.keys() == {entry["name"] for entry in theirs}:
                pairs += [(entry, named[entry["name"]]) for entry in theirs]
            elif len(theirs) == len(ours):
                pairs += zip(theirs, ours)
        return pairs


def _family(op_type: str) -> str:
    """Random ops must be of one type. A library may read its input through a queue or an iterator."""
    kind = recorder.kind_of(op_type)
    return op_type.removesuffix("V2") if kind == "random" else kind.replace("callback", "input")


def unpaired(
    entries: Iterable[Entry], tensors: Iterable[Tensor], pairs: Pairs
) -> tuple[list[Entry], list[Tensor]]:
    theirs, ours = {id(entry) for entry, _ in pairs}, {tensor for _, tensor in pairs}
    return [entry for entry in entries if id(entry) not in theirs], [t for t in tensors if t not in ours]


def show_site(site: Site) -> str:
    places = [f"{recorder.user_files.get(module, module)}:{line}" for module, line in site]
    return ", called from ".join(places) or "no line of the script"
