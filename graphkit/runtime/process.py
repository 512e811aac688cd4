"""Process-wide settings that make runs faster. `graphkit run` applies them; `import graphkit` does not."""

from __future__ import annotations

import contextlib
import ctypes
import os
import platform
from pathlib import Path
from typing import Any

from graphkit.runtime import disk_cache, gpus, imports

# glibc's mallopt parameters. XLA frees its scratch memory after every call; keeping it saves the page faults.
_ALLOCATOR = {"M_TRIM_THRESHOLD": (-1, (1 << 31) - 1), "M_MMAP_MAX": (-4, 0)}
# For XLA's threads on a CPU. Beside a GPU, its one lock would only hold up those that compile or decode.
_ONE_ARENA = {"M_ARENA_MAX": (-8, 1)}


def tune_process() -> None:
    """Keep freed memory, cache compiled programs on disk, and run CPU programs on the calling thread.

    A setting that the environment already makes is left alone.
    """
    _tune_allocator()
    imports.configure("jax_cpu_enable_async_dispatch", False)
    set_jax_default("jax_persistent_cache_min_compile_time_secs", 0)
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with contextlib.suppress(OSError, RuntimeError):  # With no usable folder, programs are compiled anew.
            set_jax_default("jax_compilation_cache_dir", str(disk_cache.own_folder()))
    if folder := os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        with contextlib.suppress(OSError):
            disk_cache.remove_damaged(Path(folder))


def set_jax_option(option: str, value: Any) -> None:
    """Set one of JAX's options without importing it, for child processes too."""
    os.environ[option.upper()] = str(value)
    imports.configure(option, value)


def set_jax_default(option: str, value: Any) -> None:
    if option.upper() not in os.environ:
        set_jax_option(option, value)


def give_back_memory() -> None:
    """Return to the system what `tune_process` keeps, once something large is freed for good."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _tune_allocator() -> None:
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
        uses_gpu = gpus.has_driver() and not gpus.are_hidden()
        for parameter, value in (_ALLOCATOR if uses_gpu else _ALLOCATOR | _ONE_ARENA).values():
            ctypes.CDLL(None).mallopt(parameter, value)
