"""Descriptions of clusters. Graphs may name their jobs and tasks, but there are no servers to run them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.formats import protos
from graphkit.graph import devices
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.v1.api import export, export_value

INSTEAD = "To train on several devices or hosts, use `graphkit run --devices`; see docs/devices.md"
_PS_OPS = export_value(
    "python.training.device_setter.STANDARD_PS_OPS", ("Variable", "VariableV2", "VarHandleOp")
)


@export("train.ClusterSpec")
class ClusterSpec:
    """The address of each task of each job in a cluster. graphkit can describe one, but not join it."""

    def __init__(self, cluster: Any) -> None:
        if isinstance(cluster, ClusterSpec):
            cluster = cluster._jobs
        elif hasattr(cluster, "job"):
            cluster = {job.name: dict(job.tasks) for job in cluster.job}
        if not isinstance(cluster, dict) or not all(
            isinstance(t, (list, tuple, dict)) for t in cluster.values()
        ):
            raise TypeError(
                f"A cluster maps job names to lists or dictionaries of addresses (at {user_line()})"
            )
        self._jobs: dict[str, dict[int, str]] = {
            job: dict(tasks if isinstance(tasks, dict) else enumerate(tasks))
            for job, tasks in cluster.items()
        }

    def _tasks(self, job_name: str) -> dict[int, str]:
        if job_name not in self._jobs:
            raise ValueError(f"The cluster has no job {job_name!r}, only {self.jobs} (at {user_line()})")
        return self._jobs[job_name]

    @property
    def jobs(self) -> list[str]:
        return list(self._jobs)

    def num_tasks(self, job_name: str) -> int:
        return len(self._tasks(job_name))

    def task_indices(self, job_name: str) -> list[int]:
        return sorted(self._tasks(job_name))

    def task_address(self, job_name: str, task_index: int) -> str:
        if task_index not in self._tasks(job_name):
            raise ValueError(f"The job {job_name!r} has no task {task_index} (at {user_line()})")
        return self._jobs[job_name][task_index]

    def job_tasks(self, job_name: str) -> list[str | None]:
        tasks = self._tasks(job_name)
        return [tasks.get(i) for i in range(max(tasks, default=-1) + 1)]

    def as_dict(self) -> dict[str, Any]:
        """A job is a list if its tasks are numbered without gaps."""
        listed = {job: self.job_tasks(job) for job in self._jobs}
        return {
            job: tasks if tasks and None not in tasks else dict(self._jobs[job])
            for job, tasks in listed.items()
        }

    def as_cluster_def(self) -> Any:
        return protos.ClusterDef(job=[{"name": job, "tasks": self._jobs[job]} for job in sorted(self._jobs)])

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def __eq__(self, other: object) -> bool:
        return self._jobs == getattr(other, "_jobs", other)

    def __repr__(self) -> str:
        return f"ClusterSpec({dict(sorted(self.as_dict().items()))})"


@export("train.replica_device_setter")
def replica_device_setter(
    ps_tasks: int = 0,
    ps_device: str = "/job:ps",
    worker_device: str = "/job:worker",
    merge_devices: bool = True,
    cluster: Any = None,
    ps_ops: Sequence[str] | None = None,
    ps_strategy: Callable[[Any], int] | None = None,
) -> Callable[[Any], str] | None:
    """A device function that labels variables with parameter servers in turn; None if there are none."""
    server = devices.DeviceSpec.from_string(ps_device or "")
    if cluster is not None:
        ps_tasks = len(ClusterSpec(cluster).as_dict().get(server.job or "", ()))
    if not ps_tasks:
        return None
    turns = itertools.cycle(range(ps_tasks))

    def choose(op: Any) -> str:
        if op.device and not merge_devices:
            return op.device
        if not ps_device or op.type not in (_PS_OPS if ps_ops is None else ps_ops):
            return devices.merged(worker_device or "", op.device)
        chosen = server
        if server.job and devices.DeviceSpec.from_string(op.device).job in (None, server.job):
            chosen = server.replace(task=ps_strategy(op) if ps_strategy else next(turns))
        return devices.merged(chosen.to_string(), op.device)

    return choose


@export("train.Server")
class Server:
    """A task of a parameter-server cluster. graphkit has none, so making one raises `UnsupportedError`."""

    def __init__(
        self,
        server_or_cluster_def: Any = None,
        job_name: str | None = None,
        task_index: int | None = None,
        protocol: str | None = None,
        config: Any = None,
        start: bool = True,
    ) -> None:
        raise UnsupportedError(f"graphkit has no parameter servers, so no tf.train.Server. {INSTEAD}")

    @staticmethod
    def create_local_server(config: Any = None, start: bool = True) -> Server:
        return Server(config=config, start=start)
