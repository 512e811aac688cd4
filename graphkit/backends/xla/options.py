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
# Leave WHILE out: in a CUDA graph, a loop whose end depends on data takes turns too many (JAX 0.11.2).
_IN_CUDA_GRAPHS = "FUSION,CUBLAS,CUBLASLT,CUDNN,CONVOLUTION,CUSTOM_CALL,DYNAMIC_SLICE_FUSION"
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


def for_capture() -> Options:
    """What makes a step without loops or branches one CUDA graph, in which independent kernels overlap."""
    return _unless_set(
        {
            "xla_gpu_enable_command_buffer": _IN_CUDA_GRAPHS,
            "xla_gpu_graph_min_graph_size": 1,
            "xla_gpu_command_buffer_scheduling_mode": "CONCURRENT",
        }
    )


def _for_gpu(jaxpr: Any, tunes_products: bool) -> Options:
    values = (value for eqn in _equations(jaxpr) for value in (*eqn.invars, *eqn.outvars)) if jaxpr else ()
    return {
        # TensorFlow flushes the denormal numbers of float32. It keeps those of float16, which this would not.
        "xla_gpu_ftz": not any(getattr(value.aval, "dtype", None) == "float16" for value in values),
        "xla_gpu_enable_triton_gemm": tunes_products,  # Otherwise they go to cuBLAS, which needs no compile.
    }


def for_platform(platform: str, jaxpr: Any = None, tunes_products: bool = True) -> Options:
    # Otherwise a cast to 16 bits and back may be dropped.
    chosen: Options = {"xla_allow_excess_precision": False}
    if platform in GPUS:
        return chosen | _unless_set(_for_gpu(jaxpr, tunes_products))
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
