"""`tf.contrib.cudnn_rnn`'s layers, as stacks of plain cells.

In place of one opaque buffer they have the variables that TensorFlow writes to a checkpoint for it.
"""

from __future__ import annotations

import functools
import itertools
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.rnn.fused import CudnnCompatibleGRUCell, CudnnCompatibleLSTMCell
from graphkit.v1.layers import backend
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.scoped import ScopedLayer
from graphkit.v1.layers.standard import known_size
from graphkit.v1.nn.activations import relu
from graphkit.v1.nn.dropout import dropout as drop
from graphkit.v1.rnn.cells import BasicRNNCell
from graphkit.v1.rnn.runners import dynamic_rnn, reverse_time
from graphkit.v1.state import initializers, scopes
from graphkit.v1.tensors import arrays


class _CudnnRNN(ScopedLayer):
    _states = 1

    def __init__(
        self,
        num_layers: int,
        num_units: int,
        input_mode: str = "linear_input",
        direction: str = "unidirectional",
        dropout: float = 0.0,
        seed: Any = None,
        dtype: Any = dtypes.float32,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
    ) -> None:
        super().__init__(dtype=dtype, name=name)
        if direction not in ("unidirectional", "bidirectional"):
            raise ValueError(f"direction must be 'unidirectional' or 'bidirectional', got {direction!r}")
        if input_mode != "linear_input":
            raise UnsupportedError(f"input_mode={input_mode!r} is not supported; use 'linear_input'")
        self.num_layers = num_layers
        self.num_units = num_units
        self.input_mode = input_mode
        self.direction = direction
        self.num_dirs = 2 if direction == "bidirectional" else 1
        self.input_spec = InputSpec(ndim=3)
        self._dropout = dropout
        self._seed = seed
        self._kernel_initializer = kernel_initializer or initializers.GlorotUniform(seed)
        self._bias_initializer = bias_initializer or initializers.Zeros()

    def _cell(self) -> Any:
        raise NotImplementedError

    def _sublayers(self) -> list[Any]:
        return list(getattr(self, "_cells", ()))

    def state_shape(self, batch_size: Any) -> tuple[list[Any], ...]:
        return ([self.num_layers * self.num_dirs, batch_size, self.num_units],) * self._states

    def _initialized(self, getter: Any, name: str, **kwargs: Any) -> Any:
        """A custom getter that starts each gate's block of a weight by itself, as cuDNN's layers do."""
        units = self.num_units

        def blocks(shape: Any, dtype: Any, partition_info: Any = None) -> Tensor:
            *rows, columns = TensorShape(shape).as_list()
            if not rows:
                return self._bias_initializer([columns], dtype=dtype)
            heights = rows if "_projection/" in name else [rows[0] - units, units]
            gates = [
                [self._kernel_initializer([height, units], dtype=dtype) for height in heights]
                for _ in range(columns // units)
            ]
            return arrays.concat([arrays.concat(gate, 0) for gate in gates], 1)

        return getter(name, **{**kwargs, "initializer": blocks})

    def build(self, input_shape: Any) -> None:
        if self.built:
            return
        self._set_scope()
        self.input_size = known_size(self, input_shape, -1)
        self._cells = []
        for level, way in itertools.product(range(self.num_layers), ["fw", "bw"][: self.num_dirs]):
            both = f"stack_bidirectional_rnn/cell_{level}/bidirectional_rnn/{way}"
            path = both if self.num_dirs == 2 else f"rnn/multi_rnn_cell/cell_{level}"
            cell = self._cell()
            cell._dtype = self.dtype
            with self._own_scope(), scopes.variable_scope(path, custom_getter=self._initialized):
                cell.build(TensorShape([None, self.num_units * self.num_dirs if level else self.input_size]))
            self._cells.append(cell)
        self.built = True

    def call(
        self,
        inputs: Any,
        initial_state: Any = None,
        sequence_lengths: Any = None,
        time_major: bool = True,
        training: Any = True,
    ) -> Any:
        if initial_state is not None and not (
            isinstance(initial_state, tuple) and len(initial_state) == self._states
        ):
            raise TypeError(
                f"initial_state must be a tuple of {self._states} tensors, got {initial_state!r:.200}"
            )
        time_axis, finals = int(not time_major), []

        def run(index: int, x: Tensor) -> Tensor:
            cell, state = self._cells[index], None
            if initial_state is not None:  # cuDNN has h before c.
                state = nest.pack_sequence_as(
                    cell.state_size,
                    [convert_to_tensor(part, x.dtype)[index] for part in reversed(initial_state)],
                )
            y, state = dynamic_rnn(cell, x, sequence_lengths, state, x.dtype, time_major=time_major)
            finals.append(nest.flatten(state)[::-1])
            return y

        for first in range(0, len(self._cells), self.num_dirs):
            if first and (is_symbolic(self._dropout) or self._dropout):
                inputs = backend.in_train_phase(
                    functools.partial(drop, inputs, rate=self._dropout, seed=self._seed), inputs, training
                )
            outputs = [run(first, inputs)]
            if self.num_dirs == 2:
                backward = run(first + 1, reverse_time(inputs, sequence_lengths, time_axis))
                outputs.append(reverse_time(backward, sequence_lengths, time_axis))
            inputs = arrays.concat(outputs, 2)
        return inputs, tuple(arrays.stack(list(parts)) for parts in zip(*finals))


@export("contrib.cudnn_rnn.CudnnLSTM")
class CudnnLSTM(_CudnnRNN):
    _states = 2

    def _cell(self) -> Any:
        return CudnnCompatibleLSTMCell(self.num_units)


@export("contrib.cudnn_rnn.CudnnGRU")
class CudnnGRU(_CudnnRNN):
    def _cell(self) -> Any:
        return CudnnCompatibleGRUCell(self.num_units)


@export("contrib.cudnn_rnn.CudnnRNNTanh")
class CudnnRNNTanh(_CudnnRNN):
    def _cell(self) -> Any:
        return BasicRNNCell(self.num_units)


@export("contrib.cudnn_rnn.CudnnRNNRelu")
class CudnnRNNRelu(_CudnnRNN):
    def _cell(self) -> Any:
        return BasicRNNCell(self.num_units, relu)
