"""The only imports from this layer to the API, which the import contract lists.

TensorFlow gives its graph's classes methods, such as `+` and `as_graph_def`, that need what is built on those
classes. Each module is imported when such a method is first called, so that there is no cycle at import.
"""

from __future__ import annotations

import functools
from types import ModuleType


@functools.cache
def operators() -> ModuleType:
    from graphkit.v1.tensors import operators

    return operators


def protos() -> ModuleType:
    from graphkit.v1.tensors import protos

    return protos


def op_types() -> ModuleType:
    from graphkit.v1.internals import op_types

    return op_types
