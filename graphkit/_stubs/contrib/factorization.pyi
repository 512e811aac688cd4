# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
from graphkit.v1.contrib.clustering import (KMeans as KMeans)
__all__ = ['COSINE_DISTANCE', 'KMeans', 'RANDOM_INIT', 'SQUARED_EUCLIDEAN_DISTANCE']
COSINE_DISTANCE: _builtins.str
RANDOM_INIT: _builtins.str
SQUARED_EUCLIDEAN_DISTANCE: _builtins.str
