"""Layers that look symbols up in a table of embeddings."""

from __future__ import annotations

from typing import Any

from graphkit.graph.composite import SparseTensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.framework.variables import model_variable
from graphkit.v1.contrib.layers.plain import dense_to_sparse
from graphkit.v1.nn import embedding
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors.reductions import reduce_mean


@export("contrib.layers.embedding_lookup_unique")
def embedding_lookup_unique(
    params: Any, ids: Any, partition_strategy: str = "mod", name: str | None = None
) -> Tensor:
    """`tf.nn.embedding_lookup`. Reading each row only once would give the same values."""
    with name_scope(name, "EmbeddingLookupUnique", [params, ids]):
        return embedding.embedding_lookup(params, ids, partition_strategy)


@export("contrib.layers.safe_embedding_lookup_sparse")
def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: Any = None,
    default_id: Any = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
) -> Tensor:
    combiner = combiner or "mean"
    return embedding.safe_embedding_lookup_sparse(**locals())


@export("contrib.layers.embed_sequence")
def embed_sequence(
    ids: Any,
    vocab_size: Any = None,
    embed_dim: Any = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Tensor:
    shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
    if shape is None and not reuse:
        raise ValueError(f"New embeddings need vocab_size and embed_dim, got {vocab_size} and {embed_dim}")
    with variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        table = model_variable(
            "embeddings", shape, initializer=initializer, regularizer=regularizer, trainable=trainable
        )
        return embedding.embedding_lookup(table, ids)


@export("contrib.layers.bow_encoder")
def bow_encoder(
    ids: Any,
    vocab_size: int,
    embed_dim: int,
    sparse_lookup: bool = True,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Tensor:
    """The mean embedding of each row of ids. A sparse look-up takes 0 for padding."""
    if not (vocab_size and embed_dim):
        raise ValueError(f"bow_encoder needs vocab_size and embed_dim, got {vocab_size} and {embed_dim}")
    with variable_scope(scope, "bow_encoder", [ids], reuse=reuse):
        table = model_variable(
            "embeddings",
            [vocab_size, embed_dim],
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
        )
        if not sparse_lookup:
            return reduce_mean(embedding.embedding_lookup(table, ids), 1)
        ids = ids if isinstance(ids, SparseTensor) else dense_to_sparse(ids)
        return safe_embedding_lookup_sparse([table], ids, default_id=0)
