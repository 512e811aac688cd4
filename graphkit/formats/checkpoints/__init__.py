"""Checkpoints on disk: graphkit's Orbax format, TensorFlow's two formats, and the `checkpoint` file."""

from graphkit.formats.checkpoints.layout import checkpoint_exists, checkpoint_mtime, own_prefix
from graphkit.formats.checkpoints.reader import CheckpointReader, VariableInfo
from graphkit.formats.checkpoints.state import newest_beside, places_of, read_state, write_state
from graphkit.formats.checkpoints.store import (
    open_checkpoint,
    remove_checkpoint,
    why_missing,
    write_checkpoint,
)

__all__ = [
    "CheckpointReader",
    "VariableInfo",
    "checkpoint_exists",
    "checkpoint_mtime",
    "newest_beside",
    "open_checkpoint",
    "own_prefix",
    "places_of",
    "read_state",
    "remove_checkpoint",
    "why_missing",
    "write_checkpoint",
    "write_state",
]
