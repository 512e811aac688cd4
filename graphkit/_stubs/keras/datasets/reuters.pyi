# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.datasets import (reuters_word_index as get_word_index, load_reuters as load_data)
__all__ = ['get_word_index', 'load_data']
