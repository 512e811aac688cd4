# Written by scripts/write_stubs.py. Do not edit.
from . import (constants as constants, gc as gc)
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
__all__ = ['constants', 'deprecated', 'gc']
