"""The recurrent layers that come with their own cell."""

from __future__ import annotations

from typing import Any

from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.recurrent import cells
from graphkit.v1.layers.recurrent.base import RNN
from graphkit.v1.layers.standard import arguments, keras_layer

_OF_THE_LOOP = (
    "return_sequences",
    "return_state",
    "go_backwards",
    "stateful",
    "unroll",
    "activity_regularizer",
)


class WithCell(RNN):
    """An RNN that hands most of its arguments to a new cell, and shows them as its own."""

    def __init__(self, kind: Any, settings: dict[str, Any], **fixed: Any) -> None:
        own = {**settings["kwargs"], **{key: settings[key] for key in _OF_THE_LOOP if key in settings}}
        given = arguments({**settings, "kwargs": {}}, *_OF_THE_LOOP)
        super().__init__(kind(**given, **fixed, dtype=own.get("dtype")), **own)
        self._cell_keys = tuple(given)
        self._config_keys += ("activity_regularizer",)
        self.input_spec = [InputSpec(ndim=3)]

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_cell_keys", ()):
            return getattr(self.cell, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _cell_config(self) -> Any:
        return self.cell.get_config()

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        cell = config.pop("cell")
        return {**config, **{key: cell[key] for key in self._cell_keys}}


@keras_layer
class SimpleRNN(WithCell):
    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        **kwargs: Any,
    ) -> None:
        kwargs.pop("implementation", None)
        super().__init__(cells.SimpleRNNCell, locals())


@keras_layer
class GRU(WithCell):
    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        reset_after: bool = False,
        **kwargs: Any,
    ) -> None:
        implementation = implementation or 1
        super().__init__(cells.GRUCell, locals())


@keras_layer
class LSTM(WithCell):
    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        **kwargs: Any,
    ) -> None:
        implementation = implementation or 1
        super().__init__(cells.LSTMCell, locals())
