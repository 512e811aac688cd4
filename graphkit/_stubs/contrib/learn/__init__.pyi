# Written by scripts/write_stubs.py. Do not edit.
from . import (datasets as datasets, graph_actions as graph_actions, monitors as monitors,
    preprocessing as preprocessing)
from graphkit.v1.contrib.learn.settings import (ModeKeys as ModeKeys, RunConfig as RunConfig)
__all__ = ['ModeKeys', 'RunConfig', 'datasets', 'graph_actions', 'monitors', 'preprocessing']
