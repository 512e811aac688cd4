# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.platform.file_io import (FileIO as FileIO)
from graphkit.v1.platform.gfile import (atomic_write_string_to_file as atomic_write_string_to_file,
    Copy as copy, copy as copy_v2, MkDir as create_dir, mkdir as create_dir_v2, Remove as delete_file,
    remove as delete_file_v2, DeleteRecursively as delete_recursively, rmtree as delete_recursively_v2,
    file_crc32 as file_crc32, Exists as file_exists, exists as file_exists_v2, filecmp as filecmp,
    Glob as get_matching_files, glob as get_matching_files_v2, IsDirectory as is_directory,
    isdir as is_directory_v2, ListDirectory as list_directory, listdir as list_directory_v2,
    read_file_to_string as read_file_to_string, MakeDirs as recursive_create_dir,
    makedirs as recursive_create_dir_v2, Rename as rename, rename as rename_v2, Stat as stat, stat as stat_v2,
    Walk as walk, walk as walk_v2, write_string_to_file as write_string_to_file)
from graphkit.v1.platform.util.decorators import (api_export as tf_export)
__all__ = ['FileIO', 'atomic_write_string_to_file', 'copy', 'copy_v2', 'create_dir', 'create_dir_v2',
    'delete_file', 'delete_file_v2', 'delete_recursively', 'delete_recursively_v2', 'file_crc32',
    'file_exists', 'file_exists_v2', 'filecmp', 'get_matching_files', 'get_matching_files_v2', 'is_directory',
    'is_directory_v2', 'list_directory', 'list_directory_v2', 'read_file_to_string', 'recursive_create_dir',
    'recursive_create_dir_v2', 'rename', 'rename_v2', 'stat', 'stat_v2', 'tf_export', 'walk', 'walk_v2',
    'write_string_to_file']
