"""The Estimator class. Each call builds a new graph; the model's folder holds the state between them."""

from __future__ import annotations

import contextlib
import copy
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import Graph
from graphkit.graph.keys import GraphKeys
from graphkit.runtime import cluster
from graphkit.v1.api import export
from graphkit.v1.estimator import exporting, metrics
from graphkit.v1.estimator.run_config import RunConfig
from graphkit.v1.estimator.spec import EstimatorSpec, ModeKeys, checked
from graphkit.v1.monitoring import evaluation
from graphkit.v1.monitoring import hooks as standard
from graphkit.v1.monitoring.preparation import ChiefSessionCreator, Scaffold
from graphkit.v1.monitoring.protocol import SessionRunHook
from graphkit.v1.monitoring.sessions import MonitoredSession, MonitoredTrainingSession
from graphkit.v1.platform import logging
from graphkit.v1.platform.util.inspection import fn_args
from graphkit.v1.saving import reading
from graphkit.v1.saving.management import latest_checkpoint
from graphkit.v1.saving.saver import Saver
from graphkit.v1.saving.warm_start import warm_start
from graphkit.v1.summary.values import scalar
from graphkit.v1.tensors.control_flow import group
from graphkit.v1.train.global_step import create_global_step, get_global_step

_MODEL_FN_ARGS = {"features", "labels", "mode", "params", "config", "self"}


@export("estimator.WarmStartSettings")
class WarmStartSettings(NamedTuple):
    ckpt_to_initialize_from: Any
    vars_to_warm_start: Any = ".*"
    var_name_to_vocab_info: Any = None
    var_name_to_prev_var_name: Any = None


@export("python.estimator.estimator._verify_model_fn_args")
def verify_model_fn_args(model_fn: Callable[..., Any], params: Any) -> None:
    names = set(fn_args(model_fn)) if callable(model_fn) else set()
    if "features" not in names or names - _MODEL_FN_ARGS or (params is not None and "params" not in names):
        raise ValueError(
            f"A model function takes features, params if the Estimator has any, and perhaps labels, mode "
            f"and config; {model_fn!r} takes {sorted(names)} (at {user_line()})"
        )


def call_with(function: Callable[..., Any], **offered: Any) -> Any:
    """Call a function with those of the arguments that it names."""
    names = fn_args(function)
    return function(**{key: value for key, value in offered.items() if key in names})


def _require_positive(**counts: int | None) -> None:
    for key, count in counts.items():
        if count is not None and count <= 0:
            raise ValueError(f"{key} must be positive, but is {count} (at {user_line()})")


class _IteratorInitializer(SessionRunHook):
    def __init__(self, iterator: Any) -> None:
        self._initializer = iterator.initializer

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._initializer)


def _examples(batch: Any) -> Iterator[Any]:
    if not isinstance(batch, dict):
        return iter(batch)
    sizes = {key: len(value) for key, value in batch.items()}
    if len(set(sizes.values())) > 1:
        raise ValueError(
            f"The predictions differ in batch size: {sizes}. "
            f"Pass yield_single_examples=False (at {user_line()})"
        )
    return (dict(zip(batch, row)) for row in zip(*batch.values()))


def _chosen(predictions: Any, keys: Any) -> Any:
    if not keys:
        return predictions
    chosen = (
        {key: x for key, x in predictions.items() if key in keys} if isinstance(predictions, dict) else {}
    )
    if not chosen:
        raise ValueError(f"None of the predict_keys {keys} is in {predictions} (at {user_line()})")
    return chosen


