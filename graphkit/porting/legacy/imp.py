"""The functions of the `imp` module that scripts use to load a file of settings. Python 3.12 dropped it."""

from __future__ import annotations

import importlib.util
import os
import sys
import tokenize
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import IO, Any

from graphkit.porting.legacy import loading

PY_SOURCE, PKG_DIRECTORY = 1, 5
reload = importlib.reload
Description = tuple[str, str, int]


def new_module(name: str) -> ModuleType:
    return ModuleType(name)


def load_source(name: str, pathname: str, file: IO[Any] | None = None) -> ModuleType:
    """Runs a file of any suffix as a module. One that is already loaded under that name is reused."""
    loader = SourceFileLoader(name, os.fspath(pathname))
    spec: Any = importlib.util.spec_from_file_location(name, pathname, loader=loader)
    fresh = importlib.util.module_from_spec(spec)
    module = sys.modules.setdefault(name, fresh)
    vars(module).update(vars(fresh))
    try:
        source = file.read() if file else loader.get_data(loader.path)
        exec(loading.compile_source(source, loader.path), vars(module))
    except BaseException:
        if module is fresh:
            del sys.modules[name]
        raise
    return sys.modules[name]


def find_module(name: str, path: Sequence[str] | None = None) -> tuple[IO[str] | None, str, Description]:
    """Finds a source file or a package. Compiled and built-in modules are not found."""
    for folder in sys.path if path is None else path:
        base = os.path.join(folder, name)
        if os.path.isfile(os.path.join(base, "__init__.py")):
            return None, base, ("", "", PKG_DIRECTORY)
        if os.path.isfile(base + ".py"):
            return tokenize.open(base + ".py"), base + ".py", (".py", "r", PY_SOURCE)
    raise ImportError(f"No source module named {name!r}", name=name)


def load_module(name: str, file: IO[Any] | None, filename: str, details: Description) -> ModuleType:
    if details[2] == PKG_DIRECTORY:
        return load_source(name, os.path.join(filename, "__init__.py"))
    if details[2] != PY_SOURCE:
        raise ImportError(f"Only source files and packages can be loaded, and {name} is neither", name=name)
    return load_source(name, filename, file)
