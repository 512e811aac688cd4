"""The older spellings of an estimator's modes and settings."""

from __future__ import annotations

from typing import Any

from graphkit.graph.errors import UnsupportedError
from graphkit.v1.api import export
from graphkit.v1.estimator import run_config


@export("contrib.learn.ModeKeys")
class ModeKeys:
    """The older names of an estimator's modes, with `INFER` for prediction."""

    TRAIN = "train"
    EVAL = "eval"
    INFER = "infer"

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in (cls.TRAIN, cls.EVAL, cls.INFER):
            raise ValueError(f"A mode is train, eval or infer, not {key!r}")


@export("contrib.learn.RunConfig")
class RunConfig(run_config.RunConfig):
    """`num_cores`, `log_device_placement` and `gpu_memory_fraction` are hints that change no result."""

    def __init__(
        self,
        master: Any = None,
        num_cores: Any = 0,
        log_device_placement: bool = False,
        gpu_memory_fraction: Any = 1,
        tf_random_seed: Any = None,
        save_summary_steps: Any = 100,
        save_checkpoints_secs: Any = 0,
        save_checkpoints_steps: Any = None,
        keep_checkpoint_max: Any = 5,
        keep_checkpoint_every_n_hours: Any = 10000,
        log_step_count_steps: Any = 100,
        protocol: Any = None,
        evaluation_master: str = "",
        model_dir: Any = None,
        session_config: Any = None,
        session_creation_timeout_secs: Any = 7200,
    ) -> None:
        if master or evaluation_master:
            raise UnsupportedError(
                f"graphkit runs in this process, and cannot use {master or evaluation_master!r}"
            )
        if save_checkpoints_secs == 0:
            save_checkpoints_secs = 600 if save_checkpoints_steps is None else None
        super().__init__(
            model_dir,
            tf_random_seed,
            save_summary_steps,
            save_checkpoints_steps,
            save_checkpoints_secs,
            session_config,
            keep_checkpoint_max,
            keep_checkpoint_every_n_hours,
            log_step_count_steps,
            protocol=protocol,
            session_creation_timeout_secs=session_creation_timeout_secs,
        )
