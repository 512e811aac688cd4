"""The text file, usually named `checkpoint`, that lists a folder's checkpoints."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Callable
from typing import Any

from graphkit.formats import files, protos, storage, text
from graphkit.formats.checkpoints.layout import checkpoint_exists, prefixes_in
from graphkit.graph.errors import DataLossError, OpError, UnsupportedError

_MAX_BYTES = 1 << 26


def _with_paths(state: Any, change: Callable[[str], str]) -> Any:
    changed = protos.CheckpointState()
    changed.CopyFrom(state)
    changed.model_checkpoint_path = change(state.model_checkpoint_path)
    changed.all_model_checkpoint_paths[:] = [change(path) for path in state.all_model_checkpoint_paths]
    return changed


def _last_part(prefix: str) -> str:
    return re.split(r"[/\\]", prefix)[-1]


def places_of(directory: str, written: str) -> tuple[str, str]:
    """Where a listed checkpoint may be: at the path as written, or under that name beside the state file."""
    if written == ".":  # TensorFlow's spelling of the prefix `directory/`.
        written = ""
    path = written if storage.is_remote(written) else os.path.join(directory, written)
    return path, os.path.join(directory, _last_part(written))


def _resolve(directory: str, written: str) -> str:
    path, beside = places_of(directory, written)
    return beside if path != beside and checkpoint_exists(beside) and not _is_in_reach(path) else path


def _is_in_reach(prefix: str) -> bool:
    """A copied folder may list paths in a bucket that cannot be opened here."""
    with contextlib.suppress(OpError, UnsupportedError):
        return checkpoint_exists(prefix)
    return False


def read_state(
    directory: Any, filename: str | None = None, resolve: Callable[[str, str], str] = _resolve
) -> Any:
    """The `CheckpointState` of a folder, with usable paths, or None if it has no state file."""
    from google.protobuf import text_format

    directory = files.normalized(directory)
    with files.accessing(os.path.join(directory, filename or "checkpoint")) as path:
        if not storage.isfile(path):
            return None
        with storage.open(path) as file:
            data = file.read(_MAX_BYTES)
    try:
        state = text_format.MergeLines(text.lines(data), protos.CheckpointState())
    except (text_format.ParseError, ValueError) as error:
        raise DataLossError.of(f"{path} is not a list of checkpoints: {str(error)[:300]}") from None
    paths = [state.model_checkpoint_path, *state.all_model_checkpoint_paths]
    if not state.model_checkpoint_path or any("\0" in written for written in paths):
        raise DataLossError.of(f"{path} does not name a checkpoint.")
    return _with_paths(state, lambda written: resolve(directory, written))


def _numbered(prefix: str) -> tuple[str, int]:
    name = _last_part(prefix)
    found = re.fullmatch(r"(.*)-(\d{1,20})", name)
    return (found[1], int(found[2])) if found else (name, -1)


def newest_beside(state: Any, directory: str, filename: str | None = None) -> str | None:
    """What stands in for a state's latest checkpoint once that is gone.

    That is the highest step of the same series, or the last that the state lists, or the highest of the
    folder's only series. A state file of another name keeps to its own series.
    """
    with files.accessing(directory):
        found = sorted(prefixes_in(directory), key=_numbered, reverse=True)
    own = [path for path in found if _numbered(path)[0] == _numbered(state.model_checkpoint_path)[0]]
    listed = filter(_is_in_reach, reversed(state.all_model_checkpoint_paths))
    is_alone = filename in (None, "checkpoint") and len({_numbered(path)[0] for path in found}) == 1
    return next(itertools.chain(own, listed, found * is_alone), None)


def write_state(directory: Any, state: Any, filename: str | None = None, relative: bool = False) -> None:
    """Replaces a folder's state file atomically. `state` holds prefixes as they were given to the save.

    Relative prefixes are stored relative to the folder, and with `relative` absolute ones are too.
    """
    from google.protobuf import text_format

    directory = files.normalized(directory)
    path = os.path.join(directory, filename or "checkpoint")
    if os.path.abspath(path) == os.path.abspath(state.model_checkpoint_path):
        raise RuntimeError(f"The checkpoint {path} has the name of the state file. Save under another name.")

    def stored(prefix: str) -> str:
        is_absolute = os.path.isabs(prefix) or storage.is_remote(prefix)
        if is_absolute and not relative or storage.is_remote(prefix) != storage.is_remote(directory):
            return prefix
        parent, name = os.path.split(prefix)
        parent = os.path.relpath(parent or ".", directory or ".")
        return (name or ".") if parent == "." else os.path.join(parent, name)

    files.write_atomically(
        path, text_format.MessageToString(_with_paths(state, stored), as_utf8=True).encode()
    )
