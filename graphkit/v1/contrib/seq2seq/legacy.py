"""`tf.contrib.legacy_seq2seq`: unrolled encoders and decoders over lists of time steps."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.rnn.linear import attend, attention_weights, linear
from graphkit.v1.contrib.rnn.wrappers import EmbeddingWrapper, OutputProjectionWrapper
from graphkit.v1.nn.cross_entropy import sparse_softmax_cross_entropy_with_logits
from graphkit.v1.nn.embedding import embedding_lookup
from graphkit.v1.rnn.runners import static_rnn
from graphkit.v1.state import scopes
from graphkit.v1.tensors import arrays, control_flow, linalg, math, reductions

Decoded = tuple[Any, Any]
"""The outputs of each step, and the last state."""


def _exported(function: Callable[..., Any]) -> Callable[..., Any]:
    return export(f"contrib.legacy_seq2seq.{function.__name__}")(function)


@export("contrib.legacy_seq2seq.python.ops.seq2seq._extract_argmax_and_embed")
def _feed_best(
    embedding: Any, output_projection: Any = None, update_embedding: bool = True
) -> Callable[[Any, int], Tensor]:
    """The loop function that embeds the likeliest symbol."""

    def loop_function(previous: Any, _: Any) -> Tensor:
        if output_projection is not None:
            previous = linalg.matmul(previous, output_projection[0]) + output_projection[1]
        embedded = embedding_lookup(embedding, reductions.argmax(previous, 1))
        return embedded if update_embedding else arrays.stop_gradient(embedded)

    return loop_function


def _unroll(step: Callable[[Any, Any], Decoded], inputs: Any, state: Any, loop_function: Any) -> Decoded:
    outputs: list[Any] = []
    for i, x in enumerate(inputs):
        if i:
            scopes.get_variable_scope().reuse_variables()
            if loop_function is not None:
                with scopes.variable_scope("loop_function", reuse=True):
                    x = loop_function(outputs[-1], i)
        output, state = step(x, state)
        outputs.append(output)
    return outputs, state


def _either_way(feed_previous: Any, decode: Callable[[bool, bool], Decoded]) -> Decoded:
    """`decode(feed_previous, update_embedding)`, built for both values where the flag is a tensor."""
    if not is_symbolic(feed_previous):
        return decode(bool(feed_previous), True)

    def branch(feeds: bool) -> Decoded:
        with scopes.variable_scope(scopes.get_variable_scope(), reuse=None if feeds else True):
            return decode(feeds, False)

    return control_flow.cond(feed_previous, lambda: branch(True), lambda: branch(False), strict=True)


def _embedded(
    inputs: Any, num_symbols: int, size: int, projection: Any, feed_previous: bool, update: bool
) -> tuple[list[Any], Any]:
    """Symbols embedded by the scope's table, and the loop function that embeds outputs by it."""
    if projection is not None:
        convert_to_tensor(projection[1]).shape.assert_is_compatible_with([num_symbols])
    table = scopes.get_variable("embedding", [num_symbols, size])
    return [embedding_lookup(table, ids) for ids in inputs], _feed_best(
        table, projection, update
    ) if feed_previous else None


def _encode(cell: Any, inputs: Any, num_symbols: int, size: int) -> Decoded:
    return static_rnn(
        EmbeddingWrapper(cell, num_symbols, size), inputs, dtype=scopes.get_variable_scope().dtype
    )


@_exported
def rnn_decoder(
    decoder_inputs: Any, initial_state: Any, cell: Any, loop_function: Any = None, scope: Any = None
) -> Decoded:
    with scopes.variable_scope(scope or "rnn_decoder"):
        return _unroll(cell, decoder_inputs, initial_state, loop_function)


@_exported
def basic_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, dtype: Any = dtypes.float32, scope: Any = None
) -> Decoded:
    with scopes.variable_scope(scope or "basic_rnn_seq2seq"):
        return rnn_decoder(
            decoder_inputs, static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)[1], cell
        )


