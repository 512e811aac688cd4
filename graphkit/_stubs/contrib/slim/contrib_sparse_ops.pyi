# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.layers.sparse_inputs import (dense_to_sparse_tensor as dense_to_sparse_tensor,
    indicators_to_sparse_ids as indicators_to_sparse_ids, sparse_row_envelope as sparse_row_envelope)
__all__ = ['dense_to_sparse_tensor', 'indicators_to_sparse_ids', 'sparse_row_envelope']
