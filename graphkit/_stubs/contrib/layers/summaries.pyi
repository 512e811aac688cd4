# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.contrib.layers.summarizing import (summarize_activation as summarize_activation,
    summarize_activations as summarize_activations, summarize_collection as summarize_collection,
    summarize_tensor as summarize_tensor, summarize_tensors as summarize_tensors)
__all__ = ['summarize_activation', 'summarize_activations', 'summarize_biases', 'summarize_collection',
    'summarize_tensor', 'summarize_tensors', 'summarize_variables', 'summarize_weights']
def summarize_biases(name_filter=None, summarizer=...) -> _Any: ...
def summarize_variables(name_filter=None, summarizer=...) -> _Any: ...
def summarize_weights(name_filter=None, summarizer=...) -> _Any: ...
