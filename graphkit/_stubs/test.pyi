# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.platform.devices import (gpu_device_name as gpu_device_name,
    is_built_with_cuda as is_built_with_cuda, is_built_with_cuda as is_built_with_gpu_support,
    is_gpu_available as is_gpu_available)
from graphkit.v1.platform.gradient_checker import (compute_gradient as compute_gradient,
    compute_gradient_error as compute_gradient_error)
from graphkit.v1.platform.session_internals import (is_built_with_rocm as is_built_with_rocm)
from graphkit.v1.platform.testing import (get_temp_dir as get_temp_dir, main as main)
__all__ = ['TestCase', 'compute_gradient', 'compute_gradient_error', 'get_temp_dir', 'gpu_device_name',
    'is_built_with_cuda', 'is_built_with_gpu_support', 'is_built_with_rocm', 'is_gpu_available', 'main',
    'mock']
class TestCase(_Any):
    """A `unittest` case with sessions, and assertions on arrays such as `assertAllClose`."""
    def __init__(self, methodName='runTest') -> None: ...
mock: _Any
