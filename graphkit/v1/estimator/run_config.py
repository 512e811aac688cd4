"""RunConfig: where an Estimator keeps its files, and how often it writes them."""

from __future__ import annotations

import copy
import json
import os
from typing import Any, Self

from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.v1.api import export
from graphkit.v1.monitoring.clusters import INSTEAD, ClusterSpec
from graphkit.v1.monitoring.strategies import Strategy

_UNSET: Any = object()
_INTERVALS = ("save_checkpoints_steps", "save_checkpoints_secs")
_COUNTS = (*_INTERVALS, "save_summary_steps", "keep_checkpoint_max", "keep_checkpoint_every_n_hours")
_STRATEGIES = ("train_distribute", "eval_distribute")


@export("estimator.RunConfig")
class RunConfig:
    """The settings of one process that is its own chief."""

    master = evaluation_master = ""
    is_chief = True
    task_type = "worker"
    task_id = global_id_in_cluster = num_ps_replicas = 0
    num_worker_replicas = 1
    service = None
    cluster_spec = ClusterSpec({})

    model_dir: Any
    tf_random_seed: int | None
    save_summary_steps: int | None
    save_checkpoints_steps: int | None
    save_checkpoints_secs: float | None
    session_config: Any
    keep_checkpoint_max: int | None
    keep_checkpoint_every_n_hours: float
    log_step_count_steps: int | None
    device_fn: Any
    train_distribute: Strategy | None
    eval_distribute: Strategy | None

    def __init__(
        self,
        model_dir: Any = None,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = _UNSET,
        save_checkpoints_secs: float | None = _UNSET,
        session_config: Any = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        train_distribute: Any = None,
        device_fn: Any = None,
        protocol: str | None = None,
        eval_distribute: Any = None,
        experimental_distribute: Any = None,
        experimental_max_worker_delay_secs: float | None = None,
        session_creation_timeout_secs: float = 7200,
    ) -> None:
        settings = {
            key: None if value is _UNSET else value for key, value in locals().items() if key != "self"
        }
        if save_checkpoints_steps is _UNSET and save_checkpoints_secs is _UNSET:
            settings["save_checkpoints_secs"] = 600
        environment = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if sum(map(len, environment.get("cluster", {}).values())) > 1:
            raise UnsupportedError(f"TF_CONFIG describes a cluster, which graphkit cannot join. {INSTEAD}")
        self._set({**settings, "model_dir": environment.get("model_dir") if model_dir is None else model_dir})

    def _set(self, settings: dict[str, Any]) -> None:
        if all(settings.get(key) is not None for key in _INTERVALS):
            raise ValueError(
                f"Give save_checkpoints_steps or save_checkpoints_secs, not both (at {user_line()})"
            )
        if settings.get("experimental_distribute") is not None:
            raise UnsupportedError(f"experimental_distribute describes a cluster. {INSTEAD}")
        for key, value in settings.items():
            if value is not None and key in _STRATEGIES and not isinstance(value, Strategy):
                raise UnsupportedError(f"{key} must be a strategy for one process, not {value!r}. {INSTEAD}")
            if value is not None and ((key in _COUNTS and value < 0) or (key == "model_dir" and not value)):
                raise ValueError(f"{key} cannot be {value!r} (at {user_line()})")
        if any(settings.get(key) is not None for key in _INTERVALS):
            vars(self).update(dict.fromkeys(_INTERVALS))
        vars(self).update(settings)
        self.model_dir = self.model_dir and os.fsdecode(self.model_dir)

    def replace(self, **kwargs: Any) -> Self:
        """A copy with some settings changed."""
        if unknown := sorted(kwargs.keys() - vars(self).keys()):
            raise ValueError(f"{unknown} cannot be replaced in a RunConfig (at {user_line()})")
        changed = copy.copy(self)
        changed._set(kwargs)
        return changed
