"""`Layer`, which `tf.keras.layers`, `tf.layers` and the RNN cells all build on."""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any

import numpy as np

from graphkit.eager.tensors import EagerTensor
from graphkit.graph import dtypes, nest, shapes
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph, get_default_graph, graph_of, init_scope, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import OperatorNotAllowedInGraphError, Tensor
from graphkit.v1.api import export
from graphkit.v1.autograph import status
from graphkit.v1.autograph.conversion import converted_by_default
from graphkit.v1.layers import backend, config, constraints, nodes, policies, regularizers, serialization
from graphkit.v1.layers.calls import Call, current, parameters_of
from graphkit.v1.layers.effects import Effects
from graphkit.v1.layers.input_spec import check_inputs
from graphkit.v1.layers.nodes import Connected, as_shapes
from graphkit.v1.layers.traced_calls import TracedCalls
from graphkit.v1.state import keras_initializers
from graphkit.v1.state.variables import Variable, VariableAggregation, VariableSynchronization
from graphkit.v1.tensors import arrays, control_flow, graphs, program_order
from graphkit.v1.tensors.graphs import is_tensor
from graphkit.v1.tensors.specs import TensorSpec

_OPTIONS = {"input_shape", "batch_input_shape", "batch_size", "weights", "activity_regularizer", "autocast"}
_NO_BLOCK = contextlib.nullcontext()


def _as_input(value: Any) -> Any:
    return convert_to_tensor(value) if isinstance(value, (np.ndarray, float, int)) else value


