# Written by scripts/write_stubs.py. Do not edit.
from . import (projector as projector)
__all__ = ['projector']
