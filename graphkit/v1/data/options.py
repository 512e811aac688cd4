"""`tf.data.Options`. Each option tunes TensorFlow's runtime, so graphkit keeps it and does the same work."""

from __future__ import annotations

from typing import Any

from graphkit.v1.api import export, export_value

AUTOTUNE = export_value("data.experimental.AUTOTUNE", -1)


class _Options:
    _values = ""
    _groups: dict[str, type[_Options]] = {}

    def __init__(self) -> None:
        vars(self).update(dict.fromkeys(self._values.split()))
        vars(self).update({name: group() for name, group in self._groups.items()})

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise AttributeError(f"Cannot set the property {name} on {type(self).__name__}.")
        vars(self)[name] = value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    def merge(self, options: Any) -> Any:
        merged = type(self)()
        for name, ours in vars(self).items():
            theirs = getattr(options, name)
            if name in self._groups:
                ours = ours.merge(theirs)
            elif ours is not None and theirs not in (None, ours):
                raise ValueError(f"Cannot merge incompatible values ({ours} and {theirs}) of option: {name}")
            setattr(merged, name, theirs if ours is None else ours)
        return merged


@export("data.experimental.DistributeOptions")
class DistributeOptions(_Options):
    _values = "auto_shard num_devices"


@export("data.experimental.MapVectorizationOptions")
class MapVectorizationOptions(_Options):
    _values = "enabled use_choose_fastest"


@export("data.experimental.OptimizationOptions")
class OptimizationOptions(_Options):
    _values = (
        "apply_default_optimizations autotune autotune_algorithm autotune_buffers autotune_cpu_budget "
        "filter_fusion filter_with_random_uniform_fusion hoist_random_uniform map_and_batch_fusion "
        "map_and_filter_fusion map_fusion map_parallelization noop_elimination parallel_batch "
        "shuffle_and_repeat_fusion"
    )
    _groups = {"map_vectorization": MapVectorizationOptions}


@export("data.experimental.StatsOptions")
class StatsOptions(_Options):
    _values = "aggregator prefix counter_prefix latency_all_edges"


@export("data.experimental.ThreadingOptions")
class ThreadingOptions(_Options):
    _values = "max_intra_op_parallelism private_threadpool_size"


@export("data.Options")
class Options(_Options):
    _values = "experimental_deterministic experimental_slack experimental_stateful_whitelist"
    _groups = {
        "experimental_distribute": DistributeOptions,
        "experimental_optimization": OptimizationOptions,
        "experimental_stats": StatsOptions,
        "experimental_threading": ThreadingOptions,
    }
