# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.memory_stats import (BytesLimit as BytesLimit, MaxBytesInUse as MaxBytesInUse)
__all__ = ['BytesLimit', 'MaxBytesInUse']
