"""One step of each kind of Keras's recurrent layers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphkit.graph import nest, shapes
from graphkit.graph.graph import graph_of
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import backend, serialization, standard
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.core import dot
from graphkit.v1.layers.standard import Standard, as_shapes, keras_layer, known_size
from graphkit.v1.nn.dropout import dropout as drop
from graphkit.v1.tensors import arrays


def zero_states(state_size: Any, inputs: Any, batch_size: Any, dtype: Any) -> Any:
    if inputs is not None:
        batch_size, dtype = arrays.sizes_of(inputs)[0], inputs.dtype
    if batch_size is None or dtype is None:
        raise ValueError("An initial state needs `inputs`, or both `batch_size` and `dtype`.")
    return nest.map_structure(
        lambda size: arrays.zeros([batch_size, *TensorShape(size).as_list()], dtype), state_size
    )


def initial_state_of(cell: Any, batch_size: Any, dtype: Any) -> Any:
    if hasattr(cell, "get_initial_state"):
        return cell.get_initial_state(inputs=None, batch_size=batch_size, dtype=dtype)
    return zero_states(cell.state_size, None, batch_size, dtype)


def output_size_of(cell: Any) -> Any:
    size = getattr(cell, "output_size", None)
    return nest.flatten(cell.state_size)[0] if size is None else size


def check_cell(cell: Any) -> None:
    if not (hasattr(cell, "call") and hasattr(cell, "state_size")):
        raise ValueError(f"A cell needs a `call` method and a `state_size`, got {cell!r}")


def build_cell(cell: Any, step_shape: Any, dtype: Any) -> None:
    if isinstance(cell, Layer) and not cell.built:
        cell._dtype = cell._dtype or dtype
        cell.build(nest.map_structure(shapes.plain, step_shape))
        cell.built = True


def call_cell(cell: Any, inputs: Any, states: Any, **offered: Any) -> tuple[Any, list[Any]]:
    """One step of a Keras or a `tf.nn` cell, with those of the offered arguments that it takes."""
    if offered.get("constants") and not serialization.has_arg(cell.call, "constants"):
        raise ValueError(f"The cell {cell!r} does not take constants.")
    taken = {
        key: value
        for key, value in offered.items()
        if serialization.has_arg(cell.call, key) and (key != "constants" or value)
    }
    if hasattr(cell, "_is_tf_rnn_cell"):
        outputs, new = cell(inputs, nest.pack_sequence_as(cell.state_size, nest.flatten(states)))
    else:
        outputs, new = cell.call(inputs, states, **taken)
    return outputs, list(new) if nest.is_nested(new) else [new]


@export("keras.layers.AbstractRNNCell")
class AbstractRNNCell(Layer):
    @property
    def state_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_size")

    @property
    def output_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define output_size")

    def call(self, inputs: Any, states: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        return zero_states(self.state_size, inputs, batch_size, dtype)


@keras_layer
class StackedRNNCells(Layer):
    def __init__(self, cells: Any, **kwargs: Any) -> None:
        self.reverse_state_order = kwargs.pop("reverse_state_order", False)
        super().__init__(**kwargs)
        for cell in cells:
            check_cell(cell)
        self.cells = cells

    def _in_state_order(self, items: Any) -> tuple[Any, ...]:
        return tuple(reversed(items) if self.reverse_state_order else items)

    @property
    def state_size(self) -> Any:
        return self._in_state_order([cell.state_size for cell in self.cells])

    @property
    def output_size(self) -> Any:
        return output_size_of(self.cells[-1])

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        if inputs is not None:
            batch_size, dtype = arrays.sizes_of(inputs)[0], inputs.dtype
        return self._in_state_order([initial_state_of(cell, batch_size, dtype) for cell in self.cells])

    def build(self, input_shape: Any) -> None:
        shape = nest.flatten(as_shapes(input_shape))[0]
        for cell in self.cells:
            build_cell(cell, shape, self.dtype)
            shape = shape[:1].concatenate(output_size_of(cell))
        self.built = True

    def call(
        self, inputs: Any, states: Any, constants: Any = None, training: Any = None, **kwargs: Any
    ) -> Any:
        nested = self._in_state_order(nest.pack_sequence_as(self.state_size, nest.flatten(states)))
        found = []
        for cell, state in zip(self.cells, nested):
            offered = constants if serialization.has_arg(cell.call, "constants") else None
            inputs, new = call_cell(
                cell,
                inputs,
                state if nest.is_nested(state) else [state],
                constants=offered,
                training=training,
                **kwargs,
            )
            found.append(new)
        return inputs, nest.pack_sequence_as(self.state_size, nest.flatten(self._in_state_order(found)))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "cells": [serialization.serialize_keras_object(cell) for cell in self.cells],
        }

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        return cls(
            **{**config, "cells": [standard.deserialize(cell, custom_objects) for cell in config["cells"]]}
        )


@export("python.keras.layers.recurrent.DropoutRNNCellMixin")
class DropoutRNNCellMixin:
    """Dropout masks for a cell that has the rates `dropout` and `recurrent_dropout`."""

    @functools.cached_property
    def _masks(self) -> dict[str, Any]:
        return {}

    def reset_dropout_mask(self) -> None:
        self._masks.pop("dropout", None)

    def reset_recurrent_dropout_mask(self) -> None:
        self._masks.pop("recurrent_dropout", None)

    def _mask(self, kind: str, x: Any, training: Any, count: int) -> Any:
        """Dropout masks that are drawn once and serve every step."""
        rate = getattr(self, kind)
        if not 0 < rate < 1:
            return None
        known = nest.flatten(self._masks.get(kind, []))
        here = graph_of([x]).blocks.region
        if len(known) != count or known[0].op.region not in (None, *(here.lineage() if here else ())):
            ones = arrays.ones_like(x)
            self._masks[kind] = known = [
                backend.in_train_phase(lambda: drop(ones, rate=rate), ones, training) for _ in range(count)
            ]
        return known if count > 1 else known[0]

    def get_dropout_mask_for_cell(self, inputs: Any, training: Any, count: int = 1) -> Any:
        return self._mask("dropout", inputs, training, count)

    def get_recurrent_dropout_mask_for_cell(self, inputs: Any, training: Any, count: int = 1) -> Any:
        return self._mask("recurrent_dropout", inputs, training, count)


class GatedCell(DropoutRNNCellMixin, Standard):
    """A cell with a kernel for the inputs and one for the state, each with a block of columns per gate."""

    _gates = 1
    implementation = 1

    def __init__(self, settings: dict[str, Any], **changed: Any) -> None:
        super().__init__(**settings["kwargs"])
        rates = {key: min(1.0, max(0.0, settings[key])) for key in ("dropout", "recurrent_dropout")}
        self._configure(settings, **rates, **changed)
        self.state_size: Any = self.units
        self.output_size: Any = self.units

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        return zero_states(self.state_size, inputs, batch_size, dtype)

    def _kernel_shapes(self, input_shape: Any) -> tuple[list[int], list[int]]:
        """The shapes of the two kernels, without their axis of columns."""
        return [known_size(self, input_shape, -1)], [self.units]

    def _add_bias(self) -> Any:
        return self._weight("bias", [self._gates * self.units])

    def build(self, input_shape: Any) -> None:
        rows, state_rows = self._kernel_shapes(input_shape)
        self.kernel = self._weight("kernel", [*rows, self._gates * self.units])
        self.recurrent_kernel = self._weight(
            "recurrent_kernel", [*state_rows, self._gates * self.units], "recurrent"
        )
        self.bias = self._add_bias() if self.use_bias else None
        self.built = True

    def _dropped(self, kind: str, x: Any, training: Any) -> list[Any]:
        """`x` after dropout: one copy for all gates, or in implementation 1 a copy for each."""
        masks = self._mask(kind, x, training, self._gates if self.implementation == 1 else 1)
        return [x] if masks is None else [x * mask for mask in nest.flatten(masks)]

    @staticmethod
    def _project(copies: list[Any], kernel: Any, product: Callable[..., Any] = dot, axis: int = -1) -> Tensor:
        if len(copies) == 1:
            return product(copies[0], kernel)
        return arrays.concat(list(map(product, copies, arrays.split(kernel, len(copies), -1))), axis)

    def _preactivations(self, inputs: Any, h: Any, training: Any) -> Tensor:
        z = self._project(self._dropped("dropout", inputs, training), self.kernel)
        z += self._project(self._dropped("recurrent_dropout", h, training), self.recurrent_kernel)
        return z + self.bias if self.use_bias else z


@keras_layer
class SimpleRNNCell(GatedCell):
    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())

    def call(self, inputs: Any, states: Any, training: Any = None) -> Any:
        h = self.activation(self._preactivations(inputs, states[0], training))
        return h, [h]


@keras_layer
class GRUCell(GatedCell):
    _gates = 3

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        reset_after: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())

    def _add_bias(self) -> Any:
        return self._weight("bias", [2, 3 * self.units]) if self.reset_after else super()._add_bias()

    def call(self, inputs: Any, states: Any, training: Any = None) -> Any:
        x = self._project(self._dropped("dropout", inputs, training), self.kernel)
        copies = self._dropped("recurrent_dropout", states[0], training)
        h = states[0] if self.implementation == 1 else copies[0]
        biases = (
            arrays.unstack(arrays.reshape(self.bias, [-1, 3 * self.units])) if self.use_bias else [0.0, 0.0]
        )
        x_update, x_reset, x_new = arrays.split(x + biases[0], 3, -1)
        if self.reset_after:
            h_update, h_reset, h_new = arrays.split(
                self._project(copies, self.recurrent_kernel) + biases[1], 3, -1
            )
            h_new *= self.recurrent_activation(x_reset + h_reset)
        else:
            gates, candidate = arrays.split(self.recurrent_kernel, [2 * self.units, self.units], 1)
            h_update, h_reset = arrays.split(self._project(copies[:2], gates), 2, -1)
            h_new = dot(self.recurrent_activation(x_reset + h_reset) * copies[-1], candidate)
        update = self.recurrent_activation(x_update + h_update)
        h = update * h + (1 - update) * self.activation(x_new + h_new)
        return h, [h]


class LSTMStep(GatedCell):
    """The gates of an LSTM, in the order input, forget, candidate, output."""

    _gates = 4
    _channel_axis = -1

    def __init__(self, settings: dict[str, Any], **changed: Any) -> None:
        super().__init__(settings, **changed)
        self.state_size = [self.units, self.units]

    def _add_bias(self, blocks: int = 4) -> Any:
        def with_open_forget_gate(shape: Any, dtype: Any = None, **kwargs: Any) -> Tensor:
            before, after = (
                self.bias_initializer((count * self.units,), dtype=dtype, **kwargs)
                for count in (blocks - 3, 2)
            )
            return arrays.concat([before, arrays.ones([self.units], dtype), after], 0)

        initializer = with_open_forget_gate if self.unit_forget_bias else self.bias_initializer
        return self._weight("bias", [blocks * self.units], initializer=initializer)

    def _peek(self, gate: str, z: Any, c: Any) -> Any:
        return z

    def call(self, inputs: Any, states: Any, training: Any = None) -> Any:
        h, c = states[0], states[1]
        admit, forget, candidate, emit = arrays.split(
            self._preactivations(inputs, h, training), 4, self._channel_axis
        )
        gate = self.recurrent_activation
        c = gate(self._peek("forget", forget, c)) * c + gate(self._peek("input", admit, c)) * self.activation(
            candidate
        )
        h = gate(self._peek("output", emit, c)) * self.activation(c)
        return h, [h, c]


@keras_layer
class LSTMCell(LSTMStep):
    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())


@export("keras.experimental.PeepholeLSTMCell")
class PeepholeLSTMCell(LSTMCell):
    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        for gate in ("input", "forget", "output"):
            name = f"{gate}_gate_peephole_weights"
            setattr(self, name, self.add_weight(name, [self.units], initializer=self.kernel_initializer))

    def _peek(self, gate: str, z: Any, c: Any) -> Any:
        return z + getattr(self, f"{gate}_gate_peephole_weights") * c


serialization.LAYERS.update(PeepholeLSTMCell=PeepholeLSTMCell)
