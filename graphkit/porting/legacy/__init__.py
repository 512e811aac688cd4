"""Puts back what NumPy, SciPy, Pillow and the standard library had in TensorFlow 1's day.

Names are added to their modules, now or when those are imported. A function that still exists is wrapped
only to take what it once took. Types that are written in C are never changed: old code is rewritten.
"""

from __future__ import annotations

import functools
import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import Any

import wrapt

from graphkit.porting.legacy import libraries, loading, standard


class _ImpFinder:
    """Is asked last, so only where there is no `imp`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "imp":
            return None
        return spec_from_file_location(name, os.path.join(os.path.dirname(__file__), "imp.py"))


@functools.cache
def restore() -> None:
    """A second call does nothing."""
    sys.meta_path.append(_ImpFinder())
    loading.start()
    for name, mend in (standard.MENDERS | libraries.MENDERS).items():
        wrapt.register_post_import_hook(mend, name)
