"""Tells the code that expects the old NumPy from the libraries of today, which must keep their errors.

Old code is the user's own, and each installed package that is built on TensorFlow 1.
"""

from __future__ import annotations

import functools
import os
import re
import sys
from types import FrameType

import graphkit
from graphkit.v1.namespace import Namespace

packages = {"keras_preprocessing"}
"""The installed packages that are known to be old so far."""

_IMPORTS_TENSORFLOW = re.compile(rb"\n(?:import|from) tensorflow\b")
_GRAPHKITS, _PYTHONS = (os.path.dirname(module.__file__ or "") + os.sep for module in (graphkit, os))


def _is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


def is_graphkits_or_pythons(path: str) -> bool:
    """Packages may be installed inside the standard library's folder."""
    return path.startswith(_GRAPHKITS) or (path.startswith(_PYTHONS) and not _is_installed(path))


def is_old_module(name: str, path: str, source: bytes) -> bool:
    """For a module that is about to run. A package counts from its first module that imports TensorFlow."""
    package = name.partition(".")[0]
    if not _is_installed(path) or package in packages:
        return True
    if _IMPORTS_TENSORFLOW.search(b"\n" + source):
        packages.add(package)
    # Today's libraries cannot call `tostring`, so a helper that is imported early gives itself away.
    return package in packages or b".tostring(" in source


def is_old_caller(caller: FrameType) -> bool:
    """For code that is running, when all that its package imports is known."""
    path, package = caller.f_code.co_filename, caller.f_globals.get("__name__", "").partition(".")[0]
    if is_graphkits_or_pythons(path):
        return False
    return not _is_installed(path) or package in packages or _uses_tensorflow(package, len(sys.modules))


@functools.lru_cache(64)
def _uses_tensorflow(package: str, imported: int) -> bool:
    """`imported` is the number of modules so far, with which the answer may change."""
    own = [module for name, module in sys.modules.copy().items() if name.partition(".")[0] == package]
    return any(
        type(value) is Namespace
        for module in own
        for value in getattr(module, "__dict__", {}).copy().values()
    )
