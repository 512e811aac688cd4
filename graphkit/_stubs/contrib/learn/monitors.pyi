# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.contrib.learn.monitors import (BaseMonitor as BaseMonitor, EveryN as EveryN,
    RunHookAdapterForMonitors as RunHookAdapterForMonitors, ValidationMonitor as ValidationMonitor,
    replace_monitors_with_hooks as replace_monitors_with_hooks)
__all__ = ['BaseMonitor', 'EveryN', 'RunHookAdapterForMonitors', 'SessionLog', 'Summary', 'ValidationMonitor',
    'replace_monitors_with_hooks']
class SessionLog(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class Summary(_Any):
    """Tagged values for `FileWriter.add_summary`, such as `Summary.Value(tag=t, simple_value=x)`."""
    def __init__(self, *, value=None) -> None: ...
