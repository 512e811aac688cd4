"""Loops over the time axis, for `tf.nn.dynamic_rnn` and Keras's recurrent layers alike.

A loop counts up to the input's length and writes arrays of that size, so that it compiles as one scan.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.build import zeros_like
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.folding import constant_value
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays, control_flow, indexing
from graphkit.v1.tensors.tensor_array import TensorArray


@export("python.ops.rnn._transpose_batch_time")
def swap_batch_and_time(x: Any) -> Tensor:
    x = convert_to_tensor(x)
    rank = x.spec.rank
    if rank is None:
        return arrays.transpose(x, arrays.concat([[1, 0], arrays.range(2, arrays.rank(x))], 0))
    return x if rank < 2 else arrays.transpose(x, [1, 0, *range(2, rank)])


def unstacked(x: Tensor) -> TensorArray:
    """A time-major tensor as an array of its steps."""
    return TensorArray(
        x.dtype, arrays.shape(x)[0], element_shape=x.shape[1:], clear_after_read=False
    ).unstack(x)


def keep_shapes(before: Any, after: Any) -> Any:
    """A loop's new state, with the structure and the static shapes of the old."""
    nest.assert_same_structure(before, after, check_types=False)
    flat = nest.flatten(after)
    for old, new in zip(nest.flatten(before), flat):
        if isinstance(new, Tensor):
            new.set_shape(old.shape)
    return nest.pack_sequence_as(before, flat)


def scan_steps(
    step: Callable[[Tensor, Any, Any], tuple[Any, Any]], inputs: Any, state: Any, like: Any, limit: Any = None
) -> tuple[list[Tensor], Any]:
    """Run `step(time, inputs at that time, state) -> (outputs, state)` over time-major inputs.

    `like` has the dtype and shape of each of a step's outputs. Gives those outputs, flat and stacked, and the
    last state. With `limit` the loop may end early, and leaves zeros.
    """
    flat = nest.flatten(inputs)
    length = arrays.sizes_of(flat[0])[0]
    sources = [unstacked(x) for x in flat]
    sinks = [TensorArray(y.dtype, length, element_shape=y.shape) for y in nest.flatten(like)]

    def body(time: Any, sinks: Any, state: Any) -> Any:
        outputs, new_state = step(
            time, nest.pack_sequence_as(inputs, [source.read(time) for source in sources]), state
        )
        written = [sink.write(time, y) for sink, y in zip(sinks, nest.flatten(outputs), strict=True)]
        return time + 1, written, keep_shapes(state, new_state)

    bound = length if limit is None else limit
    _, sinks, state = control_flow.while_loop(
        lambda time, *_: time < bound,
        body,
        (constant(0, name="time"), sinks, state),
        maximum_iterations=None if limit is None else length,
    )
    stacked = [sink.stack() for sink in sinks]
    for y, one in zip(stacked, nest.flatten(like)):
        y.set_shape(flat[0].shape[:1].concatenate(one.shape))
    return stacked, state


def _where_rows(mask: Tensor, new: Any, old: Any) -> Any:
    """`new` where a mask over the leading axes holds, and `old` elsewhere."""

    def choose(after: Any, before: Any) -> Any:
        wide = mask[..., *[None] * (after.shape.rank - mask.shape.rank)]
        return indexing.where_v2(wide, after, before)

    return nest.pack_sequence_as(old, list(map(choose, nest.flatten(new), nest.flatten(old))))


def _covers(length: Any, sequence: Tensor) -> bool:
    """Whether a number of steps is known to reach the end of a time-major sequence."""
    length, steps = constant_value(convert_to_tensor(length)), sequence.shape[0].value
    return length is not None and steps is not None and length >= steps


def _with_zero_steps(outputs: Tensor, sequence: Tensor) -> Tensor:
    """Time-major outputs, with zeros after them up to the length of `sequence`."""
    missing = arrays.shape(sequence)[0] - arrays.shape(outputs)[0]
    zeros = arrays.zeros(arrays.concat([[missing], arrays.shape(outputs)[1:]], 0), outputs.dtype)
    longer = arrays.concat([outputs, zeros], 0)
    longer.set_shape(sequence.shape[:1].concatenate(outputs.shape[1:]))
    return longer


@export("keras.backend.rnn")
def rnn(
    step_function: Any,
    inputs: Any,
    initial_states: Any,
    go_backwards: bool = False,
    mask: Any = None,
    constants: Any = None,
    unroll: bool = False,
    input_length: Any = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
) -> tuple[Any, Any, Any]:
    """Run `step_function(inputs, states) -> (outputs, states)` over time: the last outputs, all, the states.

    A masked step keeps the states, and repeats the previous outputs or gives zeros. A loop that is not
    unrolled stops after `input_length` steps, and the outputs of the other steps are zeros.
    """
    sequences = [inputs] if mask is None else [inputs, arrays.cast(mask, dtypes.bool)]
    sequences = nest.map_structure(convert_to_tensor if time_major else swap_batch_and_time, sequences)
    if go_backwards:
        sequences = nest.map_structure(lambda x: arrays.reverse(x, [0]), sequences)
    whole = nest.flatten(sequences)[0]
    may_stop_early = not unroll and input_length is not None and not _covers(input_length, whole)
    if may_stop_early:
        sequences = nest.map_structure(lambda x: x[:input_length], sequences)
    states = tuple(nest.map_structure(convert_to_tensor, list(initial_states)))
    constants = tuple(constants or ())
    # A step outside the loop shows the outputs' shapes, and lets a cell draw the masks that all steps share.
    first = nest.map_structure(lambda x: arrays.zeros(arrays.sizes_of(x)[1:], x.dtype), sequences[0])
    like = step_function(first, states + constants)[0]
    zeros = nest.map_structure(zeros_like, like)
    repeats = mask is not None and not zero_output_for_mask

    def step(time: Any, now: Any, carried: Any) -> tuple[Any, Any]:
        previous, old = carried
        outputs, new = step_function(now[0], old + constants)
        new = nest.pack_sequence_as(old, nest.flatten(new))
        if mask is not None:
            outputs, new = (
                _where_rows(now[1], outputs, previous if repeats else zeros),
                _where_rows(now[1], new, old),
            )
        return outputs, (outputs if repeats else (), new)

    carried = (zeros if repeats else (), states)
    flat, (_, states) = (
        _unrolled(step, sequences, carried) if unroll else scan_steps(step, sequences, carried, like)
    )
    if may_stop_early:
        flat = [_with_zero_steps(y, whole) for y in flat]
    last = nest.pack_sequence_as(like, [y[-1] for y in flat])
    return (
        last,
        nest.pack_sequence_as(like, flat if time_major else list(map(swap_batch_and_time, flat))),
        states,
    )


def _unrolled(step: Callable[..., Any], inputs: Any, state: Any) -> tuple[list[Tensor], Any]:
    flat = nest.flatten(inputs)
    length = flat[0].shape[0].value
    if not length:
        raise ValueError(
            f"Unrolling needs a known number of time steps, but the input's shape is {flat[0].shape}"
        )
    collected = []
    for time, now in enumerate(zip(*(arrays.unstack(x, length) for x in flat))):
        outputs, state = step(time, nest.pack_sequence_as(inputs, now), state)
        collected.append(nest.flatten(outputs))
    return [arrays.stack(list(column)) for column in zip(*collected)], state
