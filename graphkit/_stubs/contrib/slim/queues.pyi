# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.providers import (NestedQueueRunnerError as NestedQueueRunnerError,
    QueueRunners as QueueRunners)
__all__ = ['NestedQueueRunnerError', 'QueueRunners']
