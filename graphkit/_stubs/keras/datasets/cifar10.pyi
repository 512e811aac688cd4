# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.datasets import (load_cifar10 as load_data)
__all__ = ['load_data']
