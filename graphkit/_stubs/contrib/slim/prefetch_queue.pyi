# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.providers import (prefetch_queue as prefetch_queue)
__all__ = ['prefetch_queue']
