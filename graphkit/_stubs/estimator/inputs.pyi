# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.estimator.inputs import (numpy_input_fn as numpy_input_fn,
    pandas_input_fn as pandas_input_fn)
__all__ = ['numpy_input_fn', 'pandas_input_fn']
