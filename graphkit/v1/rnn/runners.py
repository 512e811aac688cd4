"""Runs a cell over a sequence: in a loop, unrolled, in both directions, or under the user's control."""

from __future__ import annotations

import functools
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.time_steps import keep_shapes, scan_steps, swap_batch_and_time
from graphkit.v1.rnn.base import assert_like_rnncell, zero_state_tensors
from graphkit.v1.state import scopes
from graphkit.v1.tensors import arithmetic, arrays, control_flow, indexing, reductions
from graphkit.v1.tensors.rearranging import reverse_sequence
from graphkit.v1.tensors.tensor_array import TensorArray


def as_state(state: Any) -> Any:
    return nest.map_structure(
        lambda part: part if isinstance(part, TensorArray) else convert_to_tensor(part), state
    )


def _initial_state(cell: Any, given: Any, batch_size: Any, dtype: Any) -> Any:
    if given is not None:
        return as_state(given)
    if not dtype:
        raise ValueError(f"If there is no initial_state, you must give a dtype (at {user_line()})")
    if getattr(cell, "get_initial_state", None) is not None:
        return cell.get_initial_state(inputs=None, batch_size=batch_size, dtype=dtype)
    return cell.zero_state(batch_size, dtype)


def _zero_output(cell: Any, batch_size: Any, dtype: Any, state: Any) -> Any:
    found = {dtype} if dtype else {part.dtype for part in nest.flatten(state)}
    if len(found) != 1:
        raise ValueError(
            "The state's tensors do not have one dtype, so the outputs' must be given as `dtype`."
        )
    return zero_state_tensors(cell.output_size, batch_size, found.pop())


def _lengths(sequence_length: Any) -> Tensor | None:
    if sequence_length is None:
        return None
    lengths = arrays.cast(sequence_length, dtypes.int32)
    if lengths.spec.rank not in (None, 1):
        raise ValueError(
            f"sequence_length must be a vector with one entry per row, but has shape {lengths.shape}"
        )
    return lengths


def hold_finished(finished: Tensor, old: Any, new: Any) -> Any:
    """`old` in the rows that are finished and `new` in the rest. What has no rows is always new."""

    def choose(before: Any, after: Any) -> Any:
        if isinstance(before, TensorArray) or before.shape.rank == 0:
            return after
        return indexing.where(finished, before, after)

    nest.assert_same_structure(old, new, check_types=False)
    return nest.pack_sequence_as(old, list(map(choose, nest.flatten(old), nest.flatten(new))))


def _step(
    cell: Any, time: Any, inputs: Any, state: Any, lengths: Tensor | None, zero_output: Any
) -> tuple[Any, Any]:
    """One step, in which rows past their length give zeros and keep their state."""
    takes_list = isinstance(cell, Layer) and not hasattr(cell, "zero_state")  # A Keras cell.
    output, new_state = cell(inputs, [state] if takes_list and not nest.is_nested(state) else state)
    if takes_list:
        new_state = nest.pack_sequence_as(state, nest.flatten(new_state))
    if lengths is None:
        return output, new_state
    finished = time >= lengths
    flat = nest.flatten(hold_finished(finished, state, new_state))
    for i, old in enumerate(nest.flatten(state)):
        if isinstance(old, Tensor) and old.shape.rank == 0:
            flat[i] = indexing.where(reductions.reduce_all(finished), old, flat[i])
    return hold_finished(finished, zero_output, output), keep_shapes(
        state, nest.pack_sequence_as(state, flat)
    )


def batch_size_of(tensors: list[Tensor], axis: int) -> Any:
    known = [size for x in tensors if (size := x.shape[axis].value) is not None]
    return known[0] if known else arrays.shape(tensors[0])[axis]


def _check_features(tensors: list[Tensor], leading: int) -> None:
    for x in tensors:
        shape = x.shape.with_rank_at_least(leading + 1)
        if not shape[leading:].is_fully_defined():
            raise ValueError(
                f"The size of an RNN's input features must be known, but the shape is {shape} (at "
                f"{user_line()})"
            )
        shape[:leading].assert_is_compatible_with(tensors[0].shape[:leading])