@_exported
def tied_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    loop_function: Any = None,
    dtype: Any = dtypes.float32,
    scope: Any = None,
) -> Decoded:
    with scopes.variable_scope("combined_tied_rnn_seq2seq") as combined:
        scope = scope or "tied_rnn_seq2seq"
        _, state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        combined.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


@_exported
def embedding_rnn_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> Decoded:
    with scopes.variable_scope(scope or "embedding_rnn_decoder"):
        inputs, loop_function = _embedded(
            decoder_inputs,
            num_symbols,
            embedding_size,
            output_projection,
            feed_previous,
            update_embedding_for_previous,
        )
        return rnn_decoder(inputs, initial_state, cell, loop_function)


@_exported
def embedding_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Decoded:
    with scopes.variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encode(copy.deepcopy(cell), encoder_inputs, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        return _either_way(
            feed_previous,
            functools.partial(
                embedding_rnn_decoder,
                decoder_inputs,
                state,
                cell,
                num_decoder_symbols,
                embedding_size,
                output_projection,
            ),
        )


@_exported
def embedding_tied_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_decoder_symbols: Any = None,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Decoded:
    with scopes.variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype) as opened:
        table = scopes.get_variable("embedding", [num_symbols, embedding_size])
        sources, targets = (
            [embedding_lookup(table, ids) for ids in steps] for steps in (encoder_inputs, decoder_inputs)
        )
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols or num_symbols)

        def decode(feeds: bool, update: bool) -> Decoded:
            return tied_rnn_seq2seq(
                sources,
                targets,
                cell,
                _feed_best(table, output_projection, update) if feeds else None,
                opened.dtype,
            )

        return _either_way(feed_previous, decode)


@_exported
def attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    output_size: Any = None,
    num_heads: int = 1,
    loop_function: Any = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    memory = convert_to_tensor(attention_states)
    depth = memory.shape[2].value
    if not decoder_inputs or num_heads < 1 or depth is None:
        raise ValueError(
            "attention_decoder needs at least one input and one head, and attention_states of known depth."
        )
    with scopes.variable_scope(scope or "attention_decoder", dtype=dtype):
        heads = [attention_weights(memory, depth, f"AttnW_{i}", f"AttnV_{i}") for i in range(num_heads)]

        def read(query: Any, reuse: bool = False) -> list[Tensor]:
            contexts = []
            for i, head in enumerate(heads):
                with scopes.variable_scope(f"Attention_{i}", reuse=reuse or None):
                    contexts.append(attend(query, memory, *head))
            return contexts

        def step(x: Any, carried: Any) -> Decoded:
            state, contexts = carried
            output, state = cell(linear([x, *contexts], x.shape.with_rank(2)[1], True), state)
            contexts = read(state, initial_state_attention)
            with scopes.variable_scope("AttnOutputProjection"):
                return linear([output, *contexts], output_size or cell.output_size, True), (state, contexts)

        blank = arrays.zeros([arrays.sizes_of(convert_to_tensor(decoder_inputs[0]))[0], depth], memory.dtype)
        first = read(initial_state) if initial_state_attention else [blank] * num_heads
        outputs, (state, _) = _unroll(step, decoder_inputs, (initial_state, first), loop_function)
        return outputs, state


@_exported
def embedding_attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: Any = None,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    with scopes.variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        inputs, loop_function = _embedded(
            decoder_inputs,
            num_symbols,
            embedding_size,
            output_projection,
            feed_previous,
            update_embedding_for_previous,
        )
        return attention_decoder(
            inputs,
            initial_state,
            attention_states,
            cell,
            output_size,
            num_heads,
            loop_function,
            initial_state_attention=initial_state_attention,
        )


