"""cuDNN's networks as functions of one vector of parameters, which standalone Keras's CuDNN layers call.

The rules that import cuDNN's ops from files do the work.
"""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.translation import IMPORT_RULES
from graphkit.v1.api import export
from graphkit.v1.saving.import_rules import recurrent  # noqa: F401 (It registers the rules.)

_MODULE = "contrib.cudnn_rnn.python.ops.cudnn_rnn_ops."


class _Network:
    rnn_mode: str
    _gates = 1

    def __init__(
        self,
        num_layers: int,
        num_units: int,
        input_size: int,
        input_mode: str = "linear_input",
        direction: str = "unidirectional",
        dtype: Any = dtypes.float32,
        dropout: float = 0.0,
        seed: int = 0,
        num_proj: Any = None,
    ) -> None:
        if direction not in ("unidirectional", "bidirectional"):
            raise ValueError(f"`direction` must be 'unidirectional' or 'bidirectional', got {direction!r}")
        self.num_layers, self.num_units, self.input_size = num_layers, num_units, input_size
        self.input_mode, self.direction, self.num_proj = input_mode, direction, num_proj
        self._dtype, self._dropout, self._seed = dtype, dropout, seed

    def _apply(self, op_type: str, *inputs: Any, **attrs: Any) -> Any:
        attrs |= {key: getattr(self, key) for key in ("rnn_mode", "input_mode", "direction", "num_proj")}
        tensors = [x if x is None else convert_to_tensor(x) for x in inputs]
        return IMPORT_RULES[op_type](*tensors, dropout=self._dropout, seed=self._seed or 0, seed2=0, **attrs)

    @property
    def _sizes(self) -> tuple[int, int, int]:
        return self.num_layers, self.num_units, self.input_size

    def params_size(self) -> Tensor:
        return self._apply("CudnnRNNParamsSize", *self._sizes, S=dtypes.int32)[0]

    def canonical_to_params(self, weights: Any, biases: Any) -> Tensor:
        return self._apply("CudnnRNNCanonicalToParams", *self._sizes, *weights, *biases)

    def params_to_canonical(self, params: Any) -> tuple[list[Tensor], list[Tensor]]:
        count = 2 * self._gates * self.num_layers * (1 + (self.direction == "bidirectional"))
        parts = self._apply("CudnnRNNParamsToCanonical", *self._sizes, params, num_params=count)
        return parts[:count], parts[count:]


@export(_MODULE + "CudnnLSTM")
class CudnnLSTM(_Network):
    rnn_mode, _gates = "lstm", 4

    def __call__(
        self,
        input_data: Any,
        input_h: Any,
        input_c: Any,
        params: Any,
        sequence_lengths: Any = None,
        time_major: bool = True,
        is_training: bool = True,
    ) -> tuple[Tensor, ...]:
        inputs = input_data, input_h, input_c, params, sequence_lengths
        return tuple(self._apply("CudnnRNNV3", *inputs, time_major=time_major, is_training=is_training)[:3])


class _WithOneState(_Network):
    def __call__(
        self,
        input_data: Any,
        input_h: Any,
        params: Any,
        sequence_lengths: Any = None,
        time_major: bool = True,
        is_training: bool = True,
    ) -> tuple[Tensor, ...]:
        inputs = input_data, input_h, None, params, sequence_lengths
        return tuple(self._apply("CudnnRNNV3", *inputs, time_major=time_major, is_training=is_training)[:2])


@export(_MODULE + "CudnnGRU")
class CudnnGRU(_WithOneState):
    rnn_mode, _gates = "gru", 3


@export(_MODULE + "CudnnRNNTanh")
class CudnnRNNTanh(_WithOneState):
    rnn_mode = "rnn_tanh"


@export(_MODULE + "CudnnRNNRelu")
class CudnnRNNRelu(_WithOneState):
    rnn_mode = "rnn_relu"
