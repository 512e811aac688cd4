# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.data.sets.mnist import (load_dataset as load_dataset)
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
__all__ = ['deprecated', 'load_dataset']
