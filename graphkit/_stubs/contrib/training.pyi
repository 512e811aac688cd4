# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.training.bucketing import (bucket as bucket,
    bucket_by_sequence_length as bucket_by_sequence_length)
from graphkit.v1.contrib.training.evaluating import (SummaryAtEndHook as SummaryAtEndHook,
    evaluate_repeatedly as evaluate_repeatedly)
from graphkit.v1.contrib.training.hparams import (HParams as HParams, parse_values as parse_values)
from graphkit.v1.contrib.training.placement import (GreedyLoadBalancingStrategy as GreedyLoadBalancingStrategy,
    RandomStrategy as RandomStrategy, byte_size_load_fn as byte_size_load_fn)
from graphkit.v1.contrib.training.sampling import (rejection_sample as rejection_sample,
    resample_at_rate as resample_at_rate, stratified_sample as stratified_sample,
    weighted_resample as weighted_resample)
from graphkit.v1.contrib.training.steps import (add_gradients_summaries as add_gradients_summaries,
    clip_gradient_norms as clip_gradient_norms, clip_gradient_norms_fn as clip_gradient_norms_fn,
    create_train_op as create_train_op, multiply_gradients as multiply_gradients, train as train)
from graphkit.v1.monitoring.evaluation import (StopAfterNEvalsHook as StopAfterNEvalsHook,
    evaluate_once as evaluate_once, get_or_create_eval_step as get_or_create_eval_step)
from graphkit.v1.saving.management import (checkpoints_iterator as checkpoints_iterator,
    wait_for_new_checkpoint as wait_for_new_checkpoint)
__all__ = ['GreedyLoadBalancingStrategy', 'HParams', 'RandomStrategy', 'StopAfterNEvalsHook',
    'SummaryAtEndHook', 'add_gradients_summaries', 'bucket', 'bucket_by_sequence_length', 'byte_size_load_fn',
    'checkpoints_iterator', 'clip_gradient_norms', 'clip_gradient_norms_fn', 'create_train_op',
    'evaluate_once', 'evaluate_repeatedly', 'get_or_create_eval_step', 'multiply_gradients', 'parse_values',
    'rejection_sample', 'resample_at_rate', 'stratified_sample', 'train', 'wait_for_new_checkpoint',
    'weighted_resample']
