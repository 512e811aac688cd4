"""LSTMs for speech, which at each step in time also walk along windows of the frequency axis."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.rnn.cells import SizedCell, sharded_weight
from graphkit.v1.layers.standard import known_size
from graphkit.v1.rnn.cells import affine, clipped
from graphkit.v1.state import initializers, scopes
from graphkit.v1.tensors import arrays, indexing
from graphkit.v1.tensors.math import sigmoid, tanh


class _Windowed(SizedCell):
    """As in TensorFlow, weights start as their scope says, whatever `initializer` is."""

    _num_units: int
    _num_unit_shards: int
    _feature_size: Any
    _frequency_skip: Any

    def _windows(self, inputs: Tensor, start: int, end: int) -> list[Tensor]:
        size, skip = self._feature_size, self._frequency_skip
        if size is None or skip is None or size > end - start:
            raise ValueError(
                f"Cannot cut {end - start} frequencies into windows with feature_size={size} "
                f"and frequency_skip={skip}"
            )
        return [inputs[:, first : first + size] for first in range(start, end - size + 1, skip)]

    def _weights(self, suffix: str, gates: int, dtype: Any) -> tuple[Tensor, Any]:
        rows, columns = self._feature_size + 2 * self._num_units, gates * self._num_units
        kernel = sharded_weight("W" + suffix, rows, columns, dtype, self._num_unit_shards)
        return kernel, scopes.get_variable("B" + suffix, [columns], dtype, initializers.Zeros())

    def _zeros(self, like: Tensor) -> Tensor:
        return arrays.zeros([arrays.sizes_of(like)[0], self._num_units], like.dtype)

    def _columns(self, state: Tensor, index: int) -> Tensor:
        return indexing.slice(state, [0, index * self._num_units], [-1, self._num_units])


@export("contrib.rnn.TimeFreqLSTMCell")
class TimeFreqLSTMCell(_Windowed):
    """Its sizes are those of one window, as in TensorFlow. A state holds them for every window."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_unit_shards: int = 1,
        forget_bias: float = 1.0,
        feature_size: Any = None,
        frequency_skip: Any = 1,
        reuse: Any = None,
    ) -> None:
        super().__init__(2 * num_units, num_units, _reuse=reuse)
        self._num_units, self._num_unit_shards = num_units, num_unit_shards
        self._feature_size, self._frequency_skip = feature_size, frequency_skip
        self._use_peepholes, self._cell_clip, self._forget_bias = use_peepholes, cell_clip, forget_bias

    def call(self, inputs: Any, state: Any) -> Any:
        windows = self._windows(inputs, 0, known_size(self, inputs.shape, 1))
        weights = self._weights("", 4, inputs.dtype)
        peep: dict[str, Any] = dict.fromkeys("FIO", 0.0)
        if self._use_peepholes:
            peep = {g: scopes.get_variable(f"W_{g}_diag", [self._num_units], inputs.dtype) for g in peep}
        h, states = self._zeros(inputs), []
        for index, window in enumerate(windows):
            c, before = self._columns(state, 2 * index), self._columns(state, 2 * index + 1)
            admit, candidate, forget, emit = arrays.split(affine([window, before, h], *weights), 4, 1)
            kept = sigmoid(forget + self._forget_bias + peep["F"] * c) * c
            c = clipped(kept + sigmoid(admit + peep["I"] * c) * tanh(candidate), self._cell_clip)
            h = sigmoid(emit + peep["O"] * c) * tanh(c)
            states += [c, h]
        return arrays.concat(states[1::2], 1), arrays.concat(states, 1)


