# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.layers.initializing import (variance_scaling_initializer as variance_scaling_initializer,
    xavier_initializer as xavier_initializer, xavier_initializer as xavier_initializer_conv2d)
__all__ = ['variance_scaling_initializer', 'xavier_initializer', 'xavier_initializer_conv2d']
