"""Bytes as text: the files that users write, and names that need not be UTF-8."""

from __future__ import annotations

import codecs
import re
from typing import Any

LATIN_1 = "graphkit.latin-1"
"""An `errors` handler that gives each byte that does not decode its meaning in Latin-1."""


def _as_latin_1(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error(LATIN_1, _as_latin_1)


def decode(data: bytes, encoding: str = "utf-8", errors: str = "strict") -> str:
    """A file's text. As on the web, a byte-order mark of UTF-8 or UTF-16 overrides `encoding`."""
    import webencodings

    return webencodings.decode(data, webencodings.Encoding(encoding, codecs.lookup(encoding)), errors)[0]


def lines(data: bytes) -> list[str]:
    """A file's lines, which end in LF, CRLF or CR."""
    return re.split(r"\r\n?|\n", decode(data))


def without_mark(data: bytes) -> bytes:
    """The start of a file whose bytes an op passes on undecoded, as TensorFlow does."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError("the file is UTF-16; save it as UTF-8")
    return data.removeprefix(codecs.BOM_UTF8)


def as_text(value: str | bytes) -> str:
    """Bytes as text from which `as_bytes` gives them back, UTF-8 or not."""
    return value if isinstance(value, str) else value.decode(errors="surrogateescape")


def as_bytes(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
