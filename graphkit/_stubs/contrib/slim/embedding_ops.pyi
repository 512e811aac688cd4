# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.layers.encoders import (embedding_lookup_unique as embedding_lookup_unique,
    safe_embedding_lookup_sparse as safe_embedding_lookup_sparse)
from graphkit.v1.contrib.layers.sparse_inputs import (embedding_lookup_sparse_with_distributed_aggregation as embedding_lookup_sparse_with_distributed_aggregation,
    scattered_embedding_lookup as scattered_embedding_lookup,
    scattered_embedding_lookup_sparse as scattered_embedding_lookup_sparse)
__all__ = ['embedding_lookup_sparse_with_distributed_aggregation', 'embedding_lookup_unique',
    'safe_embedding_lookup_sparse', 'scattered_embedding_lookup', 'scattered_embedding_lookup_sparse']
