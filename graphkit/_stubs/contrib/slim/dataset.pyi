# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.providers import (Dataset as Dataset)
__all__ = ['Dataset']
