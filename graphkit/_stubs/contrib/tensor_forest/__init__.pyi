# Written by scripts/write_stubs.py. Do not edit.
from . import (client as client, random_forest as random_forest, tensor_forest_ops as tensor_forest_ops)
__all__ = ['client', 'random_forest', 'tensor_forest_ops']
