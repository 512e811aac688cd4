"""The XLA options that each program is compiled with."""

from __future__ import annotations

from typing import Any

import jax


def for_platform(platform: str) -> dict[str, Any]:
    if platform != "cpu":
        return {}
    # A preference: a processor with narrower vectors uses those.
    chosen: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    if jax.__version_info__ < (0, 11):
        # This pass drops optimization barriers before fusion, which then repeats the work behind them.
        chosen["xla_disable_hlo_passes"] = "cse_barrier_expander"
    return chosen
