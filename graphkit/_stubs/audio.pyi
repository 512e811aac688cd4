# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.data.audio import (decode_wav as decode_wav, encode_wav as encode_wav)
__all__ = ['decode_wav', 'encode_wav']
