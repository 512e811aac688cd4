# Written by scripts/write_stubs.py. Do not edit.
from . import (autograph as autograph, checkpoint as checkpoint, crf as crf, cudnn_rnn as cudnn_rnn,
    data as data, distribute as distribute, distributions as distributions, eager as eager,
    estimator as estimator, factorization as factorization, feature_column as feature_column,
    framework as framework, graph_editor as graph_editor, hooks as hooks, image as image, keras as keras,
    layers as layers, learn as learn, legacy_seq2seq as legacy_seq2seq, lookup as lookup, losses as losses,
    memory_stats as memory_stats, metrics as metrics, mixed_precision as mixed_precision, nn as nn,
    opt as opt, predictor as predictor, quantization as quantization, rnn as rnn, saved_model as saved_model,
    seq2seq as seq2seq, signal as signal, slim as slim, staging as staging, stateless as stateless,
    summary as summary, tensorboard as tensorboard, tfprof as tfprof, tpu as tpu, training as training,
    util as util)
__all__ = ['autograph', 'checkpoint', 'crf', 'cudnn_rnn', 'data', 'distribute', 'distributions', 'eager',
    'estimator', 'factorization', 'feature_column', 'framework', 'graph_editor', 'hooks', 'image', 'keras',
    'layers', 'learn', 'legacy_seq2seq', 'lookup', 'losses', 'memory_stats', 'metrics', 'mixed_precision',
    'nn', 'opt', 'predictor', 'quantization', 'rnn', 'saved_model', 'seq2seq', 'signal', 'slim', 'staging',
    'stateless', 'summary', 'tensorboard', 'tfprof', 'tpu', 'training', 'util']
