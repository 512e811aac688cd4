"""Where a session's arrays live."""

from __future__ import annotations

from typing import Any

import jax

from graphkit.runtime.settings import Settings


class Placement:
    def __init__(self, settings: Settings) -> None:
        self.platform = "cuda" if jax.default_backend() == "gpu" else jax.default_backend()

    def put(self, arrays: list[Any]) -> list[Any]:
        """Variables or constants, on the device."""
        with jax.enable_x64(True):
            return jax.device_put(arrays)
