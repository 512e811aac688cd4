# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.graph.tensor import Tensor as _Tensor
from graphkit.v1.nn.activations import (log_sigmoid as log_sigmoid, zero_fraction as zero_fraction)
from graphkit.v1.nn.normalization import (l2_normalize as l2_normalize)
from graphkit.v1.tensors.arithmetic import (divide as divide, div_no_nan as divide_no_nan,
    floordiv as floordiv, logical_xor as logical_xor, truediv as truediv)
from graphkit.v1.tensors.arrays import (invert_permutation as invert_permutation)
from graphkit.v1.tensors.checks import (is_non_decreasing as is_non_decreasing,
    is_strictly_increasing as is_strictly_increasing)
from graphkit.v1.tensors.math import (abs as abs, accumulate_n as accumulate_n, add_n as add_n,
    angle as angle, atan2 as atan2, bessel_i0 as bessel_i0, bessel_i1 as bessel_i1, betainc as betainc,
    conj as conj, igamma as igamma, igammac as igammac, imag as imag, lbeta as lbeta, nextafter as nextafter,
    polygamma as polygamma, polyval as polyval, real as real, reciprocal_no_nan as reciprocal_no_nan,
    scalar_mul as scalar_mul, zeta as zeta)
from graphkit.v1.tensors.reductions import (count_nonzero as count_nonzero)
from graphkit.v1.tensors.segments import (bincount as bincount, confusion_matrix as confusion_matrix)
from graphkit.v1.tensors.sorting import (in_top_k as in_top_k, top_k as top_k)
__all__ = ['abs', 'accumulate_n', 'acos', 'acosh', 'add', 'add_n', 'angle', 'argmax', 'argmin', 'asin',
    'asinh', 'atan', 'atan2', 'atanh', 'bessel_i0', 'bessel_i0e', 'bessel_i1', 'bessel_i1e', 'betainc',
    'bincount', 'ceil', 'confusion_matrix', 'conj', 'cos', 'cosh', 'count_nonzero', 'cumprod', 'cumsum',
    'cumulative_logsumexp', 'digamma', 'divide', 'divide_no_nan', 'equal', 'erf', 'erfc', 'exp', 'expm1',
    'floor', 'floordiv', 'floormod', 'greater', 'greater_equal', 'igamma', 'igammac', 'imag', 'in_top_k',
    'invert_permutation', 'is_finite', 'is_inf', 'is_nan', 'is_non_decreasing', 'is_strictly_increasing',
    'l2_normalize', 'lbeta', 'less', 'less_equal', 'lgamma', 'log', 'log1p', 'log_sigmoid', 'log_softmax',
    'logical_and', 'logical_not', 'logical_or', 'logical_xor', 'maximum', 'minimum', 'mod', 'multiply',
    'multiply_no_nan', 'negative', 'nextafter', 'not_equal', 'polygamma', 'polyval', 'pow', 'real',
    'reciprocal', 'reciprocal_no_nan', 'reduce_all', 'reduce_any', 'reduce_euclidean_norm',
    'reduce_logsumexp', 'reduce_max', 'reduce_mean', 'reduce_min', 'reduce_prod', 'reduce_std', 'reduce_sum',
    'reduce_variance', 'rint', 'round', 'rsqrt', 'scalar_mul', 'segment_max', 'segment_mean', 'segment_min',
    'segment_prod', 'segment_sum', 'sigmoid', 'sign', 'sin', 'sinh', 'softmax', 'softplus', 'softsign',
    'sqrt', 'square', 'squared_difference', 'subtract', 'tan', 'tanh', 'top_k', 'truediv',
    'unsorted_segment_max', 'unsorted_segment_mean', 'unsorted_segment_min', 'unsorted_segment_prod',
    'unsorted_segment_sqrt_n', 'unsorted_segment_sum', 'xdivy', 'xlogy', 'zero_fraction', 'zeta']
def acos(x, name=None) -> _Any:
    """The arccosine of each element, in radians."""
def acosh(x, name=None) -> _Any:
    """The inverse hyperbolic cosine of each element."""
def add(x, y, name=None) -> _Tensor:
    """`x + y` for each element. Strings are joined. Operands broadcast."""
def argmax(input, axis=None, name=None, dimension=None, output_type=...) -> _Tensor:
    """The index of the largest value along `axis`, as int64. The default axis is 0, not the last."""
