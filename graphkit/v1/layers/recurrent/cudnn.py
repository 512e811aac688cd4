"""The CuDNN layers as plain recurrences, with their weights laid out as TensorFlow stores them.

cuDNN reads each gate's block of a kernel in transposed order, and has a bias for each of the two kernels.
"""

from __future__ import annotations

from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.layers.recurrent import cells
from graphkit.v1.layers.recurrent.layers import WithCell
from graphkit.v1.layers.standard import keras_layer
from graphkit.v1.tensors import arrays, linalg, reductions


def _from_cudnn(kernel: Any, gates: int) -> Tensor:
    rows, columns = kernel.shape.as_list()
    blocks = arrays.transpose(arrays.reshape(kernel, [rows, gates, -1]), [1, 0, 2])
    return arrays.reshape(
        arrays.transpose(arrays.reshape(blocks, [gates, -1, rows]), [2, 0, 1]), [rows, columns]
    )


class _GRUCell(cells.GRUCell):
    def _add_bias(self) -> Any:
        return self._weight("bias", [6 * self.units])


class _LSTMCell(cells.LSTMCell):
    def _add_bias(self, blocks: int = 8) -> Any:
        return super()._add_bias(blocks)

    def _preactivations(self, inputs: Any, h: Any, training: Any) -> Tensor:
        bias = reductions.reduce_sum(arrays.reshape(self.bias, [2, -1]), 0)
        return linalg.matmul(inputs, self.kernel) + linalg.matmul(h, self.recurrent_kernel) + bias


class _CuDNN(WithCell):
    def __init__(self, kind: Any, settings: dict[str, Any], **fixed: Any) -> None:
        super().__init__(kind, settings, recurrent_activation="sigmoid", **fixed)
        self._config_keys = tuple(key for key in self._config_keys if key != "unroll")

    def _loop(self, inputs: Any, states: Any, mask: Any, training: Any, constants: Any = None) -> Any:
        stored = self.cell.kernel, self.cell.recurrent_kernel
        # The kernels are rearranged once, outside the loop.
        plain = [_from_cudnn(kernel, self.cell._gates) for kernel in stored]
        vars(self.cell).update(kernel=plain[0], recurrent_kernel=plain[1])
        try:
            return super()._loop(inputs, states, mask, training, constants)
        finally:
            vars(self.cell).update(kernel=stored[0], recurrent_kernel=stored[1])


@keras_layer
class CuDNNGRU(_CuDNN):
    def __init__(
        self,
        units: int,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(_GRUCell, locals(), reset_after=True)


@keras_layer
class CuDNNLSTM(_CuDNN):
    def __init__(
        self,
        units: int,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(_LSTMCell, locals())
