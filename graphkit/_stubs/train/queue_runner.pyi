# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.data.queue_runners import (QueueRunner as QueueRunner, add_queue_runner as add_queue_runner,
    start_queue_runners as start_queue_runners)
__all__ = ['QueueRunner', 'add_queue_runner', 'start_queue_runners']
