"""The dense product that old cells and decoders build from their variable scope."""

from __future__ import annotations

from typing import Any

from graphkit.graph import nest
from graphkit.graph.errors import user_line
from graphkit.graph.graph import unit
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.layers.core import dot
from graphkit.v1.nn.activations import bias_add, softmax
from graphkit.v1.state import initializers, scopes
from graphkit.v1.tensors import arrays, linalg, math, reductions

_CORE = "contrib.rnn.python.ops.core_rnn_cell."


@export(_CORE + "_Linear")
class Linear:
    """Gets a `kernel` and `bias` for rows like `args` joined, and applies them when it is called."""

    def __init__(
        self,
        args: Any,
        output_size: Any,
        build_bias: Any,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:
        parts = nest.flatten(args)
        if args is None or not parts or any(x.shape.rank != 2 or x.shape[1].value is None for x in parts):
            raise ValueError(
                f"A linear map needs matrices whose widths are known, got {args} (at {user_line()})"
            )
        rows, dtype = sum(x.shape[1].value for x in parts), parts[0].dtype.base_dtype
        self._weights = scopes.get_variable("kernel", [rows, output_size], dtype, kernel_initializer)
        self._biases = None
        if build_bias:
            with scopes.variable_scope(scopes.get_variable_scope()) as scope:
                scope.set_partitioner(None)
                self._biases = scopes.get_variable(
                    "bias", [output_size], dtype, bias_initializer or initializers.Zeros()
                )

    def __call__(self, args: Any) -> Tensor:
        product = linalg.matmul(arrays.concat(nest.flatten(args), 1), self._weights)
        return product if self._biases is None else bias_add(product, self._biases)


@export(_CORE + "_linear")
def linear(
    args: Any, output_size: Any, bias: Any, bias_initializer: Any = None, kernel_initializer: Any = None
) -> Tensor:
    return Linear(args, output_size, bias, bias_initializer, kernel_initializer)(args)


def attend(query: Any, memory: Any, keys: Any, v: Any) -> Tensor:
    """The mean of `memory` [batch, time, depth], weighted by the additive scores of a query and keys."""
    with unit("attention", [query]):
        scores = reductions.reduce_sum(
            v * math.tanh(keys + arrays.expand_dims(linear(query, v.shape[0], True), 1)), 2
        )
        return reductions.reduce_sum(arrays.expand_dims(softmax(scores), 2) * memory, 1)


def attention_weights(memory: Any, size: Any, kernel_name: str, vector_name: str) -> tuple[Tensor, Any]:
    """The keys of a memory, and the vector that scores them, for `attend`."""
    kernel = scopes.get_variable(kernel_name, [1, 1, memory.shape[2], size], memory.dtype)
    return dot(memory, arrays.squeeze(kernel, [0, 1])), scopes.get_variable(vector_name, [size], memory.dtype)


export_value(_CORE + "_BIAS_VARIABLE_NAME", "bias")
export_value(_CORE + "_WEIGHTS_VARIABLE_NAME", "kernel")
