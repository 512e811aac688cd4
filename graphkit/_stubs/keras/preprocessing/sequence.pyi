# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.preprocessing.sequence import (TimeseriesGenerator as TimeseriesGenerator,
    make_sampling_table as make_sampling_table, pad_sequences as pad_sequences, skipgrams as skipgrams)
__all__ = ['TimeseriesGenerator', 'make_sampling_table', 'pad_sequences', 'skipgrams']
