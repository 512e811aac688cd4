# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.rnn.base import (LSTMStateTuple as LSTMStateTuple, RNNCell as RNNCell)
from graphkit.v1.rnn.cells import (BasicLSTMCell as BasicLSTMCell, BasicRNNCell as BasicRNNCell,
    GRUCell as GRUCell, LSTMCell as LSTMCell)
from graphkit.v1.rnn.wrappers import (DeviceWrapper as DeviceWrapper, DropoutWrapper as DropoutWrapper,
    MultiRNNCell as MultiRNNCell, ResidualWrapper as ResidualWrapper)
__all__ = ['BasicLSTMCell', 'BasicRNNCell', 'DeviceWrapper', 'DropoutWrapper', 'GRUCell', 'LSTMCell',
    'LSTMStateTuple', 'MultiRNNCell', 'RNNCell', 'ResidualWrapper']
