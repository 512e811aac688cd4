"""Downloads and archive extraction that leave either the whole result or nothing."""

from __future__ import annotations

import hashlib
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from typing import IO

from graphkit.formats import files, storage
from graphkit.graph.errors import DataLossError, UnavailableError

TIMEOUT_SECONDS = 30


def has_checksum(path: files.Path, checksum: str, algorithm: str = "auto") -> bool:
    """Whether a file has this digest. "auto" tells SHA-256 from MD5 by the length."""
    if algorithm == "auto":
        algorithm = "sha256" if len(checksum) == 64 else "md5"
    with files.accessing(path) as name, storage.open(name, "rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == checksum.lower()  # type: ignore[call-overload]


def fetch(url: str, path: str, checksum: str | None = None, algorithm: str = "auto") -> str:
    """Returns `path`, after downloading it from `url` if it is absent or fails the checksum."""
    present = files.exists(path)
    if present and (checksum is None or has_checksum(path, checksum, algorithm)):
        return path
    files.makedirs(os.path.dirname(path) or ".")
    print("Downloading data from", url)
    with files.replacing(path) as file:
        failure = _copy(url, file)
        if failure is not None:
            place = path if storage.is_remote(path) else os.path.abspath(path)
            advice = f"could not download it ({failure}). Fetch {url} and save it as {place}"
            if present:
                raise files.damaged(path, f"its checksum is not {checksum}, and graphkit {advice}")
            raise UnavailableError.of(f"{os.path.basename(path)} is missing, and graphkit {advice}")
        if checksum is not None and not has_checksum(file.name, checksum, algorithm):
            raise DataLossError.of(f"{url} does not have the checksum {checksum}, so {path} was not written")
    return path


def _copy(url: str, file: IO[bytes]) -> str | None:
    """Writes the body of `url`. Returns the reason if not all of it came."""
    import http.client
    import urllib.request

    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            shutil.copyfileobj(response, file)
            file.flush()
            promised = response.headers.get("Content-Length", "")
    except (OSError, http.client.HTTPException) as error:
        return str(error)
    if promised.isdigit() and int(promised) != file.tell():
        return f"got {file.tell()} of {promised} bytes"
    return None


def extract(path: str, folder: str, kinds: Sequence[str] = ("tar", "zip")) -> bool:
    """Unpacks an archive into `folder`; False if it is of none of the `kinds`.

    Nothing reaches `folder` until all is unpacked, and no member may point outside it.
    """
    folder = files.local_path(folder)
    with files.accessing(folder), tempfile.TemporaryDirectory(prefix=".unpack", dir=folder) as stage:
        try:
            if "tar" in kinds and tarfile.is_tarfile(path):
                with tarfile.open(path) as tar:
                    _extract_tar(tar, stage)
                    while tar.fileobj.read(1 << 20):  # gzip checks its CRC only at the very end.
                        pass
            elif "zip" in kinds and zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    archive.extractall(stage)
            else:
                return False
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise files.damaged(path, error) from None
        _merge(stage, folder)
    return True


def _extract_tar(tar: tarfile.TarFile, folder: str) -> None:
    if hasattr(tarfile, "data_filter"):
        tar.extractall(folder, filter="data")
        return
    for member in tar:  # Python before 3.11.4 has no filters, so links are refused outright.
        outside = os.path.isabs(member.name) or ".." in member.name.split("/")
        if outside or not (member.isfile() or member.isdir()):
            raise tarfile.TarError(f"{member.name} is not a plain file inside the archive's folder")
        tar.extract(member, folder, set_attrs=False)


def _merge(source: str, target: str) -> None:
    for entry in list(os.scandir(source)):
        destination = os.path.join(target, entry.name)
        if entry.is_dir(follow_symlinks=False) and os.path.isdir(destination):
            _merge(entry.path, destination)
        else:
            os.replace(entry.path, destination)
