"""What `compile` builds: targets, losses and metrics, and the steps that train and test with them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.keras import losses
from graphkit.v1.keras.backend.running import Function
from graphkit.v1.keras.backend.values import is_placeholder, placeholder
from graphkit.v1.keras.metrics import means
from graphkit.v1.keras.metrics.base import Mean, MeanMetricWrapper, Metric
from graphkit.v1.layers import backend, nodes, serialization
from graphkit.v1.layers.config import floatx
from graphkit.v1.nn import weights
from graphkit.v1.platform import logging
from graphkit.v1.tensors import arrays, graphs, indexing, reductions

_BY_TASK = {  # By its name in logs, the binary, sparse and one-hot forms of a shorthand.
    "acc": (means.binary_accuracy, means.sparse_categorical_accuracy, means.categorical_accuracy),
    "ce": (
        losses.binary_crossentropy,
        losses.sparse_categorical_crossentropy,
        losses.categorical_crossentropy,
    ),
}
_SHORTHANDS = {"accuracy": "acc", "acc": "acc", "crossentropy": "ce", "ce": "ce"}


def per_output(value: Any, names: list[str], what: str) -> list[Any]:
    """One item for each output, from a dict by name, a list in order, or a single item for them all."""
    if isinstance(value, Mapping) and "class_name" not in value:
        if unknown := [key for key in value if key not in names]:
            raise ValueError(f"Unknown entries in `{what}`: {unknown}. The model's outputs are {names}.")
        return [value.get(name) for name in names]
    if not isinstance(value, (list, tuple)):
        return [value] * len(names)
    if len(value) != len(names):
        raise ValueError(f"`{what}` needs one entry for each of the outputs {names}, but has {len(value)}.")
    return list(value)


@dataclass(eq=False)
class Endpoint:
    """One output that has a loss."""

    name: str
    output: Tensor
    loss: Any
    loss_weight: Any
    target: Any
    is_temporal: bool
    metrics: list[Metric] = field(default_factory=list)
    weighted_metrics: list[Metric] = field(default_factory=list)
    loss_metric: Any = None

    @property
    def function(self) -> Any:
        """The plain function behind the loss, if there is one."""
        return getattr(self.loss, "fn", None)

    def masked(self, weight: Any) -> Any:
        mask = nodes.mask_of(self.output)
        if mask is None:
            return weight
        mask = arrays.cast(mask, self.output.dtype)
        return mask if weight is None else weights.fitted(arrays.cast(weight, mask.dtype), mask) * mask

    def measured(self) -> dict[Metric, Tensor]:
        """The results of the metrics that take no sample weights."""
        return {m: m(self.target, self.output, sample_weight=self.masked(None)) for m in self.metrics}

    def metric_for(self, identifier: Any, prefix: str) -> tuple[str, Metric]:
        if isinstance(identifier, str) and identifier in _SHORTHANDS:
            name = _SHORTHANDS[identifier]
            binary, sparse, one_hot = _BY_TASK[name]
            if (nodes.static_shape(self.output) or ())[-1:] == (
                1,
            ) or self.function is losses.binary_crossentropy:
                found: Any = binary
            else:
                found = sparse if self.function is losses.sparse_categorical_crossentropy else one_hot
        else:
            found = means.get(identifier)
            name = getattr(found, "name", None) or getattr(found, "__name__", type(found).__name__)
        return prefix + name, found if isinstance(found, Metric) else MeanMetricWrapper(found, prefix + name)


def _as_loss(identifier: Any) -> Any:
    loss = losses.get(identifier)
    if loss is None or isinstance(loss, losses.Loss):
        return loss
    if not hasattr(loss, "__name__") and _takes_weights(loss):
        return loss
    return losses.LossFunctionWrapper(loss, name=getattr(loss, "__name__", None))


def _takes_weights(loss: Any) -> bool:
    return serialization.has_arg(loss, "sample_weight", accept_all=True)


def _metric_lists(given: Any, names: list[str]) -> list[list[Any]]:
    """The metrics of each output. Those given for all outputs are copied, as each needs its own variables."""
    if not given:
        return [[] for _ in names]
    if not isinstance(given, (list, tuple, Mapping)):
        raise TypeError(f"`metrics` must be a list or a dict, got {given!r}")
    if isinstance(given, Mapping) or any(isinstance(item, list) for item in given):
        lists = per_output(given, names, "metrics")
        return [list(item) if isinstance(item, (list, tuple)) else [item] if item else [] for item in lists]
    if len(names) == 1:
        return [list(given)]
    return [[m.from_config(m.get_config()) if isinstance(m, Metric) else m for m in given] for _ in names]


@dataclass
class Weighting:
    """The loss and the metrics' results for one choice of which outputs have sample weights."""

    placeholders: list[Tensor]
    total_loss: Tensor
    results: list[Tensor]
    steps: dict[str, Function] = field(default_factory=dict)
    weighted: tuple[bool, ...] = ()


