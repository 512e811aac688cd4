"""Initializers for convolutions that keep the norm of their input (Xiao et al., 2018)."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.state.initializers import Orthogonal
from graphkit.v1.tensors import arrays, random

_MODULE = "python.ops.init_ops."


def _rotation(size: int, dtype: DType, seed: int | None) -> Tensor:
    q, r = raw.Qr(random.random_normal([size, size], dtype=dtype, seed=seed))
    return q * raw.Sign(raw.MatrixDiagPart(r))


def _kernel_sizes(shape: Any, *ranks: int) -> list[int]:
    sizes = [int(size) for size in shape]
    if len(sizes) not in ranks or sizes[-2] > sizes[-1]:
        raise ValueError(
            f"The kernel must have {' or '.join(map(str, ranks))} axes, and no more input than output "
            f"channels, but has shape {sizes} (at {user_line()})"
        )
    return sizes


@export(_MODULE + "ConvolutionDeltaOrthogonal")
class ConvolutionDeltaOrthogonal(Orthogonal):
    """An orthogonal matrix at the centre of the window, and zeros around it."""

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        *window, inputs, outputs = sizes = _kernel_sizes(shape, 3, 4, 5)
        centre = _rotation(outputs, dtype, self.seed)[:inputs] * arrays.cast(self.gain, dtype)
        return raw.ScatterNd([[(size - 1) // 2 for size in window]], centre[None], sizes)


@export(_MODULE + "ConvolutionOrthogonal")
class ConvolutionOrthogonal(Orthogonal):
    """Starts from one orthogonal matrix, and widens the window a cell at a time.

    Each step moves a random subspace of the outputs on by one cell, which keeps the norm.
    """

    _axes: int
    _moves_the_subspace = False

    def _next_seed(self) -> int | None:
        seed = self.seed
        self.seed = seed and seed + 1
        return seed

    def _projection(self, size: int, dtype: DType) -> Tensor:
        basis = _rotation(size, dtype, self._next_seed())
        chosen = random.random_normal([size], dtype=dtypes.float32, seed=self._next_seed()) > 0
        basis *= arrays.cast(chosen, dtype)
        return raw.MatMul(basis, basis, transpose_b=True)

    def _make(self, shape: Any, dtype: DType, partition_info: Any) -> Tensor:
        *window, inputs, outputs = sizes = _kernel_sizes(shape, self._axes + 2)
        if len(set(window)) > 1:
            raise ValueError(f"The window must be equal along each axis, but is {window} (at {user_line()})")
        kernel = _rotation(outputs, dtype, self._next_seed())[(None,) * self._axes + (slice(inputs),)]
        for axis in [*range(self._axes)] * (window[0] - 1):
            inside = raw.BatchMatMulV2(kernel, self._projection(outputs, dtype))
            moved, left = (inside, kernel - inside) if self._moves_the_subspace else (kernel - inside, inside)
            here = np.eye(len(sizes), dtype=np.int32)[:, axis, None]
            kernel = raw.Pad(left, here * [0, 1]) + raw.Pad(moved, here * [1, 0])
        return kernel * arrays.cast(self.gain, dtype)


@export(_MODULE + "ConvolutionOrthogonal1D")
class ConvolutionOrthogonal1D(ConvolutionOrthogonal):
    _axes = 1


@export(_MODULE + "ConvolutionOrthogonal2D")
class ConvolutionOrthogonal2D(ConvolutionOrthogonal):
    _axes = 2


@export(_MODULE + "ConvolutionOrthogonal3D")
class ConvolutionOrthogonal3D(ConvolutionOrthogonal):
    _axes = 3
    _moves_the_subspace = True  # Either is orthogonal. This gives TensorFlow's numbers for a seed.
