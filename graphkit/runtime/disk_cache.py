"""The folder in which JAX keeps compiled programs from one start to the next."""

from __future__ import annotations

import contextlib
import importlib
import os
import stat
from pathlib import Path
from types import ModuleType

_MOST_BYTES = 2 << 30
_CHECKED = "graphkit-checked"  # Holds the time up to which entries are known to be whole.


def own_folder() -> Path:
    """The folder of compiled programs, with the oldest removed if it has grown too large."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "graphkit" / "xla"
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not os.access(folder, os.W_OK):
        raise PermissionError(folder)
    total = 0
    for entry, status in sorted(_files(folder).items(), key=lambda item: -item[1].st_mtime):
        total += status.st_size
        if total > _MOST_BYTES:
            with contextlib.suppress(OSError):  # One entry is no reason to do without the others.
                entry.unlink()
    return folder


def _files(folder: Path) -> dict[Path, os.stat_result]:
    """Without the folder in which XLA keeps a GPU's tuning, or what another process has just removed."""
    found = {}
    for entry in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if stat.S_ISREG((status := entry.stat()).st_mode):
                found[entry] = status
    return found


def remove_damaged(folder: Path) -> None:
    """JAX writes an entry in place and never again, so one that was cut short would stay for good.

    Each entry is unpacked once after it has changed, which checks its length and its checksum.
    """
    try:
        since = int((folder / _CHECKED).read_bytes())
    except (OSError, ValueError):
        since = 0
    times = {entry: status.st_ctime_ns for entry, status in _files(folder).items()}
    changed = {entry: at for entry, at in times.items() if at > since and entry.name.endswith("-cache")}
    if not changed:
        return
    codec = _codec()
    for entry in changed:
        try:
            codec.decompress(entry.read_bytes())
        except Exception:  # Each codec has its own class.
            entry.unlink(missing_ok=True)
    (folder / _CHECKED).write_text(str(max(changed.values())))


def _codec() -> ModuleType:
    """The one that JAX chooses."""
    for name in ("compression.zstd", "zstandard"):
        with contextlib.suppress(ImportError):
            return importlib.import_module(name)
    return importlib.import_module("zlib")
