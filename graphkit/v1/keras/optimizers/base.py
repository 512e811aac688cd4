"""The base class of Keras optimizers."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.eager.graph import EAGER
from graphkit.graph import dtypes, nest
from graphkit.graph.composite import IndexedSlices
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import user_line
from graphkit.graph.graph import beside, executing_eagerly, graph_of, init_scope, name_scope
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.keras.optimizers.interface import OptimizerBase
from graphkit.v1.layers import backend, serialization
from graphkit.v1.platform import logging
from graphkit.v1.state import keras_initializers
from graphkit.v1.state.variables import Variable, VariableAggregation, VariableSynchronization
from graphkit.v1.tensors import arrays, control_flow, segments, sorting
from graphkit.v1.tensors.gradients import gradients
from graphkit.v1.train import schedules
from graphkit.v1.train.gradient_tape import GradientTape


@export("keras.optimizers.Optimizer")
class Optimizer(OptimizerBase):
    """A subclass sets hyperparameters, and defines `_create_slots` and `_resource_apply_dense`.

    A hyperparameter that is a number becomes a variable when it is first used, so changing it never compiles.
    """

    _use_locking = True

    def __init__(self, name: Any, **kwargs: Any) -> None:
        self._hyper: dict[str, Any] = {}
        self._take_clipping(kwargs, "lr", "decay")
        self._name = name or backend.unique_name(serialization.to_snake_case(type(self).__name__))
        self._initial_decay = kwargs.get("decay", 0.0)
        self._slots: dict[Any, dict[str, Any]] = {}
        self._slot_names: list[str] = []
        self._weights: list[Any] = []
        self._iterations: Any = None

    # Hyperparameters

    def __getattr__(self, name: str) -> Any:
        key = "learning_rate" if name == "lr" else name
        if key in vars(self).get("_hyper", ()):
            return self._get_hyper(key)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        key = "learning_rate" if name == "lr" else name
        if key in vars(self).get("_hyper", ()):
            self._set_hyper(key, value)
        else:
            super().__setattr__(name, value)

    def _set_hyper(self, name: str, value: Any) -> None:
        current = self._hyper.get(name)
        if isinstance(current, Variable) and not callable(value):
            backend.set_value(current, backend.get_value(value))
        else:
            self._hyper[name] = value

    def _get_hyper(self, name: str, dtype: Any = None) -> Any:
        self._create_hypers()
        value = self._hyper[name]
        if isinstance(value, schedules.LearningRateSchedule):
            return value
        value = value() if callable(value) else value
        return value if dtype is None else arrays.cast(value, dtype)

    def _create_hypers(self) -> None:
        for name, value in sorted(self._hyper.items()):
            if not (is_symbolic(value) or callable(value)):
                self._hyper[name] = self.add_weight(name, [], initializer=value, trainable=False)

    def _hyper_variables(self) -> dict[str, Any]:
        return {name: value for name, value in self._hyper.items() if isinstance(value, Variable)}

    def _serialize_hyperparameter(self, hyperparameter_name: str) -> Any:
        value = self._hyper[hyperparameter_name]
        if isinstance(value, schedules.LearningRateSchedule):
            return schedules.serialize(value)
        return backend.get_value(value() if callable(value) else value)

    def _decayed_lr(self, var_dtype: Any) -> Tensor:
        rate, step = self._get_hyper("learning_rate", var_dtype), arrays.cast(self.iterations, var_dtype)
        if isinstance(rate, schedules.LearningRateSchedule):
            rate = arrays.cast(rate(step), var_dtype)
        if self._initial_decay > 0:
            rate /= 1.0 + self._get_hyper("decay", var_dtype) * step
        return rate

    def get_config(self) -> dict[str, Any]:
        return {"name": self._name, **super().get_config()}

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        config = dict(config)
        if "lr" in config:
            config["learning_rate"] = config.pop("lr")
        if isinstance(config.get("learning_rate"), dict):
            config["learning_rate"] = schedules.deserialize(config["learning_rate"], custom_objects)
        return cls(**config)

    # Variables

    @property
    def weights(self) -> list[Any]:
        return self._weights

    def variables(self) -> list[Any]:
        return self._weights

    @property
    def iterations(self) -> Any:
        if self._iterations is None:
            self.iterations = self.add_weight("iter", [], dtypes.int64, trainable=False)
        return self._iterations

    @iterations.setter
    def iterations(self, counter: Any) -> None:
        if self._iterations is not None:
            raise RuntimeError("The optimizer already has its `iterations` variable.")
        self._iterations = counter
        self._weights.append(counter)

    def add_weight(
        self,
        name: Any,
        shape: Any,
        dtype: Any = None,
        initializer: Any = "zeros",
        trainable: Any = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
    ) -> Any:
        dtype = dtypes.as_dtype(dtype or dtypes.float32).base_dtype
        with init_scope():
            if isinstance(initializer, str) or callable(initializer):
                make = keras_initializers.get(initializer)
                initializer = lambda: make(shape, dtype=dtype)
            elif not is_symbolic(initializer):
                initializer = np.asarray(initializer, dtype.numpy)
            options = {"synchronization": synchronization, "aggregation": aggregation}
            made = Variable(initializer, trainable, name=name, dtype=dtype, use_resource=True, **options)
        backend.track_variable(made)
        return made

    def add_slot(self, var: Any, slot_name: str, initializer: Any = "zeros") -> Any:
        if slot_name not in self._slot_names:
            self._slot_names.append(slot_name)
        slots = self._slots.setdefault(var, {})
        if slot_name not in slots:
            name = f"{var.op.name}/{slot_name}"
            with beside(var):
                slots[slot_name] = self.add_weight(name, var.shape, var.dtype, initializer, trainable=False)
            self._weights.append(slots[slot_name])
        return slots[slot_name]

    def get_slot(self, var: Any, slot_name: str) -> Any:
        return self._slots[var][slot_name]

    def get_slot_names(self) -> list[str]:
        return self._slot_names

    def _slots_of(self, var: Any) -> dict[str, Any]:
        return self._slots.get(var, {})

    def _shared_weights(self) -> list[Any]:
        slots = {slot for kept in self._slots.values() for slot in kept.values()}
        return [weight for weight in self.weights if weight not in slots]

    # Steps

    def minimize(self, loss: Any, var_list: Any, grad_loss: Any = None, name: Any = None) -> Operation:
        return self.apply_gradients(self._compute_gradients(loss, var_list, grad_loss), name)

    def _compute_gradients(self, loss: Any, var_list: Any, grad_loss: Any = None) -> list[tuple[Any, Any]]:
        if executing_eagerly() and callable(loss):
            with GradientTape() as tape:
                tape.watch([] if callable(var_list) else var_list)
                value = loss()
            differentiate: Any = tape.gradient
        else:
            value, differentiate = loss() if callable(loss) else loss, gradients
            if graph_of([value]).is_eager:
                raise TypeError(f"Under eager execution, `loss` must be a function (at {user_line()})")
        params = nest.flatten(var_list() if callable(var_list) else var_list)
        return list(zip(self._clipped(differentiate(value, params, grad_loss)), params))

    def get_updates(self, loss: Any, params: Any) -> list[Any]:
        return [self.apply_gradients(zip(self.get_gradients(loss, params), params))]

    def apply_gradients(self, grads_and_vars: Any, name: Any = None) -> Operation:
        pairs = _with_gradients(list(grads_and_vars))
        graph = graph_of([*(var for _, var in pairs), *(grad for grad, _ in pairs[:1])])
        if graph.is_eager:
            self._apply_eagerly(pairs)
            return self.iterations
        with graph.as_default():
            return self._apply_all(pairs, name)

    def _make_weights(self, params: list[Any]) -> None:
        with name_scope(self._name):
            self._create_weights(params)

    def _create_weights(self, params: list[Any]) -> Any:
        """Gives the counter of steps."""
        with init_scope(), backend.outside_functions():
            counter = self.iterations
            self._create_hypers()
            self._create_slots(params)
        return counter

    def _apply_eagerly(self, pairs: list[tuple[Any, Any]]) -> None:
        self._apply_all(pairs, None)
        EAGER.calls.end_step()

    def _apply_all(self, pairs: list[tuple[Any, Any]], name: Any) -> Operation:
        graph, params = graph_of(()), [var for _, var in pairs]
        with name_scope(self._name):
            counter = self._create_weights(params)
            shared = self._prepare(params)
            with name_scope(name or self._name):
                updates = [self._update(grad, var, shared) for grad, var in pairs]
                with graph.control_dependencies([control_flow.group(*updates)]):
                    return counter.assign_add(1).op

    def _update(self, grad: Any, var: Any, shared: Any) -> Any:
        apply: Any
        operands: tuple[Any, ...]
        if isinstance(grad, IndexedSlices):
            apply, operands = self._resource_apply_sparse_duplicate_indices, (grad.values, var, grad.indices)
            takes_state = serialization.has_arg(self._resource_apply_sparse, "apply_state")
        else:
            apply, operands = self._resource_apply_dense, (convert_to_tensor(grad, var.dtype.base_dtype), var)
            takes_state = serialization.has_arg(apply, "apply_state")
        with name_scope(f"update_{var.op.name}"), beside(var):
            update = apply(*operands, **({"apply_state": shared} if takes_state else {}))
            if var.constraint is None:
                return update
            with var.graph.control_dependencies([update]):
                return var.assign(var.constraint(var))

    def _create_slots(self, var_list: list[Any]) -> None:
        pass

    def _prepare(self, var_list: list[Any]) -> Any:
        """What the updates of all variables share, by device and dtype."""
        shared: dict[Any, Any] = {(var.device, var.dtype.base_dtype): {} for var in var_list}
        for device, dtype in list(shared):
            with graph_of(var_list).device(device):
                self._prepare_local(device, dtype, shared)
        return shared

    def _prepare_local(self, var_device: Any, var_dtype: Any, apply_state: Any) -> None:
        if "learning_rate" in self._hyper:
            apply_state[var_device, var_dtype]["lr_t"] = self._decayed_lr(var_dtype)

    def _fallback_apply_state(self, var_device: Any, var_dtype: Any) -> dict[str, Any]:
        shared: dict[Any, Any] = {(var_device, var_dtype): {}}
        self._prepare_local(var_device, var_dtype, shared)
        return shared[var_device, var_dtype]

    def _resource_apply_dense(self, grad: Any, handle: Any, apply_state: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _resource_apply_dense")

    def _resource_apply_sparse(self, grad: Any, handle: Any, indices: Any, apply_state: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _resource_apply_sparse")

    def _resource_apply_sparse_duplicate_indices(
        self, grad: Any, handle: Any, indices: Any, **kwargs: Any
    ) -> Any:
        rows, places = sorting.unique(indices)
        summed = segments.unsorted_segment_sum(grad, places, arrays.size(rows))
        return self._resource_apply_sparse(summed, handle, rows, **kwargs)

    def _resource_scatter_add(self, x: Any, i: Any, v: Any) -> Tensor:
        return x.scatter_add(IndexedSlices(v, i))

    def _resource_scatter_update(self, x: Any, i: Any, v: Any) -> Tensor:
        return x.scatter_update(IndexedSlices(v, i))


def _with_gradients(pairs: list[Any]) -> list[Any]:
    unused = [var.name for grad, var in pairs if grad is None]
    if pairs and len(unused) == len(pairs):
        raise ValueError(f"No gradients provided for any variable: {unused}.")
    if unused:
        logging.warning("The loss has no gradient for %s, so they are not updated.", unused)
    return [(grad, var) for grad, var in pairs if grad is not None]
