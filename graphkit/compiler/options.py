"""The XLA options that each program is compiled with."""

from __future__ import annotations

from typing import Any

import jax


def for_platform(platform: str) -> dict[str, Any]:
    if platform != "cpu":
        return {}
    # Leave xla_cpu_copy_insertion_use_region_analysis off: it gives wrong numbers in nested loops.
    chosen: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}  # Narrower processors use what they have.
    if jax.__version_info__ < (0, 11):
        # This pass drops optimization barriers before fusion, which then repeats the work behind them.
        chosen["xla_disable_hlo_passes"] = "cse_barrier_expander"
    return chosen
