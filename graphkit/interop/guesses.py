"""What a program assumes of the values that host steps give it, and the test of that in each run.

No rule tells the shape of what a decoder or a parser makes, so it is guessed from the samples: a number that
they all share is fixed, and those that change together are one symbol. In a run for which the guess does not
hold, the program's own nodes run in its place.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from graphkit.compiler.ir import Value, is_fixed
from graphkit.compiler.staging import SMALL
from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.tensor import Tensor
from graphkit.interop.programs import Signature

Size = int | str


class Guess:
    def __init__(
        self, samples: Mapping[Value, Sequence[np.ndarray]], wanted: Callable[[Value], bool]
    ) -> None:
        """`wanted` says which values the program would like to know, as it computes sizes from them."""
        self._symbols: dict[tuple[int, ...], str] = {}
        self.is_possible = all(len({x.ndim for x in arrays}) == 1 for arrays in samples.values())
        self.shapes: dict[Value, list[Size]] = {
            value: [self._size(sizes, True) for sizes in zip(*(x.shape for x in arrays))]
            for value, arrays in samples.items()
        }
        self.elements: dict[Value, np.ndarray] = {}
        for value, arrays in samples.items():
            is_small = is_fixed(tuple(self.shapes[value])) and arrays[0].size <= SMALL  # type: ignore[arg-type]
            if wanted(value) and is_small and value.dtype.is_integer:
                found = [self._size(numbers, False) for numbers in zip(*(x.ravel().tolist() for x in arrays))]
                if "" not in found:
                    self.elements[value] = np.array(found, object).reshape(arrays[0].shape)

    def _size(self, numbers: tuple[int, ...], is_shape: bool) -> Size:
        """A symbol must be the size of some axis, from which the program learns it. Otherwise it is ""."""
        if len(set(numbers)) == 1:
            return numbers[0]
        if is_shape:
            self._symbols.setdefault(numbers, f"size_{len(self._symbols)}")
        return self._symbols.get(numbers, "")


def holds(tensors: Mapping[Value, Tensor], signature: Signature) -> Tensor:
    """Whether they fit a program. Their ranks, shapes and elements are compared as one vector."""
    shapes = {value: sizes for value, sizes in signature.inputs.values() if value in tensors}
    elements = {value: x for value, x in signature.constants.items() if value in tensors}
    wide = lambda x: raw.Reshape(raw.Cast(x, DstT=dtypes.int64), [-1])
    parts, wanted = [], list[Size]()
    for value, tensor in tensors.items():
        shape = elements[value].shape if value in elements else shapes[value]
        parts += [raw.Rank(tensor), raw.Shape(tensor), *[tensor] * (value in elements)]
        wanted += [len(shape), *shape, *(elements[value].flat if value in elements else ())]
    # With a smaller rank the vector is shorter, and differs at that rank already.
    found = raw.ConcatV2(*map(wide, parts), np.zeros(len(wanted), np.int64), 0)[: len(wanted)]
    numbers = np.array([0 if isinstance(size, str) else size for size in wanted], np.int64)
    sources = [
        len(wanted) + wanted.index(size) if isinstance(size, str) else i for i, size in enumerate(wanted)
    ]
    least = np.array([1 if isinstance(size, str) else size for size in wanted], np.int64)
    is_same = raw.Equal(found, raw.GatherV2(raw.ConcatV2(numbers, found, 0), sources, 0))
    return raw.All(raw.LogicalAnd(is_same, found >= least), [0])
