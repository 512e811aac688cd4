# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tensors.arrays import (reshape as reshape, reverse as reverse, tile as tile)
from graphkit.v1.tensors.indexing import (gather_nd as gather_nd, scatter_nd as scatter_nd)
from graphkit.v1.tensors.rearranging import (batch_to_space_nd as batch_to_space_nd, roll as roll,
    space_to_batch_nd as space_to_batch_nd)
__all__ = ['batch_to_space_nd', 'gather_nd', 'reshape', 'reverse', 'roll', 'scatter_nd', 'space_to_batch_nd',
    'tile']
