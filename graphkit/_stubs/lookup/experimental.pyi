# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.data.lookup import (DenseHashTable as DenseHashTable)
__all__ = ['DenseHashTable']
