# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.data.staging import (StagingArea as StagingArea)
__all__ = ['StagingArea']
