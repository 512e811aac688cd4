# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.monitoring.hooks import (ProfilerHook as ProfilerHook)
__all__ = ['ProfilerHook']
