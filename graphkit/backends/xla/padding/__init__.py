"""Kernels for arrays that have spare room. Each gives the real part what the op would give without it."""

from graphkit.backends.xla.padding import indexing, layout, lists, reductions, selecting, windows
from graphkit.backends.xla.padding.site import KERNELS, run

__all__ = ["KERNELS", "indexing", "layout", "lists", "reductions", "run", "selecting", "windows"]
