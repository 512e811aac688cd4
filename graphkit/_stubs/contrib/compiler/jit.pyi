# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.internals.xla import (jit_scope as experimental_jit_scope)
__all__ = ['experimental_jit_scope']
