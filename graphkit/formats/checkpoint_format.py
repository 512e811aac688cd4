"""The format in which this process saves checkpoints. `checkpoints` is too slow an import for this."""

from __future__ import annotations

import os

FORMATS = ("orbax", "tf", "both")
ADVICE = "`graphkit run --checkpoint-format tf`, which makes only TensorFlow's files"

current = "orbax"


def choose(format: str) -> None:
    global current
    if format not in FORMATS:
        raise ValueError(f"The checkpoint format must be one of {', '.join(FORMATS)}, not {format!r}")
    current = format


def advise(error: BaseException | None) -> None:
    """Adds a note to the error of a call that took a checkpoint's folder for a file."""
    if not isinstance(error, OSError):
        return
    from graphkit.formats.checkpoints import layout

    for path in filter(None, (error.filename, error.filename2)):
        if isinstance(path, (str, bytes, os.PathLike)) and layout.is_native(folder := os.fsdecode(path)):
            return error.add_note(
                f"{folder} is a checkpoint's Orbax folder. Handle it with tf.gfile, or save with {ADVICE}."
            )
