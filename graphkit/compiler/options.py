"""The XLA options that each program is compiled with."""

from __future__ import annotations

from typing import Any

import jax

# What goes to the YNNPACK library. Convolutions do not, because Eigen's are up to three times as fast.
_LIBRARY_OPS = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"
_SMALL = 1 << 16


def is_small(jaxpr: Any) -> bool:
    """Whether every array of a program fits in a core's own cache."""
    return all(getattr(out.aval, "size", 0) <= _SMALL for eqn in jaxpr.eqns for out in eqn.outvars)


def for_platform(platform: str, small: bool = False) -> dict[str, Any]:
    if platform != "cpu":
        return {}
    # Leave xla_cpu_copy_insertion_use_region_analysis off: it gives wrong numbers in nested loops.
    chosen: dict[str, Any] = {
        "xla_cpu_prefer_vector_width": 512,  # A processor with narrower vectors uses those.
        "xla_cpu_experimental_ynn_fusion_type": _LIBRARY_OPS,
    }
    if jax.__version_info__ < (0, 11):
        # This pass drops optimization barriers before fusion, which then repeats the work behind them.
        chosen["xla_disable_hlo_passes"] = "cse_barrier_expander"
        if small:  # These releases share out small loops among threads, which costs more than it saves.
            chosen["xla_disable_hlo_passes"] += ",cpu-parallel-task-assigner"
    return chosen