@export("estimator.Estimator", "compat.v2.estimator.Estimator")
class Estimator:
    """Trains, evaluates and exports the model that `model_fn` builds.

    Each call builds a new graph, and restores the latest checkpoint in `model_dir`.
    """

    def __init__(
        self,
        model_fn: Callable[..., Any],
        model_dir: Any = None,
        config: RunConfig | None = None,
        params: Any = None,
        warm_start_from: Any = None,
    ) -> None:
        verify_model_fn_args(model_fn, params)
        config, model_dir = config or RunConfig(), model_dir and os.fsdecode(model_dir)
        if not isinstance(config, RunConfig):
            raise ValueError(f"config must be a tf.estimator.RunConfig, not {config!r} (at {user_line()})")
        if model_dir and config.model_dir not in (None, model_dir):
            raise ValueError(
                f"model_dir is {model_dir}, but the config has {config.model_dir} (at {user_line()})"
            )
        if not (model_dir := model_dir or config.model_dir):
            if cluster.size > 1:
                raise ValueError(f"Several processes need a model_dir that all can read (at {user_line()})")
            model_dir = tempfile.mkdtemp()
            logging.warning("Using temporary folder as model directory: %s", model_dir)
        if warm_start_from is not None and not isinstance(warm_start_from, WarmStartSettings):
            warm_start_from = WarmStartSettings(exporting.checkpoint_in(os.fsdecode(warm_start_from)))
        self._model_fn, self._model_dir, self._config = (
            model_fn,
            model_dir,
            config.replace(model_dir=model_dir),
        )
        self._params, self._warm_start_settings = copy.deepcopy(params or {}), warm_start_from
        self._session_config = self._config.session_config

    @property
    def model_dir(self) -> str:
        return self._model_dir

    @property
    def config(self) -> RunConfig:
        return copy.copy(self._config)

    @property
    def params(self) -> Any:
        return copy.deepcopy(self._params)

    @property
    def model_fn(self) -> Callable[..., EstimatorSpec]:
        """The model as a function of features, labels, mode and config."""
        return self._call_model_fn

    def eval_dir(self, name: str | None = None) -> str:
        return os.path.join(self._model_dir, f"eval_{name}" if name else "eval")

    def latest_checkpoint(self) -> str | None:
        return latest_checkpoint(self._model_dir)

    def _trained_checkpoint(self) -> str:
        if (path := self.latest_checkpoint()) is None:
            raise ValueError(f"Could not find a trained model in {self._model_dir} (at {user_line()})")
        return path

    def get_variable_names(self) -> list[str]:
        return [name for name, _ in reading.list_variables(self._trained_checkpoint())]

    def get_variable_value(self, name: str) -> Any:
        return reading.load_variable(self._trained_checkpoint(), name)

    # Building

    @contextlib.contextmanager
    def _new_graph(self) -> Iterator[Graph]:
        with Graph().as_default() as graph:
            graph.seed = self._config.tf_random_seed
            self._create_and_assert_global_step(graph)
            yield graph

    def _create_and_assert_global_step(self, graph: Graph) -> Any:
        return create_global_step(graph)

    def _params_for(self, mode: str) -> Any:
        return self.params

    def _call_model_fn(self, features: Any, labels: Any, mode: str, config: RunConfig) -> EstimatorSpec:
        if labels is not None and "labels" not in fn_args(self._model_fn):
            raise ValueError(f"The input function gives labels, but the model takes none (at {user_line()})")
        params = self._params_for(mode)
        spec = call_with(
            self._model_fn, features=features, labels=labels, mode=mode, params=params, config=config
        )
        spec = spec.as_estimator_spec() if hasattr(spec, "as_estimator_spec") else spec
        if not isinstance(spec, EstimatorSpec):
            raise ValueError(
                f"A model function must return an EstimatorSpec, not {spec!r} (at {user_line()})"
            )
        return spec

    def _build(self, input_fn: Callable[..., Any], mode: str) -> tuple[EstimatorSpec, list[SessionRunHook]]:
        """The model over its input, and the hooks that start that input."""
        config = self.config
        strategy = {ModeKeys.TRAIN: config.train_distribute, ModeKeys.EVAL: config.eval_distribute}.get(mode)
        offered = {"mode": mode, "params": self._params_for(mode), "config": config}
        if strategy is None:
            return self._build_over(call_with(input_fn, **offered), mode)
        inputs = strategy.experimental_distribute_datasets_from_function(
            lambda context: call_with(input_fn, **offered, input_context=context)
        )
        with strategy._replicas(is_estimator=True) as replicas:
            spec, hooks = self._build_over(inputs, mode)
        loss = replicas.total(spec.loss)
        is_mean = replicas.count > 1 and (replicas.averages or mode == ModeKeys.EVAL)
        return spec._replace(loss=loss / replicas.count if is_mean else loss), hooks

    def _build_over(self, inputs: Any, mode: str) -> tuple[EstimatorSpec, list[SessionRunHook]]:
        hooks: list[SessionRunHook] = []
        if hasattr(inputs, "make_initializable_iterator"):
            iterator = inputs.make_initializable_iterator()
            inputs, hooks = iterator.get_next(), checked([_IteratorInitializer(iterator)])
        features, labels = (
            inputs if isinstance(inputs, (list, tuple)) and len(inputs) == 2 else (inputs, None)
        )
        if isinstance(features, (list, tuple)) and features is inputs:
            raise ValueError(f"An input function gives features, or features and labels (at {user_line()})")
        return self._call_model_fn(
            features, None if mode == ModeKeys.PREDICT else labels, mode, self.config
        ), hooks

    def _warm_start(self, checkpoint_path: str | None) -> None:
        """Call it once the model is built. A checkpoint of the model's own comes first."""
        if checkpoint_path is None:
            logging.info("There is no checkpoint in %s, so the variables are initialised.", self._model_dir)
            if self._warm_start_settings:
                warm_start(*self._warm_start_settings)

    # Training

    def train(
        self,
        input_fn: Callable[..., Any],
        hooks: Any = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Any = None,
    ) -> Self:
        """Train for `steps` more steps, or up to `max_steps` in all, or until the input ends."""
        _require_positive(steps=steps, max_steps=max_steps)
        hooks, config, latest = checked(hooks), self._config, self.latest_checkpoint()
        if steps or max_steps:
            hooks.append(standard.StopAtStepHook(steps, max_steps))
        if max_steps and latest and reading.load_variable(latest, GraphKeys.GLOBAL_STEP) >= max_steps:
            logging.info("Skipping training, as the checkpoint has reached max_steps.")
            return self
        with self._new_graph() as graph, graph.device(config.device_fn):
            spec, input_hooks = self._build(input_fn, ModeKeys.TRAIN)
            self._warm_start(latest)
            hooks = [*input_hooks, *hooks, *self._watching_hooks(graph, spec), *spec.training_hooks]
            chief_hooks = list(spec.training_chief_hooks)
            listeners = checked(saving_listeners, standard.CheckpointSaverListener)
            chief_hooks[:0] = self._saving_hooks(graph, spec, hooks + chief_hooks, listeners)
            loss = None
            with MonitoredTrainingSession(
                checkpoint_dir=self._model_dir,
                scaffold=spec.scaffold,
                hooks=hooks,
                chief_only_hooks=chief_hooks,
                save_checkpoint_secs=0,
                save_summaries_steps=config.save_summary_steps,
                config=config.session_config,
                log_step_count_steps=config.log_step_count_steps,
            ) as session:
                while not session.should_stop():
                    _, loss = session.run([spec.train_op, spec.loss])
        if loss is None:
            logging.warning("The training made no step. Is the input empty?")
        logging.info("Loss for final step: %s.", loss)
        return self

    def _watching_hooks(self, graph: Graph, spec: EstimatorSpec) -> list[SessionRunHook]:
        if not any(summary.op.name == "loss" for summary in graph.get_collection(GraphKeys.SUMMARIES)):
            scalar("loss", spec.loss)
        hooks: list[SessionRunHook] = [standard.NanTensorHook(spec.loss)]
        if every := self._config.log_step_count_steps:
            hooks.append(standard.LoggingTensorHook({"loss": spec.loss, "step": get_global_step()}, every))
        return hooks

    def _saving_hooks(
        self, graph: Graph, spec: EstimatorSpec, given: list[SessionRunHook], listeners: list[Any]
    ) -> list[SessionRunHook]:
        """The checkpoint hook that the config asks for, unless one is given. Either gets the listeners."""
        config = self._config
        if not (spec.scaffold.saver or graph.get_collection(GraphKeys.SAVERS)):
            saver = Saver(
                max_to_keep=config.keep_checkpoint_max,
                keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
                defer_build=True,
                save_relative_paths=True,
            )
            graph.add_to_collection(GraphKeys.SAVERS, saver)
        for hook in given:
            if isinstance(hook, standard.CheckpointSaverHook):
                hook._listeners += [listener for listener in listeners if listener not in hook._listeners]
                return []
        secs, steps = config.save_checkpoints_secs or None, config.save_checkpoints_steps or None
        if secs or steps:
            return [
                standard.CheckpointSaverHook(
                    self._model_dir, secs, steps, scaffold=spec.scaffold, listeners=listeners
                )
            ]
        if listeners:
            raise ValueError(f"saving_listeners need a config that saves checkpoints (at {user_line()})")
        return []

    # Using the model

    def evaluate(
        self,
        input_fn: Callable[..., Any],
        steps: int | None = None,
        hooks: Any = None,
        checkpoint_path: str | None = None,
        name: str | None = None,
    ) -> dict[str, Any]:
        """A dict of the metrics, the mean of the batches' losses and the global step, for the latest
        checkpoint.

        Without `steps` it reads until the input ends.
        """
        _require_positive(steps=steps)
        hooks, path = checked(hooks), checkpoint_path or self.latest_checkpoint()
        with self._new_graph():
            spec, input_hooks = self._build(input_fn, ModeKeys.EVAL)
            values, updates = metrics.metric_ops(spec)
            values[GraphKeys.GLOBAL_STEP], scaffold = get_global_step(), spec.scaffold
            if scaffold.local_init_op is not None:  # It cannot know the evaluation's own variables.
                evaluation.get_or_create_eval_step()
                both = group(scaffold.local_init_op, Scaffold.default_local_init_op())
                scaffold = Scaffold(local_init_op=both, copy_from_scaffold=scaffold)
            self._warm_start(path)
            hooks = [*input_hooks, *hooks, evaluation.StopAfterNEvalsHook(steps), *spec.evaluation_hooks]
            results = evaluation.evaluate_once(
                path,
                "",
                scaffold,
                group(updates),
                final_ops=values,
                hooks=hooks,
                config=self._config.session_config,
            )
            metrics.write_results(self.eval_dir(name), results)
        logging.info(
            "Evaluation: %s",
            ", ".join(f"{k} = {v!s}" for k, v in results.items() if not isinstance(v, bytes)),
        )
        return results

    def predict(
        self,
        input_fn: Callable[..., Any],
        predict_keys: Any = None,
        hooks: Any = None,
        checkpoint_path: str | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        """Yields the predictions for each example, from the latest checkpoint.

        Nothing runs until the generator is read.
        """
        hooks, path = checked(hooks), checkpoint_path or self.latest_checkpoint()
        with self._new_graph() as graph:
            spec, input_hooks = self._build(input_fn, ModeKeys.PREDICT)
            predictions = _chosen(spec.predictions, predict_keys)
            self._warm_start(path)
            creator = ChiefSessionCreator(spec.scaffold, "", self._config.session_config, None, path)
            session = MonitoredSession(creator, [*input_hooks, *hooks, *spec.prediction_hooks])
        with session:
            while not session.should_stop():
                with graph.as_default():  # Not across a yield, where the caller's code runs.
                    batch = session.run(predictions)
                yield from _examples(batch) if yield_single_examples else [batch]

    def export_saved_model(
        self,
        export_dir_base: Any,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        checkpoint_path: str | None = None,
        experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:
        """Write a SavedModel into a new folder that is named after the time, and give its path."""
        if experimental_mode != ModeKeys.PREDICT:
            raise UnsupportedError(
                f"An Estimator is exported for prediction, not in the mode '{experimental_mode}'"
            )
        return self._export(
            export_dir_base, serving_input_receiver_fn, assets_extra, as_text, checkpoint_path, True
        )

    def _export(
        self,
        base: Any,
        serving_input_receiver_fn: Callable[[], Any],
        extras: Mapping[str, str] | None,
        as_text: bool,
        checkpoint_path: str | None,
        strip_default_attrs: bool,
    ) -> bytes:
        if not callable(serving_input_receiver_fn):
            raise ValueError(f"serving_input_receiver_fn must be a function (at {user_line()})")
        settings = self._warm_start_settings
        if checkpoint_path is None and settings and self.latest_checkpoint() is None:
            checkpoint_path = reading.prefix_of(settings.ckpt_to_initialize_from)
        path = checkpoint_path or self._trained_checkpoint()
        with self._new_graph():
            receiver = serving_input_receiver_fn()
            spec = self._call_model_fn(receiver.features, None, ModeKeys.PREDICT, self.config)
            return exporting.write(base, receiver, spec, path, extras or {}, as_text, strip_default_attrs)

    def export_savedmodel(
        self,
        export_dir_base: Any,
        serving_input_receiver_fn: Callable[[], Any],
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        checkpoint_path: str | None = None,
        strip_default_attrs: bool = False,
    ) -> bytes:
        return self._export(
            export_dir_base,
            serving_input_receiver_fn,
            assets_extra,
            as_text,
            checkpoint_path,
            strip_default_attrs,
        )


@export("estimator.add_metrics", "contrib.estimator.add_metrics")
def add_metrics(estimator: Estimator, metric_fn: Callable[..., dict[str, Any]]) -> Estimator:
    """The same model and folder, also reporting `metric_fn(features, labels, predictions, config)`."""

    def model_fn(features: Any, labels: Any, mode: str, config: RunConfig) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != ModeKeys.EVAL:
            return spec
        more = call_with(
            metric_fn, features=features, labels=labels, predictions=spec.predictions, config=config
        )
        return spec._replace(eval_metric_ops={**spec.eval_metric_ops, **more})

    return Estimator(model_fn, config=estimator.config, warm_start_from=estimator._warm_start_settings)
