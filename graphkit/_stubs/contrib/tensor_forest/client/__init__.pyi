# Written by scripts/write_stubs.py. Do not edit.
from . import (random_forest as random_forest)
__all__ = ['random_forest']
