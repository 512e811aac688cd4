# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.layers.stored_code import (enable_unsafe_deserialization as enable_unsafe_deserialization)
__all__ = ['enable_unsafe_deserialization']
