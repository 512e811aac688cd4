# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.graph.dtypes import DType as _DType
from graphkit.graph.dtypes import (DType as DType, as_dtype as as_dtype)
from graphkit.v1.tensors.arrays import (cast as cast, saturate_cast as saturate_cast)
from graphkit.v1.tensors.math import (complex as complex)
from graphkit.v1.tensors.strings import (as_string as as_string)
__all__ = ['DType', 'QUANTIZED_DTYPES', 'as_dtype', 'as_string', 'bfloat16', 'bool', 'cast', 'complex',
    'complex128', 'complex64', 'double', 'float16', 'float32', 'float64', 'half', 'int16', 'int32', 'int64',
    'int8', 'qint16', 'qint32', 'qint8', 'quint16', 'quint8', 'resource', 'saturate_cast', 'string', 'uint16',
    'uint32', 'uint64', 'uint8', 'variant']
QUANTIZED_DTYPES: _Any
bfloat16: _DType
bool: _DType
complex128: _DType
complex64: _DType
double: _DType
float16: _DType
float32: _DType
float64: _DType
half: _DType
int16: _DType
int32: _DType
int64: _DType
int8: _DType
qint16: _DType
qint32: _DType
qint8: _DType
quint16: _DType
quint8: _DType
resource: _DType
string: _DType
uint16: _DType
uint32: _DType
uint64: _DType
uint8: _DType
variant: _DType
