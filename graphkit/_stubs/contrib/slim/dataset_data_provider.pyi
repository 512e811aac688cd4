# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.providers import (DatasetDataProvider as DatasetDataProvider)
__all__ = ['DatasetDataProvider']
