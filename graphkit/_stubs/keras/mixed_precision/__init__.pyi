# Written by scripts/write_stubs.py. Do not edit.
from . import (experimental as experimental)
__all__ = ['experimental']
