"""The classes and functions of a Keras model, from the module that `--custom-objects` names."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

from graphkit.graph.errors import UnsupportedError
from graphkit.porting import alias


@contextlib.contextmanager
def imported(given: str | None) -> Iterator[dict[str, Any] | None]:
    """`given` is a module's name or a .py file. In the block, the module's own failures name its line."""
    if given is None:
        yield None
        return
    folder, name = os.getcwd(), given
    if is_file := given.endswith(".py"):
        if not os.path.isfile(given):
            raise ValueError(f"--custom-objects names {given}, which is no file.")
        folder, name = os.path.split(os.path.abspath(given).removesuffix(".py"))
    alias.install(children=False)
    sys.path.insert(0, folder)
    try:
        with _citing(name):
            module = _from_file(given, name) if is_file else importlib.import_module(name)
            yield _offered(module)
    except (ImportError, SyntaxError) as error:
        raise ValueError(f"Cannot import {given} for --custom-objects: {error}") from None
    finally:
        sys.path.remove(folder)


def _from_file(path: str, name: str) -> ModuleType:
    """By its path, as a file's name may be that of a module which is loaded already."""
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    spec.loader.exec_module(module)
    return module


@contextlib.contextmanager
def _citing(name: str) -> Iterator[None]:
    try:
        yield
    except UnsupportedError:
        raise
    except Exception as error:
        for cause in filter(None, (error, error.__cause__)):
            for frame, line in reversed(list(traceback.walk_tb(cause.__traceback__))):
                if frame.f_globals.get("__name__") == name:
                    place = f" (at {frame.f_code.co_filename}:{line})"
                    raise ValueError(
                        f"{type(cause).__name__}: {str(cause).removesuffix(place)}{place}"
                    ) from None
        raise


def _offered(module: ModuleType) -> dict[str, Any]:
    """What the module's package or folder defines, the Keras classes that it imports, and its own dict.

    Other imports are left out: a model's file could call `system`, and NumPy's `tanh` would replace Keras's.
    """

    def folder(of: ModuleType | None) -> str | None:
        path = getattr(of, "__file__", None)
        return path and os.path.dirname(os.path.abspath(path))

    def is_offered(value: Any) -> bool:
        if not (inspect.isclass(value) or inspect.isfunction(value)):
            return False
        home = value.__module__ or ""
        is_in_package = home.partition(".")[0] == module.__name__.partition(".")[0]
        is_beside = folder(sys.modules.get(home)) == (folder(module) or "")
        return is_in_package or is_beside or hasattr(value, "from_config")

    found = {name: value for name, value in vars(module).items() if is_offered(value)}
    listed = vars(module).get("custom_objects")
    return found | dict(listed if isinstance(listed, Mapping) else {})
