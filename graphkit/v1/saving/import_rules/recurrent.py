"""Import rules for ops that run a recurrent network over whole sequences: BlockLSTM and cuDNN's."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes, folding
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.import_rules.cells import lstm_step, lstm_step_back
from graphkit.graphdef.translation import import_rule
from graphkit.v1.nn.dropout import dropout
from graphkit.v1.saving.import_rules.gradients import pull_back
from graphkit.v1.tensors.arrays import sizes_of
from graphkit.v1.tensors.functional import scan


def _like(found: Sequence[Tensor], state: Sequence[Tensor]) -> list[Tensor]:
    return [raw.EnsureShape(new, shape=old.spec.shape) for new, old in zip(found, state)]


def _zeroed_from(length: Tensor, sequences: Sequence[Tensor]) -> list[Tensor]:
    is_due = raw.Range(0, raw.Shape(sequences[0])[0], 1) < raw.Cast(length, DstT=dtypes.int32)
    return [raw.Select(is_due, values, raw.ZerosLike(values)) for values in sequences]


def _swapped(gates: Tensor) -> Tensor:
    """Between the two orders of an LSTM's gates, which differ in the middle two."""
    i, first, second, o = raw.Split(-1, gates, num_split=4)
    return raw.ConcatV2(i, second, first, o, -1)


@import_rule("BlockLSTM")
def _block_lstm(length: Tensor, xs: Tensor, c: Tensor, h: Tensor, *weights: Tensor, **attrs: Any) -> Any:
    step = lambda state, x: _like(lstm_step(x, state[1], state[6], weights, attrs), state)
    return _zeroed_from(length, scan(step, xs, [c] * 6 + [h]))


@import_rule("BlockLSTMGrad")
def _block_lstm_back(
    length: Tensor, xs: Tensor, c: Tensor, h: Tensor, *rest: Tensor, use_peephole: bool
) -> Any:
    (w, *peepholes, _), steps, hs = rest[:5], rest[5:11], rest[11]
    old_cs, old_hs = (raw.ConcatV2(first[None], later[:-1], 0) for first, later in ((c, steps[1]), (h, hs)))
    width = raw.Shape(xs)[2]

    def back(state: list[Tensor], given: list[Tensor]) -> list[Tensor]:
        dc, dh, old, *step = given
        dc, gates, *peeps = lstm_step_back(old, peepholes, step, dc + state[0], dh + state[1], use_peephole)
        return _like([dc, raw.MatMul(gates, w[width:], transpose_b=True), gates, *peeps], state)

    zeros = [raw.ZerosLike(x) for x in (c, h, raw.Tile(c, [1, 4]), *peepholes)]
    dcs, dhs, gates, *peeps = scan(
        back, [*_zeroed_from(length, rest[12:]), old_cs, *steps], zeros, reverse=True
    )
    gates, seen = (raw.Reshape(x, [-1, raw.Shape(x)[2]]) for x in (gates, raw.ConcatV2(xs, old_hs, 2)))
    dxs = raw.Reshape(raw.MatMul(gates, w[:width], transpose_b=True), raw.Shape(xs))
    dw = raw.MatMul(seen, gates, transpose_a=True)
    return [dxs, dcs[0], dhs[0], dw, *[raw.Sum(x, 0) for x in (*peeps, gates)]]


def _reordered(inputs: Sequence[Tensor], *places: int) -> list[Tensor]:
    return [_swapped(x) if i in places else x for i, x in enumerate(inputs)]


import_rule("BlockLSTMV2")(lambda *xs, **attrs: _block_lstm(*_reordered(xs, 4, 8), forget_bias=0, **attrs))
import_rule("BlockLSTMGradV2")(
    lambda *xs, **attrs: _reordered(_block_lstm_back(*_reordered(xs, 4, 8), **attrs), 3, 7)
)

# cuDNN keeps all parameters in one vector: first each cell's matrices, then each cell's biases. A cell has a
# matrix and a bias per gate for its input, and then the same for its state.

_GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


