# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.slim.providers import (ParallelReader as ParallelReader,
    get_data_files as get_data_files, parallel_read as parallel_read, single_pass_read as single_pass_read)
__all__ = ['ParallelReader', 'get_data_files', 'parallel_read', 'single_pass_read']
