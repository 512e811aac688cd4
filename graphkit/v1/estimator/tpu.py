"""TPUEstimator with `use_tpu=False`, which is how programs such as BERT's run on other hardware."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable
from typing import Any

from graphkit.graph.errors import UnsupportedError
from graphkit.v1.api import export
from graphkit.v1.estimator import run_config
from graphkit.v1.estimator.estimator import Estimator
from graphkit.v1.estimator.spec import EstimatorSpec, ModeKeys
from graphkit.v1.monitoring.protocol import SessionRunArgs, SessionRunHook


@export("estimator.tpu.InputPipelineConfig")
class InputPipelineConfig(enum.IntEnum):
    PER_SHARD_V1 = 1
    PER_HOST_V1 = 2
    PER_HOST_V2 = 3
    BROADCAST = 4
    SLICED = 5


@export("estimator.tpu.TPUConfig")
@dataclasses.dataclass
class TPUConfig:
    """Settings that only a TPU reads."""

    iterations_per_loop: int = 2
    num_shards: int | None = None
    num_cores_per_replica: int | None = None
    per_host_input_for_training: Any = True
    tpu_job_name: str | None = None
    initial_infeed_sleep_secs: float | None = None
    input_partition_dims: Any = None
    eval_training_input_configuration: Any = InputPipelineConfig.PER_HOST_V1
    experimental_host_call_every_n_steps: int = 1


@export("estimator.tpu.RunConfig")
class RunConfig(run_config.RunConfig):
    def __init__(
        self,
        tpu_config: TPUConfig | None = None,
        evaluation_master: str | None = None,
        master: str | None = None,
        cluster: Any = None,
        **kwargs: Any,
    ) -> None:
        if master or evaluation_master or cluster:
            raise UnsupportedError("graphkit cannot connect to a TPU: leave out master and cluster")
        super().__init__(**kwargs)
        self.tpu_config, self.cluster = tpu_config or TPUConfig(), None


def _call(function: Callable[..., Any], tensors: Any) -> Any:
    return function(**tensors) if isinstance(tensors, dict) else function(*tensors)


class _AlsoRun(SessionRunHook):
    def __init__(self, fetches: Any) -> None:
        self._fetches = fetches

    def before_run(self, run_context: Any) -> SessionRunArgs:
        return SessionRunArgs(self._fetches)


@export("estimator.tpu.TPUEstimatorSpec", "python.estimator.model_fn._TPUEstimatorSpec")
@dataclasses.dataclass
class TPUEstimatorSpec:
    """What the `model_fn` of a `TPUEstimator` returns.

    `eval_metrics` and `host_call` are each a function and its arguments.
    """

    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metrics: Any = None
    export_outputs: Any = None
    scaffold_fn: Any = None
    host_call: Any = None
    training_hooks: Any = None
    evaluation_hooks: Any = None
    prediction_hooks: Any = None

    _replace = dataclasses.replace

    def as_estimator_spec(self) -> EstimatorSpec:
        own = [_AlsoRun(_call(*self.host_call))] if self.host_call else []
        return EstimatorSpec(
            self.mode,
            self.predictions,
            self.loss,
            self.train_op,
            self.eval_metrics and _call(*self.eval_metrics),
            self.export_outputs,
            training_hooks=[*(self.training_hooks or ()), *own],
            scaffold=self.scaffold_fn and self.scaffold_fn(),
            evaluation_hooks=[*(self.evaluation_hooks or ()), *own],
            prediction_hooks=[*(self.prediction_hooks or ()), *own],
        )


@export("estimator.tpu.TPUEstimator")
class TPUEstimator(Estimator):
    """An Estimator that gives each mode's batch size to its functions, as `params["batch_size"]`."""

    def __init__(
        self,
        model_fn: Any = None,
        model_dir: Any = None,
        config: Any = None,
        params: Any = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: Any = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        export_to_cpu: bool = True,
        warm_start_from: Any = None,
        embedding_config_spec: Any = None,
        export_saved_model_api_version: Any = None,
    ) -> None:
        if use_tpu or embedding_config_spec:
            raise UnsupportedError("TPUEstimator runs only with use_tpu=False and no embedding_config_spec")
        super().__init__(model_fn, model_dir, config, params, warm_start_from)
        sizes = (train_batch_size, eval_batch_size, predict_batch_size)
        self._batch_sizes = dict(zip((ModeKeys.TRAIN, ModeKeys.EVAL, ModeKeys.PREDICT), sizes))
        self._export_to_cpu = export_to_cpu

    def _export(self, *arguments: Any) -> bytes:
        if not self._export_to_cpu:
            raise UnsupportedError("graphkit writes no graph for TPUs, so an export needs export_to_cpu=True")
        return super()._export(*arguments)

    def _params_for(self, mode: str) -> Any:
        params, size = self.params, self._batch_sizes[mode]
        added = {"use_tpu": False} if size is None else {"use_tpu": False, "batch_size": size}
        (params if isinstance(params, dict) else vars(params)).update(added)
        return params