@_exported
def embedding_attention_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    with scopes.variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        encoded, state = _encode(copy.deepcopy(cell), encoder_inputs, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        decode = functools.partial(
            embedding_attention_decoder,
            decoder_inputs,
            state,
            arrays.stack(encoded, 1),
            cell,
            num_decoder_symbols,
            embedding_size,
            num_heads,
            None,
            output_projection,
            initial_state_attention=initial_state_attention,
        )
        return _either_way(feed_previous, decode)


def _decode_updating(*args: Any) -> Decoded:
    """`embedding_rnn_decoder` that trains its embedding, whatever its last argument says."""
    return embedding_rnn_decoder(*args[:-1])


@_exported
def one2many_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs_dict: Any,
    enc_cell: Any,
    dec_cells_dict: Any,
    num_encoder_symbols: int,
    num_decoder_symbols_dict: Any,
    embedding_size: int,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Decoded:
    if set(dec_cells_dict) != set(decoder_inputs_dict):
        raise ValueError("dec_cells_dict and decoder_inputs_dict must have the same keys.")
    outputs, states = {}, {}
    with scopes.variable_scope(scope or "one2many_rnn_seq2seq", dtype=dtype):
        _, state = _encode(enc_cell, encoder_inputs, num_encoder_symbols, embedding_size)
        for name, inputs in decoder_inputs_dict.items():
            symbols = num_decoder_symbols_dict[name]
            cell = OutputProjectionWrapper(dec_cells_dict[name], symbols)
            decode = functools.partial(_decode_updating, inputs, state, cell, symbols, embedding_size, None)
            with scopes.variable_scope(f"one2many_decoder_{name}"):
                outputs[name], states[name] = _either_way(feed_previous, decode)
    return outputs, states


@_exported
def sequence_loss_by_example(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
    name: Any = None,
) -> Tensor:
    if not len(logits) == len(targets) == len(weights):
        raise ValueError(
            f"logits, targets and weights must have one length, got {len(logits)}, {len(targets)} and "
            f"{len(weights)}"
        )

    def loss_of(scores: Any, labels: Any) -> Any:
        if softmax_loss_function is not None:
            return softmax_loss_function(labels=labels, logits=scores)
        return sparse_softmax_cross_entropy_with_logits(labels=arrays.reshape(labels, [-1]), logits=scores)

    with name_scope(name, "sequence_loss_by_example", list(logits)):
        total = math.add_n(
            [loss_of(scores, labels) * weight for scores, labels, weight in zip(logits, targets, weights)]
        )
        return total / (math.add_n(list(weights)) + 1e-12) if average_across_timesteps else total


@_exported
def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: Any = None,
) -> Tensor:
    with name_scope(name, "sequence_loss", list(logits)):
        cost = reductions.reduce_sum(
            sequence_loss_by_example(
                logits, targets, weights, average_across_timesteps, softmax_loss_function
            )
        )
        return cost / arrays.cast(arrays.shape(targets[0])[0], cost.dtype) if average_across_batch else cost


@_exported
def model_with_buckets(
    encoder_inputs: Any,
    decoder_inputs: Any,
    targets: Any,
    weights: Any,
    buckets: Any,
    seq2seq: Any,
    softmax_loss_function: Any = None,
    per_example_loss: bool = False,
    name: Any = None,
) -> tuple[list[Any], list[Any]]:
    if len(encoder_inputs) < buckets[-1][0] or min(len(targets), len(weights)) < buckets[-1][1]:
        raise ValueError(f"The inputs, targets and weights must be as long as the last bucket, {buckets[-1]}")
    loss_of = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs, losses = [], []
    with name_scope(name, "model_with_buckets", list(encoder_inputs)):
        for i, (source, target) in enumerate(buckets):
            with scopes.variable_scope(scopes.get_variable_scope(), reuse=True if i else None):
                outputs.append(seq2seq(encoder_inputs[:source], decoder_inputs[:target])[0])
                losses.append(
                    loss_of(
                        outputs[-1],
                        targets[:target],
                        weights[:target],
                        softmax_loss_function=softmax_loss_function,
                    )
                )
    return outputs, losses
