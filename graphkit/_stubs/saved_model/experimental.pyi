# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tools.object_export import (save as save)
__all__ = ['save']
