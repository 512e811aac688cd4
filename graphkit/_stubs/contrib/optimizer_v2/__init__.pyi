# Written by scripts/write_stubs.py. Do not edit.
from . import (optimizer_v2 as optimizer_v2)
__all__ = ['optimizer_v2']
