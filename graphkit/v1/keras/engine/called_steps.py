"""The steps of a model that was compiled under eager execution, which call it as a training loop would.

Such a step is traced into a graph of its own and run by a session, or with `run_eagerly` called each time.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphkit.eager.function_graph import FunctionGraph
from graphkit.eager.graph import EAGER
from graphkit.graph import dtypes, errors, nest
from graphkit.graph.composite import Composite, SparseTensor
from graphkit.graph.convert import constant
from graphkit.graph.graph import get_default_graph, name_scope
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.keras.backend.running import Function, fed_value
from graphkit.v1.keras.engine.objective import Endpoint, Objective, Weighting
from graphkit.v1.keras.optimizers.loss_scaling import LossScaleOptimizer
from graphkit.v1.layers import backend
from graphkit.v1.layers.config import floatx
from graphkit.v1.tensors import graphs, program_order, reductions
from graphkit.v1.tensors.sparse import sparse_placeholder
from graphkit.v1.train.gradient_tape import GradientTape

Compute = Callable[[Any, list[Tensor]], tuple[list[Any], list[Any]]]
"""From the model's inputs and the step's other tensors, to its results and the ops that a graph must run."""


def _placeholder_like(x: Any) -> Any:
    if isinstance(x, SparseTensor):
        return sparse_placeholder(x.dtype, x.shape)
    if isinstance(x, Composite):
        return x.with_parts(list(map(_placeholder_like, x.parts())))
    return graphs.placeholder(x.dtype, x.shape)


def eager_like(x: Any, value: Any) -> Any:
    """What feeding a value to a placeholder makes of it, as an eager tensor."""
    value = fed_value(x, value, None)
    if isinstance(x, Composite):
        return x.with_parts(list(map(eager_like, x.parts(), x.parts_fed(value))))
    return constant(value if x.dtype.kind == "S" else np.asarray(value, x.dtype.numpy), x.dtype)


class CalledStep:
    """Takes a value for each input of the model, and then one of each of `other_dtypes`."""

    def __init__(self, model: Any, name: str, compute: Compute, other_dtypes: Sequence[Any] = ()) -> None:
        self.name, self._model, self._compute = name, model, compute
        self._dtypes = list(map(dtypes.as_dtype, other_dtypes))
        self._traced: dict[tuple[int, ...], Function] = {}  # By the ranks of the targets.

    def run(self, values: list[Any]) -> list[Any]:
        model, count = self._model, len(self._model.inputs)
        if model.run_eagerly:
            inputs = list(map(eager_like, model.inputs, values))
            others = list(map(_eager_target, self._dtypes, values[count:]))
            results, _ = self._compute(nest.pack_sequence_as(model._nested_inputs, inputs), others)
            return list(map(backend.value_of, results))
        ranks = tuple([len(np.shape(value)) for value in values[count:]])
        return (self._traced.get(ranks) or self._traced.setdefault(ranks, self._trace(ranks))).run(values)

    def __call__(self, inputs: Any) -> list[Any]:
        return self.run(nest.flatten(inputs))

    def _trace(self, ranks: tuple[int, ...]) -> Function:
        with FunctionGraph(EAGER, self.name).as_default(), EAGER.calls.recording([]):
            inputs = list(map(_placeholder_like, self._model.inputs))
            others = [graphs.placeholder(dtype, [None] * rank) for dtype, rank in zip(self._dtypes, ranks)]
            results, updates = self._compute(
                nest.pack_sequence_as(self._model._nested_inputs, inputs), others
            )
            self._model._clear_losses()
            return Function(inputs + others, results, updates, self.name)


def _eager_target(dtype: dtypes.DType, value: Any) -> Tensor:
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    return constant(array, dtype if array.dtype.kind == "f" else None)


def _called(model: Any, inputs: Any, training: bool) -> tuple[list[Any], list[Operation]]:
    """The flat outputs, and the ops that make the call's effects happen in a graph."""
    graph = get_default_graph()
    before = graph.version
    with backend.learning_phase_scope(int(training)):
        outputs = nest.flatten(model(inputs, training=training))
    built = [op for op in graph.get_operations()[before:] if op.region is None]
    # Moving statistics need no order, and passes can do more with nodes that do not wait.
    statistics = [op for op in built if op.op_def.writes and op.unit and op.unit.kind == "batch_norm"]
    if len({op.inputs[0] for op in statistics}) < len(statistics):
        statistics = []
    unordered = set(statistics)
    return outputs, statistics + program_order.chained([op for op in built if op not in unordered])[-1:]


