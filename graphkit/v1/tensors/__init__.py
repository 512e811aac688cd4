"""Functions from tensors to tensors."""

import graphkit.ops  # noqa: F401
