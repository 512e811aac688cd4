"""The ops of neural networks. `forms` holds the ways to compute them."""

from graphkit.ops.nn import activations, convolution, ctc, normalization, pooling, sampling

__all__ = ["activations", "convolution", "ctc", "normalization", "pooling", "sampling"]
