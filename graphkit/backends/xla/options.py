"""The XLA options that each program is compiled with."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import jax

from graphkit.backends.xla.registry import GPUS

Options = dict[str, str | int | bool]

# What goes to the YNNPACK library. Convolutions do not, because Eigen's are up to three times as fast.
_LIBRARY_OPS = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"
_IN_CUDA_GRAPHS = (
    "FUSION,CUBLAS,CUBLASLT,CUDNN,CONVOLUTION,CUSTOM_CALL,DYNAMIC_SLICE_FUSION,CONDITIONAL,WHILE"
)
_SMALL = 1 << 16  # Elements, which fit in a core's own cache.


def _equations(jaxpr: Any) -> Iterator[Any]:
    """Those of a program, and of the programs inside it."""
    for eqn in jaxpr.eqns:
        yield eqn
        yield from _inside(eqn)


def _inside(eqn: Any) -> Iterator[Any]:
    for param in eqn.params.values():
        for item in param if isinstance(param, tuple) else [param]:
            if hasattr(item, "eqns"):
                yield from _equations(item)


def has_control_flow(jaxpr: Any) -> bool:
    return any(eqn.primitive.name in ("while", "scan", "cond") for eqn in _equations(jaxpr))


def _unwanted_passes(jaxpr: Any) -> Iterator[str]:
    """For JAX 0.10."""
    yield "cse_barrier_expander"  # It drops barriers before fusion, which then repeats the work behind them.
    if jaxpr is None:
        return
    loops = [eqn for eqn in _equations(jaxpr) if eqn.primitive.name in ("while", "scan")]
    if any(eqn.primitive.name == "optimization_barrier" for loop in loops for eqn in _inside(loop)):
        yield "small-while-loop-hoisting"  # It hands a loop to an emitter that knows no barriers.
    if all(getattr(out.aval, "size", 0) <= _SMALL for eqn in jaxpr.eqns for out in eqn.outvars):
        yield "cpu-parallel-task-assigner"  # Sharing out such small loops costs more than it saves.


def _unless_set(chosen: Options) -> Options:
    return {name: x for name, x in chosen.items() if f"--{name}" not in os.environ.get("XLA_FLAGS", "")}


def for_capture(has_control_flow: bool) -> Options:
    """What makes a whole step one CUDA graph, in which a loop tests its own condition."""
    chosen: Options = {"xla_gpu_enable_command_buffer": _IN_CUDA_GRAPHS, "xla_gpu_graph_min_graph_size": 1}
    if not has_control_flow:  # Independent kernels overlap. A loop would then take a turn too many.
        chosen["xla_gpu_command_buffer_scheduling_mode"] = "CONCURRENT"
    return _unless_set(chosen)


def for_platform(platform: str, jaxpr: Any = None, tunes_products: bool = True) -> Options:
    # Otherwise a cast to 16 bits and back may be dropped.
    chosen: Options = {"xla_allow_excess_precision": False}
    if platform in GPUS:
        # TensorFlow flushes denormal numbers to zero. Without Triton, products go to cuBLAS with no compile.
        return chosen | _unless_set({"xla_gpu_ftz": True, "xla_gpu_enable_triton_gemm": tunes_products})
    if platform != "cpu":
        return chosen
    # Leave xla_cpu_copy_insertion_use_region_analysis off: it gives wrong numbers in nested loops.
    chosen |= {
        "xla_cpu_prefer_vector_width": 512,  # A processor with narrower vectors uses those.
        "xla_cpu_experimental_ynn_fusion_type": _LIBRARY_OPS,
    }
    if jax.__version_info__ < (0, 11):
        chosen["xla_disable_hlo_passes"] = ",".join(_unwanted_passes(jaxpr))
    return chosen
