"""Has Python compile old code through `rewriting`: imported modules, scripts, and a notebook's cells.

The result goes to graphkit's own cache, as a Python without graphkit would find it in `__pycache__`.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib.util
import marshal
import runpy
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

from graphkit.porting.legacy import cloudpickle, old_code
from graphkit.runtime import disk_cache
from graphkit.v1.platform.old_numpy import rewriting

_LEAST_CACHED = 4096  # Bytes. A shorter source is compiled in about the time that its entry is found in.
_plain_code = SourceFileLoader.get_code


def compile_source(source: str | bytes, path: str, mode: str = "exec") -> CodeType:
    """As `compile`, and rewritten once `start` has been called."""
    is_started = SourceFileLoader.get_code is not _plain_code
    if not is_started:
        return compile(source, path, mode, dont_inherit=True)
    try:
        tree: Any = rewriting.rewrite(compile(source, path, mode, ast.PyCF_ONLY_AST, dont_inherit=True))
        return compile(tree, path, mode, dont_inherit=True)
    except RecursionError:  # A sum of a thousand terms is too deep as Python objects, though not as text.
        return compile(source, path, mode, dont_inherit=True)


def _get_code(loader: SourceFileLoader, name: str | None) -> CodeType | None:
    path, name = str(loader.path), name or loader.name
    compiles_plainly = type(loader).source_to_code is SourceFileLoader.source_to_code  # A subclass may not.
    if compiles_plainly and not old_code.is_graphkits_or_pythons(path):
        source = loader.get_data(path)
        if edited := cloudpickle.edited(name, source):
            return compile_source(edited, path)
        if old_code.is_old_module(name, path, source):
            return _cached(loader, source) if len(source) >= _LEAST_CACHED else compile_source(source, path)
    return _plain_code(loader, name)


@functools.cache
def _cache() -> tuple[Path | None, bytes]:
    """The folder, and all that decides the bytecode beside the source."""
    version = importlib.util.MAGIC_NUMBER + bytes([sys.flags.optimize])
    try:
        return disk_cache.own_folder(), version + Path(rewriting.__file__).read_bytes()
    except (OSError, RuntimeError):
        return None, version


def _cached(loader: SourceFileLoader, source: bytes) -> CodeType:
    (folder, version), path = _cache(), str(loader.path)
    if folder is None:
        return compile_source(source, path)
    entry = folder / f"{importlib.util.source_hash(ascii(path).encode()).hex()}.bytecode"
    stamp = importlib.util.source_hash(version + source)
    with contextlib.suppress(OSError, EOFError, ValueError, TypeError):  # It is absent, or cut short.
        if (stored := entry.read_bytes()).startswith(stamp):
            return marshal.loads(stored[len(stamp) :])
    code = compile_source(source, path)
    loader.set_data(str(entry), stamp + marshal.dumps(code))  # Atomic, and silent if it cannot write.
    return code


def start() -> None:
    # Not a finder, which `spec_from_file_location` and `imp.load_source` would pass by.
    SourceFileLoader.get_code = _get_code  # type: ignore[assignment, method-assign]
    # `run_path` has no loader. It is how a spawned worker gets its parent's script.
    vars(runpy)["compile"] = compile_source
    if shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
        shell.ast_transformers.append(SimpleNamespace(visit=rewriting.rewrite))
