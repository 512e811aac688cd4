# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.crf import (CrfDecodeBackwardRnnCell as CrfDecodeBackwardRnnCell,
    CrfDecodeForwardRnnCell as CrfDecodeForwardRnnCell, CrfForwardRnnCell as CrfForwardRnnCell,
    crf_binary_score as crf_binary_score, crf_decode as crf_decode, crf_log_likelihood as crf_log_likelihood,
    crf_log_norm as crf_log_norm, crf_multitag_sequence_score as crf_multitag_sequence_score,
    crf_sequence_score as crf_sequence_score, crf_unary_score as crf_unary_score,
    viterbi_decode as viterbi_decode)
__all__ = ['CrfDecodeBackwardRnnCell', 'CrfDecodeForwardRnnCell', 'CrfForwardRnnCell', 'crf_binary_score',
    'crf_decode', 'crf_log_likelihood', 'crf_log_norm', 'crf_multitag_sequence_score', 'crf_sequence_score',
    'crf_unary_score', 'viterbi_decode']
