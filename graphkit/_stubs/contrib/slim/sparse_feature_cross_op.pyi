# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
from graphkit.v1.contrib.layers.sparse_inputs import (sparse_feature_cross as sparse_feature_cross)
from graphkit.v1.platform.util.deprecation import (deprecated_arg_values as deprecated_arg_values)
__all__ = ['SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY', 'deprecated_arg_values', 'sparse_feature_cross']
SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY: _builtins.int
