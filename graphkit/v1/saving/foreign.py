"""Finds the parts of a model that a command was given, and refuses those that lie elsewhere."""

from __future__ import annotations

import os

from graphkit.formats import checkpoints, files, own_files, storage
from graphkit.graph.errors import PermissionDeniedError
from graphkit.runtime.confinement import Confinement
from graphkit.v1.platform import logging
from graphkit.v1.saving.saved_model import constants, loader


def saved_model(folder: str) -> Confinement:
    folder, join = files.normalized(folder), os.path.join
    parts = [*own_files.of_prefix(join(folder, "saved_model")), join(folder, constants.VARIABLES_DIRECTORY)]
    own_files.require_plain(parts, folder)
    return Confinement(folder, loader.variables_path(folder), join(folder, constants.ASSETS_DIRECTORY))


def checkpoint(path: str) -> Confinement:
    """`path` is a prefix, or a folder that lists its checkpoints. There may be no checkpoint at all."""
    path = files.normalized(path)
    latest = _latest(path) if storage.isdir(path) else None
    prefix = latest or (storage.isdir(path) and checkpoints.own_prefix(path)) or path
    folders = [path] if latest else [path, os.path.dirname(path) or "."]
    own_files.require_plain(own_files.of_prefix(prefix), *folders)
    return Confinement(prefix, prefix)


def _latest(folder: str) -> str | None:
    """A copied folder lists the paths of its original, so what lies in the folder itself comes first."""
    listed: list[str] = []

    def own(folder: str, written: str) -> str:
        listed.append(written)
        path, beside = checkpoints.places_of(folder, written)
        is_own = own_files.is_inside(path, folder) and checkpoints.checkpoint_exists(path)
        return path if is_own else beside

    own_files.require_plain([os.path.join(folder, "checkpoint")], folder)
    state = checkpoints.read_state(folder, resolve=own)
    if state is None:
        return None
    prefix = state.model_checkpoint_path
    if own_files.is_inside(prefix, folder) and checkpoints.checkpoint_exists(prefix):
        return prefix
    if (other := checkpoints.newest_beside(state, folder)) and own_files.is_inside(other, folder):
        logging.warning("The checkpoint %s is listed but gone, so %s counts as the latest.", listed[0], other)
        return other
    raise PermissionDeniedError.of(
        f"{os.path.join(folder, 'checkpoint')} names {listed[0]!r}, and no such checkpoint lies in its "
        "folder. Give a checkpoint's prefix instead."
    )
