# Written by scripts/write_stubs.py. Do not edit.
from . import (plugins as plugins)
__all__ = ['plugins']
