"""Circulant and Toeplitz operators, which multiply through the Fourier transform."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops.rules import conj
from graphkit.v1.api import export
from graphkit.v1.linear_operators import operands
from graphkit.v1.linear_operators.base import Hint, LinearOperator
from graphkit.v1.linear_operators.operands import flipped, joint_shape, joint_sizes, require, with_rank
from graphkit.v1.tensors import arrays, linalg, math
from graphkit.v1.tensors.arrays import cast, concat

_TRANSFORMS = {1: ("FFT", "IFFT"), 2: ("FFT2D", "IFFT2D"), 3: ("FFT3D", "IFFT3D")}


def _complex(x: Tensor) -> Tensor:
    wide = x.dtype.real_dtype is dtypes.float64
    return cast(x, dtypes.complex128 if wide else dtypes.complex64)


class Circulant(LinearOperator):
    """A convolution over `block_depth` axes, given by its eigenvalues."""

    block_depth: int

    def __init__(
        self,
        spectrum: Any,
        input_output_dtype: Any = dtypes.complex64,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        name: str | None = None,
    ) -> None:
        self.spectrum = convert_to_tensor(with_rank(spectrum, self.block_depth, "spectrum"))
        real = None if self.spectrum.dtype.is_complex else True
        self._start(locals(), input_output_dtype, [self.spectrum], is_square=True, is_self_adjoint=real)

    @property
    def block_shape(self) -> TensorShape:
        return self.spectrum.shape[-self.block_depth :]

    def block_shape_tensor(self) -> Tensor:
        return raw.Shape(self.spectrum)[-self.block_depth :]

    def _shape(self) -> TensorShape:
        return self.spectrum.shape[: -self.block_depth].concatenate([self.block_shape.num_elements()] * 2)

    def _shape_tensor(self) -> Tensor:
        return concat(
            [raw.Shape(self.spectrum)[: -self.block_depth], [raw.Prod(self.block_shape_tensor(), 0)] * 2], 0
        )

    def _transform(self, x: Tensor, inverse: bool) -> Tensor:
        return getattr(raw, _TRANSFORMS[self.block_depth][inverse])(_complex(x))

    def convolution_kernel(self, name: str = "convolution_kernel") -> Tensor:
        with self._name_scope(name):
            return cast(self._transform(self.spectrum, inverse=True), self.dtype)

    def assert_hermitian_spectrum(self, name: str = "assert_hermitian_spectrum") -> Operation:
        with self._name_scope(name):
            stray = math.abs(math.imag(self.convolution_kernel()))
            limit = cast(self.domain_dimension_tensor(), stray.dtype) * np.finfo(stray.dtype.numpy).eps
            return require(stray < limit, f"The spectrum of {self.name} is not Hermitian")

    def _filtered(self, x: Tensor, combine: Callable[..., Tensor], adjoint: bool) -> Tensor:
        spectrum = _complex(conj(self.spectrum) if adjoint else self.spectrum)
        rows = linalg.matrix_transpose(cast(x, spectrum.dtype))
        blocks = raw.Reshape(rows, concat([raw.Shape(rows)[:-1], self.block_shape_tensor()], 0))
        waves = combine(self._transform(blocks, False), raw.ExpandDims(spectrum, -1 - self.block_depth))
        flat = concat([raw.Shape(waves)[: -self.block_depth], [self.range_dimension_tensor()]], 0)
        return cast(linalg.matrix_transpose(raw.Reshape(self._transform(waves, True), flat)), self.dtype)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._filtered(flipped(x, adjoint_arg), raw.Mul, adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._filtered(flipped(rhs, adjoint_arg), raw.RealDiv, adjoint)

    def _over_spectrum(self, reduce: Callable[..., Tensor], x: Tensor) -> Tensor:
        return cast(reduce(x, list(range(-self.block_depth, 0))), self.dtype)

    def _determinant(self) -> Tensor:
        return self._over_spectrum(raw.Prod, self.spectrum)

    def _log_abs_determinant(self) -> Tensor:
        return self._over_spectrum(raw.Sum, raw.Log(math.abs(self.spectrum)))

    def _trace(self) -> Tensor:
        return self._over_spectrum(
            raw.Sum, math.real(self.spectrum) if self.is_self_adjoint else self.spectrum
        )

    def _diag_part(self) -> Tensor:
        size = self.domain_dimension_tensor()
        return (self.trace() / cast(size, self.dtype))[..., None] * arrays.ones([size], self.dtype)

    def _like(self, spectrum: Tensor, **hints: Any) -> LinearOperator:
        return type(self)(spectrum, self.dtype, **hints)

    def _adjoint_operator(self) -> LinearOperator:
        return self._like(conj(self.spectrum), **self._hints())

    def _inverse_operator(self) -> LinearOperator:
        return self._like(1 / self.spectrum, **self._hints())

    def _assert_non_singular(self) -> Operation:
        return operands.assert_nonzero(self.spectrum, f"{self.name} is singular")

    def _assert_positive_definite(self) -> Operation:
        return require(math.real(self.spectrum) > 0, f"{self.name} is not positive definite")

    def _assert_self_adjoint(self) -> Operation:
        return operands.assert_real(self.spectrum, f"{self.name} is not self-adjoint")


def _of_depth(depth: int, kind: str) -> Any:
    def __init__(
        self: Circulant,
        spectrum: Any,
        input_output_dtype: Any = dtypes.complex64,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        name: str = kind,
    ) -> None:
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        Circulant.__init__(self, spectrum, input_output_dtype, *hints, name)

    members = {"__init__": __init__, "__module__": __name__, "block_depth": depth}
    return export(f"linalg.{kind}")(type(kind, (Circulant,), members))


LinearOperatorCirculant = _of_depth(1, "LinearOperatorCirculant")
LinearOperatorCirculant2D = _of_depth(2, "LinearOperatorCirculant2D")
LinearOperatorCirculant3D = _of_depth(3, "LinearOperatorCirculant3D")


@export("linalg.LinearOperatorToeplitz")
class LinearOperatorToeplitz(LinearOperator):
    """Constant along each diagonal: the top left quarter of a circulant matrix."""

    def __init__(
        self,
        col: Any,
        row: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorToeplitz",
    ) -> None:
        self.col = convert_to_tensor(with_rank(col, 1, "col"))
        self.row = convert_to_tensor(with_rank(row, 1, "row"))
        if not self.col.shape[-1].is_compatible_with(self.row.shape[-1]):
            raise ValueError(
                f"col and row differ in length: {self.col.shape} and {self.row.shape} (at {user_line()})"
            )
        self._start(locals(), self.row.dtype, [self.row, self.col], is_square=True)

    def _shape(self) -> TensorShape:
        vector = joint_shape([self.row.shape, self.col.shape])
        return vector.concatenate(vector[-1:])

    def _shape_tensor(self) -> Tensor:
        vector = joint_sizes([raw.Shape(self.row), raw.Shape(self.col)])
        return concat([vector, vector[-1:]], 0)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        col, row = self.col + raw.ZerosLike(self.row), self.row + raw.ZerosLike(self.col)
        kernel = concat([col, raw.ZerosLike(col[..., :1]), row[..., :0:-1]], -1)
        whole = LinearOperatorCirculant(raw.FFT(_complex(kernel)), self.dtype)
        x = flipped(x, adjoint_arg)
        return whole.matmul(concat([x, raw.ZerosLike(x)], -2), adjoint)[
            ..., : self.range_dimension_tensor(), :
        ]

    def _diag_part(self) -> Tensor:
        return self.col[..., :1] + raw.ZerosLike(self.row)

    def _assert_self_adjoint(self) -> Operation:
        return require(raw.Equal(self.row, conj(self.col)), f"{self.name} is not self-adjoint")
