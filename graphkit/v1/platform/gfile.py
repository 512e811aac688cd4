"""`tf.gfile` and `tf.io.gfile`, on disks and in buckets."""

from __future__ import annotations

import errno
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphkit.formats import files, folders, storage
from graphkit.formats.files import Path
from graphkit.graph import errors
from graphkit.v1.api import export
from graphkit.v1.platform.compat import as_bytes
from graphkit.v1.platform.file_io import FileIO

_Walk = Iterator[tuple[str, list[str], list[str]]]


@export("io.gfile.stat")
def stat(path: Path) -> storage.Status:
    return files.status(path)


@export("io.gfile.exists")
def exists(path: Path) -> bool:
    return files.exists(path)


@export("io.gfile.isdir")
def isdir(path: Path) -> bool:
    return files.isdir(path)


@export("io.gfile.glob")
def glob(pattern: Path | Iterable[Path]) -> list[str]:
    patterns = [pattern] if isinstance(pattern, str | bytes | os.PathLike) else pattern
    return [path for each in patterns for path in files.matching(each)]


@export("io.gfile.listdir")
def listdir(path: Path) -> list[str]:
    if not isdir(path):
        raise errors.NotFoundError.of(f"Could not find directory {os.fsdecode(path)}")
    return files.listdir(path)


@export("io.gfile.walk")
def walk(top: Path, topdown: bool = True, onerror: Callable[[Exception], Any] | None = None) -> _Walk:
    top = os.fsdecode(top)
    try:
        names = listdir(top)
    except errors.NotFoundError as error:
        if onerror:
            onerror(error)
        return
    with files.accessing(top) as folder:
        are_folders = storage.subfolders(folder)
    inner = [name for name in names if name in are_folders]
    others = [name for name in names if name not in are_folders]
    if topdown:
        yield top, inner, others
    for name in inner:
        yield from walk(os.path.join(top, name), topdown, onerror)
    if not topdown:
        yield top, inner, others


@export("io.gfile.mkdir")
def mkdir(path: Path) -> None:
    with files.accessing(path) as name:
        storage.mkdir(name)


@export("io.gfile.makedirs")
def makedirs(path: Path) -> None:
    with files.accessing(path) as name:
        try:
            storage.mkdir(name, parents=True)
        except FileExistsError:
            raise errors.FailedPreconditionError.of(f"{name} is not a directory") from None


@export("io.gfile.remove")
def remove(path: Path) -> None:
    with files.accessing(path) as name:
        if name.startswith("s3://") and not storage.exists(name):
            return  # As in TensorFlow, which only there reports no missing file.
        (storage.rmtree if _is_checkpoint(name) else storage.remove)(name)


def _is_checkpoint(name: str) -> bool:
    """Whether this is the folder of a checkpoint. Programs that glob `PREFIX*` take it for a file."""
    from graphkit.formats.checkpoints import layout

    return layout.is_native(name) and not os.path.islink(name)


def _transfer_folder(transfer: Callable[..., None], source: str, target: str) -> None:
    """As on a disk, the target may be an empty folder. A checkpoint also replaces another."""
    from graphkit.formats import exports
    from graphkit.formats.checkpoints import manifest

    if storage.same(source, target):
        return
    if storage.real(target).startswith(storage.real(source) + "/"):
        raise OSError(errno.EINVAL, "A folder cannot go inside itself")
    if os.path.islink(target):
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
    if storage.exists(target) and storage.listdir(target):
        if not (_is_checkpoint(source) and _is_checkpoint(target)):
            raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY))
    if not storage.is_remote(target):
        os.stat(os.path.dirname(target.rstrip("/")) or ".")
    transfer(source, target, [manifest.NAME, exports.MANIFEST, exports.SAVED_MODEL, "saved_model.pbtxt"])


@export("io.gfile.rmtree")
def rmtree(path: Path) -> None:
    """Deletes a folder or a file. A symbolic link is deleted, never what it points to."""
    with files.accessing(path) as name:
        name = name if storage.is_remote(name) else name.rstrip("/") or name
        (storage.rmtree if storage.isdir(name) and not os.path.islink(name) else storage.remove)(name)


def _require_free(dst: Path, overwrite: bool) -> None:
    if not overwrite and exists(dst):
        raise errors.AlreadyExistsError.of(f"file already exists: {os.fsdecode(dst)}")


def _require_no_folder(target: str) -> None:
    """A bucket would take a file of the same name, and hide the folder behind it."""
    if storage.isdir(target):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))


