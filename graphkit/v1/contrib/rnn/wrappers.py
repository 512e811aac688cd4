"""Cells that add an embedding, a projection, a highway or attention to another cell."""

from __future__ import annotations

from typing import Any

from graphkit.graph import nest
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.rnn.linear import attend, attention_weights, linear
from graphkit.v1.layers import activations
from graphkit.v1.nn.embedding import embedding_lookup
from graphkit.v1.rnn.base import RNNCell, assert_like_rnncell
from graphkit.v1.rnn.wrappers import CellWrapper
from graphkit.v1.state import initializers, scopes
from graphkit.v1.tensors import arrays, linalg, math


@export("contrib.rnn.EmbeddingWrapper")
class EmbeddingWrapper(CellWrapper):
    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        if embedding_classes <= 0 or embedding_size <= 0:
            raise ValueError(
                f"The embedding's sizes must be positive, got {embedding_classes} and {embedding_size}"
            )
        self._shape = [embedding_classes, embedding_size]
        self._initializer = initializer

    def call(self, inputs: Any, state: Any) -> Any:
        unit_variance = initializers.RandomUniform(-(3**0.5), 3**0.5)
        initializer = self._initializer or scopes.get_variable_scope().initializer or unit_variance
        table = scopes.get_variable("embedding", self._shape, nest.flatten(state)[0].dtype, initializer)
        return self.cell(embedding_lookup(table, arrays.reshape(inputs, [-1])), state)


@export("contrib.rnn.InputProjectionWrapper")
class InputProjectionWrapper(CellWrapper):
    def __init__(
        self, cell: Any, num_proj: int, activation: Any = None, input_size: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._num_proj = num_proj
        self._activation = activations.get(activation)

    def call(self, inputs: Any, state: Any) -> Any:
        return self.cell(self._activation(linear(inputs, self._num_proj, True)), state)


@export("contrib.rnn.OutputProjectionWrapper")
class OutputProjectionWrapper(CellWrapper):
    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, _reuse=reuse)
        if output_size < 1:
            raise ValueError(f"output_size must be positive, got {output_size}")
        self._output_size = output_size
        self._activation = activations.get(activation)

    @property
    def output_size(self) -> Any:
        return self._output_size

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self.cell(inputs, state)
        return self._activation(linear(output, self._output_size, True)), state


@export("contrib.rnn.CompiledWrapper")
class CompiledWrapper(CellWrapper):
    """The cell as it is, since every cell is compiled."""

    def __init__(self, cell: Any, compile_stateful: bool = False) -> None:
        super().__init__(cell)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        return self.cell(inputs, state, scope=scope)


@export("contrib.rnn.HighwayWrapper")
class HighwayWrapper(CellWrapper):
    def __init__(
        self, cell: Any, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0
    ) -> None:
        super().__init__(cell)
        self._coupled = couple_carry_transform_gates
        self._carry_bias_init = carry_bias_init

    def _highway(self, x: Any, y: Any) -> Tensor:
        size = x.shape.merge_with(y.shape).with_rank(2)[1]

        def gate(name: str, start: float) -> Tensor:
            kernel = scopes.get_variable(f"{name}_w", [size, size])
            bias = scopes.get_variable(f"{name}_b", [size], initializer=initializers.Constant(start))
            return math.sigmoid(linalg.matmul(x, kernel) + bias)

        carry = gate("carry", self._carry_bias_init)
        return x * carry + y * (1 - carry if self._coupled else gate("transform", -self._carry_bias_init))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.cell(inputs, state, scope=scope)
        return nest.map_structure(self._highway, inputs, outputs), state


@export("contrib.rnn.AttentionCellWrapper")
class AttentionCellWrapper(RNNCell):
    """Attends to its own last `attn_length` outputs."""

    def __init__(
        self,
        cell: Any,
        attn_length: int,
        attn_size: Any = None,
        attn_vec_size: Any = None,
        input_size: Any = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        assert_like_rnncell("cell", cell)
        if nest.is_nested(cell.state_size) and not state_is_tuple:
            raise ValueError("The cell has a tuple of states, so state_is_tuple must be set.")
        if attn_length <= 0:
            raise ValueError(f"attn_length must be positive, got {attn_length}")
        self._cell = cell
        self._attn_length = attn_length
        self._attn_size = attn_size or cell.output_size
        self._attn_vec_size = attn_vec_size or self._attn_size
        self._input_size = input_size
        self._state_is_tuple = state_is_tuple
        self._sizes = (cell.state_size, self._attn_size, self._attn_size * attn_length)

    @property
    def state_size(self) -> Any:
        return self._sizes if self._state_is_tuple else sum(self._sizes)

    @property
    def output_size(self) -> Any:
        return self._attn_size

    def call(self, inputs: Any, state: Any) -> Any:
        inner, context, window = state if self._state_is_tuple else arrays.split(state, list(self._sizes), 1)
        output, inner = self._cell(
            linear([inputs, context], self._input_size or inputs.shape[1], True), inner
        )
        memory = arrays.reshape(window, [-1, self._attn_length, self._attn_size])
        with scopes.variable_scope("attention"):
            context = attend(
                inner, memory, *attention_weights(memory, self._attn_vec_size, "attn_w", "attn_v")
            )
        with scopes.variable_scope("attn_output_projection"):
            output = linear([output, context], self._attn_size, True)
        state = (inner, context, arrays.concat([window[:, self._attn_size :], output], 1))
        return output, state if self._state_is_tuple else arrays.concat(state, 1)
