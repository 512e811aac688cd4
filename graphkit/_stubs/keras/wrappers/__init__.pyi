# Written by scripts/write_stubs.py. Do not edit.
from . import (scikit_learn as scikit_learn)
__all__ = ['scikit_learn']