class _Network:
    def __init__(
        self, rnn_mode: str, input_mode: str, direction: str, num_proj: int = 0, **others: Any
    ) -> None:
        if rnn_mode not in _GATES or input_mode != "linear_input" or num_proj:
            raise UnsupportedError(f"It is a {rnn_mode} with {input_mode} and num_proj={num_proj}")
        self.mode, self.gates, self.ways = rnn_mode, _GATES[rnn_mode], 1 + (direction == "bidirectional")

    def split(self, params: Tensor, cells: int, units: Any, width: Any, together: int) -> list[Tensor]:
        """The matrices and then the biases, each for `together` gates."""
        columns = [x for i in range(cells) for x in (width if i < self.ways else units * self.ways, units)]
        matrices = [[together * units, n] for n in columns for _ in range(self.gates // together)]
        shapes = matrices + [[together * units]] * len(matrices)
        sizes = [shape[0] * shape[-1] if shape[1:] else shape[0] for shape in shapes]
        starts = itertools.accumulate(sizes, initial=0)
        return [raw.Reshape(raw.Slice(params, [at], [n]), to) for at, n, to in zip(starts, sizes, shapes)]

    def step(self, x: Tensor, r: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
        """The next state, from the products of the input and of the state."""
        if self.mode == "lstm":
            i, f, new, o = raw.Split(1, x + r, num_split=4)
            c = raw.Sigmoid(f) * state[1] + raw.Sigmoid(i) * raw.Tanh(new)
            return [raw.Sigmoid(o) * raw.Tanh(c), c]
        if self.mode == "gru":
            xs, rs = raw.Split(1, x, num_split=3), raw.Split(1, r, num_split=3)
            reset, update = (raw.Sigmoid(xs[i] + rs[i]) for i in (0, 1))
            return [(1 - update) * raw.Tanh(xs[2] + reset * rs[2]) + update * state[0]]
        return [(raw.Tanh if self.mode == "rnn_tanh" else raw.Relu)(x + r)]

    def run(self, xs: Tensor, start: list[Tensor], weights: Sequence[Tensor], is_due: Tensor) -> Any:
        """One cell over time. A row keeps its state, and gives zeros, at steps that are not due."""
        w, r, w_bias, r_bias = weights

        def advance(state: list[Tensor], given: list[Tensor]) -> list[Tensor]:
            found = self.step(given[0], raw.MatMul(state[0], r, transpose_b=True) + r_bias, state)
            return _like([raw.Select(given[1], new, old) for new, old in zip(found, state)], state)

        states = scan(advance, [raw.BatchMatMulV2(xs, w, adj_y=True) + w_bias, is_due], start)
        return raw.SelectV2(is_due[..., None], states[0], 0), [state[-1] for state in states]


def _turned(x: Tensor) -> Tensor:
    return raw.Transpose(x, [1, 0, 2])


@import_rule("CudnnRNNV3")
def _cudnn(xs: Tensor, h: Tensor, c: Tensor, params: Tensor, lengths: Any = None, **attrs: Any) -> Any:
    network, laid = _Network(**attrs), _turned if attrs.get("time_major") is False else raw.Identity
    xs, states = laid(xs), [laid(state) for state in (h, c)[: 1 + (network.mode == "lstm")]]
    (steps, batch, width), (cells, _, units) = sizes_of(xs, 3), sizes_of(states[0], 3)
    if not isinstance(cells, int):
        raise UnsupportedError("The number of its layers is not known before it runs")
    lengths = raw.Fill([batch], steps) if lengths is None else lengths
    is_due = raw.Range(0, steps, 1)[:, None] < lengths
    backwards = lambda x: raw.ReverseSequence(x, lengths, seq_dim=0, batch_dim=1)
    parts, finals = network.split(params, cells, units, width, network.gates), []
    for first in range(0, cells, network.ways):
        if first and attrs["dropout"] and attrs.get("is_training", True):
            xs = dropout(xs, rate=attrs["dropout"], seed=attrs["seed"] + attrs["seed2"] or None)
        outputs = []
        for i, ordered in zip(range(first, first + network.ways), (raw.Identity, backwards)):
            weights = [parts[2 * (offset + i) + j] for offset in (0, cells) for j in (0, 1)]
            ys, final = network.run(ordered(xs), [state[i] for state in states], weights, is_due)
            outputs.append(ordered(ys))
            finals.append(final)
        xs = raw.ConcatV2(*outputs, 2) if outputs[1:] else outputs[0]
    last = [laid(raw.Pack(*column)) for column in zip(*finals)] + [constant(0, xs.dtype)]
    return [laid(xs), *last[:2], constant([], xs.dtype), constant([], dtypes.int8)]


import_rule("CudnnRNNV2")(_cudnn)
import_rule("CudnnRNN")(lambda *inputs, **attrs: _cudnn(*inputs, **attrs)[:4])


def _backprop(taken: int) -> Callable[..., Any]:
    def rule(*inputs: Tensor, **attrs: Any) -> Any:
        if attrs["dropout"]:
            raise UnsupportedError("It needs the masks that its dropout drew")
        given = inputs[taken + 3 : taken + 5 + (attrs["rnn_mode"] == "lstm")]
        return pull_back(lambda *xs: _cudnn(*xs, *inputs[4:taken], **attrs), inputs[:4], given)

    return rule


import_rule("CudnnRNNBackprop", "CudnnRNNBackpropV2")(_backprop(4))
import_rule("CudnnRNNBackpropV3")(_backprop(5))


@import_rule("CudnnRNNParamsSize")
def _size(layers: Tensor, units: Tensor, width: Tensor, *, S: DType, **attrs: Any) -> Tensor:
    network = _Network(**attrs)
    columns = width + (layers - 1) * units * network.ways + layers * (units + 2)
    return raw.Reshape(raw.Cast(network.ways * network.gates * units * columns, DstT=S), [1])


@import_rule("CudnnRNNCanonicalToParams", "CudnnRNNCanonicalToParamsV2")
def _joined(layers: Tensor, units: Tensor, width: Tensor, *parts: Tensor, **attrs: Any) -> Tensor:
    _Network(**attrs)
    return raw.ConcatV2(*[raw.Reshape(part, [-1]) for part in parts], 0)


@import_rule("CudnnRNNParamsToCanonical", "CudnnRNNParamsToCanonicalV2")
def _parts(layers: Tensor, units: Tensor, width: Tensor, params: Tensor, **attrs: Any) -> Any:
    network, count = _Network(**attrs), attrs.get("num_params") or attrs["num_params_biases"]
    sizes = [x if (value := folding.constant_value(x)) is None else int(value) for x in (units, width)]
    return network.split(params, count // (2 * network.gates), sizes[0], sizes[1], 1)
