"""Keeps the late import of JAX from changing a program's random numbers.

Importing JAX draws from NumPy's global generator. graphkit imports it in the middle of a run, long after the
program has called `np.random.seed`.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name) if name == "jax" else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            state = np.random.get_state()
            try:
                execute(module)
            finally:
                np.random.set_state(state)

        spec.loader.exec_module = exec_module
        return spec


def keep_random_state() -> None:
    if "jax" not in sys.modules:
        sys.meta_path.insert(0, _Finder())
