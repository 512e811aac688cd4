"""What the cases in libraries/ share. Runs on Python 3.7 and later."""

import importlib.util
import sys
from unittest import mock

import numpy as np


def do_without(*names):
    """Stands a mock in for each compiled package that a library imports and a case never uses."""
    absent = [name for name in names if name not in sys.modules and importlib.util.find_spec(name) is None]
    sys.modules.update((name, mock.MagicMock()) for name in absent)


def describe(variables):
    return sorted(f"{v.name} {v.shape.as_list()}" for v in variables)


def normal(*shape, seed=0):
    return np.random.RandomState(seed).normal(size=shape).astype(np.float32)


def overwrite(sess, variables, scale=0.3):
    """Gives each variable values from NumPy, so that no TensorFlow random stream matters."""
    rng = np.random.RandomState(1)
    for variable in sorted(variables, key=lambda v: v.name):
        value = rng.normal(0, scale, variable.shape.as_list())
        variable.load(value.astype(variable.dtype.as_numpy_dtype), sess)
