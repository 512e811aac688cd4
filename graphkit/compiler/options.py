"""The XLA options that each program is compiled with."""

from __future__ import annotations

from typing import Any

import jax


def for_platform(platform: str) -> dict[str, Any]:
    if platform != "cpu":
        return {}
    chosen: dict[str, Any] = {
        "xla_cpu_prefer_vector_width": 512,  # A processor with narrower vectors uses those.
        # Without this, a variable that the backward pass reads is copied before each update.
        "xla_cpu_copy_insertion_use_region_analysis": True,
    }
    if jax.__version_info__ < (0, 11):
        # This pass drops optimization barriers before fusion, which then repeats the work behind them.
        chosen["xla_disable_hlo_passes"] = "cse_barrier_expander"
    return chosen
