# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.layers.preprocessing import (Normalization as Normalization, Rescaling as Rescaling)
__all__ = ['Normalization', 'Rescaling']
