"""Several processes that run one script in step, through `jax.distributed`.

Every process builds the same graph and makes the same runs. Whatever could differ between them, such
as a clock or a signal, goes through `anyone`; whatever writes a file goes through `on_leader`.
"""

from __future__ import annotations

import ipaddress
import os
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import errors
from graphkit.ops import philox
from graphkit.runtime import imports
from graphkit.runtime.process import set_jax_default

HEARTBEAT_SECONDS = 30
size = 1
index = 0


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Connect to the other processes. With no arguments, JAX finds the cluster (Slurm, Open MPI ...)."""
    global size, index
    set_jax_default("jax_cpu_collectives_implementation", "gloo")
    set_jax_default("jax_enable_preemption_service", False)  # It would take SIGTERM for itself.
    # A collective waits for ever if one process found its program in the cache and another compiled it.
    imports.configure("jax_enable_compilation_cache", False)
    import jax

    jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        cluster_detection_method="deactivate" if coordinator else None,
        coordinator_bind_address=coordinator if coordinator and _is_loopback(coordinator) else None,
        heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
    )
    size, index = jax.process_count(), jax.process_index()
    # With one seed, unseeded shuffles agree, so the processes' shares of a batch do not overlap.
    seed = int(from_leader(np.frombuffer(os.urandom(4), np.uint32))[0])
    np.random.seed(seed)
    random.seed(seed)
    philox.share_entropy(seed)


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def from_leader(array: np.ndarray) -> np.ndarray:
    """Process 0's value of an array."""
    if size == 1:
        return array
    import jax
    from jax.experimental import multihost_utils

    with jax.enable_x64(True):
        return np.asarray(multihost_utils.broadcast_one_to_all(array), array.dtype)


def anyone(flag: bool) -> bool:
    """Whether a flag is set in any process. All of them must ask at the same point."""
    if size == 1:
        return flag
    from jax.experimental import multihost_utils

    return bool(multihost_utils.process_allgather(np.int32(flag)).any())


def on_leader(action: Callable[[], Any]) -> None:
    """Run an action in process 0 while the others wait. If it fails, all of them fail."""
    try:
        if index == 0:
            action()
    except BaseException:
        anyone(True)
        raise
    if anyone(False):
        raise errors.AbortedError.of("Process 0 failed; its output gives the cause.")
