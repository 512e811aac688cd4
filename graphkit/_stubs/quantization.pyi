# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.graph.tensor import Tensor as _Tensor
from graphkit.v1.tensors.bits import (dequantize as dequantize,
    fake_quant_with_min_max_args as fake_quant_with_min_max_args,
    fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient, quantize as quantize,
    quantize_and_dequantize as quantize_and_dequantize)
__all__ = ['dequantize', 'fake_quant_with_min_max_args', 'fake_quant_with_min_max_args_gradient',
    'fake_quant_with_min_max_vars', 'fake_quant_with_min_max_vars_gradient',
    'fake_quant_with_min_max_vars_per_channel', 'fake_quant_with_min_max_vars_per_channel_gradient',
    'quantize', 'quantize_and_dequantize']
def fake_quant_with_min_max_vars(inputs, min, max, num_bits=8, narrow_range=False, name=None) -> _Tensor: ...
def fake_quant_with_min_max_vars_gradient(gradients, inputs, min, max, num_bits=8, narrow_range=False, name=None) -> _Any: ...
def fake_quant_with_min_max_vars_per_channel(inputs, min, max, num_bits=8, narrow_range=False, name=None) -> _Tensor: ...
def fake_quant_with_min_max_vars_per_channel_gradient(gradients, inputs, min, max, num_bits=8, narrow_range=False, name=None) -> _Any: ...