@export("keras.layers.Layer")
class Layer(Effects, Connected):
    """Weights, made by `build` at the first call, and the computation `call` that uses them."""

    _compute_output_and_mask_jointly = False
    _is_graph_network = False
    _dynamic = False
    _is_any_dynamic = False  # Each step of a model asks whether it is, and few programs have such a layer.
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
            if get_default_graph().eager is None:
                raise UnsupportedError(
                    "A layer with dynamic=True needs eager execution; use tf.cond or tf.py_func"
                )
            self._dynamic = Layer._is_any_dynamic = True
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
        self._start_effects()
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
        return Layer._is_any_dynamic and any(layer._dynamic for layer in self._all_layers())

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
        if not get_default_graph().is_eager:
            raise NotImplementedError(f"{type(self).__name__} must define compute_output_shape")
        with backend.scratch_graph().as_default():
            dtype = self.dtype or config.floatx()
            inputs = nest.map_structure(lambda x: graphs.placeholder(dtype, x), as_shapes(input_shape))
            try:
                outputs = self(inputs, training=False)
            except TypeError as error:
                raise NotImplementedError(
                    f"{type(self).__name__} must define compute_output_shape, as it cannot be called on "
                    f"placeholders of {dtype}: {error}"
                ) from error
        self._clear_losses()
        return nest.map_structure(lambda y: y.shape, outputs)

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
        missing = set(parameters_of(type(self).__init__)[0]) - {*config, "dynamic"}
        if missing and type(self).get_config is Layer.get_config:
            raise NotImplementedError(
                f"{type(self).__name__} takes {sorted(missing)} in __init__, so it must override get_config."
            )
        return config

    @classmethod
    def from_config(cls, config: Any) -> Any:
        return cls(**config)

    # Weights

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

    # Calling

    @property
    def _call_fn_args(self) -> list[str]:
        return parameters_of(getattr(self.call, "__func__", self.call))[0]

    def _call_takes(self, argument: str) -> bool:
        names, takes_any = parameters_of(getattr(self.call, "__func__", self.call))
        return takes_any or argument in names

    @functools.cached_property
    def _traced_calls(self) -> TracedCalls:
        return TracedCalls()

    def _name_scope(self) -> str:
        return self.name

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(inputs, Tensor):
            flat, masks = [inputs], getattr(inputs, "_keras_mask", None)
        else:
            inputs = nest.map_structure(_as_input, inputs)
            flat, masks = nest.flatten(inputs), self._input_masks(inputs)
        given = {**dict(zip(self._call_fn_args[1:], args)), **kwargs} if args else kwargs.copy()
        if "mask" in given:
            masks = given["mask"]
        elif masks is not None and self._call_takes("mask"):
            kwargs["mask"] = masks
        graph, around = graph_of(flat), current.call
        with _NO_BLOCK if graph is get_default_graph() else graph.as_default():
            training = self._pass_training(given, kwargs, graph)
            if around.layer is None:
                self._begin(graph, [flat, given])
            is_frozen = around.is_frozen or not self.trainable
            current.call = Call(self, inputs, training, is_frozen, around.outermost or object())
            try:
                with graph.name_scope(self._name_scope()):
                    self._maybe_build(inputs)
                    if not graph.is_eager:  # In TensorFlow too, eager ops are left to find what does not fit.
                        self._check_inputs(inputs)
                    is_symbolic_root = around.layer is None and backend.is_keras_graph(graph)
                    run = self._with_effects if is_symbolic_root else self._outputs
                    outputs = run(inputs, args, kwargs)
                    if not graph.is_eager and flat and all(map(nodes.has_history, flat)):
                        outputs = self._connected(inputs, outputs, given)
                    if self._activity_regularizer:
                        self._regularize_activity(inputs, outputs)
                    self._set_masks(inputs, outputs, masks)
            finally:
                current.call = around
        return outputs

    def _begin(self, graph: Graph, arguments: Any) -> None:
        """Before a call that is inside no other."""
        if backend.runs_as_called(graph):
            self._clear_losses()
        if not graph.is_eager and backend.state(graph).has_inputs:
            from graphkit.v1.layers.op_layers import create_keras_history

            create_keras_history(arguments)

    def _outputs(self, inputs: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._dynamic and backend.is_for_shapes(get_default_graph()):
            return self._stand_ins(inputs)
        run = self._run_on_values if get_default_graph().is_eager else self._run
        with policies.weights_cast(self) if self._castable else _NO_BLOCK:
            outputs = run(self._cast(inputs) if self._autocast else inputs, args, kwargs)
        if outputs is None:
            raise ValueError(f"The call method of layer {self.name} must return tensors, not None.")
        return outputs

    def _with_effects(self, inputs: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A layer that was written for eager execution assigns and prints with no `add_update`."""
        graph = get_default_graph()
        before = graph.version
        outputs = self._outputs(inputs, args, kwargs)
        built = [op for op in graph.get_operations()[before:] if op.region is graph.blocks.region]
        last = program_order.chained([op for op in built if "_unconditional_update" not in vars(op)])[-1:]

        def after(output: Any) -> Any:
            if not isinstance(output, Tensor):
                return output
            waiting = control_flow.with_dependencies(last, output)
            vars(waiting)["_keras_mask"] = nodes.mask_of(output)
            return waiting

        return nest.map_structure(after, outputs) if last else outputs

    def _stand_ins(self, inputs: Any) -> Any:
        """Placeholders for the outputs of a layer that can only be called on values."""
        if type(self).compute_output_shape.__qualname__.partition(".")[0] in ("Layer", "Network"):
            raise NotImplementedError(f"{self.name} is dynamic, so it must define compute_output_shape")
        found = self.compute_output_shape(nest.map_structure(lambda x: x.shape, inputs))
        dtype = self.dtype or config.floatx()
        return nest.map_structure(lambda shape: graphs.placeholder(dtype, shape), as_shapes(found))

    def _connected(self, inputs: Any, outputs: Any, given: dict[str, Any]) -> Any:
        flat = nest.flatten(inputs)
        outputs = nest.map_structure(lambda y: self._distinct(y, flat), outputs)
        arguments = {key: x for key, x in given.items() if key != "training" or self._call_takes(key)}
        self._add_inbound_node(inputs, outputs, arguments)
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)

    @staticmethod
    def _input_masks(inputs: Any) -> Any:
        masks = nest.map_structure(nodes.mask_of, inputs)
        return masks if any(mask is not None for mask in nest.flatten(masks)) else None

    def _pass_training(self, given: dict[str, Any], kwargs: dict[str, Any], graph: Graph) -> Any:
        """The call's training flag: as given, or the outer layer's, or eagerly a phase that was set."""
        if "training" in given:
            if not self._call_takes("training"):
                del kwargs["training"]
            return given["training"]
        training = current.call.training
        if training is None and graph.eager is not None:
            training = backend.state(graph.eager).learning_phase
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
            with backend.outside_functions():
                self.build(nest.map_structure(lambda x: x.shape, inputs) if has_shapes else None)
            self.built = True
        if self._initial_weights is not None:
            self.set_weights(self._initial_weights)
            self._initial_weights = None

    def _run_on_values(self, inputs: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.call(inputs, *args, **kwargs)

    def _cast(self, inputs: Any) -> Any:
        dtype = self._compute_dtype
        if not (dtype and dtypes.as_dtype(dtype).is_floating):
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
        if backend.runs_as_called(get_default_graph()):  # The writes of an abandoned attempt would run too.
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
            with current.changed(training=flag):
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
        with name_scope("ActivityRegularizer"):
            for output in nest.flatten(outputs):
                loss = convert_to_tensor(self._activity_regularizer(output))
                self.add_loss(loss / arrays.cast(arrays.shape(output)[0], loss.dtype), inputs=inputs)

    def _set_masks(self, inputs: Any, outputs: Any, input_masks: Any) -> None:
        if self._compute_output_and_mask_jointly:
            return
        if (
            input_masks is None
            and type(self).compute_mask is Layer.compute_mask
            and type(outputs) is EagerTensor
        ):
            return  # What follows would give it no mask, and most calls end here.
        flat = nest.flatten(outputs)
        if all(nodes.mask_of(y) is not None for y in flat):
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