@export("contrib.rnn.GridLSTMCell")
class GridLSTMCell(_Windowed):
    """Two LSTMs, one along time ("t") and one along frequency ("f"), that see each other's state."""

    _prefixes: Sequence[str] = ("state",)
    _tuple_name = "GridLSTMStateTuple"

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        share_time_frequency_weights: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_unit_shards: int = 1,
        forget_bias: float = 1.0,
        feature_size: Any = None,
        frequency_skip: Any = None,
        num_frequency_blocks: Any = None,
        start_freqindex_list: Any = None,
        end_freqindex_list: Any = None,
        couple_input_forget_gates: bool = False,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        if num_frequency_blocks is None:
            raise ValueError("A grid LSTM needs num_frequency_blocks, the number of windows in each block")
        counts = [int(count) for count in num_frequency_blocks]
        fields = [
            f"{prefix}_f{window:02}_b{block:02}_{part}"
            for prefix in self._prefixes
            for block, count in enumerate(counts)
            for window in range(count)
            for part in "cm"
        ]
        kind: Any = collections.namedtuple(self._tuple_name, fields) if state_is_tuple else None
        width = num_units * len(fields)
        super().__init__(kind(*[num_units] * len(fields)) if kind else width, width, _reuse=reuse)
        self._state_tuple_type = kind
        self._num_units, self._num_unit_shards = num_units, num_unit_shards
        self._feature_size, self._frequency_skip = feature_size, frequency_skip
        self._use_peepholes, self._cell_clip, self._forget_bias = use_peepholes, cell_clip, forget_bias
        self._shared, self._coupled = share_time_frequency_weights, couple_input_forget_gates
        self._counts, self._starts, self._ends = counts, start_freqindex_list, end_freqindex_list

    @property
    def state_tuple_type(self) -> Any:
        return self._state_tuple_type

    def _blocks(self, inputs: Tensor, offset: int = 0) -> list[list[Tensor]]:
        """The windows of each block, of frequencies that are moved down by `offset`."""
        width = known_size(self, inputs.shape, 1)
        if offset:
            inputs = arrays.pad(inputs, [[0, 0], [max(-offset, 0), max(offset, 0)]])[:, max(offset, 0) :]
        starts, ends = (self._starts, self._ends or ()) if self._starts else ([0], [width])
        if len(starts) != len(ends):
            raise ValueError(f"The blocks start at {starts} and end at {ends}; give each block both")
        blocks = [self._windows(inputs, start, end) for start, end in zip(starts, ends)]
        if (found := [len(block) for block in blocks]) != self._counts:
            raise ValueError(f"num_frequency_blocks is {self._counts}, but the inputs give {found} windows")
        return blocks

    def _walk(self, blocks: list[list[Tensor]], state: Any, prefix: str) -> tuple[list[Tensor], list[Tensor]]:
        outputs, states = [], []
        for block, windows in enumerate(blocks):
            weights, peepholes = self._block_weights(block, windows[0].dtype)
            c_f = h_f = self._zeros(windows[0])
            for index, window in enumerate(windows):
                if self._state_tuple_type:
                    c_t, h_t = (getattr(state, f"{prefix}_f{index:02}_b{block:02}_{part}") for part in "cm")
                else:  # TensorFlow gives every block the state of the first.
                    c_t, h_t = self._columns(state, 2 * index), self._columns(state, 2 * index + 1)
                sums = {axis: affine([window, h_t, h_f], *pair) for axis, pair in weights.items()}
                (c_f, h_f), (c_t, h_t) = self._update(sums, peepholes, {"f": c_f, "t": c_t})
                outputs += [h_t, h_f]
                states += [c_t, h_t]
        return outputs, states

    def _block_weights(self, block: int, dtype: Any) -> tuple[dict[str, Any], dict[tuple[str, ...], Any]]:
        """Kernel and bias by axis, and peepholes by axis, gate and the axis whose memory they see."""
        axes = {"f": "freq"} if self._shared else {"f": "freq", "t": "time"}
        weights = {axis: self._weights(f"_{axis}_{block}", 4 - self._coupled, dtype) for axis in axes}
        gates = "FIO"[self._coupled :] if self._use_peepholes else ""
        return weights, {
            (axis, gate, seen): scopes.get_variable(
                f"W_{gate}_diag_{word}{seen}_{block}", [self._num_units], dtype
            )
            for axis, word in axes.items()
            for gate in gates
            for seen in "ft"
        }

    def _update(self, sums: dict[str, Tensor], peepholes: dict[Any, Any], old: dict[str, Tensor]) -> Any:
        """The new memory and output of both axes."""

        def gate(axis: str, name: str, memory: dict[str, Tensor], bias: float = 0.0) -> Tensor:
            own = "f" if self._shared else axis
            z = parts[own][name] + bias
            for seen in "ft" if peepholes else "":
                z += peepholes[own, name, seen] * memory[seen]
            return sigmoid(z)

        order = "IJO" if self._coupled else "IJFO"
        parts = {axis: dict(zip(order, arrays.split(z, len(order), 1))) for axis, z in sums.items()}
        new = {}
        for axis in "ft":
            admit = gate(axis, "I", old)
            forget = 1 - admit if self._coupled else gate(axis, "F", old, self._forget_bias)
            candidate = tanh(parts["f" if self._shared else axis]["J"])
            new[axis] = clipped(forget * old[axis] + admit * candidate, self._cell_clip)
        return [(new[axis], gate(axis, "O", new) * tanh(new[axis])) for axis in "ft"]

    def call(self, inputs: Any, state: Any) -> Any:
        outputs, states = self._walk(self._blocks(inputs), state, "state")
        kind = self._state_tuple_type
        return arrays.concat(outputs, 1), kind(*states) if kind else arrays.concat(states, 1)


@export("contrib.rnn.BidirectionalGridLSTMCell")
class BidirectionalGridLSTMCell(GridLSTMCell):
    """Walks the frequencies both ways. Time still goes forward."""

    _prefixes = ("fwd_state", "bwd_state")
    _tuple_name = "BidirectionalGridLSTMStateTuple"

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        share_time_frequency_weights: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_unit_shards: int = 1,
        forget_bias: float = 1.0,
        feature_size: Any = None,
        frequency_skip: Any = None,
        num_frequency_blocks: Any = None,
        start_freqindex_list: Any = None,
        end_freqindex_list: Any = None,
        couple_input_forget_gates: bool = False,
        backward_slice_offset: int = 0,
        reuse: Any = None,
    ) -> None:
        super().__init__(
            num_units,
            use_peepholes,
            share_time_frequency_weights,
            cell_clip,
            initializer,
            num_unit_shards,
            forget_bias,
            feature_size,
            frequency_skip,
            num_frequency_blocks,
            start_freqindex_list,
            end_freqindex_list,
            couple_input_forget_gates,
            reuse=reuse,
        )
        self._offset = int(backward_slice_offset)

    def call(self, inputs: Any, state: Any) -> Any:
        with scopes.variable_scope("fwd"):
            forward = self._walk(self._blocks(inputs), state, "fwd_state")
        with scopes.variable_scope("bwd"):
            blocks = [windows[::-1] for windows in self._blocks(inputs, self._offset)]
            backward = self._walk(blocks, state, "bwd_state")
        return arrays.concat(forward[0] + backward[0], 1), self._state_tuple_type(*forward[1], *backward[1])
