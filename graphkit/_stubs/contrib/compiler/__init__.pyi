# Written by scripts/write_stubs.py. Do not edit.
from . import (jit as jit, xla as xla)
__all__ = ['jit', 'xla']
