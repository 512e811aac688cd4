"""Traced programs on disk, beside JAX's compiled ones, so that a second start need not trace them again."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import tempfile
import zipfile
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import jaxlib
import numpy as np

from graphkit.backends.xla import ffi
from graphkit.backends.xla.emit import Traced
from graphkit.backends.xla.failures import Note
from graphkit.backends.xla.options import Options
from graphkit.compiler import structure


class Trace(NamedTuple):
    program: jax.export.Exported
    checks: list[Note]
    options: Options
    can_capture: bool

    def step(self, *arguments: Sequence[Traced]) -> tuple[Traced, ...]:
        return self.program.call(*map(list, arguments))


def exported(
    jitted: jax.stages.Wrapped, arguments: Sequence[Sequence[Traced]], platform: str
) -> jax.export.Exported | None:
    """None for a program that calls what JAX does not promise to keep, or that calls Python."""
    own = [ffi.target()] if platform == "cpu" else []
    allowed = [jax.export.DisabledSafetyCheck.custom_call(name) for name in own if name]
    try:
        return jax.export.export(jitted, platforms=[platform], disabled_checks=allowed)(*arguments)
    except (ValueError, NotImplementedError):
        return None


def path_for(key: Hashable) -> Path | None:
    """None if programs are not cached on disk, or if the key holds only within this process."""
    settings = jax.config.values
    folder = settings["jax_enable_compilation_cache"] and settings["jax_compilation_cache_dir"]
    text = structure.as_text(key) if folder else None
    if text is None:
        return None
    digest = hashlib.sha256(repr((text, _software(), settings, os.environ.get("XLA_FLAGS"))).encode())
    return Path(folder, f"graphkit-{digest.hexdigest()}.zip")


@functools.cache
def _software() -> Hashable:
    """An editable install changes without a new version, so the files are looked at."""
    files = [(str(path), path.stat()) for path in sorted(Path(__file__).parents[2].rglob("*.py"))]
    stamps = tuple((name, stat.st_size, stat.st_mtime_ns) for name, stat in files)
    return stamps, jax.__version__, jaxlib.__version__, np.__version__


def load(path: Path) -> Trace | None:
    """None for a file that is missing or damaged, which `save` then replaces."""
    try:
        with zipfile.ZipFile(path) as archive:
            program, notes = archive.read("program"), json.loads(archive.read("notes"))
        return Trace(jax.export.deserialize(bytearray(program)), *notes)
    except Exception:  # Neither zipfile nor JAX has one class for this.
        return None


def save(path: Path, trace: Trace) -> None:
    """A folder that cannot be written only costs time."""
    program = trace.program.serialize()
    with contextlib.suppress(OSError):
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr("program", bytes(program))
                archive.writestr("notes", json.dumps(trace[1:]))
        os.replace(file.name, path)
