"""The ops of neural networks."""

from graphkit.ops.nn import activations, convolution, ctc, normalization, pooling, sampling, softmax

__all__ = ["activations", "convolution", "ctc", "normalization", "pooling", "sampling", "softmax"]