@export("io.gfile.copy")
def copy(src: Path, dst: Path, overwrite: bool = False) -> None:
    _require_free(dst, overwrite)
    with files.accessing(src) as name:
        is_checkpoint = _is_checkpoint(name)
    if is_checkpoint:
        with files.accessing(dst) as target:
            return _transfer_folder(folders.copy, name, target)
    with files.open_file(src) as source, files.accessing(dst) as target:
        if storage.is_remote(name) or storage.is_remote(target):
            _require_no_folder(target)
            storage.copy(name, target)
        elif not storage.same(name, target):
            with open(target, "wb") as file:  # Unlike `storage.copy`, this takes pipes too.
                shutil.copyfileobj(source, file, 1 << 20)


@export("io.gfile.rename")
def rename(src: Path, dst: Path, overwrite: bool = False) -> None:
    _require_free(dst, overwrite)
    target = files.normalized(dst)
    with files.accessing(src) as name:
        is_local = not (storage.is_remote(name) or storage.is_remote(target))
        if _is_checkpoint(name) or (not is_local and storage.isdir(name)):
            return _transfer_folder(folders.move, name, target)
        if not is_local:
            _require_no_folder(target)
        storage.replace(name, target)


# `tf.gfile` has the same functions under other parameter names.


@export("gfile.Stat")
def Stat(filename: Path) -> storage.Status:
    return stat(filename)


@export("gfile.Exists")
def Exists(filename: Path) -> bool:
    """Whether there is a file or a folder at a path, on disk or in a bucket."""
    return exists(filename)


@export("gfile.IsDirectory")
def IsDirectory(dirname: Path) -> bool:
    """Whether a path is a folder; false if nothing is there."""
    return isdir(dirname)


@export("gfile.Glob")
def Glob(filename: Path | Iterable[Path]) -> list[str]:
    """The paths that match a pattern with wildcards, or any of a list of patterns."""
    return glob(filename)


@export("gfile.ListDirectory")
def ListDirectory(dirname: Path) -> list[str]:
    """The names in a folder, without the folder's path."""
    return listdir(dirname)


@export("gfile.Walk")
def Walk(top: Path, in_order: bool = True) -> _Walk:
    return walk(top, in_order)


@export("gfile.MkDir")
def MkDir(dirname: Path) -> None:
    """Makes one folder, whose parent must exist."""
    mkdir(dirname)


@export("gfile.MakeDirs")
def MakeDirs(dirname: Path) -> None:
    """Makes a folder and its missing parents. One that exists is no error."""
    makedirs(dirname)


@export("gfile.Remove")
def Remove(filename: Path) -> None:
    """Deletes a file. One that is missing raises `NotFoundError`."""
    remove(filename)


@export("gfile.DeleteRecursively")
def DeleteRecursively(dirname: Path) -> None:
    """Deletes a folder and everything in it. One that is missing raises `NotFoundError`."""
    rmtree(dirname)


@export("gfile.Copy")
def Copy(oldpath: Path, newpath: Path, overwrite: bool = False) -> None:
    copy(oldpath, newpath, overwrite)


@export("gfile.Rename")
def Rename(oldname: Path, newname: Path, overwrite: bool = False) -> None:
    """Moves a file or a folder. An existing target is an error unless `overwrite` is set."""
    rename(oldname, newname, overwrite)


@export("python.lib.io.file_io.read_file_to_string")
def read_file_to_string(filename: Path, binary_mode: bool = False) -> Any:
    with FileIO(filename, "rb" if binary_mode else "r") as file:
        return file.read()


@export("python.lib.io.file_io.write_string_to_file")
def write_string_to_file(filename: Path, file_content: str | bytes) -> None:
    with FileIO(filename, "w") as file:
        file.write(file_content)


@export("python.lib.io.file_io.atomic_write_string_to_file")
def atomic_write_string_to_file(filename: Path, contents: str | bytes, overwrite: bool = True) -> None:
    _require_free(filename, overwrite)
    files.write_atomically(filename, as_bytes(contents))


@export("python.lib.io.file_io.filecmp")
def filecmp(filename_a: Path, filename_b: Path) -> bool:
    return files.are_equal(filename_a, filename_b)


@export("python.lib.io.file_io.file_crc32")
def file_crc32(filename: Path, block_size: int = 1 << 24) -> str:
    crc = 0
    with FileIO(filename, "rb") as file:
        while block := file.read(block_size):
            crc = zlib.crc32(block, crc)
    return hex(crc)
