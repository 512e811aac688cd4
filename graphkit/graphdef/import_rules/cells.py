"""Import rules for fused recurrent cells."""

from __future__ import annotations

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


import_rule("LSTMBlockCell")(lambda x, c, h, *weights, **attrs: lstm_step(x, c, h, weights, attrs))


@import_rule("GRUBlockCell")
def _gru_cell(x: Tensor, h: Tensor, w_gates: Tensor, w_new: Tensor, b_gates: Tensor, b_new: Tensor) -> Any:
    reset, update = raw.Split(
        1, raw.Sigmoid(raw.MatMul(raw.ConcatV2(x, h, 1), w_gates) + b_gates), num_split=2
    )
    new = raw.Tanh(raw.MatMul(raw.ConcatV2(x, h * reset, 1), w_new) + b_new)
    return [reset, update, new, update * h + (1 - update) * new]
