"""Reading the inputs of a host kernel whose rule does not settle their shape or content."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph.errors import InvalidArgumentError
from graphkit.graph.registry import Array


def single(x: Array, what: str) -> Any:
    """The one element of an input, as a Python value."""
    if x.size != 1:
        raise InvalidArgumentError.of(f"{what} must be a scalar, but has shape {list(x.shape)}")
    return x.item()


def file_name(name: Array | bytes) -> bytes:
    """A path that the operating system accepts. One that it does not is often a file's contents."""
    path = single(name, "A file name") if isinstance(name, np.ndarray) else name
    if not isinstance(path, bytes) or b"\0" in path:
        raise InvalidArgumentError.of(f"A file name must be a string without zero bytes, not {path!r:.80}")
    return path
