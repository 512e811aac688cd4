"""The plain, GRU and LSTM cells."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import activations, serialization
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.standard import known_size
from graphkit.v1.nn.activations import bias_add
from graphkit.v1.rnn.base import LayerRNNCell, LSTMStateTuple
from graphkit.v1.state import keras_initializers, partitions
from graphkit.v1.tensors import arrays, clip, linalg, math


class UnitsCell(LayerRNNCell):
    """A cell on rows of features, with one width for its state and its output."""

    def __init__(self, num_units: int, activation: Any = None, reuse: Any = None, **kwargs: Any) -> None:
        super().__init__(_reuse=reuse, **kwargs)
        self.input_spec = InputSpec(ndim=2)
        self._num_units = num_units
        self._activation = activations.get(activation) if activation else math.tanh

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units

    def _affine(
        self,
        prefix: str,
        input_shape: Any,
        columns: int,
        initializer: Any = None,
        bias_initializer: Any = None,
        **options: Any,
    ) -> tuple[Any, Any]:
        """Add the kernel and bias that map the inputs, joined with the last output, to `columns` values."""
        dtype = dtypes.as_dtype(self.dtype or dtypes.float32)
        if not (dtype.is_floating or dtype.is_complex):
            raise ValueError(f"An RNN cell needs floating-point inputs, got {dtype.name} (at {user_line()})")
        rows = known_size(self, input_shape, -1) + self.output_size
        kernel = self.add_weight(prefix + "kernel", [rows, columns], initializer=initializer, **options)
        return kernel, self.add_weight(prefix + "bias", [columns], initializer=bias_initializer or "zeros")


def affine(parts: list[Any], kernel: Any, bias: Any) -> Tensor:
    return bias_add(linalg.matmul(arrays.concat(parts, 1), kernel), bias)


@export("nn.rnn_cell.BasicRNNCell")
class BasicRNNCell(UnitsCell):
    """One step of a plain RNN: `activation([inputs, state] @ kernel + bias)` is both output and state."""

    _config_keys = ("num_units", "activation", "reuse")

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype, **kwargs)

    def build(self, input_shape: Any) -> None:
        self._kernel, self._bias = self._affine("", input_shape, self._num_units)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(affine([inputs, state], self._kernel, self._bias))
        return output, output


@export("nn.rnn_cell.GRUCell")
class GRUCell(UnitsCell):
    """One step of a gated recurrent unit. Its output is also its state."""

    _config_keys = ("num_units", "kernel_initializer", "bias_initializer", "activation", "reuse")

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype, **kwargs)
        self._kernel_initializer = keras_initializers.get(kernel_initializer)
        self._bias_initializer = keras_initializers.get(bias_initializer)

    def build(self, input_shape: Any) -> None:
        units, kernel, bias = self._num_units, self._kernel_initializer, self._bias_initializer
        self._gate_kernel, self._gate_bias = self._affine(
            "gates/", input_shape, 2 * units, kernel, bias or "ones"
        )
        self._candidate_kernel, self._candidate_bias = self._affine(
            "candidate/", input_shape, units, kernel, bias
        )
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        reset, update = arrays.split(
            math.sigmoid(affine([inputs, state], self._gate_kernel, self._gate_bias)), 2, 1
        )
        candidate = self._activation(
            affine([inputs, reset * state], self._candidate_kernel, self._candidate_bias)
        )
        output = update * state + (1 - update) * candidate
        return output, output


class LSTMBase(UnitsCell):
    """The LSTM step, with optional peepholes, clipping and projection."""

    _use_peepholes = False
    _cell_clip: Any = None
    _num_proj: Any = None
    _proj_clip: Any = None
    _initializer: Any = None
    _num_unit_shards: Any = None
    _num_proj_shards: Any = None
    _peephole_order = "fio"

    def __init__(
        self,
        num_units: int,
        forget_bias: Any,
        state_is_tuple: bool,
        activation: Any,
        reuse: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, **kwargs)
        self._forget_bias = forget_bias
        self._state_is_tuple = state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    def build(self, input_shape: Any) -> None:
        def shards(count: Any) -> Any:
            return None if count is None else partitions.fixed_size_partitioner(count)

        units, initializer = self._num_units, self._initializer
        self._kernel, self._bias = self._affine(
            "", input_shape, 4 * units, initializer, partitioner=shards(self._num_unit_shards)
        )
        if self._use_peepholes:
            made = {
                gate: self.add_weight(f"w_{gate}_diag", [units], initializer=initializer)
                for gate in self._peephole_order
            }
            self._w_f_diag, self._w_i_diag, self._w_o_diag = made["f"], made["i"], made["o"]
        if self._num_proj:
            self._proj_kernel = self.add_weight(
                "projection/kernel",
                [units, self._num_proj],
                initializer=initializer,
                partitioner=shards(self._num_proj_shards),
            )
        self.built = True

    def _clip_memory(self, c: Tensor) -> Tensor:
        return clipped(c, self._cell_clip)

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state if self._state_is_tuple else arrays.split(state, [self._num_units, self.output_size], 1)
        admit, candidate, forget, emit = arrays.split(affine([inputs, h], self._kernel, self._bias), 4, 1)
        forget += self._forget_bias
        if self._use_peepholes:
            forget, admit = forget + self._w_f_diag * c, admit + self._w_i_diag * c
        c = self._clip_memory(math.sigmoid(forget) * c + math.sigmoid(admit) * self._activation(candidate))
        if self._use_peepholes:
            emit += self._w_o_diag * c
        h = math.sigmoid(emit) * self._activation(c)
        if self._num_proj:
            h = clipped(linalg.matmul(h, self._proj_kernel), self._proj_clip)
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else arrays.concat([c, h], 1)


def clipped(x: Tensor, limit: Any) -> Tensor:
    return x if limit is None else clip.clip_by_value(x, -limit, limit)


@export("nn.rnn_cell.BasicLSTMCell")
class BasicLSTMCell(LSTMBase):
    """One step of an LSTM without peepholes or projection.

    Its state is `(c, h)`, and `forget_bias` is added in each step.
    """

    _config_keys = ("num_units", "forget_bias", "state_is_tuple", "activation", "reuse")

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            num_units, forget_bias, state_is_tuple, activation, reuse, name=name, dtype=dtype, **kwargs
        )


@export("nn.rnn_cell.LSTMCell")
class LSTMCell(LSTMBase):
    """One step of an LSTM, with optional peepholes, clipping and projection. Its state is `(c, h)`."""

    _config_keys = (
        *BasicLSTMCell._config_keys,
        "use_peepholes",
        "cell_clip",
        "initializer",
        "num_proj",
        "proj_clip",
        "num_unit_shards",
        "num_proj_shards",
    )

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: Any = None,
        proj_clip: Any = None,
        num_unit_shards: Any = None,
        num_proj_shards: Any = None,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            num_units, forget_bias, state_is_tuple, activation, reuse, name=name, dtype=dtype, **kwargs
        )
        self._use_peepholes = use_peepholes
        self._cell_clip = cell_clip
        self._initializer = keras_initializers.get(initializer)
        self._num_proj = num_proj
        self._proj_clip = proj_clip
        self._num_unit_shards = num_unit_shards
        self._num_proj_shards = num_proj_shards


serialization.LAYERS.update(BasicRNNCell=BasicRNNCell, BasicLSTMCell=BasicLSTMCell)
