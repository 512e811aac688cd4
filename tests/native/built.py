"""Tests of the native kernels are skipped where those were not built. CI builds them or fails."""

import pytest

from graphkit.backends.native import library


def kernel_levels():
    try:
        return library.levels()
    except ImportError:
        pytest.skip("the native kernels were not built", allow_module_level=True)
