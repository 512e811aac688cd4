"""`RNN`, the layer that runs any cell over time."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import user_line
from graphkit.graph.graph import executing_eagerly, init_scope
from graphkit.graph.shapes import TensorShape
from graphkit.v1.layers import backend, config, nodes, standard, time_steps
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.recurrent import cells
from graphkit.v1.layers.standard import Standard, as_shapes, keras_layer
from graphkit.v1.state import assignments
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, (list, tuple)) else [value]


class TakesStates(Layer):
    """A layer called with a sequence, and optionally initial states and constants.

    Those that are Keras tensors join the inputs, in that order, so that a model knows of them.
    """

    _num_constants = 0

    def _split(self, inputs: Any, initial_state: Any, constants: Any) -> tuple[Any, list[Any], list[Any]]:
        if not isinstance(inputs, list):
            return inputs, _as_list(initial_state), _as_list(constants)
        end = len(inputs) - (0 if constants else self._num_constants)
        return inputs[0], inputs[1:end] or _as_list(initial_state), inputs[end:] or _as_list(constants)

    def __call__(self, inputs: Any, initial_state: Any = None, constants: Any = None, **kwargs: Any) -> Any:
        inputs, states, constants = self._split(inputs, initial_state, constants)
        self._num_constants = len(constants)
        extra = nest.flatten([states, constants])
        if extra and all(map(nodes.has_history, extra)):
            inputs = [inputs, *states, *constants]
        else:
            kwargs.update(
                {key: value for key, value in (("initial_state", states), ("constants", constants)) if value}
            )
        return super().__call__(inputs, **kwargs)

    def _check_inputs(self, inputs: Any) -> None:
        super()._check_inputs(inputs[0] if isinstance(inputs, list) else inputs)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            **({"num_constants": self._num_constants} if self._num_constants else {}),
        }


@keras_layer
class RNN(TakesStates, Standard):
    _untracked = Layer._untracked | {"_states"}

    def __init__(
        self,
        cell: Any,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        time_major: bool = False,
        **kwargs: Any,
    ) -> None:
        self.zero_output_for_mask = kwargs.pop("zero_output_for_mask", False)
        self._num_constants = kwargs.pop("num_constants", 0)
        if "input_dim" in kwargs or "input_length" in kwargs:
            kwargs.setdefault(
                "input_shape", (kwargs.pop("input_length", None), kwargs.pop("input_dim", None))
            )
        cell = cells.StackedRNNCells(cell) if isinstance(cell, (list, tuple)) else cell
        cells.check_cell(cell)
        super().__init__(**kwargs)
        self._configure(locals())
        self.supports_masking = True
        self._states: Any = None

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        config["cell"] = self._cell_config()
        return {**config, "zero_output_for_mask": True} if self.zero_output_for_mask else config

    def _cell_config(self) -> Any:
        return standard.serialize(self.cell)

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        if "cell" in config:
            config = {**config, "cell": standard.deserialize(config["cell"], custom_objects)}
        return cls(**config)

    @property
    def states(self) -> Any:
        if self._states is None:
            return _as_list(nest.map_structure(lambda _: None, self.cell.state_size)) or [None]
        return self._states

    @states.setter
    def states(self, states: Any) -> None:
        self._states = states

    def _batch_and_time(self, shape: TensorShape) -> tuple[Any, Any]:
        return (shape[1].value, shape[0].value) if self.time_major else (shape[0].value, shape[1].value)

    @staticmethod
    def _sequence_shapes(input_shape: Any) -> Any:
        found = as_shapes(input_shape)
        return found[0] if isinstance(found, list) else found

    def _sizes(self, sequence: TensorShape) -> tuple[Any, Any]:
        """The sizes of the cell's output and state, for an input of some shape."""
        return cells.output_size_of(self.cell), self.cell.state_size

    def build(self, input_shape: Any) -> None:
        sequences = self._sequence_shapes(input_shape)
        self._sequence_shape = nest.flatten(sequences)[0].with_rank_at_least(2)
        batch, _ = self._batch_and_time(self._sequence_shape)
        if not hasattr(self.cell, "_is_tf_rnn_cell"):
            steps = nest.map_structure(lambda shape: TensorShape([batch]).concatenate(shape[2:]), sequences)
            cells.build_cell(self.cell, steps, self.dtype)
        self.input_spec = [
            InputSpec(shape=[None, None, *shape.as_list()[2:]]) for shape in nest.flatten(sequences)
        ]
        if self.stateful:
            self.reset_states()
        self.built = True

    def compute_output_shape(self, input_shape: Any) -> Any:
        sequence = nest.flatten(self._sequence_shapes(input_shape))[0]
        batch = TensorShape([self._batch_and_time(sequence)[0]])
        output_size, state_size = self._sizes(sequence)
        leading = sequence[:2] if self.return_sequences else batch
        outputs = [leading.concatenate(size) for size in nest.flatten(output_size)]
        if self.return_state:
            outputs += [batch.concatenate(size) for size in nest.flatten(state_size)]
        return outputs if len(outputs) > 1 else outputs[0]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        mask = nest.flatten(mask)[0] if self.return_sequences else None
        return [mask, *[None] * len(self.states)] if self.return_state else mask

    def get_initial_state(self, inputs: Any) -> Any:
        first = nest.flatten(inputs)[0]
        return _as_list(
            cells.initial_state_of(self.cell, arrays.sizes_of(first)[int(self.time_major)], first.dtype)
        )

    def reset_states(self, states: Any = None) -> None:
        """Set a stateful layer's states to zero, or to the given arrays."""
        if not self.stateful:
            raise AttributeError(f"Layer {self.name} must be stateful to have its states reset.")
        batch = self._batch_and_time(self._sequence_shape)[0] if hasattr(self, "_sequence_shape") else None
        if not batch:
            raise ValueError(
                f"The stateful layer {self.name} must know its batch size: give `batch_input_shape` to "
                "the first layer, or `batch_shape` to the Input."
            )
        sizes = self._sizes(self._sequence_shape)[1]
        zeros = [
            np.zeros([batch, *TensorShape(size).as_list()], self.dtype or config.floatx())
            for size in nest.flatten(sizes)
        ]
        if self._states is None:
            with init_scope():
                made = [Variable(value, use_resource=True) for value in zeros]
            for variable in made:
                backend.track_variable(variable)
            self.states = _as_list(nest.pack_sequence_as(sizes, made))
            if states is None:
                return
        values = zeros if states is None else nest.flatten(states)
        if list(map(np.shape, values)) != list(map(np.shape, zeros)):
            raise ValueError(
                f"Layer {self.name} has states of shapes {list(map(np.shape, zeros))}, but got "
                f"{list(map(np.shape, values))}."
            )
        backend.batch_set_value(zip(nest.flatten(self._states), values))

    def call(
        self,
        inputs: Any,
        mask: Any = None,
        training: Any = None,
        initial_state: Any = None,
        constants: Any = None,
    ) -> Any:
        inputs, states, constants = self._split(inputs, initial_state, constants)
        nest.flatten(inputs)[0].shape.with_rank_at_least(3)
        states = states or (self.states if self.stateful else self.get_initial_state(inputs))
        sizes = nest.flatten(self._sizes(nest.flatten(inputs)[0].shape)[1])
        given = [convert_to_tensor(state).shape for state in nest.flatten(states)]
        if len(given) != len(sizes) or not all(
            shape[1:].is_compatible_with(size) for shape, size in zip(given, sizes)
        ):
            raise ValueError(
                f"Layer {self.name} has states of sizes {sizes}, but was given initial states of shapes "
                f"{', '.join(map(str, given))} (at {user_line()})"
            )
        for cell in self._all_layers():
            if hasattr(cell, "reset_dropout_mask"):
                cell.reset_dropout_mask()
                cell.reset_recurrent_dropout_mask()

        mask = nest.flatten(mask)[0]
        is_plain = isinstance(self.cell, cells.GatedCell) and not (constants or nest.is_nested(inputs))
        if is_plain and executing_eagerly() and not is_symbolic(training):
            last, outputs, states = self._loop_as_one_call(inputs, states, mask, training)
        else:
            last, outputs, states = self._loop(inputs, states, mask, training, constants)
        if self.stateful:
            self.add_update(list(map(assignments.assign, nest.flatten(self.states), nest.flatten(states))))
        output = outputs if self.return_sequences else last
        return [*(output if isinstance(output, list) else [output]), *states] if self.return_state else output

    def _loop(self, inputs: Any, states: Any, mask: Any, training: Any, constants: Any = None) -> Any:
        def step(x: Any, states: Any) -> tuple[Any, Any]:
            return cells.call_cell(self.cell, x, states, training=training, constants=constants)

        return time_steps.rnn(
            step,
            inputs,
            states,
            self.go_backwards,
            mask,
            unroll=self.unroll,
            time_major=self.time_major,
            zero_output_for_mask=self.zero_output_for_mask,
        )

    def _loop_as_one_call(self, inputs: Any, states: Any, mask: Any, training: Any) -> Any:
        """Dropout is drawn first, as any eager draw is, and its masks are arguments of the call."""
        cell, states = self.cell, list(map(convert_to_tensor, states))
        if cell.dropout or cell.recurrent_dropout:
            cells.call_cell(cell, inputs[0] if self.time_major else inputs[:, 0], states, training=training)
        drawn = dict(cell._masks)
        given = inputs, states, [] if mask is None else [mask], drawn

        def loop(*flat: Any) -> Any:
            inputs, states, masks, inner = nest.pack_sequence_as(given, flat)
            cell._masks.update(inner)
            try:
                return self._loop(inputs, states, masks[0] if masks else None, training)
            finally:
                cell._masks.update(drawn)

        return self._traced_calls.call([self, cell], loop, nest.flatten(given), (mask is None, *drawn))
