"""Cells with gates over depth, over time, or over groups of units."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.rnn.cells import SizedCell
from graphkit.v1.contrib.rnn.linear import linear
from graphkit.v1.layers.standard import known_size
from graphkit.v1.nn.activations import relu
from graphkit.v1.rnn.base import LSTMStateTuple
from graphkit.v1.state import initializers, scopes
from graphkit.v1.tensors import arrays, indexing, math, random
from graphkit.v1.tensors.math import sigmoid, tanh


def _linear_in(scope: str, parts: Any, size: int, bias: bool = True, initializer: Any = None) -> Tensor:
    with scopes.variable_scope(scope):
        return linear(parts, size, bias, None, initializer)


def _blend(gate: Any, kept: Any, new: Any) -> Tensor:
    return gate * kept + (1 - gate) * new


@export("contrib.rnn.IntersectionRNNCell")
class IntersectionRNNCell(SizedCell):
    def __init__(
        self,
        num_units: int,
        num_in_proj: Any = None,
        initializer: Any = None,
        forget_bias: float = 1.0,
        y_activation: Any = relu,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, num_units, _reuse=reuse)
        self._projects = bool(num_in_proj)
        self._initializer = initializer
        self._forget_bias = forget_bias
        self._y_activation = y_activation

    def call(self, inputs: Any, state: Any) -> Any:
        units = self.output_size
        if known_size(self, inputs.shape, 1) != units:
            if not self._projects:
                raise ValueError(
                    f"The inputs must have {units} features unless num_in_proj is given, but are "
                    f"{inputs.shape}"
                )
            inputs = _linear_in("in_projection", inputs, units, True, self._initializer)
        keep_h, h, keep_y, y = arrays.split(
            linear([inputs, state], 4 * units, True, None, self._initializer), 4, 1
        )
        return _blend(sigmoid(keep_y + self._forget_bias), inputs, self._y_activation(y)), _blend(
            sigmoid(keep_h + self._forget_bias), state, tanh(h)
        )


@export("contrib.rnn.PhasedLSTMCell")
class PhasedLSTMCell(SizedCell):
    """An LSTM on (time, features), each of whose units is open for a part of its own period."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        leak: float = 0.001,
        ratio_on: float = 0.1,
        trainable_ratio_on: bool = True,
        period_init_min: float = 1.0,
        period_init_max: float = 1000.0,
        reuse: Any = None,
    ) -> None:
        super().__init__(LSTMStateTuple(num_units, num_units), num_units, _reuse=reuse)
        self._use_peepholes = use_peepholes
        self._leak = leak
        self._ratio_on = ratio_on
        self._trainable_ratio_on = trainable_ratio_on
        self._log_periods = np.log([period_init_min, period_init_max]).tolist()

    def _openness(self, time: Tensor) -> Tensor:
        shape = [self.output_size]

        def log_uniform(shape: Any, dtype: Any, partition_info: Any = None) -> Tensor:
            return math.exp(random.random_uniform(shape, self._log_periods[0], self._log_periods[1], dtype))

        period = scopes.get_variable("period", shape, initializer=log_uniform)
        phase = scopes.get_variable(
            "phase", shape, initializer=initializers.RandomUniform(0.0, period.initial_value)
        )
        ratio = scopes.get_variable(
            "ratio_on",
            shape,
            initializer=initializers.Constant(self._ratio_on),
            trainable=self._trainable_ratio_on,
        )
        shifted, period = time - arrays.cast(phase, time.dtype), arrays.cast(period, time.dtype)
        cycle = arrays.cast(
            (shifted + arrays.stop_gradient(shifted % period - shifted)) / period, dtypes.float32
        )
        rising = 2 * cycle / ratio
        return indexing.where(
            cycle < 0.5 * ratio, rising, indexing.where(cycle < ratio, 2 - rising, self._leak * cycle)
        )

    def call(self, inputs: Any, state: Any) -> Any:
        (time, x), (old_c, old_h), units = inputs, state, self.output_size

        def seen(c: Tensor) -> list[Tensor]:
            return [x, old_h, c] if self._use_peepholes else [x, old_h]

        admit, forget = arrays.split(sigmoid(_linear_in("mask_gates", seen(old_c), 2 * units)), 2, 1)
        c = old_c * forget + admit * tanh(_linear_in("new_input", [x, old_h], units))
        h = tanh(c) * sigmoid(_linear_in("output_gate", seen(c), units))
        openness = self._openness(time)
        h = _blend(openness, h, old_h)
        return h, LSTMStateTuple(_blend(openness, c, old_c), h)


@export("contrib.rnn.GLSTMCell")
class GLSTMCell(SizedCell):
    """An LSTM whose products are taken within groups of units."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        num_proj: Any = None,
        number_of_groups: int = 1,
        forget_bias: float = 1.0,
        activation: Any = tanh,
        reuse: Any = None,
    ) -> None:
        outputs = num_proj or num_units
        if num_units % number_of_groups or outputs % number_of_groups:
            raise ValueError(f"num_units and num_proj must be divisible by the {number_of_groups} groups")
        super().__init__(LSTMStateTuple(num_units, outputs), outputs, _reuse=reuse)
        self._initializer = initializer
        self._num_proj = num_proj
        self._groups = number_of_groups
        self._forget_bias = forget_bias
        self._activation = activation

    def call(self, inputs: Any, state: Any) -> Any:
        (c, h), units, groups = state, self.state_size.c, self._groups
        pieces = zip(arrays.split(inputs, groups, 1), arrays.split(h, groups, 1))
        products = [
            arrays.split(_linear_in(f"group{i}", piece, 4 * units // groups, False, self._initializer), 4, 1)
            for i, piece in enumerate(pieces)
        ]
        admit, candidate, forget, emit = (
            arrays.concat(parts, 1)
            + scopes.get_variable(f"bias_{gate}", [units], inputs.dtype, initializers.Zeros())
            for gate, parts in zip("ijfo", zip(*products))
        )
        c = sigmoid(forget + self._forget_bias) * c + sigmoid(admit) * tanh(candidate)
        h = sigmoid(emit) * self._activation(c)
        if self._num_proj:
            h = _linear_in("projection", h, self._num_proj, False)
        return h, LSTMStateTuple(c, h)
