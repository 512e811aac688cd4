"""LSTMs with peepholes and a projection, whose gates or whose weights are normalized."""

from __future__ import annotations

from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.rnn.cells import SizedCell, layer_norm
from graphkit.v1.layers.standard import known_size
from graphkit.v1.nn.normalization import l2_normalize
from graphkit.v1.rnn.base import LSTMStateTuple
from graphkit.v1.rnn.cells import clipped
from graphkit.v1.state import initializers, scopes
from graphkit.v1.tensors import arrays, linalg
from graphkit.v1.tensors.math import sigmoid, tanh

_MODULE = "contrib.rnn.python.ops.rnn_cell."


class _Normalized(SizedCell):
    _inner_scope: str | None = None
    _adds_bias = True

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool,
        cell_clip: Any,
        initializer: Any,
        num_proj: Any,
        proj_clip: Any,
        forget_bias: float,
        activation: Any,
        reuse: Any,
    ) -> None:
        sizes = LSTMStateTuple(num_units, num_proj or num_units)
        super().__init__(sizes, sizes.h, name=self._inner_scope, _reuse=reuse)
        self._use_peepholes, self._cell_clip, self._forget_bias = use_peepholes, cell_clip, forget_bias
        self._num_proj, self._proj_clip = num_proj, proj_clip
        self._initializer, self._activation = initializer, activation or tanh

    def _normed(self, x: Tensor, name: str) -> Tensor:
        return x

    def _normed_kernel(self, kernel: Any, rows: list[int]) -> Any:
        return kernel

    def _product(self, parts: list[Tensor], columns: int) -> Tensor:
        rows = [known_size(self, part.shape, 1) for part in parts]
        kernel = scopes.get_variable("kernel", [sum(rows), columns], parts[0].dtype)
        return linalg.matmul(arrays.concat(parts, 1), self._normed_kernel(kernel, rows))

    def call(self, inputs: Any, state: Any) -> Any:
        (c, h), units, dtype = state, self.state_size.c, inputs.dtype
        scope = self._inner_scope or scopes.get_variable_scope()
        with scopes.variable_scope(scope, initializer=self._initializer):
            z = self._product([inputs, h], 4 * units)
            with scopes.variable_scope(scopes.get_variable_scope()) as whole:
                whole.set_partitioner(None)
                bias = scopes.get_variable("bias", [4 * units], dtype, initializers.Zeros())
            gates = arrays.split(z + bias if self._adds_bias else z, 4, 1)
            admit, candidate, forget, emit = map(
                self._normed, gates, ("input", "transform", "forget", "output")
            )
            peep: dict[str, Any] = dict.fromkeys("fio", 0.0)
            if self._use_peepholes:
                peep = {gate: scopes.get_variable(f"w_{gate}_diag", [units], dtype) for gate in peep}
            kept = sigmoid(forget + self._forget_bias + peep["f"] * c) * c
            c = self._normed(kept + sigmoid(admit + peep["i"] * c) * self._activation(candidate), "state")
            c = clipped(c, self._cell_clip)
            h = sigmoid(emit + peep["o"] * c) * self._activation(c)
            if self._num_proj is not None:
                with scopes.variable_scope("projection"):
                    h = clipped(self._product([h], self._num_proj), self._proj_clip)
        return h, LSTMStateTuple(c, h)


@export(_MODULE + "LayerNormLSTMCell")
class LayerNormLSTMCell(_Normalized):
    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: Any = None,
        proj_clip: Any = None,
        forget_bias: float = 1.0,
        activation: Any = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        reuse: Any = None,
    ) -> None:
        super().__init__(
            num_units,
            use_peepholes,
            cell_clip,
            initializer,
            num_proj,
            proj_clip,
            forget_bias,
            activation,
            reuse,
        )
        self._norm = (norm_gain, norm_shift) if layer_norm else None
        self._adds_bias = not layer_norm

    def _normed(self, x: Tensor, name: str) -> Tensor:
        return layer_norm(x, name, *self._norm) if self._norm else x


@export(_MODULE + "WeightNormLSTMCell")
class WeightNormLSTMCell(_Normalized):
    _inner_scope = "wn_lstm_cell"

    def __init__(
        self,
        num_units: int,
        norm: bool = True,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: Any = None,
        proj_clip: Any = None,
        forget_bias: float = 1,
        activation: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(
            num_units,
            use_peepholes,
            cell_clip,
            initializer,
            num_proj,
            proj_clip,
            forget_bias,
            activation,
            reuse,
        )
        self._norm = norm

    def _normed_kernel(self, kernel: Any, rows: list[int]) -> Any:
        """The rows of each input get unit columns, and lengths of their own."""
        if not self._norm:
            return kernel
        parts = [
            l2_normalize(part, 0) * scopes.get_variable(f"norm_{index}", part.shape[1:], part.dtype)
            for index, part in enumerate(arrays.split(kernel, rows, 0))
        ]
        return arrays.concat(parts, 0)
