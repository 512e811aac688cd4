"""Block cells, cells that take a whole sequence, and bidirectional stacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers.scoped import ScopedLayer
from graphkit.v1.layers.standard import known_size
from graphkit.v1.layers.time_steps import scan_steps
from graphkit.v1.rnn import runners
from graphkit.v1.rnn.base import LSTMStateTuple
from graphkit.v1.rnn.cells import GRUCell, LSTMBase, affine
from graphkit.v1.state import scopes
from graphkit.v1.tensors import arrays, math


@export("contrib.rnn.LSTMBlockCell")
class LSTMBlockCell(LSTMBase):
    _peephole_order = "ifo"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: Any = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: Any = "lstm_cell",
    ) -> None:
        super().__init__(num_units, forget_bias, True, None, reuse, dtype=dtype, name=name)
        self._use_peepholes = use_peephole
        self._cell_clip = cell_clip if cell_clip and cell_clip > 0 else None

    def build(self, inputs_shape: Any) -> None:
        super().build(inputs_shape)

    def _clip_memory(self, c: Tensor) -> Tensor:
        """The gradient of TensorFlow's block op passes through the clipping."""
        return c if self._cell_clip is None else c + arrays.stop_gradient(super()._clip_memory(c) - c)


@export("contrib.cudnn_rnn.CudnnCompatibleLSTMCell")
class CudnnCompatibleLSTMCell(LSTMBlockCell):
    def __init__(self, num_units: int, reuse: Any = None) -> None:
        super().__init__(num_units, forget_bias=0.0, reuse=reuse, name="cudnn_compatible_lstm_cell")


@export("contrib.rnn.GRUBlockCell")
class GRUBlockCell(GRUCell):
    def __init__(
        self, num_units: int | None = None, cell_size: Any = None, reuse: Any = None, name: Any = "gru_cell"
    ) -> None:
        if (num_units is None) == (cell_size is None):
            raise ValueError("Give exactly one of num_units and cell_size.")
        super().__init__(num_units or cell_size, reuse=reuse, name=name)

    def build(self, input_shape: Any) -> None:
        units = self._num_units
        rows = known_size(self, input_shape, 1) + units
        self._gate_kernel = self.add_weight("w_ru", [rows, 2 * units])
        self._gate_bias = self.add_weight("b_ru", [2 * units], initializer="ones")
        self._candidate_kernel = self.add_weight("w_c", [rows, units])
        self._candidate_bias = self.add_weight("b_c", [units], initializer="zeros")
        self.built = True

    def call(self, inputs: Any, h_prev: Any) -> Any:
        return super().call(inputs, h_prev)


@export("contrib.rnn.GRUBlockCellV2")
class GRUBlockCellV2(GRUBlockCell):
    build = GRUCell.build


@export("contrib.cudnn_rnn.CudnnCompatibleGRUCell")
class CudnnCompatibleGRUCell(GRUCell):
    """A GRU that applies the reset gate after the state's product."""

    def __init__(self, num_units: int, reuse: Any = None, kernel_initializer: Any = None) -> None:
        super().__init__(num_units, reuse=reuse, kernel_initializer=kernel_initializer)

    def build(self, inputs_shape: Any) -> None:
        units, initializer = self._num_units, self._kernel_initializer
        self._gate_kernel, self._gate_bias = self._affine(
            "gates/", inputs_shape, 2 * units, initializer, "ones"
        )
        rows = {
            "candidate/input_projection": known_size(self, inputs_shape, 1),
            "candidate/hidden_projection": units,
        }
        self._kernels = [
            self.add_weight(f"{name}/kernel", [size, units], initializer=initializer)
            for name, size in rows.items()
        ]
        self._biases = [self.add_weight(f"{name}/bias", [units], initializer="zeros") for name in rows]
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        reset, update = arrays.split(
            math.sigmoid(affine([inputs, state], self._gate_kernel, self._gate_bias)), 2, 1
        )
        of_inputs, of_state = map(affine, ([inputs], [state]), self._kernels, self._biases)
        output = update * state + (1 - update) * math.tanh(of_inputs + reset * of_state)
        return output, output


