# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.estimator.monitors import (InMemoryEvaluatorHook as InMemoryEvaluatorHook,
    make_stop_at_checkpoint_step_hook as make_stop_at_checkpoint_step_hook)
from graphkit.v1.estimator.training import (make_early_stopping_hook as make_early_stopping_hook,
    stop_if_no_decrease_hook as stop_if_no_decrease_hook,
    stop_if_no_increase_hook as stop_if_no_increase_hook)
__all__ = ['InMemoryEvaluatorHook', 'make_early_stopping_hook', 'make_stop_at_checkpoint_step_hook',
    'stop_if_higher_hook', 'stop_if_lower_hook', 'stop_if_no_decrease_hook', 'stop_if_no_increase_hook']
def stop_if_higher_hook(estimator, metric_name, threshold, eval_dir=None, min_steps=0, run_every_secs=60, run_every_steps=None) -> _Any: ...
def stop_if_lower_hook(estimator, metric_name, threshold, eval_dir=None, min_steps=0, run_every_secs=60, run_every_steps=None) -> _Any: ...
