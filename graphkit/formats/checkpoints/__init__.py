"""Checkpoints on disk: graphkit's Orbax format, TensorFlow's two formats, and the `checkpoint` file."""

from graphkit.formats.checkpoints.layout import checkpoint_exists, checkpoint_mtime
from graphkit.formats.checkpoints.reader import CheckpointReader, VariableInfo
from graphkit.formats.checkpoints.state import read_state, write_state
from graphkit.formats.checkpoints.store import (
    open_checkpoint,
    remove_checkpoint,
    write_checkpoint,
    write_tf_checkpoint,
)

__all__ = [
    "CheckpointReader",
    "VariableInfo",
    "checkpoint_exists",
    "checkpoint_mtime",
    "open_checkpoint",
    "read_state",
    "remove_checkpoint",
    "write_checkpoint",
    "write_state",
    "write_tf_checkpoint",
]
