# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
__all__ = ['ASSETS_DIRECTORY']
ASSETS_DIRECTORY: _builtins.str