def argmin(input, axis=None, name=None, dimension=None, output_type=...) -> _Tensor:
    """The index of the smallest value along `axis`, as int64. The default axis is 0, not the last."""
def asin(x, name=None) -> _Any:
    """The arcsine of each element, in radians."""
def asinh(x, name=None) -> _Any:
    """The inverse hyperbolic sine of each element."""
def atan(x, name=None) -> _Any:
    """The arctangent of each element, in radians."""
def atanh(x, name=None) -> _Any:
    """The inverse hyperbolic tangent of each element."""
def bessel_i0e(x, name=None) -> _Any:
    """The Bessel function I0, times `exp(-abs(x))`."""
def bessel_i1e(x, name=None) -> _Any:
    """The Bessel function I1, times `exp(-abs(x))`."""
def ceil(x, name=None) -> _Any:
    """Each element rounded up. The result is still a float."""
def cos(x, name=None) -> _Any:
    """The cosine of each element, an angle in radians."""
def cosh(x, name=None) -> _Any:
    """The hyperbolic cosine of each element."""
def cumprod(x, axis=0, exclusive=False, reverse=False, name=None) -> _Tensor: ...
def cumsum(x, axis=0, exclusive=False, reverse=False, name=None) -> _Tensor: ...
def cumulative_logsumexp(x, axis=0, exclusive=False, reverse=False, name=None) -> _Tensor: ...
def digamma(x, name=None) -> _Any:
    """The derivative of `lgamma` at each element."""
def equal(x, y, name=None) -> _Tensor:
    """Whether elements are equal; `==` on tensors only compares identity. Operands broadcast."""
def erf(x, name=None) -> _Any:
    """The Gauss error function of each element."""
def erfc(x, name=None) -> _Any:
    """`1 - erf(x)` for each element, accurate for large `x`."""
def exp(x, name=None) -> _Any:
    """e to the power of each element."""
def expm1(x, name=None) -> _Any:
    """`exp(x) - 1` for each element, accurate near 0."""
def floor(x, name=None) -> _Any:
    """Each element rounded down. The result is still a float."""
def floormod(x, y, name=None) -> _Tensor:
    """The remainder of `x / y`, with the sign of `y`. Operands broadcast."""
def greater(x, y, name=None) -> _Tensor:
    """`x > y` for each element. Operands broadcast."""
def greater_equal(x, y, name=None) -> _Tensor:
    """`x >= y` for each element. Operands broadcast."""
def is_finite(x, name=None) -> _Any:
    """Whether each element is neither NaN nor infinite."""
def is_inf(x, name=None) -> _Any:
    """Whether each element is infinite, of either sign."""
def is_nan(x, name=None) -> _Any:
    """Whether each element is NaN."""
def less(x, y, name=None) -> _Tensor:
    """`x < y` for each element. Operands broadcast."""
def less_equal(x, y, name=None) -> _Tensor:
    """`x <= y` for each element. Operands broadcast."""
def lgamma(x, name=None) -> _Any:
    """`log(abs(gamma(x)))` for each element."""
def log(x, name=None) -> _Any:
    """The natural logarithm of each element: -inf at 0, and NaN below it."""
def log1p(x, name=None) -> _Any:
    """`log(1 + x)` for each element, accurate near 0."""
def log_softmax(logits, axis=None, name=None, dim=None) -> _Tensor:
    """The log of the softmax along `axis`, the last by default, without underflow."""
def logical_and(x, y, name=None) -> _Tensor:
    """`x & y` for each pair of booleans. Operands broadcast."""
def logical_not(x, name=None) -> _Any:
    """The opposite of each boolean."""
def logical_or(x, y, name=None) -> _Tensor:
    """`x | y` for each pair of booleans. Operands broadcast."""
def maximum(x, y, name=None) -> _Tensor:
    """The larger of `x` and `y` for each element. Operands broadcast."""
def minimum(x, y, name=None) -> _Tensor:
    """The smaller of `x` and `y` for each element. Operands broadcast."""
def mod(x, y, name=None) -> _Tensor:
    """The remainder of `x / y`, with the sign of `y`. Operands broadcast."""
def multiply(x, y, name=None) -> _Tensor:
    """`x * y` for each element; `matmul` is the matrix product. Operands broadcast."""
