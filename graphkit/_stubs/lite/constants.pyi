# Written by scripts/write_stubs.py. Do not edit.
from graphkit.graph.dtypes import DType as _DType
__all__ = ['FLOAT', 'FLOAT16', 'INT32', 'INT64', 'INT8', 'QUANTIZED_UINT8', 'STRING']
FLOAT: _DType
FLOAT16: _DType
INT32: _DType
INT64: _DType
INT8: _DType
QUANTIZED_UINT8: _DType
STRING: _DType
