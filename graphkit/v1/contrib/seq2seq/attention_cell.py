"""The cell that feeds another cell what it attends to."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphkit.graph import nest
from graphkit.graph.convert import constant
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies, name_scope, unit
from graphkit.graph.shapes import TensorShape
from graphkit.v1.api import export
from graphkit.v1.contrib.seq2seq.attention import AttentionMechanism
from graphkit.v1.contrib.seq2seq.keras_attention import KerasMechanism
from graphkit.v1.layers.scoped_layers import Dense
from graphkit.v1.layers.time_steps import keep_shapes
from graphkit.v1.rnn.base import RNNCell, assert_like_rnncell, zero_state_tensors
from graphkit.v1.tensors import arrays, checks, linalg
from graphkit.v1.tensors.tensor_array import TensorArray


@export("contrib.seq2seq.AttentionWrapperState")
class AttentionWrapperState(NamedTuple):
    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> AttentionWrapperState:
        """A copy with some fields replaced by values of the same shapes."""
        return keep_shapes(self, self._replace(**kwargs))


@export("contrib.seq2seq.python.ops.attention_wrapper._compute_attention")
def compute_attention(
    attention_mechanism: Any, cell_output: Any, attention_state: Any, attention_layer: Any
) -> tuple[Any, Any, Any]:
    with unit("attention", [cell_output]):
        if isinstance(attention_mechanism, KerasMechanism):
            alignments, next_state = attention_mechanism([cell_output, attention_state])
        else:
            alignments, next_state = attention_mechanism(cell_output, state=attention_state)
        context = arrays.squeeze(
            linalg.matmul(arrays.expand_dims(alignments, 1), attention_mechanism.values), [1]
        )
    if attention_layer is not None:
        context = attention_layer(arrays.concat([cell_output, context], 1))
    return context, alignments, next_state


@export("contrib.seq2seq.AttentionWrapper")
class AttentionWrapper(RNNCell):
    """A cell that attends to a memory in each step, and feeds the result into its next one."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Any = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: Any = None,
        attention_layer: Any = None,
        attention_fn: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        assert_like_rnncell("cell", cell)
        mechanisms = nest.flatten(attention_mechanism)
        if not all(isinstance(mechanism, AttentionMechanism) for mechanism in mechanisms):
            raise TypeError(
                "attention_mechanism must be an AttentionMechanism or a list of them, got "
                f"{attention_mechanism!r}"
            )
        if attention_layer_size is not None:
            if attention_layer is not None:
                raise ValueError("Give only one of attention_layer_size and attention_layer.")
            attention_layer = [
                Dense(size, name="attention_layer", use_bias=False)
                for size in nest.flatten(attention_layer_size)
            ]
        self._attention_layers = None if attention_layer is None else nest.flatten(attention_layer)
        depths = [mechanism.values.shape[-1].value for mechanism in mechanisms]
        if self._attention_layers is not None:
            if len(self._attention_layers) != len(mechanisms):
                raise ValueError(
                    f"There must be one attention layer for each of the {len(mechanisms)} mechanisms."
                )
            depths = [
                TensorShape(layer.compute_output_shape([None, cell.output_size + depth]))[-1].value
                for layer, depth in zip(self._attention_layers, depths)
            ]
        self._attention_layer_size = sum(depths)
        self._cell = cell
        self._is_multi = nest.is_nested(attention_mechanism)
        self._attention_mechanisms = mechanisms
        self._attention_fn = attention_fn or compute_attention
        self._cell_input_fn = cell_input_fn or (
            lambda inputs, attention: arrays.concat([inputs, attention], -1)
        )
        self._output_attention = output_attention
        self._alignment_history = alignment_history
        self._initial_cell_state = initial_cell_state

    def _item_or_tuple(self, seq: Any) -> Any:
        items = tuple(seq)
        return items if self._is_multi else items[0]

    @property
    def output_size(self) -> Any:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> Any:
        sizes = [mechanism.alignments_size for mechanism in self._attention_mechanisms]
        return AttentionWrapperState(
            cell_state=self._cell.state_size,
            attention=self._attention_layer_size,
            time=TensorShape([]),
            alignments=self._item_or_tuple(sizes),
            alignment_history=self._item_or_tuple(size if self._alignment_history else () for size in sizes),
            attention_state=self._item_or_tuple(
                mechanism.state_size for mechanism in self._attention_mechanisms
            ),
        )

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        mechanisms = self._attention_mechanisms
        message = (
            "The batch sizes of the memory and the state differ. With beam search, tile both with tile_batch."
        )
        with name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            cell_state = self._initial_cell_state
            if cell_state is None:
                cell_state = initial_state_of(self._cell, batch_size, dtype)
            with control_dependencies(
                [
                    checks.assert_equal(batch_size, mechanism.batch_size, message=message)
                    for mechanism in mechanisms
                ]
            ):
                cell_state = nest.map_structure(arrays.identity, cell_state)
            alignments = [mechanism.initial_alignments(batch_size, dtype) for mechanism in mechanisms]
            return AttentionWrapperState(
                cell_state=cell_state,
                attention=zero_state_tensors(self._attention_layer_size, batch_size, dtype),
                time=constant(0),
                alignments=self._item_or_tuple(alignments),
                alignment_history=self._item_or_tuple(
                    TensorArray(dtype, 0, dynamic_size=True, element_shape=first.shape)
                    if self._alignment_history
                    else ()
                    for first in alignments
                ),
                attention_state=self._item_or_tuple(
                    mechanism.initial_state(batch_size, dtype) for mechanism in mechanisms
                ),
            )

    def call(self, inputs: Any, state: Any) -> Any:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(
                f"The state must be an AttentionWrapperState, got {type(state).__name__}: use "
                f"zero_state(...).clone(cell_state=...) (at {user_line()})"
            )
        output, cell_state = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        previous, histories = (
            field if self._is_multi else [field] for field in (state.attention_state, state.alignment_history)
        )
        layers = self._attention_layers or [None] * len(previous)
        contexts, alignments, states = zip(
            *(
                self._attention_fn(mechanism, output, old, layer)
                for mechanism, old, layer in zip(self._attention_mechanisms, previous, layers)
            )
        )
        if self._alignment_history:
            histories = [history.write(state.time, new) for history, new in zip(histories, alignments)]
        attention = arrays.concat(contexts, 1)
        next_state = AttentionWrapperState(
            cell_state, attention, state.time + 1, *map(self._item_or_tuple, (alignments, histories, states))
        )
        return attention if self._output_attention else output, next_state


def initial_state_of(cell: Any, batch_size: Any, dtype: Any) -> Any:
    """Keras's cells have no `zero_state`."""
    if hasattr(cell, "zero_state"):
        return cell.zero_state(batch_size, dtype)
    return cell.get_initial_state(batch_size=batch_size, dtype=dtype)
