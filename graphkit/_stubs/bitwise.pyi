# Written by scripts/write_stubs.py. Do not edit.
from graphkit.graph.tensor import Tensor as _Tensor
from graphkit.v1.tensors.bits import (invert as invert)
__all__ = ['bitwise_and', 'bitwise_or', 'bitwise_xor', 'invert', 'left_shift', 'right_shift']
def bitwise_and(x, y, name=None) -> _Tensor:
    """The bits that are set in both integers. Operands broadcast."""
def bitwise_or(x, y, name=None) -> _Tensor:
    """The bits that are set in either integer. Operands broadcast."""
def bitwise_xor(x, y, name=None) -> _Tensor:
    """The bits that are set in just one integer. Operands broadcast."""
def left_shift(x, y, name=None) -> _Tensor:
    """`x << y` for each pair of integers. Operands broadcast."""
def right_shift(x, y, name=None) -> _Tensor:
    """`x >> y` for each pair of integers. Operands broadcast."""
