# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.decoders import (BackupHandler as BackupHandler, BoundingBox as BoundingBox,
    Image as Image, ItemHandler as ItemHandler, ItemHandlerCallback as ItemHandlerCallback,
    LookupTensor as LookupTensor, SparseTensor as SparseTensor, TFExampleDecoder as TFExampleDecoder,
    Tensor as Tensor)
__all__ = ['BackupHandler', 'BoundingBox', 'Image', 'ItemHandler', 'ItemHandlerCallback', 'LookupTensor',
    'SparseTensor', 'TFExampleDecoder', 'Tensor']
