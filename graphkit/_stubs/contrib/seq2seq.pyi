# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.seq2seq.attention import (AttentionMechanism as AttentionMechanism,
    BahdanauAttention as BahdanauAttention, BahdanauMonotonicAttention as BahdanauMonotonicAttention,
    LuongAttention as LuongAttention, LuongMonotonicAttention as LuongMonotonicAttention, hardmax as hardmax,
    monotonic_attention as monotonic_attention, safe_cumprod as safe_cumprod)
from graphkit.v1.contrib.seq2seq.attention_cell import (AttentionWrapper as AttentionWrapper,
    AttentionWrapperState as AttentionWrapperState)
from graphkit.v1.contrib.seq2seq.beam_search import (BeamSearchDecoder as BeamSearchDecoder,
    BeamSearchDecoderOutput as BeamSearchDecoderOutput, BeamSearchDecoderState as BeamSearchDecoderState,
    FinalBeamSearchDecoderOutput as FinalBeamSearchDecoderOutput, gather_tree as gather_tree,
    tile_batch as tile_batch)
from graphkit.v1.contrib.seq2seq.decoders import (BasicDecoder as BasicDecoder,
    BasicDecoderOutput as BasicDecoderOutput, Decoder as Decoder, dynamic_decode as dynamic_decode,
    sequence_loss as sequence_loss)
from graphkit.v1.contrib.seq2seq.helpers import (CustomHelper as CustomHelper,
    GreedyEmbeddingHelper as GreedyEmbeddingHelper, Helper as Helper, InferenceHelper as InferenceHelper,
    SampleEmbeddingHelper as SampleEmbeddingHelper,
    ScheduledEmbeddingTrainingHelper as ScheduledEmbeddingTrainingHelper,
    ScheduledOutputTrainingHelper as ScheduledOutputTrainingHelper, TrainingHelper as TrainingHelper)
__all__ = ['AttentionMechanism', 'AttentionWrapper', 'AttentionWrapperState', 'BahdanauAttention',
    'BahdanauMonotonicAttention', 'BasicDecoder', 'BasicDecoderOutput', 'BeamSearchDecoder',
    'BeamSearchDecoderOutput', 'BeamSearchDecoderState', 'CustomHelper', 'Decoder',
    'FinalBeamSearchDecoderOutput', 'GreedyEmbeddingHelper', 'Helper', 'InferenceHelper', 'LuongAttention',
    'LuongMonotonicAttention', 'SampleEmbeddingHelper', 'ScheduledEmbeddingTrainingHelper',
    'ScheduledOutputTrainingHelper', 'TrainingHelper', 'dynamic_decode', 'gather_tree', 'hardmax',
    'monotonic_attention', 'safe_cumprod', 'sequence_loss', 'tile_batch']
