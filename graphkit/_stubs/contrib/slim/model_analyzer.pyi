# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.analyzing import (analyze_ops as analyze_ops, analyze_vars as analyze_vars,
    tensor_description as tensor_description)
__all__ = ['analyze_ops', 'analyze_vars', 'tensor_description']
