# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.internals.xla import (compile as compile, jit_scope as jit_scope)
__all__ = ['compile', 'jit_scope']
