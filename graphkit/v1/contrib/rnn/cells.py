"""Cells from the literature: normalized, coupled, searched, convolutional and independent ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.convert import is_symbolic
from graphkit.graph.graph import unit
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.rnn.linear import linear
from graphkit.v1.layers.convolution import convolve
from graphkit.v1.layers.standard import known_size
from graphkit.v1.nn.activations import relu
from graphkit.v1.nn.dropout import dropout
from graphkit.v1.nn.normalization import batch_normalization, moments
from graphkit.v1.rnn.base import LayerRNNCell, LSTMStateTuple, RNNCell
from graphkit.v1.rnn.cells import UnitsCell, clipped
from graphkit.v1.state import initializers, scopes
from graphkit.v1.tensors import arrays, linalg
from graphkit.v1.tensors.math import sigmoid, tanh


class SizedCell(RNNCell):
    def __init__(self, state_size: Any, output_size: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._state_size = state_size
        self._output_size = output_size

    @property
    def state_size(self) -> Any:
        return self._state_size

    @property
    def output_size(self) -> Any:
        return self._output_size


def layer_norm(x: Tensor, name: str, gain: float, shift: float) -> Tensor:
    with scopes.variable_scope(name):
        gamma = scopes.get_variable("gamma", x.shape[-1:], x.dtype, initializers.Constant(gain))
        beta = scopes.get_variable("beta", x.shape[-1:], x.dtype, initializers.Constant(shift))
        with unit("layer_norm", [x]):
            mean, variance = moments(x, [1], keep_dims=True)
            return batch_normalization(
                x, mean, variance, beta, gamma, 1e-3 if x.dtype == dtypes.float16 else 1e-12
            )


@export("contrib.rnn.LayerNormBasicLSTMCell")
class LayerNormBasicLSTMCell(SizedCell):
    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Any = tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(LSTMStateTuple(num_units, num_units), num_units, _reuse=reuse)
        self._num_units = num_units
        self._forget_bias = forget_bias
        self._activation = activation
        self._layer_norm = layer_norm
        self._norm_gain = norm_gain
        self._norm_shift = norm_shift
        self._keep_prob = dropout_keep_prob
        self._seed = dropout_prob_seed

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return layer_norm(x, name, self._norm_gain, self._norm_shift) if self._layer_norm else x

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        z = linear([inputs, h], 4 * self._num_units, False)
        if not self._layer_norm:
            z += scopes.get_variable("bias", [4 * self._num_units], z.dtype)
        admit, candidate, forget, emit = map(
            self._norm, arrays.split(z, 4, 1), ("input", "transform", "forget", "output")
        )
        candidate = self._activation(candidate)
        if is_symbolic(self._keep_prob) or self._keep_prob < 1:
            candidate = dropout(candidate, self._keep_prob, seed=self._seed)
        c = self._norm(c * sigmoid(forget + self._forget_bias) + sigmoid(admit) * candidate, "state")
        h = self._activation(c) * sigmoid(emit)
        return h, LSTMStateTuple(c, h)


def sharded_weight(name: str, rows: int, columns: int, dtype: Any, shards: int) -> Tensor:
    if shards > rows:
        raise ValueError(f"Cannot cut {rows} rows of {name} into {shards} shards")
    sizes = [rows // shards + (i < rows % shards) for i in range(shards)]
    return arrays.concat(
        [scopes.get_variable(f"{name}_{i}", [size, columns], dtype) for i, size in enumerate(sizes)], 0
    )


@export("contrib.rnn.CoupledInputForgetGateLSTMCell")
class CoupledInputForgetGateLSTMCell(SizedCell):
    """An LSTM that admits what it forgets. As in TensorFlow, weights start as their scope says."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: Any = None,
        num_proj: Any = None,
        proj_clip: Any = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = tanh,
        reuse: Any = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        sizes = LSTMStateTuple(num_units, num_proj or num_units)
        super().__init__(sizes if state_is_tuple else sum(sizes), sizes.h, _reuse=reuse)
        self._sizes = sizes
        self._use_peepholes = use_peepholes
        self._num_proj = num_proj
        self._proj_clip = proj_clip
        self._shards = num_unit_shards, num_proj_shards
        self._forget_bias = forget_bias
        self._state_is_tuple = state_is_tuple
        self._activation = activation
        self._norm = (norm_gain, norm_shift) if layer_norm else None

    def call(self, inputs: Any, state: Any) -> Any:
        def normed(x: Tensor, name: str) -> Tensor:
            return layer_norm(x, name, *self._norm) if self._norm else x

        c, h = state if self._state_is_tuple else arrays.split(state, list(self._sizes), 1)
        units, dtype = self._sizes.c, inputs.dtype
        kernel = sharded_weight(
            "W", known_size(self, inputs.shape, 1) + self._sizes.h, 3 * units, dtype, self._shards[0]
        )
        bias = scopes.get_variable("B", [3 * units], dtype, initializers.Zeros())
        z = linalg.matmul(arrays.concat([inputs, h], 1), kernel)
        candidate, forget, emit = map(
            normed, arrays.split(z if self._norm else z + bias, 3, 1), ("transform", "forget", "output")
        )
        peep = [
            scopes.get_variable(f"W_{gate}_diag", [units], dtype) if self._use_peepholes else 0.0
            for gate in "FO"
        ]
        forget = sigmoid(forget + self._forget_bias + peep[0] * c)
        c = normed(forget * c + (1 - forget) * self._activation(candidate), "state")
        h = sigmoid(emit + peep[1] * c) * self._activation(c)
        if self._num_proj:
            h = clipped(
                linalg.matmul(h, sharded_weight("W_P", units, self._num_proj, dtype, self._shards[1])),
                self._proj_clip,
            )
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else arrays.concat([c, h], 1)


