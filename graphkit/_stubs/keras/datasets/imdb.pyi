# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.datasets import (imdb_word_index as get_word_index, load_imdb as load_data)
__all__ = ['get_word_index', 'load_data']
