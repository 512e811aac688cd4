"""`keras.utils.get_file`: a cache of downloads."""

from __future__ import annotations

import os
from collections.abc import Sequence

from graphkit.formats import download, files
from graphkit.v1.api import export
from graphkit.v1.layers import config


def cache_path(*names: files.Path, cache_dir: files.Path | None = None) -> str:
    """A path under `cache_dir`, or else under Keras's own folder. An absolute name stays as it is."""
    root = config.keras_home() if cache_dir is None else os.path.expanduser(os.fsdecode(cache_dir))
    return os.path.join(root, *map(os.fsdecode, names))


def unpack_tar(archive: str, folder: str) -> None:
    if not download.extract(archive, folder, ["tar"]):
        raise files.damaged(archive, "it is not a tar archive")


@export("keras.utils.get_file")
def get_file(
    fname: files.Path,
    origin: str,
    untar: bool = False,
    md5_hash: str | None = None,
    file_hash: str | None = None,
    cache_subdir: files.Path = "datasets",
    hash_algorithm: str = "auto",
    extract: bool = False,
    archive_format: str | Sequence[str] | None = "auto",
    cache_dir: files.Path | None = None,
) -> str:
    """The path of a cached file, which is downloaded if it is absent or fails the hash."""
    if file_hash is None and md5_hash is not None:
        file_hash, hash_algorithm = md5_hash, "md5"
    kinds = [archive_format] if isinstance(archive_format, str) else list(archive_format or ())
    if not set(kinds) <= {"auto", "tar", "zip"}:
        raise ValueError(f"archive_format must be 'auto', 'tar', 'zip' or None, got {archive_format!r}")
    folder = cache_path(cache_subdir, cache_dir=cache_dir)
    path = os.path.join(folder, os.fsdecode(fname))
    fetched = download.fetch(origin, f"{path}.tar.gz" if untar else path, file_hash, hash_algorithm)
    if untar and not os.path.exists(path):
        unpack_tar(fetched, folder)
    elif extract and not untar:
        unpacked = download.extract(fetched, folder, ["tar", "zip"] if "auto" in kinds else kinds)
        if not unpacked and "auto" in kinds and fetched.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz")):
            raise files.damaged(fetched, "it is not an archive")
    return path


@export("python.keras.utils.data_utils.validate_file")
def validate_file(
    fpath: files.Path, file_hash: str, algorithm: str = "auto", chunk_size: int = 65535
) -> bool:
    return download.has_checksum(fpath, file_hash, algorithm)
