# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from . import (v1 as v1)
from graphkit.v1.platform.compat import (as_bytes as as_bytes, as_text as as_str, as_str_any as as_str_any,
    as_text as as_text, forward_compatibility_horizon as forward_compatibility_horizon,
    forward_compatible as forward_compatible, path_to_str as path_to_str)
from graphkit.v1.tensors.graphs import (dimension_at_index as dimension_at_index,
    dimension_value as dimension_value)
__all__ = ['as_bytes', 'as_str', 'as_str_any', 'as_text', 'bytes_or_text_types', 'complex_types',
    'dimension_at_index', 'dimension_value', 'forward_compatibility_horizon', 'forward_compatible',
    'integral_types', 'path_to_str', 'real_types', 'v1']
bytes_or_text_types: _Any
complex_types: _Any
integral_types: _Any
real_types: _Any
