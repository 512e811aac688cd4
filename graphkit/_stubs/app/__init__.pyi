# Written by scripts/write_stubs.py. Do not edit.
from . import (flags as flags)
from graphkit.v1.platform.flags import (run as run)
__all__ = ['flags', 'run']
