# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.eager.metrics import (Accuracy as Accuracy, BinaryAccuracy as BinaryAccuracy,
    CategoricalAccuracy as CategoricalAccuracy, Mean as Mean, Metric as Metric,
    SparseAccuracy as SparseAccuracy)
__all__ = ['Accuracy', 'BinaryAccuracy', 'CategoricalAccuracy', 'Mean', 'Metric', 'SparseAccuracy']
