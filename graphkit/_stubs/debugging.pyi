# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.platform.eager_settings import (get_log_device_placement as get_log_device_placement,
    set_log_device_placement as set_log_device_placement)
from graphkit.v1.tensors.checks import (verify_tensor_all_finite as assert_all_finite,
    assert_integer as assert_integer, assert_near as assert_near,
    assert_proper_iterable as assert_proper_iterable, assert_rank as assert_rank,
    assert_rank_at_least as assert_rank_at_least, assert_rank_in as assert_rank_in,
    assert_same_float_dtype as assert_same_float_dtype, assert_scalar as assert_scalar,
    assert_shapes as assert_shapes, assert_type as assert_type, check_numerics as check_numerics,
    is_non_decreasing as is_non_decreasing, is_numeric_tensor as is_numeric_tensor,
    is_strictly_increasing as is_strictly_increasing)
from graphkit.v1.tensors.control_flow import (Assert as Assert)
__all__ = ['Assert', 'assert_all_finite', 'assert_equal', 'assert_greater', 'assert_greater_equal',
    'assert_integer', 'assert_less', 'assert_less_equal', 'assert_near', 'assert_negative',
    'assert_non_negative', 'assert_non_positive', 'assert_none_equal', 'assert_positive',
    'assert_proper_iterable', 'assert_rank', 'assert_rank_at_least', 'assert_rank_in',
    'assert_same_float_dtype', 'assert_scalar', 'assert_shapes', 'assert_type', 'check_numerics',
    'get_log_device_placement', 'is_finite', 'is_inf', 'is_nan', 'is_non_decreasing', 'is_numeric_tensor',
    'is_strictly_increasing', 'set_log_device_placement']
def assert_equal(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_greater(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_greater_equal(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_less(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_less_equal(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_negative(x, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_non_negative(x, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_non_positive(x, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_none_equal(x, y, data=None, summarize=None, message=None, name=None) -> _Any: ...
def assert_positive(x, data=None, summarize=None, message=None, name=None) -> _Any: ...
def is_finite(x, name=None) -> _Any:
    """Whether each element is neither NaN nor infinite."""
def is_inf(x, name=None) -> _Any:
    """Whether each element is infinite, of either sign."""
def is_nan(x, name=None) -> _Any:
    """Whether each element is NaN."""
