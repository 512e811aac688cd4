# Written by scripts/write_stubs.py. Do not edit.
from . import (backend as backend, callbacks as callbacks, optimizers as optimizers)
__all__ = ['backend', 'callbacks', 'optimizers']
