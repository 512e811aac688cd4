# Written by scripts/write_stubs.py. Do not edit.
from . import (preprocessing as preprocessing)
__all__ = ['preprocessing']