def multiply_no_nan(x, y, name=None) -> _Tensor:
    """`x * y`, and 0 wherever `y` is 0. Operands broadcast."""
def negative(x, name=None) -> _Any:
    """`-x` for each element."""
def not_equal(x, y, name=None) -> _Tensor:
    """Whether elements differ; `!=` on tensors only compares identity. Operands broadcast."""
def pow(x, y, name=None) -> _Tensor:
    """`x ** y` for each element. Operands broadcast."""
def reciprocal(x, name=None) -> _Any:
    """`1 / x` for each element."""
def reduce_all(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """Whether all booleans are true over `axis`, or over all axes by default."""
def reduce_any(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """Whether any boolean is true over `axis`, or over all axes by default."""
def reduce_euclidean_norm(input_tensor, axis=None, keepdims=False, name=None) -> _Tensor: ...
def reduce_logsumexp(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """`log(sum(exp(x)))` without overflow, over `axis` or all axes."""
def reduce_max(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The largest value over `axis`, or over all axes by default. NaN is skipped."""
def reduce_mean(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The mean over `axis`, or over all axes by default. A mean of integers is truncated."""
def reduce_min(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The smallest value over `axis`, or over all axes by default. NaN is skipped."""
def reduce_prod(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The product over `axis`, or over all axes by default."""
def reduce_std(input_tensor, axis=None, keepdims=False, name=None) -> _Tensor: ...
def reduce_sum(input_tensor, axis=None, keepdims=None, name=None, reduction_indices=None, keep_dims=None) -> _Tensor:
    """The sum over `axis`, or over all axes by default. `keepdims` keeps them with size 1."""
def reduce_variance(input_tensor, axis=None, keepdims=False, name=None) -> _Tensor: ...
def rint(x, name=None) -> _Any:
    """Each float rounded to a whole number, halves to the even one."""
def round(x, name=None) -> _Any:
    """Each element rounded to a whole number, halves to the even one."""
def rsqrt(x, name=None) -> _Any:
    """`1 / sqrt(x)` for each element."""
def segment_max(data, segment_ids, name=None) -> _Tensor: ...
def segment_mean(data, segment_ids, name=None) -> _Tensor: ...
def segment_min(data, segment_ids, name=None) -> _Tensor: ...
def segment_prod(data, segment_ids, name=None) -> _Tensor: ...
def segment_sum(data, segment_ids, name=None) -> _Tensor: ...
def sigmoid(x, name=None) -> _Any:
    """`1 / (1 + exp(-x))` for each element, from 0 to 1."""
def sign(x, name=None) -> _Any:
    """-1, 0 or 1 for each element, in the dtype of `x`."""
def sin(x, name=None) -> _Any:
    """The sine of each element, an angle in radians."""
def sinh(x, name=None) -> _Any:
    """The hyperbolic sine of each element."""
def softmax(logits, axis=None, name=None, dim=None) -> _Tensor:
    """Turns logits into probabilities that sum to 1 along `axis`, the last by default."""
def softplus(features, name=None) -> _Tensor:
    """`log(1 + exp(x))` for each element: a smooth ReLU."""
def softsign(features, name=None) -> _Tensor:
    """`x / (1 + abs(x))` for each element."""
def sqrt(x, name=None) -> _Any:
    """The square root of each element. Its gradient at 0 is infinite."""
def square(x, name=None) -> _Any:
    """`x * x` for each element."""
def squared_difference(x, y, name=None) -> _Tensor:
    """`(x - y) ** 2` for each element. Operands broadcast."""
def subtract(x, y, name=None) -> _Tensor:
    """`x - y` for each element. Operands broadcast."""
def tan(x, name=None) -> _Any:
    """The tangent of each element, an angle in radians."""
def tanh(x, name=None) -> _Any:
    """The hyperbolic tangent of each element, from -1 to 1."""
def unsorted_segment_max(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_mean(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_min(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_prod(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_sqrt_n(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def unsorted_segment_sum(data, segment_ids, num_segments, name=None) -> _Tensor: ...
def xdivy(x, y, name=None) -> _Tensor:
    """`x / y`, and 0 wherever `x` is 0. Operands broadcast."""
def xlogy(x, y, name=None) -> _Tensor:
    """`x * log(y)`, and 0 wherever `x` is 0. Operands broadcast."""
