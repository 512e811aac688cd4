# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.platform.util.decorators import (api_export as tf_export)
from graphkit.v1.platform.util.deprecation import (deprecated_endpoints as deprecated_endpoints)
__all__ = ['deprecated_endpoints', 'tf_export']
