# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.platform.file_io import (GFile as GFile)
from graphkit.v1.platform.gfile import (copy as copy, exists as exists, glob as glob, isdir as isdir,
    listdir as listdir, makedirs as makedirs, mkdir as mkdir, remove as remove, rename as rename,
    rmtree as rmtree, stat as stat, walk as walk)
__all__ = ['GFile', 'copy', 'exists', 'glob', 'isdir', 'listdir', 'makedirs', 'mkdir', 'remove', 'rename',
    'rmtree', 'stat', 'walk']
