"""The neural Turing machine: a controller cell with heads that read and write a memory."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphkit.graph import dtypes
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers.standard import known_size
from graphkit.v1.nn.activations import softmax, softplus
from graphkit.v1.rnn.base import LayerRNNCell, assert_like_rnncell
from graphkit.v1.rnn.cells import affine, clipped
from graphkit.v1.state import initializers
from graphkit.v1.tensors import arithmetic, arrays, control_flow, math
from graphkit.v1.tensors.reductions import reduce_sum

_MODULE = "contrib.rnn.python.ops.rnn_cell."


@export(_MODULE + "NTMControllerState")
class NTMControllerState(NamedTuple):
    controller_state: Any
    read_vector_list: Any
    w_list: Any
    M: Any
    time: Any


def _length(x: Tensor) -> Tensor:
    return math.sqrt(reduce_sum(x * x, -1))


@export(_MODULE + "NTMCell")
class NTMCell(LayerRNNCell):
    def __init__(
        self,
        controller: Any,
        memory_size: int,
        memory_vector_dim: int,
        read_head_num: int,
        write_head_num: int,
        shift_range: int = 1,
        output_dim: Any = None,
        clip_value: Any = 20,
        dtype: Any = dtypes.float32,
        name: Any = None,
    ) -> None:
        super().__init__(dtype=dtype, name=name)
        assert_like_rnncell("controller", controller)
        if 2 * shift_range >= memory_size:
            raise ValueError(f"A memory of {memory_size} rows is too small for shift_range={shift_range}")
        self.controller, self.output_dim, self.clip_value = controller, output_dim, clip_value
        self.memory_size, self.memory_vector_dim, self.shift_range = (
            memory_size,
            memory_vector_dim,
            shift_range,
        )
        self.read_head_num, self.write_head_num = read_head_num, write_head_num
        self.num_heads = read_head_num + write_head_num
        # A head's key, its strength, the gate, the shifts and the sharpening.
        self._head_parts = (memory_vector_dim, 1, 1, 2 * shift_range + 1, 1)
        self.num_parameters_per_head = sum(self._head_parts)
        self._parts = (self.num_parameters_per_head,) * self.num_heads + (
            memory_vector_dim,
        ) * 2 * write_head_num
        self.total_parameter_num = sum(self._parts)

    @property
    def state_size(self) -> Any:
        return NTMControllerState(
            self.controller.state_size,
            [self.memory_vector_dim] * self.read_head_num,
            [self.memory_size] * self.num_heads,
            TensorShape([self.memory_size * self.memory_vector_dim]),
            TensorShape([]),
        )

    @property
    def output_size(self) -> Any:
        return self.output_dim

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        def zeros(*sizes: int) -> Tensor:
            return arrays.zeros([batch_size, *sizes], dtype)

        return NTMControllerState(
            self.controller.zero_state(batch_size, dtype),
            [zeros(self.memory_vector_dim) for _ in range(self.read_head_num)],
            [zeros(self.memory_size) for _ in range(self.num_heads)],
            zeros(self.memory_size, self.memory_vector_dim),
            0,
        )

    def build(self, inputs_shape: Any) -> None:
        def dense(name: str, rows: int, columns: int) -> tuple[Any, Any]:
            start = initializers.TruncatedNormal(stddev=rows**-0.5)
            kernel = self.add_weight(f"{name}_kernel", [rows, columns], initializer=start)
            return kernel, self.add_weight(f"{name}_bias", [columns], initializer="zeros")

        def rows(name: str, count: int, size: int) -> list[Any]:
            return [
                self.add_weight(f"{name}_{i}", [1, size], initializer="glorot_uniform") for i in range(count)
            ]

        if self.output_dim is None:
            self.output_dim = known_size(self, inputs_shape, 1)
        hidden, width = self.controller.output_size, self.memory_vector_dim
        self._parameters = dense("parameters", hidden, self.total_parameter_num)
        self._output = dense("output", hidden + width * self.read_head_num, self.output_dim)
        self._first_reads = rows("initial_read_vector", self.read_head_num, width)
        self._first_addresses = rows("initial_address_weights", self.num_heads, self.memory_size)
        self._first_memory = self.add_weight(
            "memory", [self.memory_size, width], initializer=initializers.Constant(1e-6)
        )
        self.built = True

    def _address(self, head: Tensor, memory: Tensor, before: Tensor) -> Tensor:
        """Where a head looks: by content, blended with where it was, shifted and sharpened."""
        key, strength, gate, shifts, power = arrays.split(head, list(self._head_parts), 1)
        key, gate, shifts = math.tanh(key)[:, None], math.sigmoid(gate), softmax(shifts)
        likeness = reduce_sum(memory * key, 2) / (_length(memory) * _length(key) + 1e-8)
        blend = gate * softmax(softplus(strength) * likeness) + (1 - gate) * before
        steps = [*range(self.shift_range + 1), *range(-self.shift_range, 0)]
        moved = [arrays.concat([blend[:, -step:], blend[:, :-step]], 1) for step in steps]
        sharp = reduce_sum(arrays.stack(moved, 2) * shifts[:, None], 2) ** (softplus(power) + 1)
        return sharp / reduce_sum(sharp, 1, True)

    def call(self, x: Any, prev_state: Any) -> Any:
        def at_first(learnt: Tensor, later: Tensor) -> Tensor:
            repeats = [arrays.sizes_of(x)[0]] + [1] * (len(learnt.shape) - 1)
            return control_flow.cond(is_first, lambda: arrays.tile(learnt, repeats), lambda: later)

        is_first = arithmetic.equal(prev_state.time, 0)
        reads = list(map(at_first, map(math.tanh, self._first_reads), prev_state.read_vector_list))
        addresses = list(map(at_first, map(softmax, self._first_addresses), prev_state.w_list))
        memory = at_first(self._first_memory[None], prev_state.M)

        hidden, inner_state = self.controller(arrays.concat([x, *reads], 1), prev_state.controller_state)
        parts = arrays.split(
            clipped(affine([hidden], *self._parameters), self.clip_value), list(self._parts), 1
        )
        addresses = [self._address(head, memory, before) for head, before in zip(parts, addresses)]
        reads = [reduce_sum(address[..., None] * memory, 1) for address in addresses[: self.read_head_num]]
        writes = addresses[self.read_head_num :], parts[self.num_heads :: 2], parts[self.num_heads + 1 :: 2]
        for address, erased, added in zip(*writes):
            memory *= 1 - address[..., None] * math.sigmoid(erased)[:, None]
            memory += address[..., None] * math.tanh(added)[:, None]
        output = clipped(affine([hidden, *reads], *self._output), self.clip_value)
        return output, NTMControllerState(inner_state, reads, addresses, memory, prev_state.time + 1)
