"""Cells whose state changes only through gates: the minimal RNN and the chaos-free network."""

from __future__ import annotations

from typing import Any

from graphkit.v1.api import export
from graphkit.v1.layers.standard import known_size
from graphkit.v1.rnn.cells import UnitsCell, affine
from graphkit.v1.tensors import arrays, linalg
from graphkit.v1.tensors.math import sigmoid

_MODULE = "contrib.rnn.python.ops.rnn_cell."


class _Gated(UnitsCell):
    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "ones",
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, activation or "linear", None, name=name, dtype=dtype, **kwargs)
        self.units, self.activation = units, self._activation
        self.kernel_initializer, self.bias_initializer = kernel_initializer, bias_initializer

    def _kernel(self, name: str, rows: int, gates: int) -> Any:
        return self.add_weight(name, [rows, gates * self.units], initializer=self.kernel_initializer)


@export(_MODULE + "MinimalRNNCell")
class MinimalRNNCell(_Gated):
    def build(self, inputs_shape: Any) -> None:
        self.kernel = self._kernel("kernel", known_size(self, inputs_shape, 1) + 2 * self.units, 1)
        self.bias = self.add_weight("bias", [self.units], initializer=self.bias_initializer)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        embedding, gating = arrays.split(self.kernel, [known_size(self, inputs.shape, 1), 2 * self.units], 0)
        candidate = self.activation(linalg.matmul(inputs, embedding))
        keep = sigmoid(affine([candidate, state], gating, self.bias))
        output = keep * state + (1 - keep) * candidate
        return output, output


@export(_MODULE + "CFNCell")
class CFNCell(_Gated):
    def build(self, inputs_shape: Any) -> None:
        self.kernel = self._kernel("kernel", known_size(self, inputs_shape, 1), 3)
        self.recurrent_kernel = self._kernel("recurrent_kernel", self.units, 2)
        self.bias = self.add_weight("bias", [2 * self.units], initializer=self.bias_initializer)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        gates, candidate = arrays.split(linalg.matmul(inputs, self.kernel), [2 * self.units, self.units], 1)
        keep, ignore = arrays.split(sigmoid(gates + affine([state], self.recurrent_kernel, self.bias)), 2, 1)
        output = keep * self.activation(state) + (1 - ignore) * self.activation(candidate)
        return output, output
