# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.decoders import (DataDecoder as DataDecoder)
__all__ = ['DataDecoder']
