# Written by scripts/write_stubs.py. Do not edit.
from . import (constants as constants)
__all__ = ['constants']
