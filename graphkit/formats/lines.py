"""Files of text lines, and of records of one length."""

from __future__ import annotations

import os
from collections.abc import Iterator

from graphkit.formats import files, tfrecord
from graphkit.graph.errors import InvalidArgumentError


def read_lines(
    path: files.Path, compression: str = "", mark: tfrecord.Bookmark | None = None
) -> Iterator[bytes]:
    """Each line, with no line feed. As in TensorFlow, carriage returns are dropped wherever they stand."""
    with tfrecord.open_stream(path, compression, mark) as stream:
        for line in stream:
            if text := line.replace(b"\r", b""):
                yield text.removesuffix(b"\n")


def read_fixed(
    path: files.Path, compression: str, size: int, header: int, footer: int, hop: int = 0, whole: bool = False
) -> Iterator[bytes]:
    """Records that start `hop` bytes apart, or else end to end. With `whole`, no bytes may be left over."""
    if min(header, footer, hop) < 0:
        raise InvalidArgumentError.of("header_bytes, footer_bytes and hop_bytes must be >= 0")
    hop, needed = hop or size, size + footer
    with tfrecord.open_stream(path, compression) as stream:
        if whole and not compression and (body := files.status(path).length - header - footer) % size:
            raise InvalidArgumentError.of(
                f"Without its header and footer, {os.fsdecode(path)} has {body} bytes, which is not a "
                f"multiple of the record length, {size}"
            )
        stream.read(header)
        window = stream.read(needed)
        while len(window) == needed:
            yield window[:size]
            window = (window + stream.read(hop))[hop:]
        if whole and len(window) != footer:
            raise files.damaged(path, "it ends inside a record")
