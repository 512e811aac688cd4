"""Import rules for fused recurrent cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.graphdef.translation import import_rule


def lstm_step(x: Tensor, c: Tensor, h: Tensor, weights: Any, attrs: Any) -> list[Tensor]:
    w, peep_i, peep_f, peep_o, bias = weights
    peep = lambda state, weight: state * weight if attrs["use_peephole"] else 0
    i, new, f, o = raw.Split(1, raw.MatMul(raw.ConcatV2(x, h, 1), w) + bias, num_split=4)
    i, f = raw.Sigmoid(i + peep(c, peep_i)), raw.Sigmoid(f + attrs["forget_bias"] + peep(c, peep_f))
    new = raw.Tanh(new)
    c = new * i + c * f
    if attrs["cell_clip"] > 0:
        c = raw.Minimum(raw.Maximum(c, -attrs["cell_clip"]), attrs["cell_clip"])
    o, squashed = raw.Sigmoid(o + peep(c, peep_o)), raw.Tanh(c)
    return [i, c, f, o, new, squashed, squashed * o]


def lstm_step_back(
    old: Tensor,
    peepholes: Sequence[Tensor],
    step: Sequence[Tensor],
    dc: Tensor,
    dh: Tensor,
    use_peephole: bool,
) -> list[Tensor]:
    """The gradients of the old cell state, of the gates' inputs and of the peepholes. Clipping is ignored."""
    (i, c, f, o, new, squashed), (peep_i, peep_f, peep_o) = step, peepholes
    do = o * (1 - o) * dh * squashed
    dc += (1 - squashed * squashed) * dh * o
    dc += do * peep_o if use_peephole else 0
    di, dnew, df = i * (1 - i) * dc * new, (1 - new * new) * dc * i, f * (1 - f) * dc * old
    gates = raw.ConcatV2(di, dnew, df, do, 1)
    if not use_peephole:
        return [dc * f, gates, *map(raw.ZerosLike, peepholes)]
    return [dc * f + di * peep_i + df * peep_f, gates, *[raw.Sum(g, 0) for g in (di * old, df * old, do * c)]]


import_rule("LSTMBlockCell")(lambda x, c, h, *weights, **attrs: lstm_step(x, c, h, weights, attrs))
import_rule("LSTMBlockCellGrad")(
    lambda *inputs, use_peephole: lstm_step_back(
        inputs[1], inputs[4:7], inputs[8:14], inputs[14], inputs[15], use_peephole
    )
)


@import_rule("GRUBlockCell")
def _gru_cell(x: Tensor, h: Tensor, w_gates: Tensor, w_new: Tensor, b_gates: Tensor, b_new: Tensor) -> Any:
    reset, update = raw.Split(
        1, raw.Sigmoid(raw.MatMul(raw.ConcatV2(x, h, 1), w_gates) + b_gates), num_split=2
    )
    new = raw.Tanh(raw.MatMul(raw.ConcatV2(x, h * reset, 1), w_new) + b_new)
    return [reset, update, new, update * h + (1 - update) * new]


@import_rule("GRUBlockCellGrad")
def _gru_cell_back(x: Tensor, h: Tensor, w_gates: Tensor, w_new: Tensor, *rest: Tensor) -> Any:
    reset, update, new, dh = rest[2:]

    def back(g: Tensor, w: Tensor) -> Any:
        return raw.SplitV(raw.MatMul(g, w, transpose_b=True), [raw.Shape(x)[1], -1], 1, num_split=2)

    dnew = dh * (1 - update) * (1 - new * new)
    dx, dkept = back(dnew, w_new)
    gates = raw.ConcatV2(dkept * h * reset * (1 - reset), dh * (h - new) * update * (1 - update), 1)
    more_dx, more_dh = back(gates, w_gates)
    return [dx + more_dx, more_dh + dkept * reset + dh * update, dnew, gates]
