# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.platform.file_io import (GFile as FastGFile, GFile as GFile, GFile as Open)
from graphkit.v1.platform.gfile import (Copy as Copy, DeleteRecursively as DeleteRecursively,
    Exists as Exists, Glob as Glob, IsDirectory as IsDirectory, ListDirectory as ListDirectory,
    MakeDirs as MakeDirs, MkDir as MkDir, Remove as Remove, Rename as Rename, Stat as Stat, Walk as Walk)
__all__ = ['Copy', 'DeleteRecursively', 'Exists', 'FastGFile', 'GFile', 'Glob', 'IsDirectory',
    'ListDirectory', 'MakeDirs', 'MkDir', 'Open', 'Remove', 'Rename', 'Stat', 'Walk']
