# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.rnn.cells import (Conv1DLSTMCell as Conv1DLSTMCell, Conv2DLSTMCell as Conv2DLSTMCell,
    Conv3DLSTMCell as Conv3DLSTMCell, ConvLSTMCell as ConvLSTMCell,
    CoupledInputForgetGateLSTMCell as CoupledInputForgetGateLSTMCell, IndRNNCell as IndRNNCell,
    IndyGRUCell as IndyGRUCell, IndyLSTMCell as IndyLSTMCell,
    LayerNormBasicLSTMCell as LayerNormBasicLSTMCell, NASCell as NASCell, SRUCell as SRUCell,
    UGRNNCell as UGRNNCell)
from graphkit.v1.contrib.rnn.frequency import (BidirectionalGridLSTMCell as BidirectionalGridLSTMCell,
    GridLSTMCell as GridLSTMCell, TimeFreqLSTMCell as TimeFreqLSTMCell)
from graphkit.v1.contrib.rnn.fused import (FusedRNNCell as FusedRNNCell,
    FusedRNNCellAdaptor as FusedRNNCellAdaptor, GRUBlockCell as GRUBlockCell,
    GRUBlockCellV2 as GRUBlockCellV2, LSTMBlockCell as LSTMBlockCell,
    LSTMBlockFusedCell as LSTMBlockFusedCell, TimeReversedFusedRNN as TimeReversedFusedRNN,
    best_effort_input_batch_size as best_effort_input_batch_size,
    stack_bidirectional_dynamic_rnn as stack_bidirectional_dynamic_rnn,
    stack_bidirectional_rnn as stack_bidirectional_rnn)
from graphkit.v1.contrib.rnn.gated import (GLSTMCell as GLSTMCell, IntersectionRNNCell as IntersectionRNNCell,
    PhasedLSTMCell as PhasedLSTMCell)
from graphkit.v1.contrib.rnn.wrappers import (AttentionCellWrapper as AttentionCellWrapper,
    CompiledWrapper as CompiledWrapper, EmbeddingWrapper as EmbeddingWrapper,
    HighwayWrapper as HighwayWrapper, InputProjectionWrapper as InputProjectionWrapper,
    OutputProjectionWrapper as OutputProjectionWrapper)
from graphkit.v1.layers.time_steps import (swap_batch_and_time as transpose_batch_time)
from graphkit.v1.rnn.base import (LSTMStateTuple as LSTMStateTuple, LayerRNNCell as LayerRNNCell,
    RNNCell as RNNCell)
from graphkit.v1.rnn.cells import (BasicLSTMCell as BasicLSTMCell, BasicRNNCell as BasicRNNCell,
    GRUCell as GRUCell, LSTMCell as LSTMCell)
from graphkit.v1.rnn.runners import (static_bidirectional_rnn as static_bidirectional_rnn,
    static_rnn as static_rnn, static_state_saving_rnn as static_state_saving_rnn)
from graphkit.v1.rnn.wrappers import (DeviceWrapper as DeviceWrapper, DropoutWrapper as DropoutWrapper,
    MultiRNNCell as MultiRNNCell, ResidualWrapper as ResidualWrapper)
__all__ = ['AttentionCellWrapper', 'BasicLSTMCell', 'BasicRNNCell', 'BidirectionalGridLSTMCell',
    'CompiledWrapper', 'Conv1DLSTMCell', 'Conv2DLSTMCell', 'Conv3DLSTMCell', 'ConvLSTMCell',
    'CoupledInputForgetGateLSTMCell', 'DeviceWrapper', 'DropoutWrapper', 'EmbeddingWrapper', 'FusedRNNCell',
    'FusedRNNCellAdaptor', 'GLSTMCell', 'GRUBlockCell', 'GRUBlockCellV2', 'GRUCell', 'GridLSTMCell',
    'HighwayWrapper', 'IndRNNCell', 'IndyGRUCell', 'IndyLSTMCell', 'InputProjectionWrapper',
    'IntersectionRNNCell', 'LSTMBlockCell', 'LSTMBlockFusedCell', 'LSTMCell', 'LSTMStateTuple',
    'LayerNormBasicLSTMCell', 'LayerRNNCell', 'MultiRNNCell', 'NASCell', 'OutputProjectionWrapper',
    'PhasedLSTMCell', 'RNNCell', 'ResidualWrapper', 'SRUCell', 'TimeFreqLSTMCell', 'TimeReversedFusedRNN',
    'UGRNNCell', 'best_effort_input_batch_size', 'stack_bidirectional_dynamic_rnn', 'stack_bidirectional_rnn',
    'static_bidirectional_rnn', 'static_rnn', 'static_state_saving_rnn', 'transpose_batch_time']
