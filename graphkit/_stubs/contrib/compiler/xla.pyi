# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.internals.xla import (compile as compile)
__all__ = ['compile']
