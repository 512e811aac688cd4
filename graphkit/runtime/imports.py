"""What must happen around the late import of JAX, which graphkit makes in the middle of a run.

Importing JAX draws from NumPy's global generator, long after the program has called `np.random.seed`, so the
generator's state is put back. Options that JAX does not read from the environment are set afterwards.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np

_options: dict[str, Any] = {}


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
            for option, value in _options.items():
                module.config.update(option, value)

        spec.loader.exec_module = exec_module
        return spec


def configure(option: str, value: Any) -> None:
    """Set one of JAX's options, now or when it is imported."""
    if "jax" in sys.modules:
        sys.modules["jax"].config.update(option, value)
    else:
        _options[option] = value


def watch() -> None:
    if "jax" not in sys.modules:
        sys.meta_path.insert(0, _Finder())
