# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.tensors.bits import (dequantize as dequantize)
__all__ = ['dequantize', 'quantize_v2']
def quantize_v2(input, min_range, max_range, T, mode='MIN_COMBINED', round_mode='HALF_AWAY_FROM_ZERO', name=None) -> _Any: ...
