# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
from graphkit.v1.tools.predictors import (SavedModelPredictor as SavedModelPredictor,
    get_meta_graph_def as get_meta_graph_def)
__all__ = ['DEFAULT_TAGS', 'SavedModelPredictor', 'get_meta_graph_def']
DEFAULT_TAGS: _builtins.str
