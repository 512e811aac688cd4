"""Makes `import tensorflow` give graphkit."""

from __future__ import annotations

import sys

from graphkit.v1 import namespace


def install() -> None:
    """Makes `import tensorflow` give graphkit."""
    sys.meta_path.insert(0, namespace.Finder("tensorflow"))
