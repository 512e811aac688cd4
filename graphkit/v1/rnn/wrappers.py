"""Cells made of other cells."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable
from typing import Any

from graphkit.graph import nest
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import user_line
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import get_default_graph, name_scope, unit
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.layers import serialization, stored_code
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.tracking import unique
from graphkit.v1.nn.dropout import dropout
from graphkit.v1.rnn.base import LSTMStateTuple, RNNCell, assert_like_rnncell, batch_shape
from graphkit.v1.state import scopes
from graphkit.v1.tensors import arrays, math, random
from graphkit.v1.tensors.tensor_array import TensorArray


class CellWrapper(RNNCell):
    """A cell with the sizes and the state of the one that it wraps."""

    _function: tuple[str, str, str] | None = None
    """A function argument: its name, and the keys of the function and of its module in a configuration."""
    _given_function: Any = None

    def __init__(self, cell: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        assert_like_rnncell("cell", cell)
        self.cell = self._cell = cell

    @property
    def state_size(self) -> Any:
        return self.cell.state_size

    @property
    def output_size(self) -> Any:
        return self.cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            return self.cell.zero_state(batch_size, dtype)

    def get_config(self) -> dict[str, Any]:
        config = {**super().get_config(), "cell": serialization.serialize_keras_object(self.cell)}
        if self._function and self._given_function is not None:
            _, key, module = self._function
            config |= zip((key, f"{key}_type", module), stored_code.dump_function(self._given_function))
        return config

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None) -> Any:
        assert_like_rnncell("cell", config["cell"])  # As in TensorFlow, the caller rebuilds the inner cell.
        if cls._function and cls._function[1] in config:
            (argument, key, module), config = cls._function, dict(config)
            stored = config.pop(key), config.pop(f"{key}_type"), config.pop(module, None)
            config[argument] = stored_code.load_function(*stored, key, dict(custom_objects or {}))
        return cls(**config)

    def _sublayers(self) -> list[Any]:
        return [self.cell] if isinstance(self.cell, Layer) and hasattr(self.cell, "built") else []


def _keep_prob(value: Any, name: str) -> Any:
    known = constant_value(convert_to_tensor(value)) if is_symbolic(value) else value
    if known is None:
        return convert_to_tensor(value)
    if not 0 <= known <= 1:
        raise ValueError(f"{name} must be between 0 and 1, got {known} (at {user_line()})")
    return float(known)


def _drops(keep_prob: Any) -> bool:
    return not isinstance(keep_prob, float) or keep_prob < 1


def _all_but_memory(substate: Any) -> Any:
    if isinstance(substate, LSTMStateTuple):
        return LSTMStateTuple(c=False, h=True)
    return not isinstance(substate, TensorArray)


def _chosen(visitor: Callable[[Any], Any], state: Any) -> list[bool]:
    """For each tensor of a state, whether the visitor lets dropout reach it."""
    verdict = visitor(state)
    if not nest.is_nested(state):
        return [bool(verdict)]
    children = [child for _, child in nest.children(state)]
    verdicts = nest.flatten(verdict) if nest.is_nested(verdict) else [verdict] * len(children)
    return [
        flag
        for child, allowed in zip(children, verdicts, strict=True)
        for flag in (_chosen(visitor, child) if allowed else [False] * len(nest.flatten(child)))
    ]


@export("nn.rnn_cell.DropoutWrapper")
class DropoutWrapper(CellWrapper):
    """A cell with dropout on its inputs, outputs or state.

    It has no training mode: feed keep probabilities of 1 to evaluate.
    """

    _function = ("dropout_state_filter_visitor", "dropout_fn", "dropout_fn_module")
    _config_keys = (
        "input_keep_prob",
        "output_keep_prob",
        "state_keep_prob",
        "variational_recurrent",
        "input_size",
        "seed",
    )

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: Any = None,
        dropout_state_filter_visitor: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(cell, dtype=dtype, **kwargs)
        if dropout_state_filter_visitor is not None and not callable(dropout_state_filter_visitor):
            raise TypeError("dropout_state_filter_visitor must be callable")
        self._given_function = dropout_state_filter_visitor
        self._dropout_state_filter = dropout_state_filter_visitor or _all_but_memory
        self._input_keep_prob = _keep_prob(input_keep_prob, "input_keep_prob")
        self._output_keep_prob = _keep_prob(output_keep_prob, "output_keep_prob")
        self._state_keep_prob = _keep_prob(state_keep_prob, "state_keep_prob")
        self._variational_recurrent = variational_recurrent
        self._input_size = input_size
        self._seed = seed
        self._noise: dict[str, list[Tensor]] = {}  # With `variational_recurrent`, one draw serves all steps.
        if variational_recurrent:
            if dtype is None or (input_size is None and _drops(self._input_keep_prob)):
                raise ValueError("variational_recurrent=True needs `dtype`, and `input_size` to drop inputs.")
            for place, sizes in (
                ("input", input_size),
                ("state", cell.state_size),
                ("output", cell.output_size),
            ):
                if sizes is not None:
                    self._noise[place] = [
                        random.random_uniform(
                            batch_shape(1, size).as_list(), dtype=dtype, seed=self._gen_seed(place, i)
                        )
                        for i, size in enumerate(nest.flatten(sizes))
                    ]

    @property
    def wrapped_cell(self) -> Any:
        return self.cell

    def _gen_seed(self, place: str, index: int) -> int | None:
        if self._seed is None:
            return None
        digest = hashlib.md5(f"{self._seed}{place}_{index}".encode(), usedforsecurity=False)
        return int(digest.hexdigest()[:8], 16) & 0x7FFFFFFF

    def _dropout(self, values: Any, place: str, keep_prob: Any) -> Any:
        if not _drops(keep_prob):
            return values
        flat = nest.flatten(values)
        chosen = _chosen(self._dropout_state_filter, values) if place == "state" else [True] * len(flat)
        for i in itertools.compress(range(len(flat)), chosen):
            if place in self._noise:
                with unit("dropout", [flat[i]]):
                    flat[i] = flat[i] / keep_prob * math.floor(keep_prob + self._noise[place][i])
            else:
                flat[i] = dropout(flat[i], rate=1.0 - keep_prob, seed=self._gen_seed(place, i))
        return nest.pack_sequence_as(values, flat)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        output, state = self.cell(self._dropout(inputs, "input", self._input_keep_prob), state, scope=scope)
        state = self._dropout(state, "state", self._state_keep_prob)
        return self._dropout(output, "output", self._output_keep_prob), state


def _add(inputs: Any, outputs: Any) -> Any:
    def add(x: Any, y: Any) -> Any:
        x.get_shape().assert_is_compatible_with(y.get_shape())
        return x + y

    return nest.map_structure(add, inputs, outputs)


@export("nn.rnn_cell.ResidualWrapper")
class ResidualWrapper(CellWrapper):
    _function = ("residual_fn", "residual_fn", "residule_fn_module")  # TensorFlow's spelling.

    def __init__(self, cell: Any, residual_fn: Any = None, **kwargs: Any) -> None:
        super().__init__(cell, **kwargs)
        self._given_function = residual_fn
        self._residual_fn = residual_fn or _add

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.cell(inputs, state, scope=scope)
        return self._residual_fn(inputs, outputs), state


@export("nn.rnn_cell.DeviceWrapper")
class DeviceWrapper(CellWrapper):
    _config_keys = ("device",)

    def __init__(self, cell: Any, device: Any, **kwargs: Any) -> None:
        super().__init__(cell, **kwargs)
        self._device = device

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        with get_default_graph().device(self._device):
            return self.cell(inputs, state, scope=scope)


@export("nn.rnn_cell.MultiRNNCell")
class MultiRNNCell(RNNCell):
    """A stack of cells, each fed the output of the one before.

    Give each layer its own cell object, or they share weights.
    """

    def __init__(self, cells: Any, state_is_tuple: bool = True) -> None:
        super().__init__()
        if not nest.is_nested(cells):
            raise TypeError(f"cells must be a list or tuple, got {cells!r}")
        if not cells:
            raise ValueError("MultiRNNCell needs at least one cell.")
        if not state_is_tuple and any(nest.is_nested(cell.state_size) for cell in cells):
            raise ValueError("Some cells have tuples of states, so state_is_tuple must be set.")
        self._cells = cells
        self._state_is_tuple = state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def _sublayers(self) -> list[Any]:
        return unique(cell for cell in self._cells if isinstance(cell, Layer) and hasattr(cell, "built"))

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        if not self._state_is_tuple:
            return super().zero_state(batch_size, dtype)
        with name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            return tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)

    def call(self, inputs: Any, state: Any) -> Any:
        if not self._state_is_tuple:
            state = arrays.split(state, [cell.state_size for cell in self._cells], 1)
        elif not nest.is_nested(state):
            raise ValueError(f"Expected the state to be a tuple of length {len(self._cells)}, got {state}")
        states = []
        for i, cell in enumerate(self._cells):
            with scopes.variable_scope(f"cell_{i}"):
                inputs, new_state = cell(inputs, state[i])
            states.append(new_state)
        return inputs, tuple(states) if self._state_is_tuple else arrays.concat(states, 1)
