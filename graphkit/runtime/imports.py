"""What must happen around the late import of JAX, which graphkit makes in the middle of a run."""

from __future__ import annotations

import logging
from types import ModuleType
from typing import Any

import numpy as np
import wrapt


def configure(option: str, value: Any) -> None:
    """Set one of JAX's options, now or when it is imported."""
    wrapt.register_post_import_hook(lambda jax: jax.config.update(option, value), "jax")


def keep_numpys_random_state() -> None:
    """Importing JAX draws from NumPy's global generator, long after the program has seeded it."""
    states: list[Any] = []
    # `jax` imports its version before all else.
    wrapt.register_post_import_hook(lambda version: states.append(np.random.get_state()), "jax.version")
    wrapt.register_post_import_hook(lambda jax: np.random.set_state(states.pop()), "jax")


def keep_jax_quiet() -> None:
    """A script's `logging.basicConfig(level=INFO)` would show JAX's search for TPUs.

    Warnings still come through. A level that the user gives to the logger "jax", or to JAX, holds.
    """

    def quieten(module: ModuleType) -> None:
        if (logger := logging.getLogger("jax")).level == logging.NOTSET:
            logger.setLevel(logging.WARNING)

    logging.getLogger("jax._src.xla_bridge").addFilter(lambda record: "Google TPU" not in str(record.msg))
    wrapt.register_post_import_hook(quieten, "jax")
