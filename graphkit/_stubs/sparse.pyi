# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.graph.tensor import Tensor as _Tensor
from graphkit.graph.composite import (SparseTensor as SparseTensor)
from graphkit.v1.data.accumulators import (SparseConditionalAccumulator as SparseConditionalAccumulator)
from graphkit.v1.tensors.sparse import (sparse_concat as concat, sparse_expand_dims as expand_dims,
    sparse_eye as eye, sparse_fill_empty_rows as fill_empty_rows, from_dense as from_dense,
    sparse_mask as mask, sparse_merge as merge, sparse_placeholder as placeholder, sparse_reorder as reorder,
    sparse_reset_shape as reset_shape, sparse_reshape as reshape, sparse_retain as retain,
    sparse_slice as slice, sparse_split as split, sparse_tensor_to_dense as to_dense,
    sparse_to_indicator as to_indicator, sparse_transpose as transpose)
from graphkit.v1.tensors.sparse_math import (sparse_add as add, sparse_tensor_dense_matmul as matmul,
    sparse_maximum as maximum, sparse_minimum as minimum, sparse_softmax as softmax,
    sparse_tensor_dense_matmul as sparse_dense_matmul)
from graphkit.v1.tensors.strings import (cross as cross, cross_hashed as cross_hashed)
__all__ = ['SparseConditionalAccumulator', 'SparseTensor', 'add', 'concat', 'cross', 'cross_hashed',
    'expand_dims', 'eye', 'fill_empty_rows', 'from_dense', 'mask', 'matmul', 'maximum', 'merge', 'minimum',
    'placeholder', 'reduce_max', 'reduce_max_sparse', 'reduce_sum', 'reduce_sum_sparse', 'reorder',
    'reset_shape', 'reshape', 'retain', 'segment_mean', 'segment_sqrt_n', 'segment_sum', 'slice', 'softmax',
    'sparse_dense_matmul', 'split', 'to_dense', 'to_indicator', 'transpose']
def reduce_max(sp_input, axis=None, keepdims=None, reduction_axes=None, keep_dims=None) -> _Any: ...
def reduce_max_sparse(sp_input, axis=None, keepdims=None, reduction_axes=None, keep_dims=None) -> _Any: ...
def reduce_sum(sp_input, axis=None, keepdims=None, reduction_axes=None, keep_dims=None) -> _Any: ...
def reduce_sum_sparse(sp_input, axis=None, keepdims=None, reduction_axes=None, keep_dims=None) -> _Any: ...
def segment_mean(data, indices, segment_ids, name=None, num_segments=None) -> _Tensor: ...
def segment_sqrt_n(data, indices, segment_ids, name=None, num_segments=None) -> _Tensor: ...
def segment_sum(data, indices, segment_ids, name=None, num_segments=None) -> _Tensor: ...