@export("contrib.rnn.LSTMBlockFusedCell")
class LSTMBlockFusedCell(LSTMBlockCell):
    """An LSTM over a whole time-major sequence."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: Any = None,
        use_peephole: bool = False,
        reuse: Any = None,
        dtype: Any = None,
        name: Any = "lstm_fused_cell",
    ) -> None:
        super().__init__(num_units, forget_bias, cell_clip, use_peephole, dtype, reuse, name)
        self.input_spec = None

    @property
    def num_units(self) -> int:
        return self._num_units

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(inputs, list):
            return ScopedLayer.__call__(self, inputs, *args, **kwargs)
        outputs, state = self(arrays.stack(inputs), *args, **kwargs)
        return arrays.unstack(outputs), state

    def call(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None
    ) -> Any:
        if initial_state is None:
            if dtype is None:
                raise ValueError("Give either initial_state or dtype.")
            initial_state = self.zero_state(arrays.sizes_of(inputs, 3)[1], dtype)
        state, one_step = runners.as_state(LSTMStateTuple(*initial_state)), super().call
        zeros = arrays.zeros_like(state.h)

        def step(time: Any, x: Any, state: Any) -> tuple[Any, Any]:
            result = one_step(x, state)
            if sequence_length is None:
                return result
            return runners.hold_finished(
                time >= arrays.cast(sequence_length, dtypes.int32), (zeros, state), result
            )

        (outputs,), state = scan_steps(step, inputs, state, zeros)
        return outputs, state


@export("contrib.rnn.FusedRNNCell")
class FusedRNNCell:
    """Runs over a whole time-major sequence, given as a tensor or a list of steps."""

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


@export("contrib.rnn.FusedRNNCellAdaptor")
class FusedRNNCellAdaptor(FusedRNNCell):
    def __init__(self, cell: Any, use_dynamic_rnn: bool = False) -> None:
        self._cell = cell
        self._use_dynamic_rnn = use_dynamic_rnn

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> Any:
        is_list = isinstance(inputs, list)
        if self._use_dynamic_rnn:
            outputs, state = runners.dynamic_rnn(
                self._cell,
                arrays.stack(inputs) if is_list else inputs,
                sequence_length,
                initial_state,
                dtype,
                time_major=True,
                scope=scope,
            )
            return arrays.unstack(outputs) if is_list else outputs, state
        outputs, state = runners.static_rnn(
            self._cell,
            inputs if is_list else arrays.unstack(inputs),
            initial_state,
            dtype,
            sequence_length,
            scope,
        )
        return outputs if is_list else arrays.stack(outputs), state


@export("contrib.rnn.TimeReversedFusedRNN")
class TimeReversedFusedRNN(FusedRNNCell):
    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> Any:
        def reverse(steps: Any) -> Any:
            return steps[::-1] if isinstance(steps, list) else runners.reverse_time(steps, sequence_length, 0)

        outputs, state = self._cell(
            reverse(inputs),
            initial_state=initial_state,
            dtype=dtype,
            sequence_length=sequence_length,
            scope=scope,
        )
        return reverse(outputs), state


def _stack(
    level: Callable[..., Any],
    inputs: Any,
    cells_fw: Any,
    cells_bw: Any,
    states_fw: Any,
    states_bw: Any,
    scope: Any,
) -> tuple[Any, Any, Any]:
    """Feed each pair of cells the outputs of the pair before."""
    if not cells_fw or not cells_bw:
        raise ValueError("A stack needs at least one forward and one backward cell.")
    columns = [cells_fw, cells_bw, states_fw or [None] * len(cells_fw), states_bw or [None] * len(cells_fw)]
    if len(set(map(len, columns))) > 1:
        raise ValueError("The lists of cells and of initial states must have one length.")
    last = []
    with scopes.variable_scope(scope or "stack_bidirectional_rnn"):
        for i, row in enumerate(zip(*columns)):
            with scopes.variable_scope(f"cell_{i}"):
                inputs, *states = level(inputs, *row)
            last.append(states)
    forward, backward = zip(*last)
    return inputs, forward, backward


@export("contrib.rnn.stack_bidirectional_rnn")
def stack_bidirectional_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    def level(x: Any, forward: Any, backward: Any, *states: Any) -> Any:
        return runners.static_bidirectional_rnn(
            forward, backward, x, states[0], states[1], dtype, sequence_length, scopes.get_variable_scope()
        )

    return _stack(level, inputs, cells_fw, cells_bw, initial_states_fw, initial_states_bw, scope)


@export("contrib.rnn.stack_bidirectional_dynamic_rnn")
def stack_bidirectional_dynamic_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: Any = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[Any, Any, Any]:
    def level(x: Any, forward: Any, backward: Any, *states: Any) -> Any:
        outputs, last = runners.bidirectional_dynamic_rnn(
            forward, backward, x, sequence_length, states[0], states[1], dtype, time_major=time_major
        )
        return arrays.concat(outputs, 2), *last

    return _stack(level, inputs, cells_fw, cells_bw, initial_states_fw, initial_states_bw, scope)


@export("contrib.rnn.best_effort_input_batch_size")
def best_effort_input_batch_size(flat_input: Any) -> Any:
    return runners.batch_size_of(flat_input, 1)
