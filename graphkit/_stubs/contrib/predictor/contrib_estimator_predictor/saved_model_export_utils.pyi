# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
__all__ = ['deprecated']
