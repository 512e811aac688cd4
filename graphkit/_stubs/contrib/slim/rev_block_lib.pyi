# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.layers.reversible import (RevBlock as RevBlock, rev_block as rev_block)
from graphkit.v1.internals.functions import (recompute_layer_grad as recompute_grad)
__all__ = ['RevBlock', 'recompute_grad', 'rev_block']
