# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.preprocessing.text import (Tokenizer as Tokenizer, hashing_trick as hashing_trick,
    one_hot as one_hot, text_to_word_sequence as text_to_word_sequence,
    tokenizer_from_json as tokenizer_from_json)
__all__ = ['Tokenizer', 'hashing_trick', 'one_hot', 'text_to_word_sequence', 'tokenizer_from_json']
