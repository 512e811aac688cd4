"""The routine for uniform numbers, of which dropout draws many."""

from __future__ import annotations

import math

from graphkit.backends.native.routine import Call
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array
from graphkit.ops import philox


def uniform(stream: Array, shape: Array, *, dtype: DType, seed: int, seed2: int) -> Call | None:
    sizes = tuple(shape.tolist())
    count = math.prod(sizes)
    if dtype is not dtypes.float32 or not count:
        return None
    finish = lambda xp, inputs, numbers: [philox.skip(inputs[0], count * philox.RESERVED), numbers]
    return Call("uniform", (count,), (0,), (sizes,), finish=finish)