@export("nn.dynamic_rnn")
def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: Any = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """Runs a cell over `[batch, time, ...]` in a loop, and gives all outputs and the final state.

    Past a row's `sequence_length` its outputs are zeros and its state is kept.
    """
    assert_like_rnncell("cell", cell)
    with scopes.variable_scope(scope or "rnn"):
        inputs = nest.map_structure(convert_to_tensor if time_major else swap_batch_and_time, inputs)
        _check_features(nest.flatten(inputs), 2)
        batch_size = batch_size_of(nest.flatten(inputs), 1)
        lengths = _lengths(sequence_length)
        state = _initial_state(cell, initial_state, batch_size, dtype)
        zero_output = _zero_output(cell, batch_size, dtype, state)
        limit = None
        if lengths is not None and any(isinstance(part, TensorArray) for part in nest.flatten(state)):
            # A select cannot hold an array back, so the loop itself must end with the longest row.
            limit = arithmetic.maximum(reductions.reduce_max(lengths), 1)
        flat, state = scan_steps(
            lambda time, x, state: _step(cell, time, x, state, lengths, zero_output),
            inputs,
            state,
            zero_output,
            limit,
        )
        # An array of no steps cannot tell its batch size.
        length = arrays.sizes_of(nest.flatten(inputs)[0])[0]
        flat = [
            arrays.reshape(y, [length, *arrays.sizes_of(zero)])
            for y, zero in zip(flat, nest.flatten(zero_output))
        ]
        outputs = nest.pack_sequence_as(zero_output, flat)
        return outputs if time_major else nest.map_structure(swap_batch_and_time, outputs), state


def reverse_time(values: Any, lengths: Any, time_axis: int) -> Any:
    def reverse(x: Any) -> Any:
        if lengths is None:
            return arrays.reverse(x, [time_axis])
        return reverse_sequence(x, lengths, seq_axis=time_axis, batch_axis=1 - time_axis)

    return nest.map_structure(reverse, values)


@export("nn.bidirectional_dynamic_rnn")
def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: Any = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """Runs one cell forward and one backward, and gives a pair of outputs and a pair of final states.

    Padded rows need `sequence_length`, or the backward cell starts in the padding.
    """
    time_axis, lengths = 0 if time_major else 1, _lengths(sequence_length)
    run = functools.partial(dynamic_rnn, sequence_length=lengths, dtype=dtype, time_major=time_major)
    with scopes.variable_scope(scope or "bidirectional_rnn"):
        with scopes.variable_scope("fw") as inner:
            forward, state_fw = run(cell_fw, inputs, initial_state=initial_state_fw, scope=inner)
        with scopes.variable_scope("bw") as inner:
            backward, state_bw = run(
                cell_bw, reverse_time(inputs, lengths, time_axis), initial_state=initial_state_bw, scope=inner
            )
    return (forward, reverse_time(backward, lengths, time_axis)), (state_fw, state_bw)


def _require_steps(inputs: Any) -> None:
    if not nest.is_nested(inputs):
        raise TypeError(f"inputs must be a list with one tensor per time step, got {inputs!r:.200}")
    if not inputs:
        raise ValueError("inputs must not be empty")


