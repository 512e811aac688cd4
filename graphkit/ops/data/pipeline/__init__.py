"""What runs a `tf.data` pipeline: a tree of stages, and the ops that build it and draw from it."""

from graphkit.ops.data.pipeline import batching, caching, functions, iterators, ordering, sources

__all__ = ["batching", "caching", "functions", "iterators", "ordering", "sources"]
