# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.monitoring.strategies import (CentralStorageStrategy as CentralStorageStrategy)
__all__ = ['CentralStorageStrategy']
