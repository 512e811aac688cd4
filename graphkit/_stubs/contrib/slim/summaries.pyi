# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.contrib.layers.summarizing import (add_histogram_summary as add_histogram_summary,
    add_image_summary as add_image_summary, add_scalar_summaries as add_scalar_summaries,
    add_scalar_summary as add_scalar_summary, add_zero_fraction_summary as add_zero_fraction_summary)
__all__ = ['add_histogram_summaries', 'add_histogram_summary', 'add_image_summaries', 'add_image_summary',
    'add_scalar_summaries', 'add_scalar_summary', 'add_zero_fraction_summaries', 'add_zero_fraction_summary']
def add_histogram_summaries(tensors, prefix=None) -> _Any: ...
def add_image_summaries(tensors, prefix=None) -> _Any: ...
def add_zero_fraction_summaries(tensors, prefix=None) -> _Any: ...
