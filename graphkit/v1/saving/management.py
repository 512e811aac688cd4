"""Finding, listing and removing the checkpoints of a folder."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from graphkit.formats import checkpoints, files, protos, storage
from graphkit.graph import errors
from graphkit.v1.api import export
from graphkit.v1.platform import logging

_MODULE = "python.training.checkpoint_management"


@export("train.generate_checkpoint_state_proto")
def generate_checkpoint_state_proto(
    save_dir: Any,
    model_checkpoint_path: Any,
    all_model_checkpoint_paths: Sequence[Any] | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> Any:
    state = _state(
        model_checkpoint_path,
        all_model_checkpoint_paths,
        all_model_checkpoint_timestamps,
        last_preserved_timestamp,
    )
    if isinstance(all_model_checkpoint_paths, list) and all_model_checkpoint_paths:
        # As in TensorFlow, the caller's list gets the newest path too.
        all_model_checkpoint_paths += state.all_model_checkpoint_paths[len(all_model_checkpoint_paths) :]
    if not (os.path.isabs(save_dir) or storage.is_remote(os.fsdecode(save_dir))):
        paths = state.all_model_checkpoint_paths
        paths[:] = [path if os.path.isabs(path) else os.path.relpath(path, save_dir or ".") for path in paths]
        state.model_checkpoint_path = paths[-1]
    return state


def _state(latest: Any, others: Sequence[Any] | None, times: Sequence[float] | None, preserved: Any) -> Any:
    paths = [os.fsdecode(path) for path in others or ()]
    if paths[-1:] != [os.fsdecode(latest)]:
        paths.append(os.fsdecode(latest))
    if times and len(times) != len(paths):
        raise ValueError(f"There must be one timestamp per checkpoint, got {times} for {paths}")
    return protos.CheckpointState(
        model_checkpoint_path=paths[-1],
        all_model_checkpoint_paths=paths,
        all_model_checkpoint_timestamps=times,
        last_preserved_timestamp=preserved,
    )


@export(f"{_MODULE}.update_checkpoint_state_internal")
def record_checkpoints(
    save_dir: Any,
    model_checkpoint_path: Any,
    all_model_checkpoint_paths: Sequence[Any] | None = None,
    latest_filename: str | None = None,
    save_relative_paths: bool = False,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> None:
    state = _state(
        model_checkpoint_path,
        all_model_checkpoint_paths,
        all_model_checkpoint_timestamps,
        last_preserved_timestamp,
    )
    checkpoints.write_state(save_dir, state, latest_filename, relative=save_relative_paths)


@export("train.update_checkpoint_state")
def update_checkpoint_state(
    save_dir: Any,
    model_checkpoint_path: Any,
    all_model_checkpoint_paths: Sequence[Any] | None = None,
    latest_filename: str | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> None:
    record_checkpoints(
        save_dir,
        model_checkpoint_path,
        all_model_checkpoint_paths,
        latest_filename,
        all_model_checkpoint_timestamps=all_model_checkpoint_timestamps,
        last_preserved_timestamp=last_preserved_timestamp,
    )


@export("train.get_checkpoint_state")
def get_checkpoint_state(checkpoint_dir: Any, latest_filename: str | None = None) -> Any:
    """A folder's `CheckpointState`, whose `model_checkpoint_path` is the newest checkpoint, or None.

    A damaged state file is logged, and not raised.
    """
    with files.accessing(checkpoint_dir) as directory:
        try:
            state = checkpoints.read_state(directory, latest_filename)
        except (errors.DataLossError, errors.PermissionDeniedError) as error:
            path = os.path.join(directory, latest_filename or "checkpoint")
            if storage.isfile(path) and not storage.status(path).length:
                raise ValueError(f"The list of checkpoints {path} is empty") from None
            logging.warning("Checkpoint ignored: %s", error.message)
            return None
        if state is None:
            prefix = checkpoints.own_prefix(directory)
            return prefix and _state(prefix, None, None, None)
    latest = state.model_checkpoint_path
    other = not checkpoint_exists(latest) and checkpoints.newest_beside(state, directory, latest_filename)
    if other:
        logging.warning("The checkpoint %s is listed but gone, so %s counts as the latest.", latest, other)
        state.model_checkpoint_path = other
    return state


@export("train.latest_checkpoint")
def latest_checkpoint(checkpoint_dir: Any, latest_filename: str | None = None) -> str | None:
    """The prefix of the newest checkpoint in a folder, for `Saver.restore`; None if there is none."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    if state is None:
        return None
    if not checkpoint_exists(state.model_checkpoint_path):
        logging.error("Couldn't match files for checkpoint %s", state.model_checkpoint_path)
        return None
    return state.model_checkpoint_path


@export("train.checkpoint_exists", f"{_MODULE}.checkpoint_exists_internal")
def checkpoint_exists(checkpoint_prefix: Any) -> bool:
    return checkpoints.checkpoint_exists(checkpoint_prefix)


@export("train.get_checkpoint_mtimes")
def get_checkpoint_mtimes(checkpoint_prefixes: Iterable[Any]) -> list[Any]:
    return [checkpoints.checkpoint_mtime(path) for path in checkpoint_prefixes if checkpoint_exists(path)]


@export("train.remove_checkpoint")
def remove_checkpoint(
    checkpoint_prefix: Any, checkpoint_format_version: int = 2, meta_graph_suffix: str = "meta"
) -> None:
    """Removes the checkpoint at a prefix, whichever format it has."""
    checkpoints.remove_checkpoint(checkpoint_prefix, [f".{meta_graph_suffix}"])


@export(f"{_MODULE}.meta_graph_filename")
def meta_graph_filename(checkpoint_filename: str, meta_graph_suffix: str = "meta") -> str:
    return f"{checkpoint_filename}.{meta_graph_suffix}"


@export("python.training.checkpoint_utils.wait_for_new_checkpoint")
def wait_for_new_checkpoint(
    checkpoint_dir: Any, last_checkpoint: str | None = None, seconds_to_sleep: float = 1, timeout: Any = None
) -> str | None:
    start = time.monotonic()
    while (path := latest_checkpoint(checkpoint_dir)) in (None, last_checkpoint):
        if timeout is not None and time.monotonic() + seconds_to_sleep > start + timeout:
            return None
        time.sleep(seconds_to_sleep)
    return path


@export("train.checkpoints_iterator")
def checkpoints_iterator(
    checkpoint_dir: Any,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    last = None
    while True:
        path = wait_for_new_checkpoint(checkpoint_dir, last, timeout=timeout)
        if path is not None:
            last, start = path, time.monotonic()
            yield path
            time.sleep(max(0, start + min_interval_secs - time.monotonic()))
        elif timeout_fn is None or timeout_fn():
            return