class Objective:
    """Which weights train, and which updates run, is fixed when this is made."""

    def __init__(self, model: Any, target_tensors: Any, session_kwargs: dict[str, Any]) -> None:
        self._model, self._session_kwargs = model, session_kwargs
        self.optimizer = model.optimizer
        self.trainable_weights = model.trainable_weights
        self._updates = model.get_updates_for(None) + model.get_updates_for(model.inputs)
        self._added_losses = model.get_losses_for(None) + model.get_losses_for(model.inputs)
        self.endpoints = self._endpoints(target_tensors)
        if not (self.endpoints or self._added_losses or model.dynamic):
            raise ValueError("The model cannot be compiled because it has no loss to optimize.")
        self.fed = [endpoint for endpoint in self.endpoints if is_placeholder(endpoint.target)]
        self.loss_metrics: list[Metric] = []
        self.metrics: list[Metric] = []
        self._results: dict[Metric, Tensor] = {}  # Of the metrics that take no sample weights.
        with name_scope("metrics"):
            self._add_compiled_metrics()
            self._add_layers_metrics()
        self.test_fetches: list[Any] = []  # What callbacks watch, whichever outputs have sample weights.
        self.fetch_callbacks: dict[Any, Any] = {}
        self._weightings: dict[tuple[bool, ...], Weighting] = {}
        self.unweighted = self.weighting((False,) * len(self.fed))

    @property
    def names(self) -> list[str]:
        return ["loss", *(metric.name for metric in self.loss_metrics + self.metrics)]

    def _endpoints(self, target_tensors: Any) -> list[Endpoint]:
        model, names, endpoints = self._model, self._model.output_names, []
        if isinstance(target_tensors, (list, dict)) and not target_tensors:
            target_tensors = None
        columns = zip(
            names,
            model.outputs,
            per_output(model.loss, names, "loss"),
            per_output(model.loss_weights, names, "loss_weights"),
            per_output(target_tensors, names, "target_tensors"),
            per_output(model.sample_weight_mode, names, "sample_weight_mode"),
        )
        for name, output, loss, loss_weight, target, mode in columns:
            if mode not in (None, "samplewise", "temporal"):
                raise ValueError(f"`sample_weight_mode` must be None or 'temporal', got {mode!r}")
            if loss is None:
                if isinstance(model.loss, Mapping) and model.loss and name not in model.loss:
                    logging.warning("The output %s is not in the `loss` dict, so it takes no target.", name)
                continue
            if target is None:
                target = placeholder(ndim=output.shape.rank, dtype=output.dtype, name=f"{name}_target")
            loss_weight = 1.0 if loss_weight is None else loss_weight
            endpoints.append(Endpoint(name, output, _as_loss(loss), loss_weight, target, mode == "temporal"))
        return endpoints

    def _add_compiled_metrics(self) -> None:
        model, names = self._model, self._model.output_names
        plain = dict(zip(names, _metric_lists(model._compile_metrics, names)))
        weighted = dict(zip(names, _metric_lists(model._compile_weighted_metrics, names)))
        for endpoint in self.endpoints:
            if len(names) > 1:
                endpoint.loss_metric = Mean(f"{endpoint.name}_loss")
                self.loss_metrics.append(endpoint.loss_metric)
            endpoint.metrics = [self._named(endpoint, item, "") for item in plain[endpoint.name]]
            endpoint.weighted_metrics = [
                self._named(endpoint, item, "weighted_") for item in weighted[endpoint.name]
            ]
            self._measure(endpoint)

    def _measure(self, endpoint: Endpoint) -> None:
        self._results.update(endpoint.measured())

    def accept(self, endpoint: Endpoint, shape: tuple[Any, ...]) -> None:
        """Lets a loss of the user's own take targets of any rank, which TensorFlow feeds unchecked."""
        old = endpoint.target
        if (
            old.shape.rank in (None, len(shape))
            or getattr(endpoint.function, "__module__", losses.__name__) == losses.__name__
        ):
            return
        shorter, longer = sorted((shape, endpoint.output.spec.shape or ()), key=len)
        if len(longer) == len(shorter) + 1 and longer[-1] == 1:
            return  # The loss would drop that axis, where TensorFlow, which trusts the placeholder, does not.
        with self._model._home_graph().as_default():
            endpoint.target = placeholder(ndim=len(shape), dtype=old.dtype, name=f"{endpoint.name}_target")
            with name_scope("metrics"):
                self._measure(endpoint)
        self._weightings.clear()
        self.unweighted = self.weighting((False,) * len(self.fed))

    def _named(self, endpoint: Endpoint, identifier: Any, prefix: str) -> Metric:
        """Add a metric under a name that no other has."""
        base, metric = endpoint.metric_for(identifier, prefix)
        # The name that a metric came with is kept, so that compiling it again adds no second prefix.
        if isinstance(identifier, Metric):
            base = prefix + vars(metric).setdefault("_given_name", metric.name)
        elif isinstance(identifier, Mapping):
            vars(metric)["_given_name"] = metric.name
        base = f"{endpoint.name}_{base}" if len(self._model.outputs) > 1 else base
        name, number = base, 0
        while name in self.names:
            number += 1
            name = f"{base}_{number}"
        metric._name = name
        self.metrics.append(metric)
        return metric

    def _add_layers_metrics(self) -> None:
        own, *inner = self._model._all_layers()
        by_name: dict[str, list[Any]] = {}
        for layer in (*inner, own):
            held = (
                layer._sublayers() if hasattr(layer, "layers") else []
            )  # A model lists its attributes first.
            for added in sorted(
                layer._added_metrics, key=lambda added: (*held, added.metric).index(added.metric)
            ):
                by_name.setdefault(added.name, []).append(added)
        for name, calls in by_name.items():
            relevant = (added for added in calls if nodes.depends_on(added.value, self._model.inputs))
            added = next(relevant, calls[-1])
            metric = added.metric or Mean(name)
            self._results[metric] = added.value if added.metric else metric(added.value)
            self.metrics.append(metric)

    def weighting(self, weighted: tuple[bool, ...]) -> Weighting:
        """`weighted` says, for each output with a fed target, whether it has sample weights."""
        if weighted not in self._weightings:
            with self._model._home_graph().as_default():
                self._weightings[weighted] = self._weighting(weighted)
        return self._weightings[weighted]

    def _weighting(self, weighted: tuple[bool, ...]) -> Weighting:
        sample_weights = {
            endpoint: placeholder(ndim=1 + endpoint.is_temporal, name=f"{endpoint.name}_sample_weights")
            for endpoint, used in zip(self.fed, weighted)
            if used
        }
        results = dict(self._results)
        total = self._total(self.endpoints, sample_weights, self._added_losses, results)
        ordered = [results[metric] for metric in self.loss_metrics + self.metrics]
        return Weighting(list(sample_weights.values()), total, ordered, weighted=weighted)

    @staticmethod
    def _total(
        endpoints: list[Endpoint],
        sample_weights: dict[Endpoint, Tensor],
        added_losses: list[Any],
        results: dict[Metric, Tensor],
    ) -> Tensor:
        """The loss. The metrics of each output's loss, and those that take sample weights, join `results`."""
        terms = []
        with name_scope("loss"):
            for endpoint in endpoints:
                pair, weight = (
                    (endpoint.target, endpoint.output),
                    endpoint.masked(sample_weights.get(endpoint)),
                )
                loss = endpoint.loss(*pair, sample_weight=weight)
                if endpoint.loss_metric:
                    results[endpoint.loss_metric] = endpoint.loss_metric(loss)
                results.update({m: m(*pair, sample_weight=weight) for m in endpoint.weighted_metrics})
                terms.append(loss * arrays.cast(endpoint.loss_weight, loss.dtype))
            terms += [convert_to_tensor(loss) for loss in added_losses]
            dtype = terms[0].dtype if terms[0].dtype.is_floating else floatx()
            return sum((arrays.cast(term, dtype) for term in terms[1:]), arrays.cast(terms[0], dtype))

    @property
    def resets_in_step(self) -> bool:
        """Whether a step can reset the metrics itself, which is far quicker than `reset_states`."""
        return all(type(metric).reset_states is Metric.reset_states for metric in self.metrics)

    def _resets(self, flag: Tensor, results: list[Tensor]) -> list[Tensor]:
        variables = [v for metric in self.loss_metrics + self.metrics for v in metric.variables]
        with flag.graph.control_dependencies(results):
            return [v.assign(indexing.where_v2(flag, arrays.zeros_like(v), v)) for v in variables]

    def step(self, mode: str, weighting: Weighting | None = None) -> Function:
        """From inputs, targets, sample weights and a flag that resets the metrics, to loss and metrics."""
        weighting = weighting or self.unweighted
        if mode not in weighting.steps:
            with (
                self._model._home_graph().as_default(),
                name_scope("training" if mode == "train" else "evaluation"),
            ):
                weighting.steps[mode] = self._step(mode, weighting)
        return weighting.steps[mode]

    def train_function(self) -> Function:
        """Once there is one, the optimizer has its variables."""
        return self.step("train")

    def training_updates(self, loss: Tensor) -> list[Any]:
        return [*self.optimizer.get_updates(loss=loss, params=self.trainable_weights), *self._updates]

    def _step(self, mode: str, weighting: Weighting) -> Function:
        model, loss = self._model, weighting.total_loss
        reset = graphs.placeholder_with_default(False, (), "reset_metrics")
        feeds = {**(self._session_kwargs.get("feed_dict") or {}), reset: np.array(False)}
        if mode == "train":
            updates = self.training_updates(loss)
            if isinstance(phase := backend.learning_phase(), Tensor):
                feeds[phase] = np.array(True)
        else:
            updates = model._own_state_updates()
        inputs = [*model._feed_inputs, *(each.target for each in self.fed), *weighting.placeholders, reset]
        # A loss that is no scalar is trained on by its sum, and reported by its mean.
        outputs = [loss if loss.spec.rank == 0 else reductions.reduce_mean(loss), *weighting.results]
        options = {**self._session_kwargs, "feed_dict": feeds}
        step = Function(
            inputs, outputs, updates + self._resets(reset, outputs), f"{mode}_function", **options
        )
        if mode == "test":
            self.test_fetches += [fetch for fetch in step.fetches if fetch not in self.test_fetches]
            step.fetches, step.fetch_callbacks = self.test_fetches, self.fetch_callbacks
        return step
