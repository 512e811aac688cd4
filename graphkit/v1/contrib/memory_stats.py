"""How much memory the default device has and uses. For a CPU, that is the memory of this process."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.runtime import gpus
from graphkit.v1.api import export
from graphkit.v1.tensors.host import py_func


def _statistic(name: str, device_key: str, of_process: Callable[[], int]) -> Tensor:
    def read() -> np.int64:
        found = gpus.local()
        return np.int64(found[0].memory_stats()[device_key] if found else of_process())

    value = py_func(read, [], dtypes.int64, name=name)
    value.set_shape([])
    return value


def _peak_bytes() -> int:
    import resource  # Windows lacks it.

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _installed_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@export("contrib.memory_stats.MaxBytesInUse")
def MaxBytesInUse() -> Tensor:
    return _statistic("MaxBytesInUse", "peak_bytes_in_use", _peak_bytes)


@export("contrib.memory_stats.BytesLimit")
def BytesLimit() -> Tensor:
    return _statistic("BytesLimit", "bytes_limit", _installed_bytes)
