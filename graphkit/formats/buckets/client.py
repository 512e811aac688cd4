"""The fsspec client for a path: its settings, and its errors as the system would raise them."""

from __future__ import annotations

import contextlib
import errno
import os
import posixpath
from collections.abc import Iterator
from typing import Any

from graphkit.graph.errors import UnsupportedError

_CLIENTS = {"gs": "gcsfs", "s3": "s3fs"}
SCHEMES = tuple(f"{scheme}://" for scheme in _CLIENTS)


class CredentialsError(PermissionError):
    """There are no credentials, or the store does not know them."""


# By the name of a class or a base, as the two clients and their libraries share no exceptions.
_ERRNOS = {
    errno.EACCES: "PermissionError",
    errno.EINVAL: "ParamValidationError ValueError",
    errno.ETIMEDOUT: "TimeoutError ReadTimeoutError",
    errno.ECONNABORTED: "ConnectionError ClientConnectionError HTTPClientError ClientPayloadError",
}
_NO_CREDENTIALS = {"NoCredentialsError", "PartialCredentialsError", "ProfileNotFound", "GoogleAuthError"}


def canonical(path: str) -> str:
    """The path with `//`, `.` and `..` resolved as on a disk, and with no slash at its end."""
    scheme, _, rest = path.partition("://")
    bucket, _, key = rest.partition("/")
    if not bucket:
        raise OSError(errno.EINVAL, "The path names no bucket", path)
    return f"{scheme}://{bucket}{posixpath.normpath('/' + key.lstrip('/'))}".rstrip("/")


def _s3_options() -> dict[str, Any]:
    """TensorFlow's variables. Where they are unset, the client's own settings apply."""
    variable, options = os.environ.get, {}
    is_plain = variable("S3_USE_HTTPS", "").startswith("0")
    if endpoint := variable("S3_ENDPOINT"):
        scheme = "" if "://" in endpoint else "http://" if is_plain else "https://"
        options["endpoint_url"] = scheme + endpoint
    client: dict[str, Any] = {}
    if region := variable("AWS_REGION") or variable("S3_REGION"):
        client["region_name"] = region
    if variable("S3_VERIFY_SSL", "").startswith("0"):
        client["verify"] = False
    return options | ({"use_ssl": False} if is_plain else {}) | ({"client_kwargs": client} if client else {})


def _system(path: str) -> Any:
    scheme = path.partition(":")[0]
    try:
        import fsspec

        # Another process may write at any time, so no listing is kept.
        system = fsspec.filesystem(
            scheme, use_listings_cache=False, **(_s3_options() if scheme == "s3" else {})
        )
    except ImportError:
        raise UnsupportedError(
            f'{path} needs the extra for buckets: pip install ".[buckets]" in graphkit\'s folder, '
            f"or pip install {_CLIENTS[scheme]}"
        ) from None
    if system.async_impl:
        from graphkit.formats.buckets import threads

        threads.serve(system.loop)
    return system


def failure(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


def no_bucket(path: str) -> OSError:
    return FileNotFoundError(errno.ENOENT, f"The bucket {path.split('/')[2]} does not exist", path)


def _translated(error: Exception, path: str) -> OSError:
    names = {kind.__name__ for kind in type(error).__mro__}
    text = " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__
    if isinstance(error, FileNotFoundError):
        return no_bucket(path) if "bucket does not exist" in text else failure(errno.ENOENT, path)
    if names & _NO_CREDENTIALS or getattr(error, "code", None) == 401:
        return CredentialsError(errno.EACCES, f"No valid credentials for the bucket: {text}", path)
    number = next((number for number, kinds in _ERRNOS.items() if names.intersection(kinds.split())), None)
    if text.startswith("Forbidden"):
        number = errno.EACCES
    if number is None:
        return OSError(getattr(error, "errno", None) or errno.EIO, text, path)
    cause = "The connection failed" if number == errno.ECONNABORTED else os.strerror(number)
    return OSError(number, f"{cause}: {text}", path)


@contextlib.contextmanager
def store(path: str) -> Iterator[Any]:
    """Yields the path's file system. Whatever it raises becomes an OSError."""
    try:
        yield _system(path)
    except UnsupportedError:
        raise
    except Exception as error:
        raise _translated(error, path) from error


@contextlib.contextmanager
def writing(path: str) -> Iterator[Any]:
    """The same, for a write. All that it can find missing is the bucket."""
    try:
        with store(path) as system:
            yield system
    except FileNotFoundError:
        raise no_bucket(path) from None


def upload(source: str, path: str) -> None:
    """The store shows the new file whole, or keeps what it had."""
    os.stat(source)
    with writing(path) as system:
        system.put_file(source, canonical(path))
