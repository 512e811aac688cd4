# Written by scripts/write_stubs.py. Do not edit.
from . import (layers as layers)
__all__ = ['layers']
