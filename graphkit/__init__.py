"""TensorFlow 1 programs, compiled through JAX to XLA. `import graphkit as tf` gives TensorFlow 1.15's API."""

import typing as _typing

from graphkit.graph.errors import UnsupportedError as UnsupportedError
from graphkit.v1 import namespace as _namespace

__version__ = "1.15.5"

# graphkit's additions to the API, each with the module that is imported when it is first used.
_OWN_NAMES = {
    "UnsupportedError": "graphkit.graph.errors",
    "install": "graphkit.porting.alias",
    "lower": "graphkit.runtime.lowering",
    "tune_process": "graphkit.runtime.process",
    "export": "graphkit.interop.exporting",
    "load": "graphkit.interop.serving",
    "to_flax": "graphkit.interop.flax_module",
    "from_flax": "graphkit.interop.flax_layer",
    "OptaxOptimizer": "graphkit.interop.optax_optimizer",
}

if _typing.TYPE_CHECKING:
    from graphkit._stubs import *  # noqa: F403 The names that `adopt` makes at run time.

_namespace.adopt(_OWN_NAMES)
