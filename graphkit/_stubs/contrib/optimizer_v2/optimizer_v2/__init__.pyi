# Written by scripts/write_stubs.py. Do not edit.
from . import (nest as nest)
__all__ = ['nest']
