# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.layers.sparse_inputs import (bucketize as bucketize)
__all__ = ['bucketize']
