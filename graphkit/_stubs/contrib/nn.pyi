# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.nn import (alpha_dropout as alpha_dropout, scaled_softplus as scaled_softplus)
from graphkit.v1.nn.convolution import (conv1d_transpose as conv1d_transpose)
from graphkit.v1.tensors.sorting import (nth_element as nth_element)
__all__ = ['alpha_dropout', 'conv1d_transpose', 'nth_element', 'scaled_softplus']