@export("contrib.rnn.NASCell")
class NASCell(SizedCell, LayerRNNCell):
    """The cell that Zoph and Le found by architecture search."""

    def __init__(
        self, num_units: int, num_proj: Any = None, use_bias: bool = False, reuse: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(
            LSTMStateTuple(num_units, num_proj or num_units), num_proj or num_units, _reuse=reuse, **kwargs
        )
        self._num_units = num_units
        self._num_proj = num_proj
        self._use_bias = use_bias

    def build(self, inputs_shape: Any) -> None:
        columns = 8 * self._num_units
        self.recurrent_kernel = self.add_weight("recurrent_kernel", [self.output_size, columns])
        self.kernel = self.add_weight("kernel", [known_size(self, inputs_shape, 1), columns])
        self.bias = self.add_weight("bias", [columns], initializer="zeros") if self._use_bias else 0.0
        if self._num_proj:
            self.projection_weights = self.add_weight("projection_weights", [self._num_units, self._num_proj])
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        xs = arrays.split(linalg.matmul(inputs, self.kernel), 8, 1)
        hs = arrays.split(linalg.matmul(h, self.recurrent_kernel) + self.bias, 8, 1)
        functions = (sigmoid, relu, sigmoid, relu, tanh, sigmoid, tanh, sigmoid)
        leaf = [function(xs[i] * hs[i] if i == 3 else xs[i] + hs[i]) for i, function in enumerate(functions)]
        c = tanh(tanh(leaf[0] * leaf[1]) + c) * tanh(leaf[2] + leaf[3])
        h = tanh(c * tanh(tanh(leaf[4] * leaf[5]) + sigmoid(leaf[6] + leaf[7])))
        if self._num_proj:
            h = linalg.matmul(h, self.projection_weights)
        return h, LSTMStateTuple(c, h)


@export("contrib.rnn.UGRNNCell")
class UGRNNCell(SizedCell):
    """A cell with only an update gate."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Any = tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, num_units, _reuse=reuse)
        self._initializer = initializer
        self._forget_bias = forget_bias
        self._activation = activation

    def call(self, inputs: Any, state: Any) -> Any:
        gate, candidate = arrays.split(
            linear([inputs, state], 2 * self.output_size, True, None, self._initializer), 2, 1
        )
        gate = sigmoid(gate + self._forget_bias)
        output = gate * state + (1 - gate) * self._activation(candidate)
        return output, output


@export("contrib.rnn.ConvLSTMCell")
class ConvLSTMCell(SizedCell):
    def __init__(
        self,
        conv_ndims: int,
        input_shape: Any,
        output_channels: int,
        kernel_shape: Any,
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Any = None,
        name: Any = "conv_lstm_cell",
    ) -> None:
        *space, channels = TensorShape(input_shape).as_list()
        if len(space) != conv_ndims:
            raise ValueError(f"input_shape {input_shape} must be {conv_ndims} sizes and the channels")
        image = TensorShape([*space, output_channels])
        super().__init__(
            LSTMStateTuple(image, image),
            TensorShape([*space, output_channels + channels * skip_connection]),
            name=name,
        )
        self._kernel_shape = [*kernel_shape, channels + output_channels, 4 * output_channels]
        self._use_bias = use_bias
        self._skip_connection = skip_connection
        self._forget_bias = forget_bias

    def call(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        c, h = state
        ones = [1] * (len(self._kernel_shape) - 2)
        kernel = scopes.get_variable("kernel", self._kernel_shape, inputs.dtype)
        z = convolve(arrays.concat([inputs, h], -1), kernel, ones, "same", "channels_last", ones)
        if self._use_bias:
            z += scopes.get_variable("biases", self._kernel_shape[-1:], inputs.dtype, initializers.Zeros())
        admit, candidate, forget, emit = arrays.split(z, 4, -1)
        c = sigmoid(forget + self._forget_bias) * c + sigmoid(admit) * tanh(candidate)
        h = tanh(c) * sigmoid(emit)
        return arrays.concat([h, inputs], -1) if self._skip_connection else h, LSTMStateTuple(c, h)


@export("contrib.rnn.Conv1DLSTMCell")
class Conv1DLSTMCell(ConvLSTMCell):
    def __init__(self, name: Any = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


@export("contrib.rnn.Conv2DLSTMCell")
class Conv2DLSTMCell(ConvLSTMCell):
    def __init__(self, name: Any = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


@export("contrib.rnn.Conv3DLSTMCell")
class Conv3DLSTMCell(ConvLSTMCell):
    def __init__(self, name: Any = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)


@export("contrib.rnn.SRUCell")
class SRUCell(UnitsCell):
    """The simple recurrent unit, whose gates see only the inputs."""

    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, **kwargs)

    def build(self, inputs_shape: Any) -> None:
        self._kernel = self.add_weight("kernel", [known_size(self, inputs_shape, 1), 4 * self._num_units])
        self._bias = self.add_weight("bias", [2 * self._num_units], initializer="zeros")
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        units = self._num_units
        candidate, gates, skip = arrays.split(
            linalg.matmul(inputs, self._kernel), [units, 2 * units, units], 1
        )
        forget, reset = arrays.split(sigmoid(gates + self._bias), 2, 1)
        c = forget * state + (1 - forget) * candidate
        return reset * self._activation(c) + (1 - reset) * skip, c


class _Independent(UnitsCell):
    """A cell in which each unit sees only its own past."""

    _kernel_initializer: Any = None
    _bias_initializer: Any = None

    def _map(
        self, inputs_shape: Any, gates: int, prefix: str = "", kernel: str = "kernel_w", bias: str = "zeros"
    ) -> Callable[[Any, Any], Tensor]:
        columns = gates * self._num_units
        w = self.add_weight(
            prefix + kernel,
            [known_size(self, inputs_shape, 1), columns],
            initializer=self._kernel_initializer,
        )
        u = self.add_weight(prefix + "kernel_u", [1, columns], initializer=initializers.RandomUniform(-1, 1))
        b = self.add_weight(prefix + "bias", [columns], initializer=self._bias_initializer or bias)
        return lambda x, h: linalg.matmul(x, w) + arrays.tile(h, [1, gates]) * u + b


@export("contrib.rnn.IndRNNCell")
class IndRNNCell(_Independent):
    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype)

    def build(self, inputs_shape: Any) -> None:
        self._candidate = self._map(inputs_shape, 1)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(self._candidate(inputs, state))
        return output, output


@export("contrib.rnn.IndyGRUCell")
class IndyGRUCell(_Independent):
    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, inputs_shape: Any) -> None:
        self._gates = self._map(inputs_shape, 2, "gates/", bias="ones")
        self._candidate = self._map(inputs_shape, 1, "candidate/", kernel="kernel")
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        reset, update = arrays.split(sigmoid(self._gates(inputs, state)), 2, 1)
        output = update * state + (1 - update) * self._activation(self._candidate(inputs, reset * state))
        return output, output


@export("contrib.rnn.IndyLSTMCell")
class IndyLSTMCell(_Independent):
    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name=name, dtype=dtype)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer
        self._forget_bias = forget_bias

    @property
    def state_size(self) -> Any:
        return LSTMStateTuple(self._num_units, self._num_units)

    def build(self, inputs_shape: Any) -> None:
        self._gates = self._map(inputs_shape, 4)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        c, h = state
        admit, candidate, forget, emit = arrays.split(self._gates(inputs, h), 4, 1)
        c = c * sigmoid(forget + self._forget_bias) + sigmoid(admit) * self._activation(candidate)
        h = self._activation(c) * sigmoid(emit)
        return h, LSTMStateTuple(c, h)
