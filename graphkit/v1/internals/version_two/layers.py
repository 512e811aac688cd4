"""The Keras layers whose defaults or behaviour TF2 changed."""

from __future__ import annotations

import functools
from typing import Any

from graphkit.v1.api import export, export_value
from graphkit.v1.layers import normalization
from graphkit.v1.layers.recurrent import cells, layers

_MODULE = "compat.v2.keras.layers"


@export(f"{_MODULE}.BatchNormalization")
class BatchNormalization(normalization.BatchNormalization):
    """A frozen layer uses its moving statistics, even in training."""

    def call(self, inputs: Any, training: Any = None) -> Any:
        return super().call(inputs, training if self.trainable else False)


def _with_defaults(layer: Any, **defaults: Any) -> None:
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        positional = layer.__init__.__code__.co_varnames[1 : len(args) + 1]
        layer.__init__(self, *args, **{k: v for k, v in defaults.items() if k not in positional} | kwargs)

    members = {"__init__": functools.wraps(layer.__init__)(__init__), "__module__": __name__}
    export_value(f"{_MODULE}.{layer.__name__}", type(layer)(layer.__name__, (layer,), members))


for _layer in (cells.LSTMCell, layers.LSTM):
    _with_defaults(_layer, recurrent_activation="sigmoid", implementation=2)
for _gru in (cells.GRUCell, layers.GRU):
    _with_defaults(_gru, recurrent_activation="sigmoid", implementation=2, reset_after=True)
