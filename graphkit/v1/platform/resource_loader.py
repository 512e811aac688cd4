"""`tf.resource_loader`: files that lie beside the calling module."""

from __future__ import annotations

import os
import pathlib
import sys

from graphkit.v1.api import export


def _callers_folder() -> str:
    return os.path.dirname(sys._getframe(2).f_code.co_filename)


@export("resource_loader.get_data_files_path")
def get_data_files_path() -> str:
    return _callers_folder()


@export("resource_loader.get_path_to_datafile")
def get_path_to_datafile(path: str) -> str:
    return os.path.join(_callers_folder(), path)


@export("resource_loader.get_root_dir_with_all_resources")
def get_root_dir_with_all_resources() -> str:
    """The caller's workspace in a Bazel `.runfiles` tree, or else the caller's folder."""
    folder = pathlib.Path(_callers_folder())
    return str(next((path for path in (folder, *folder.parents) if ".runfiles" in path.parent.name), folder))


@export("resource_loader.load_resource")
def load_resource(path: str) -> bytes:
    """The bytes of a file. A relative path starts at the package's own folder."""
    return (pathlib.Path(__file__).parents[2] / path).read_bytes()


@export("resource_loader.readahead_file_path")
def readahead_file_path(path: str, readahead: str = "128M") -> str:
    return path
