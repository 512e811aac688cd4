# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.contrib.training.optimizing import (adaptive_clipping_fn as adaptive_clipping_fn,
    optimize_loss as optimize_loss)
__all__ = ['OPTIMIZER_CLS_NAMES', 'OPTIMIZER_SUMMARIES', 'adaptive_clipping_fn', 'optimize_loss']
OPTIMIZER_CLS_NAMES: _Any
OPTIMIZER_SUMMARIES: _Any
