"""`Layer`, which `tf.keras.layers`, `tf.layers` and the RNN cells all build on."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes, nest, shapes
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import graph_of, init_scope, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, OperatorNotAllowedInGraphError, Tensor
from graphkit.v1.api import export
from graphkit.v1.autograph import status
from graphkit.v1.autograph.conversion import converted_by_default
from graphkit.v1.layers import backend, config, constraints, nodes, policies, regularizers, serialization
from graphkit.v1.layers.input_spec import check_inputs
from graphkit.v1.layers.nodes import Connected
from graphkit.v1.layers.tracking import Tracking
from graphkit.v1.state import assignments, keras_initializers
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.state.variables import Variable, VariableAggregation, VariableSynchronization
from graphkit.v1.tensors import arrays, control_flow
from graphkit.v1.tensors.graphs import is_tensor
from graphkit.v1.tensors.specs import TensorSpec

_OPTIONS = {"input_shape", "batch_input_shape", "batch_size", "weights", "activity_regularizer", "autocast"}


class AddedMetric(NamedTuple):
    """A tensor given to `add_metric`. A model averages it, unless it is the result of a metric object."""

    name: str
    value: Any
    metric: Any


class _Call(threading.local):
    """The innermost layer call that is open in one thread."""

    layer: Any = None
    inputs: Any = None
    training: Any = None

    @contextlib.contextmanager
    def entered(self, layer: Layer, inputs: Any, training: Any) -> Iterator[None]:
        before = self.layer, self.inputs, self.training
        self.layer, self.inputs, self.training = layer, inputs, training
        try:
            yield
        finally:
            self.layer, self.inputs, self.training = before


current_call = _Call()


# The keys are weak because a method's closure can hold tensors, and through them their whole graph.
_known_parameters: weakref.WeakKeyDictionary[Any, tuple[list[str], bool]] = weakref.WeakKeyDictionary()


def _parameters(function: Any) -> tuple[list[str], bool]:
    """A method's positional parameters after `self`, and whether it takes any keyword."""
    is_plain = inspect.isfunction(function)  # Other callables may not allow a weak reference.
    if is_plain and function in _known_parameters:
        return _known_parameters[function]
    spec = inspect.getfullargspec(inspect.unwrap(function))
    names = spec.args[1:] if spec.args[:1] == ["self"] else spec.args
    found = names + spec.kwonlyargs, spec.varkw is not None
    if is_plain:
        _known_parameters[function] = found
    return found


def _as_input(value: Any) -> Any:
    return convert_to_tensor(value) if isinstance(value, (np.ndarray, float, int)) else value


