# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.layers.encoders import (bow_encoder as bow_encoder, embed_sequence as embed_sequence)
__all__ = ['bow_encoder', 'embed_sequence']
