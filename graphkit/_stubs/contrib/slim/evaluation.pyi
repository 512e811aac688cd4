# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.evaluating import (evaluate_once as evaluate_once,
    evaluation_loop as evaluation_loop)
from graphkit.v1.saving.management import (checkpoints_iterator as checkpoints_iterator,
    wait_for_new_checkpoint as wait_for_new_checkpoint)
__all__ = ['checkpoints_iterator', 'evaluate_once', 'evaluation_loop', 'wait_for_new_checkpoint']