def predict_step(model: Any) -> CalledStep:
    return CalledStep(model, "predict_function", lambda inputs, _: _called(model, inputs, False))


class CalledObjective(Objective):
    """Its Keras tensors only name the outputs and metrics, and are what `total_loss` is."""

    def __init__(self, model: Any) -> None:
        self._is_symbolic = not model.run_eagerly  # Otherwise losses and metrics may need values.
        self._frozen = [(layer, layer._trainable) for layer in model._all_layers()]
        self._of_layers: dict[str, Any] = {}
        super().__init__(model, None, {})

    def _measure(self, endpoint: Endpoint) -> None:
        """Only steps do."""

    def accept(self, endpoint: Endpoint, shape: tuple[Any, ...]) -> None:
        """A step is traced for the ranks that it is given."""

    def _add_layers_metrics(self) -> None:
        """A step asks again, as a dynamic layer shows its metrics only when it is called on values."""
        own, *inner = self._model._all_layers()
        for layer in (*inner, own):
            for added in layer._added_metrics:
                layer._running_metrics.setdefault(added.name, added.metric or layer._running_mean(added.name))
            for name, metric in layer._running_metrics.items():
                if name not in self._of_layers:
                    self._of_layers[name] = metric
                    self.metrics.append(metric)

    def _weighting(self, weighted: tuple[bool, ...]) -> Weighting:
        total: Any = None
        if self._is_symbolic and not any(weighted):
            total = self._total(self.endpoints, {}, self._added_losses, {})
        return Weighting([], total, [], weighted=weighted)

    def train_function(self) -> Any:
        self.optimizer._make_weights(self.trainable_weights)
        return super().train_function()

    def _step(self, mode: str, weighting: Weighting) -> Any:
        def compute(inputs: Any, others: list[Tensor]) -> tuple[list[Any], list[Any]]:
            with self._as_compiled():
                return self._computed(mode == "train", weighting.weighted, inputs, others)

        kinds = [each.target.dtype for each in self.endpoints] + [floatx()] * sum(weighting.weighted)
        return CalledStep(self._model, f"{mode}_function", compute, [*kinds, dtypes.bool])

    @contextlib.contextmanager
    def _as_compiled(self) -> Iterator[None]:
        now = [(layer, layer._trainable) for layer, _ in self._frozen]
        try:
            for layer, trainable in self._frozen:
                vars(layer)["_trainable"] = trainable
            yield
        finally:
            for layer, trainable in now:
                vars(layer)["_trainable"] = trainable

    def _computed(
        self, trains: bool, weighted: tuple[bool, ...], inputs: Any, others: list[Tensor]
    ) -> tuple[list[Any], list[Any]]:
        model, graph, given = self._model, get_default_graph(), iter(others)
        with GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(self.trainable_weights if trains else [])
            outputs, updates = _called(model, inputs, trains)
            named = dict(zip(model.output_names, outputs))
            endpoints = [
                replace(each, output=named[each.name], target=next(given)) for each in self.endpoints
            ]
            weights = {each: next(given) for each, used in zip(endpoints, weighted) if used}
            added = model._losses_of_call()
            if not (endpoints or added):
                raise ValueError("The model has no loss to optimize.")
            results: dict[Any, Tensor] = {}
            with backend.learning_phase_scope(int(trains)):
                loss = self._total(endpoints, weights, added, results)
            is_scaled = isinstance(self.optimizer, LossScaleOptimizer)
            scaled = self.optimizer.get_scaled_loss(loss) if is_scaled else loss
        self._add_layers_metrics()
        with name_scope("metrics"):
            for endpoint in endpoints:
                results.update(endpoint.measured())
            with graph.control_dependencies(updates):
                results.update({metric: metric.result() for metric in self._of_layers.values()})
        if trains and self.trainable_weights:
            grads = tape.gradient(scaled, self.trainable_weights)
            updates.append(
                self._applied(self.optimizer.get_unscaled_gradients(grads) if is_scaled else grads)
            )
        found = [reductions.reduce_mean(loss) if loss.spec.rank != 0 else loss]
        found += [results[metric] for metric in self.loss_metrics + self.metrics]
        return found, updates + self._resets(next(given), found)

    def _applied(self, grads: list[Any]) -> Any:
        if hasattr(self.optimizer, "clipnorm") or hasattr(self.optimizer, "clipvalue"):
            errors.warn(
                "As in TensorFlow 1.15, under eager execution `fit` does not use the optimizer's clipnorm or "
                "clipvalue. Compile with experimental_run_tf_function=False to have them."
            )
        return self.optimizer.apply_gradients(list(zip(grads, self.trainable_weights)))
