# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.learn.monitors import (BaseMonitor as BaseMonitor, EveryN as EveryN,
    RunHookAdapterForMonitors as RunHookAdapterForMonitors, ValidationMonitor as ValidationMonitor,
    replace_monitors_with_hooks as replace_monitors_with_hooks)
from tensorboard.compat.proto.event_pb2 import (SessionLog as SessionLog)
from tensorboard.compat.proto.summary_pb2 import (Summary as Summary)
__all__ = ['BaseMonitor', 'EveryN', 'RunHookAdapterForMonitors', 'SessionLog', 'Summary', 'ValidationMonitor',
    'replace_monitors_with_hooks']
