"""Several processes that run one script in step, through `jax.distributed`.

Every process builds the same graph and makes the same runs. Whatever could differ between them, such
as a clock or a signal, goes through `anyone` or a `Poll`; whatever writes a file, through `on_leader`.
"""

from __future__ import annotations

import glob
import ipaddress
import os
import random
import re
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import errors
from graphkit.ops import philox
from graphkit.runtime import gpus, imports
from graphkit.runtime.process import set_jax_default

HEARTBEAT_SECONDS = 30
_MOST_UNASKED = 20  # Bounds the delay when quick steps are followed by slow ones.
size = 1
index = 0


class JointExit(SystemExit):
    """An exit that all processes have agreed on."""


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Connect to the other processes. With no arguments, JAX finds the cluster (Slurm, Open MPI ...)."""
    global size, index
    set_jax_default("jax_cpu_collectives_implementation", "gloo")
    set_jax_default("jax_enable_preemption_service", False)  # It would take SIGTERM for itself.
    # A collective waits for ever if one process found its program in the cache and another compiled it.
    imports.configure("jax_enable_compilation_cache", False)
    import jax

    gpus.prepare()
    jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        local_device_ids=None if coordinator else own_gpus(),
        cluster_detection_method="deactivate" if coordinator else None,
        coordinator_bind_address=coordinator if coordinator and _is_loopback(coordinator) else None,
        heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
    )
    size, index = jax.process_count(), jax.process_index()
    _require_one_hash_seed()
    # With one seed, unseeded shuffles agree, so the processes' shares of a batch do not overlap.
    seed = int(from_leader(np.frombuffer(os.urandom(4), np.uint32))[0])
    np.random.seed(seed)
    random.seed(seed)
    philox.share_entropy(seed)


def _require_one_hash_seed() -> None:
    if len(np.unique(_of_all([hash("graphkit") >> 33]))) > 1:
        seed = "ignored" if sys.flags.ignore_environment else os.environ.get("PYTHONHASHSEED")
        raise JointExit(
            "graphkit: the processes hash strings differently, so they would disagree on the order of sets. "
            f"Give all one number as PYTHONHASHSEED, or none, without Python's -E or -I. Here it is {seed}."
        )


def own_gpus() -> list[int] | None:
    """Which of the visible GPUs this task of Slurm or Open MPI takes. None leaves the choice to JAX."""
    listed, place = os.environ.get("CUDA_VISIBLE_DEVICES"), _place_on_host()
    if listed is None:
        visible = len(glob.glob("/dev/nvidia[0-9]*"))
    else:
        visible = len([name for name in listed.split(",") if name.strip() not in ("", "-1", "NoDevFiles")])
    if not visible or place is None or os.environ.get("JAX_LOCAL_DEVICE_IDS"):
        return None
    rank, tasks = place
    if visible < tasks or _sees_only_its_own(visible):
        return list(range(visible))
    share, spare = divmod(visible, tasks)
    if spare and not rank:
        errors.warn(f"{tasks} tasks cannot share this host's {visible} GPUs evenly, so {spare} stay idle.")
    return list(range(rank * share, (rank + 1) * share))


def _place_on_host() -> tuple[int, int] | None:
    """This task's number on its host, and how many tasks are there."""
    known = os.environ
    if "OMPI_COMM_WORLD_LOCAL_RANK" in known:  # First, as mpirun may run inside a job of Slurm.
        return int(known["OMPI_COMM_WORLD_LOCAL_RANK"]), int(known["OMPI_COMM_WORLD_LOCAL_SIZE"])
    if {"SLURM_LOCALID", "SLURM_NODEID", "SLURM_STEP_TASKS_PER_NODE"} <= known.keys():
        runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", known["SLURM_STEP_TASKS_PER_NODE"])  # Such as 4(x2),3.
        counts = [int(count) for count, hosts in runs for _ in range(int(hosts or 1))]
        return int(known["SLURM_LOCALID"]), counts[int(known["SLURM_NODEID"])]
    return None


def _sees_only_its_own(visible: int) -> bool:
    """Whether Slurm has bound the task to some of the host's GPUs."""
    each = os.environ.get("SLURM_GPUS_PER_TASK", "").rpartition(":")[2]  # It may name a model: a100:2.
    return each == str(visible) or visible < int(os.environ.get("SLURM_GPUS_ON_NODE") or 0)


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


def _of_all(numbers: list[int]) -> np.ndarray:
    """A row of 32-bit integers from each process. It waits for all of them."""
    from jax.experimental import multihost_utils

    return multihost_utils.process_allgather(np.array(numbers, np.int32))


def anyone(flag: bool) -> bool:
    """Whether a flag is set in any process. All of them must ask at the same point."""
    return flag if size == 1 else bool(_of_all([flag]).any())


class Poll:
    """`anyone` for a question that comes at every step, and whose yes may be about `seconds` late.

    Most calls say no without asking. How many is worked out from times that all processes have seen.
    """

    def __init__(self, seconds: float = 1.0) -> None:
        self._seconds = seconds
        self.restart()

    def restart(self) -> None:
        """For when the steps may change their pace. All processes must do so at the same point."""
        self._calls, self._interval, self._asked_at = 0, 1, time.monotonic()

    def anyone(self, flag: bool) -> bool:
        if size == 1:
            return flag
        self._calls += 1
        if self._calls < self._interval:
            return False
        now = time.monotonic()
        found, milliseconds = _of_all([flag, int(1000 * min(now - self._asked_at, 3600))]).max(0).tolist()
        fitting = int(self._calls * 1000 * self._seconds / max(milliseconds, 1))
        self._interval = 1 if found else max(1, min(fitting, 2 * self._calls, _MOST_UNASKED))
        self._calls, self._asked_at = 0, now
        return bool(found)


def all_finish() -> bool:
    """Waits, however long, until the others have finished too. False if one of them has died.

    JAX's own wait at exit aborts after five minutes, whatever `shutdown_timeout_seconds` says.
    """
    import jax
    from jax.experimental import multihost_utils

    devices = jax.devices()
    try:
        with multihost_utils.live_devices(devices) as alive:
            return len(alive) == len(devices)
    except (RuntimeError, multihost_utils.ProcessFailureError):
        return False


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