@export("nn.static_rnn")
def static_rnn(
    cell: Any,
    inputs: Any,
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """Unrolls a cell over a list with one `[batch, size]` tensor per step.

    It gives the list of outputs and the final state.
    """
    assert_like_rnncell("cell", cell)
    _require_steps(inputs)
    with scopes.variable_scope(scope or "rnn") as opened:
        inputs = nest.map_structure(convert_to_tensor, inputs)
        flat = nest.flatten(inputs)
        if flat[0].shape.rank != 1:  # A vector holds ids, for a cell that embeds them.
            _check_features(flat, 1)
        batch_size = batch_size_of(flat, 0)
        lengths = _lengths(sequence_length)
        state = _initial_state(cell, initial_state, batch_size, dtype)
        zero_output = None if lengths is None else _zero_output(cell, batch_size, dtype, state)
        outputs = []
        for time, x in enumerate(inputs):
            if time:
                opened.reuse_variables()
            output, state = _step(cell, time, x, state, lengths, zero_output)
            outputs.append(output)
        return outputs, state


@export("nn.static_state_saving_rnn")
def static_state_saving_rnn(
    cell: Any, inputs: Any, state_saver: Any, state_name: Any, sequence_length: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    names = nest.flatten(state_name)
    initial = nest.pack_sequence_as(cell.state_size, [state_saver.state(name) for name in names])
    outputs, state = static_rnn(cell, inputs, initial, sequence_length=sequence_length, scope=scope)
    with control_dependencies([state_saver.save_state(*pair) for pair in zip(names, nest.flatten(state))]):
        outputs[-1], state = nest.map_structure(arrays.identity, (outputs[-1], state))
    return outputs, state


@export("python.ops.rnn._reverse_seq")
def reverse_steps(input_seq: Any, lengths: Any) -> list[Any]:
    if lengths is None:
        return list(reversed(input_seq))
    columns = [
        arrays.unstack(reverse_time(arrays.stack(list(steps)), lengths, 0))
        for steps in zip(*map(nest.flatten, input_seq))
    ]
    return [nest.pack_sequence_as(input_seq[0], step) for step in zip(*columns)]


@export("nn.static_bidirectional_rnn")
def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """Unrolls one cell forward and one backward over a list.

    It gives their joined outputs, and each final state.
    """
    _require_steps(inputs)
    lengths = _lengths(sequence_length)
    with scopes.variable_scope(scope or "bidirectional_rnn"):
        with scopes.variable_scope("fw") as inner:
            forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, lengths, inner)
        with scopes.variable_scope("bw") as inner:
            backward, state_bw = static_rnn(
                cell_bw, reverse_steps(inputs, lengths), initial_state_bw, dtype, lengths, inner
            )
    outputs = nest.map_structure(
        lambda *pair: arrays.concat(pair, 1), forward, reverse_steps(backward, lengths)
    )
    return outputs, state_fw, state_bw


def _zeros_like_rows(row: Any, batch_size: Any) -> Any:
    """A batch of zeros whose rows have the shape of `row`, of which not even the rank need be known."""
    if row.shape.rank is not None:
        return zero_state_tensors(arrays.shape(row), batch_size, row.dtype)
    return arrays.zeros(arrays.concat([[batch_size], arrays.shape(row)], 0), row.dtype)


@export("nn.raw_rnn")
def raw_rnn(
    cell: Any, loop_fn: Any, parallel_iterations: Any = None, swap_memory: bool = False, scope: Any = None
) -> tuple[Any, Any, Any]:
    assert_like_rnncell("cell", cell)
    if not callable(loop_fn):
        raise TypeError("loop_fn must be a callable")
    with scopes.variable_scope(scope or "rnn"):
        start = constant(0)
        finished, inputs, state, emit_like, first_loop_state = loop_fn(start, None, None, None)
        nest.assert_same_structure(state, cell.state_size)
        state, batch_size = as_state(state), batch_size_of(nest.flatten(inputs), 0)
        if emit_like is None:
            zero_emit = zero_state_tensors(cell.output_size, batch_size, nest.flatten(state)[0].dtype)
        else:
            zero_emit = nest.map_structure(lambda x: _zeros_like_rows(x, batch_size), emit_like)
        emitted = nest.map_structure(
            lambda x: TensorArray(x.dtype, 0, dynamic_size=True, element_shape=x.shape), zero_emit
        )

        def body(time: Any, finished: Any, inputs: Any, emitted: Any, state: Any, loop_state: Any) -> Any:
            ended, next_inputs, next_state, emit, next_loop_state = loop_fn(
                time + 1, *cell(inputs, state), loop_state
            )
            emitted = nest.map_structure(
                lambda array, x: array.write(time, x), emitted, hold_finished(finished, zero_emit, emit)
            )
            next_state = hold_finished(finished, state, next_state)
            return (
                time + 1,
                finished | ended,
                next_inputs,
                emitted,
                next_state,
                loop_state if next_loop_state is None else next_loop_state,
            )

        loop_vars = (
            start,
            finished,
            inputs,
            emitted,
            state,
            start if first_loop_state is None else first_loop_state,
        )
        *_, emitted, state, loop_state = control_flow.while_loop(
            lambda _, finished, *rest: ~reductions.reduce_all(finished), body, loop_vars
        )
        return emitted, state, None if first_loop_state is None else loop_state
