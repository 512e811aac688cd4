"""The ops of neural networks. `forms` holds the ways to compute them."""

from graphkit.ops.nn import activations, convolution, normalization, pooling

__all__ = ["activations", "convolution", "normalization", "pooling"]