@export("keras.layers.Layer")
class Layer(Tracking, Connected):
    """Weights, made by `build` at the first call, and the computation `call` that uses them."""

    _compute_output_and_mask_jointly = False
    _is_graph_network = False
    _batch_input_shape: Any
    _policy: Any = None  # Only one under which the layer computes in another dtype than that of its weights.
    _mixed_dtype: str | None = None
    _castable: tuple[Any, ...] = ()

    def __init__(
        self,
        trainable: bool = True,
        name: Any = None,
        dtype: Any = None,
        dynamic: bool = False,
        **kwargs: Any,
    ) -> None:
        for key in kwargs.keys() - _OPTIONS:
            raise TypeError(f"Keyword argument not understood by {type(self).__name__}: {key!r}")
        if dynamic:
            raise UnsupportedError(
                "A layer with dynamic=True needs eager execution; use tf.cond or tf.py_func"
            )
        self._trainable = trainable
        dtype = dtype or policies.global_policy()
        if isinstance(dtype, policies.Policy):
            if dtype.should_cast_variables:
                self._policy, self._mixed_dtype = dtype, dtype.compute_dtype
            dtype = dtype.variable_dtype
        self._dtype = dtypes.as_dtype(dtype).name if dtype else None
        self._autocast = kwargs.get("autocast", False)
        self._initial_weights = kwargs.get("weights")
        self._inbound_nodes, self._outbound_nodes = [], []
        self._updates: list[Any] = []
        self._losses: list[Any] = []
        self._callable_losses: list[Callable[[], Any]] = []
        self._added_metrics: list[AddedMetric] = []
        self._activity_regularizer = regularizers.get(kwargs.get("activity_regularizer"))
        self.built = False
        self.stateful = False
        self.supports_masking = False
        self.input_spec: Any = None
        self._init_set_name(name)
        if "batch_input_shape" in kwargs:
            self._batch_input_shape = shapes.plain(kwargs["batch_input_shape"])
        elif "input_shape" in kwargs:
            self._batch_input_shape = shapes.plain([kwargs.get("batch_size"), *kwargs["input_shape"]])

    def _init_set_name(self, name: Any) -> None:
        self._name = name or backend.unique_name(serialization.to_snake_case(type(self).__name__))

    @property
    def dtype(self) -> Any:
        """The name of the weights' dtype. Unless it was given, it is the first input's."""
        return self._dtype

    @property
    def _compute_dtype(self) -> Any:
        return self._mixed_dtype if self._policy else self._dtype

    @property
    def dynamic(self) -> bool:
        return False

    @property
    def activity_regularizer(self) -> Any:
        return self._activity_regularizer

    @activity_regularizer.setter
    def activity_regularizer(self, regularizer: Any) -> None:
        self._activity_regularizer = regularizer

    # What subclasses define

    def build(self, input_shape: Any) -> None:
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs

    def compute_output_shape(self, input_shape: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define compute_output_shape")

    def compute_output_signature(self, input_signature: Any) -> Any:
        specs = nest.flatten(input_signature)
        if not all(isinstance(spec, TensorSpec) for spec in specs):
            raise TypeError(f"An input signature is made of TensorSpecs, got {input_signature!r}")
        found = self.compute_output_shape(nest.map_structure(lambda spec: spec.shape, input_signature))
        return nest.map_structure(
            lambda shape: TensorSpec(shape, self._compute_dtype or specs[0].dtype), found
        )

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if self.supports_masking:
            return mask
        if any(part is not None for part in nest.flatten(mask)):
            raise TypeError(f"Layer {self.name} does not support masking, but was passed the mask {mask}")
        return None

    def get_config(self) -> dict[str, Any]:
        config = {"name": self.name, "trainable": self.trainable}
        if hasattr(self, "_batch_input_shape"):
            config["batch_input_shape"] = self._batch_input_shape
        config["dtype"] = self.dtype
        missing = set(_parameters(type(self).__init__)[0]) - {*config, "dynamic"}
        if missing and type(self).get_config is Layer.get_config:
            raise NotImplementedError(
                f"{type(self).__name__} takes {sorted(missing)} in __init__, so it must override get_config."
            )
        return config

    @classmethod
    def from_config(cls, config: Any) -> Any:
        return cls(**config)

    # Weights, losses, updates and metrics

    def add_weight(
        self,
        name: Any = None,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: Any = None,
        constraint: Any = None,
        partitioner: Any = None,
        use_resource: Any = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        **kwargs: Any,
    ) -> Any:
        for key in kwargs.keys() - {"getter", "collections", "experimental_autocast"}:
            raise TypeError(f"add_weight has no argument {key!r}")
        dtype = dtypes.as_dtype(dtype or self.dtype or config.floatx()).base_dtype
        self._dtype = self._dtype or dtype.name
        on_read = synchronization == VariableSynchronization.ON_READ
        if on_read and trainable:
            raise ValueError(f"The weight {name} cannot be both trainable and synchronized ON_READ.")
        trainable = not on_read if trainable is None else trainable
        if initializer is None:
            if not (dtype.is_floating or dtype.is_integer or dtype.is_bool):
                raise ValueError(
                    f"The weight {name} of dtype {dtype.name} in {self.name} needs an initializer."
                )
            initializer = "glorot_uniform" if dtype.is_floating else "zeros"
        variable = kwargs.get("getter", _make_variable)(
            name=name,
            shape=() if shape is None else shape,
            dtype=dtype,
            initializer=keras_initializers.get(initializer),
            trainable=trainable,
            constraint=constraints.get(constraint),
            partitioner=partitioner,
            use_resource=use_resource,
            collections=kwargs.get("collections"),
            synchronization=synchronization,
            aggregation=aggregation,
        )
        self._keep_weight(variable, trainable)
        if self._policy and dtype.is_floating and kwargs.get("experimental_autocast", True):
            vars(self)["_castable"] = (*self._castable, variable)
        if regularizer is not None:
            self._regularize(variable.name.partition(":")[0], variable, regularizers.get(regularizer))
        return variable

    def add_variable(self, *args: Any, **kwargs: Any) -> Any:
        return self.add_weight(*args, **kwargs)

    def _regularize(self, name: str, variable: Any, regularizer: Any) -> None:
        def penalty(part: Any) -> Any:
            with part.graph.as_default(), init_scope(), name_scope(name + "/Regularizer"):
                return regularizer(part)

        for part in variable if isinstance(variable, PartitionedVariable) else [variable]:
            self.add_loss(functools.partial(penalty, part))

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        """Add tensors, or functions that give one. Give `inputs` if they depend on the layer's inputs."""

        def tagged(loss: Any) -> Any:
            loss = loss() if callable(loss) else loss
            if loss is not None:
                loss = loss if is_symbolic(loss) else convert_to_tensor(loss, config.floatx())
                loss._unconditional_loss = inputs is None
            return loss

        for loss in nest.flatten(losses):
            if callable(loss):
                self._callable_losses.append(functools.partial(tagged, loss))
            elif loss is not None:
                self._keep_loss(tagged(loss))

    def _keep_loss(self, loss: Any) -> None:
        self._losses.append(loss)

    @property
    def losses(self) -> list[Any]:
        computed = [loss for make in self._callable_losses if (loss := make()) is not None]
        return self._losses + computed + self._gather("losses")

    def get_losses_for(self, inputs: Any = None) -> list[Any]:
        return _those_for(inputs, self.losses, "_unconditional_loss")

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        """Add ops, or functions that give one, for a training step to run."""
        if current_call.layer is not None:
            sources = nest.flatten(current_call.inputs)
        else:
            sources = nest.flatten([node.input_tensors for node in self._inbound_nodes])
        for update in updates if isinstance(updates, list) else [updates]:
            update = update() if callable(update) else update
            if isinstance(update, tuple):
                update = (
                    assignments.assign(*update)
                    if isinstance(update[0], Variable)
                    else control_flow.group(*update)
                )
            if not isinstance(update, Operation):
                update = (update if isinstance(update, Tensor) else convert_to_tensor(update)).op
            vars(update)["_unconditional_update"] = not nodes.depends_on(update, sources)
            self._updates.append(update)

    @property
    def updates(self) -> list[Any]:
        return self._updates + self._gather("updates") if self.trainable or self.stateful else []

    def get_updates_for(self, inputs: Any) -> list[Any]:
        return _those_for(inputs, self.updates, "_unconditional_update")

    def add_metric(self, value: Any, aggregation: Any = None, name: Any = None) -> None:
        metric: Any = getattr(value, "_metric_obj", None)
        if aggregation not in (None, "mean"):
            raise ValueError(f"The only aggregation of a metric is 'mean', got {aggregation!r}")
        if metric is None and (name is None or aggregation is None):
            raise ValueError(
                "Give a name and an aggregation: add_metric(value, name='mean_x', aggregation='mean')"
            )
        held = [layer for layer in self._sublayers() if hasattr(layer, "update_state")]
        if metric is not None and any(other is not metric and other.name == metric.name for other in held):
            raise ValueError(
                f"Layer {self.name} has two metrics named {metric.name!r}. Give each its own name."
            )
        self._added_metrics.append(AddedMetric(name if metric is None else metric.name, value, metric))

    @property
    def metrics(self) -> list[Any]:
        own = {added.name: added.metric or added for added in self._added_metrics}
        return [*own.values(), *self._gather("metrics")]

    # Calling

    @property
    def _call_fn_args(self) -> list[str]:
        return _parameters(getattr(self.call, "__func__", self.call))[0]

    def _call_takes(self, argument: str) -> bool:
        names, takes_any = _parameters(getattr(self.call, "__func__", self.call))
        return takes_any or argument in names

    def _name_scope(self) -> str:
        return self.name

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = nest.map_structure(_as_input, inputs)
        flat = nest.flatten(inputs)
        given = {**dict(zip(self._call_fn_args[1:], args)), **kwargs}
        masks = given["mask"] if "mask" in given else self._input_masks(inputs)
        if "mask" not in given and masks is not None and self._call_takes("mask"):
            kwargs["mask"] = masks
        graph = graph_of(flat)
        with graph.as_default():
            training = self._pass_training(given, kwargs)
            if current_call.layer is None and backend.state(graph).has_inputs:
                from graphkit.v1.layers.op_layers import create_keras_history

                create_keras_history([flat, given])
            with current_call.entered(self, inputs, training), graph.name_scope(self._name_scope()):
                self._maybe_build(inputs)
                self._check_inputs(inputs)
                with policies.weights_cast(self) if self._castable else contextlib.nullcontext():
                    outputs = self._run(self._cast(inputs), args, kwargs)
                if outputs is None:
                    raise ValueError(f"The call method of layer {self.name} must return tensors, not None.")
                if flat and all(map(nodes.has_history, flat)):
                    outputs = nest.map_structure(lambda y: self._distinct(y, flat), outputs)
                    self._add_inbound_node(
                        inputs,
                        outputs,
                        {k: v for k, v in given.items() if k != "training" or self._call_takes(k)},
                    )
                self._regularize_activity(inputs, outputs)
                self._set_masks(inputs, outputs, masks)
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)

    @staticmethod
    def _input_masks(inputs: Any) -> Any:
        masks = nest.map_structure(nodes.mask_of, inputs)
        return masks if any(mask is not None for mask in nest.flatten(masks)) else None

    def _pass_training(self, given: dict[str, Any], kwargs: dict[str, Any]) -> Any:
        """The call's training flag: as given, or else the outer layer's."""
        if "training" in given:
            if not self._call_takes("training"):
                del kwargs["training"]
            return given["training"]
        training = current_call.training
        if training is not None and self._call_takes("training"):
            kwargs["training"] = (
                arrays.cast(training, dtypes.bool) if is_symbolic(training) else bool(training)
            )
        return training

    def _check_inputs(self, inputs: Any) -> None:
        check_inputs(self.input_spec, inputs, self.name)

    def _maybe_build(self, inputs: Any) -> None:
        if not self.built:
            self._check_inputs(inputs)
            flat = nest.flatten(inputs)
            if flat and isinstance(getattr(flat[0], "dtype", None), dtypes.DType):
                self._dtype = self._dtype or flat[0].dtype.base_dtype.name
                self._mixed_dtype = self._mixed_dtype or flat[0].dtype.base_dtype.name
            has_shapes = all(hasattr(x, "shape") for x in flat)
            self.build(nest.map_structure(lambda x: x.shape, inputs) if has_shapes else None)
            self.built = True
        if self._initial_weights is not None:
            self.set_weights(self._initial_weights)
            self._initial_weights = None

    def _cast(self, inputs: Any) -> Any:
        dtype = self._compute_dtype
        if not (self._autocast and dtype and dtypes.as_dtype(dtype).is_floating):
            return inputs
        return nest.map_structure(
            lambda x: arrays.cast(x, dtype) if is_tensor(x) and x.dtype.is_floating else x, inputs
        )

    def _run(self, inputs: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run `call`. One that says `if training:` of a tensor is built twice, as the branches of a cond."""
        training: Any = kwargs.get("training")
        call = converted_by_default(self.call)
        if not is_symbolic(training) or type(self).call.__module__.startswith("graphkit."):
            return call(inputs, *args, **kwargs)
        kept = {id(items): len(items) for items in self._effects()}
        try:
            with status.current.having(flag=training):
                return call(inputs, *args, **kwargs)
        except OperatorNotAllowedInGraphError as error:
            if f"'{training.name}'" not in str(error):
                raise
        for items in self._effects():
            del items[kept.get(id(items), 0) :]

        def branch(flag: bool) -> Any:
            losses = {id(layer): len(layer._losses) for layer in self._all_layers()}
            with current_call.entered(self, inputs, flag):
                outputs = call(inputs, *args, **{**kwargs, "training": flag})
            if any(len(layer._losses) > losses.get(id(layer), 0) for layer in self._all_layers()):
                raise UnsupportedError(
                    f"Layer {self.name} adds a loss in a call that says `if training:`; use "
                    "keras.backend.in_train_phase"
                )
            return outputs

        return backend.in_train_phase(lambda: branch(True), lambda: branch(False), training)

    def _effects(self) -> list[list[Any]]:
        return [
            items
            for layer in self._all_layers()
            for items in (layer._updates, layer._losses, layer._added_metrics)
        ]

    def _distinct(self, output: Any, inputs: list[Any]) -> Any:
        """An output that is not also an input, whose history it would overwrite."""
        if not any(output is x for x in inputs):
            return output
        with name_scope(self.name):
            fresh = arrays.identity(output)
        vars(fresh)["_keras_mask"] = nodes.mask_of(output) if self._compute_output_and_mask_jointly else None
        return fresh

    def _regularize_activity(self, inputs: Any, outputs: Any) -> None:
        if self._activity_regularizer:
            with name_scope("ActivityRegularizer"):
                for output in nest.flatten(outputs):
                    loss = convert_to_tensor(self._activity_regularizer(output))
                    self.add_loss(loss / arrays.cast(arrays.shape(output)[0], loss.dtype), inputs=inputs)

    def _set_masks(self, inputs: Any, outputs: Any, input_masks: Any) -> None:
        flat = nest.flatten(outputs)
        if self._compute_output_and_mask_jointly or all(nodes.mask_of(y) is not None for y in flat):
            return
        computes = self.supports_masking or type(self).compute_mask is not Layer.compute_mask
        masks = self.compute_mask(inputs, input_masks) if computes else None
        for output, mask in zip(flat, [None] * len(flat) if masks is None else nest.flatten(masks)):
            if isinstance(output, Tensor):
                vars(output)["_keras_mask"] = mask


def _make_variable(
    name: Any, shape: Any, dtype: Any, initializer: Any, partitioner: Any, use_resource: Any, **options: Any
) -> Any:
    if partitioner is not None:
        raise UnsupportedError("A Keras layer's weight cannot be partitioned; use tf.layers")
    initializer = initializer() if inspect.isclass(initializer) else initializer
    sizes = TensorShape(shape).as_list()
    with init_scope():
        return Variable(
            lambda: initializer(tuple(sizes), dtype=dtype),
            name=name,
            dtype=dtype,
            use_resource=use_resource is not False,
            **options,
        )


def _those_for(inputs: Any, items: list[Any], tag: str) -> list[Any]:
    """The losses or updates that depend on `inputs`, or with None those that depend on no input."""
    if inputs is None:
        return [item for item in items if getattr(item, tag)]
    return [item for item in items if not getattr(item, tag) and nodes.depends_on(item, nest.flatten(inputs))]
