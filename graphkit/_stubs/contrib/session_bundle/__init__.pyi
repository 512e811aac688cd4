# Written by scripts/write_stubs.py. Do not edit.
from . import (constants as constants, exporter as exporter, gc as gc)
__all__ = ['constants', 'exporter', 'gc']
