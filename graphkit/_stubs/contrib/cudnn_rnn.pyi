# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.rnn.cudnn import (CudnnGRU as CudnnGRU, CudnnLSTM as CudnnLSTM,
    CudnnRNNRelu as CudnnRNNRelu, CudnnRNNTanh as CudnnRNNTanh)
from graphkit.v1.contrib.rnn.fused import (CudnnCompatibleGRUCell as CudnnCompatibleGRUCell,
    CudnnCompatibleLSTMCell as CudnnCompatibleLSTMCell)
__all__ = ['CudnnCompatibleGRUCell', 'CudnnCompatibleLSTMCell', 'CudnnGRU', 'CudnnLSTM', 'CudnnRNNRelu',
    'CudnnRNNTanh']
