"""The part of `tf.keras.Model` that knows its inputs and its settings, and makes its steps from those."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.v1.keras.backend.running import Function
from graphkit.v1.keras.backend.values import is_placeholder, placeholder
from graphkit.v1.keras.engine import arrays, called_steps
from graphkit.v1.keras.engine.network import Network
from graphkit.v1.keras.engine.objective import Objective
from graphkit.v1.keras.optimizers import standard as optimizers
from graphkit.v1.keras.optimizers.base import Optimizer
from graphkit.v1.keras.optimizers.loss_scaling import LossScaleOptimizer
from graphkit.v1.layers import backend, config, nodes
from graphkit.v1.monitoring import strategies
from graphkit.v1.tensors import modes
from graphkit.v1.tensors.graphs import is_tensor


def _placeholder_for(name: str, sample: Any) -> Any:
    if is_tensor(sample) and not backend.has_value(sample):
        return sample
    array = arrays.as_array(sample)
    dtype = dtypes.string if array.dtype.kind in "OSU" else dtypes.as_dtype(array.dtype)
    shape = (None, *(array.shape[1:] or [1]))
    return placeholder(shape, dtype=config.floatx() if dtype.is_floating else dtype, name=name)


def _join_strategy(strategy: strategies.Strategy) -> None:
    """A batch is shared among the replicas, which is what the data-parallel path does by itself."""
    if strategy.num_replicas_in_sync > 1:
        if not strategy._batches_are_global:
            raise UnsupportedError("For Keras, use tf.distribute.MirroredStrategy in place of contrib's")
        backend.get_session().context.follow_settings()


class Compiled(Network):
    _untracked = Network._untracked | {"_feed_inputs", "_feed_input_names"}

    optimizer: Any = None
    total_loss: Any = None
    history: Any = None
    stop_training = False
    predict_function: Any = None
    _has_settings = False  # Whether `compile` was called. The objective may still wait for inputs.
    _target_tensors: Any = None
    _objective: Any = None
    _restoration: Any = None  # What `load_weights` still has to set, once there are variables for it.
    _warned_of_nan = False
    _run_eagerly: bool | None = None
    _traces_steps = False
    _compile_options: dict[str, Any] = {}
    _feed_inputs: list[Any] = []
    _feed_input_names: list[str] = []

    # Inputs

    def _connect(self, inputs: Any, outputs: Any) -> None:
        super()._connect(inputs, outputs)
        self._note_feeds([x._keras_history.layer.is_placeholder for x in self.inputs])

    def _note_feeds(self, fed: list[bool]) -> None:
        self._feed_inputs = [x for x, is_fed in zip(self.inputs, fed) if is_fed]
        self._feed_input_names = [name for name, is_fed in zip(self.input_names, fed) if is_fed]
        self.predict_function = self._objective = None

    def _set_inputs(self, inputs: Any, outputs: Any = None, training: Any = None) -> None:
        """Call a model that is not functional on placeholders like some data, or on the given tensors."""
        if inputs is None:
            raise ValueError(f"Model {self.name} does not know its inputs yet, so it needs `x`.")
        if isinstance(inputs, Mapping):
            names = sorted(inputs)
            tensors: Any = {name: _placeholder_for(name, inputs[name]) for name in names}
        else:
            is_single = self._takes_one_input(inputs)
            names = [f"input_{number + 1}" for number in range(1 if is_single else len(inputs))]
            tensors = list(map(_placeholder_for, names, [inputs] if is_single else inputs))
            tensors = tensors[0] if is_single else tensors
        if outputs is None:
            self._required_arguments()
            flag = backend.symbolic_learning_phase() if training is None else training
            try:
                outputs = self(tensors, **({"training": flag} if self._call_takes("training") else {}))
            except NotImplementedError:
                if not self.dynamic:
                    raise
                outputs = self._outputs_like(tensors, inputs)
        self._nested_inputs, self._nested_outputs = tensors, outputs
        self.inputs, self.outputs = nest.flatten(tensors), nest.flatten(outputs)
        self.input_names = names
        self.output_names = [f"output_{number + 1}" for number in range(len(self.outputs))]
        self._note_feeds([is_placeholder(x) for x in self.inputs])
        if self._has_settings:
            self._finish_compiling()

    def _outputs_like(self, tensors: Any, data: Any) -> Any:
        """Placeholders for what a dynamic model gives, which only a call on values can show."""
        values = nest.flatten_up_to(tensors, data, check_types=False)
        rows = [arrays.first_rows(value, x.shape.rank) for x, value in zip(nest.flatten(tensors), values)]
        sample = nest.pack_sequence_as(
            tensors, list(map(called_steps.eager_like, nest.flatten(tensors), rows))
        )
        return nest.map_structure(
            lambda y: placeholder(ndim=0, shape=[None, *y.shape[1:]][: y.shape.rank], dtype=y.dtype),
            self(sample, training=False),
        )

    def _takes_one_input(self, data: Any) -> bool:
        return arrays.is_single(data)

    def _home_graph(self) -> Graph:
        return backend.symbolic_graph_of(self.outputs or [])

    def _resume_restoring(self) -> None:
        if self._restoration is not None:
            self._restoration.resume()

    # Compiling

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        metrics: Any = None,
        loss_weights: Any = None,
        sample_weight_mode: Any = None,
        weighted_metrics: Any = None,
        target_tensors: Any = None,
        distribute: Any = None,
        **kwargs: Any,
    ) -> None:
        """Chooses the optimizer, losses and metrics for `fit` and `evaluate`.

        Compile again after changing a layer's `trainable`.
        """
        may_call = kwargs.pop("experimental_run_tf_function", True)
        self.run_eagerly = kwargs.pop("run_eagerly", None)
        _join_strategy(distribute or strategies.get_strategy())
        with self._home_graph().as_default():
            self.optimizer = self._optimizer_for(optimizer)
        # These bypass tracking, or the variables and metrics in them would count as the model's weights.
        vars(self).update(
            loss=loss or {},
            loss_weights=loss_weights,
            sample_weight_mode=sample_weight_mode,
            _compile_metrics=metrics or [],
            _compile_weighted_metrics=weighted_metrics,
            _compile_options=kwargs,
            _target_tensors=target_tensors,
            _has_settings=True,
            _traces_steps=may_call
            and self._home_graph().eager is not None
            and isinstance(self.optimizer, Optimizer)
            and not (sample_weight_mode or target_tensors is not None or kwargs),
        )
        self.predict_function = self._objective = None
        if self.inputs:
            self._finish_compiling()

    def _optimizer_for(self, identifier: Any) -> Any:
        optimizer, scale = optimizers.get(identifier), self._policy and self._policy.loss_scale
        is_scaled = isinstance(optimizer, LossScaleOptimizer)
        return LossScaleOptimizer(optimizer, scale) if scale and not is_scaled else optimizer

    def _finish_compiling(self) -> None:
        with self._home_graph().as_default():
            if not self._calls_anew:
                self._objective = Objective(self, self._target_tensors, self._compile_options)
            elif self._target_tensors is not None or self._compile_options:
                raise ValueError("A model that runs eagerly takes no target_tensors or session arguments.")
            else:
                self._objective = called_steps.CalledObjective(self)
        self.total_loss = self._objective.unweighted.total_loss
        self._targets = [endpoint.target for endpoint in self._objective.endpoints]
        self.loss_functions = [endpoint.loss for endpoint in self._objective.endpoints]
        self._resume_restoring()

    def _require_compiled(self) -> Objective:
        if not self._has_settings:
            raise RuntimeError(
                "Compile the model before training or testing it: `model.compile(optimizer, loss)`."
            )
        if self._objective is None and self.inputs:  # Its layers have changed since.
            self._finish_compiling()
        return self._objective

    @property
    def _is_compiled(self) -> bool:
        return self._objective is not None

    @property
    def run_eagerly(self) -> bool:
        if self._run_eagerly is not None:
            return self._run_eagerly
        return self._home_graph().eager is not None and (modes.functions_run_eagerly or self.dynamic)

    @run_eagerly.setter
    def run_eagerly(self, value: Any) -> None:
        if value and get_default_graph().eager is None:
            raise ValueError(f"run_eagerly=True needs tf.enable_eager_execution() (at {user_line()})")
        if value is not None and not value and self.dynamic:
            raise ValueError(f"A model with dynamic layers can only run eagerly (at {user_line()})")
        before, self._run_eagerly = self._calls_anew, None if value is None else bool(value)
        if self._calls_anew != before:
            self.predict_function = self._objective = None

    @property
    def _calls_anew(self) -> bool:
        """Whether steps call the model. Otherwise they run the nodes that it made on its inputs.

        The choice is TensorFlow's. It shows in the loops too, and in a loss that uses Keras tensors.
        """
        is_fed = len(self._feed_inputs) == len(self.inputs or ())
        return (self._traces_steps and is_fed) or self.run_eagerly

    @property
    def metrics(self) -> list[Any]:
        return list(self._objective.metrics) if self._objective else super().metrics

    @property
    def metrics_names(self) -> list[str]:
        return self._objective.names if self._objective else ["loss"]

    def reset_metrics(self) -> None:
        if self._objective:
            metrics = self._objective.loss_metrics + self._objective.metrics
        else:
            metrics = [metric for layer in self._all_layers() for metric in layer._running_metrics.values()]
        for metric in metrics:
            metric.reset_states()

    # The functions that steps run

    @property
    def train_function(self) -> Function | None:
        return self._objective.unweighted.steps.get("train") if self._objective else None

    @property
    def test_function(self) -> Function | None:
        return self._objective.unweighted.steps.get("test") if self._objective else None

    def _make_train_function(self) -> Function:
        return self._require_compiled().train_function()

    def _make_test_function(self) -> Function:
        return self._require_compiled().step("test")

    def _make_predict_function(self) -> Function:
        if self.predict_function is None and self._calls_anew:
            self.predict_function = called_steps.predict_step(self)
        elif self.predict_function is None:
            updates, options = self._own_state_updates(), self._compile_options
            self.predict_function = Function(
                self._feed_inputs, self.outputs, updates, "predict_function", **options
            )
        return self.predict_function

    def _own_state_updates(self) -> list[Any]:
        """The `state_updates` that come of this model's inputs, not of other calls of its layers."""
        return [
            op for op in self.state_updates if op._unconditional_update or nodes.depends_on(op, self.inputs)
        ]
