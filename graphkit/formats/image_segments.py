"""Cuts PNG and JPEG files down to the parts that hold pixels.

libpng and libjpeg pass over faults in the other parts, such as comments and colour profiles. Pillow does not.
"""

from __future__ import annotations

import re
import zlib

from graphkit.graph.errors import InvalidArgumentError

JPEG_END = b"\xff\xd9"
_PNG_SIGNATURE_SIZE = 8
_PNG_CRITICAL = (b"IHDR", b"PLTE", b"IDAT", b"IEND")
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # Those left out have no segment after them.
_START_OF_SCAN = b"\xff\xda"
# The application segments that tell the colour space -> how a valid one starts, and its least size.
_COLOUR_SEGMENTS = {b"\xff\xe0": (b"JFIF\0", 14), b"\xff\xee": (b"Adobe", 12)}


def essential_png(data: bytes) -> bytes:
    """The critical chunks, which must be sound, and the transparency chunk if it is."""
    at, kept = _PNG_SIGNATURE_SIZE, [data[:_PNG_SIGNATURE_SIZE]]
    view, kind, has_pixels = memoryview(data), b"", False
    while kind != b"IEND":
        end = at + 12 + int.from_bytes(data[at : at + 4])
        kind = data[at + 4 : at + 8]
        if end > len(data):
            raise _invalid_png(data, "the file is truncated")
        if not kind.isalpha() or (kind[:1].isupper() and kind not in _PNG_CRITICAL):
            raise _invalid_png(data, f"unknown chunk {kind!r}")
        if kind in _PNG_CRITICAL or (kind == b"tRNS" and not has_pixels):
            if zlib.crc32(view[at + 4 : end - 4]) == int.from_bytes(data[end - 4 : end]):
                kept.append(data[at:end])
            elif kind in _PNG_CRITICAL:
                raise _invalid_png(data, f"wrong checksum in chunk {kind!r}")
        at, has_pixels = end, has_pixels or kind == b"IDAT"
    return b"".join(kept)


def _invalid_png(data: bytes, cause: str) -> Exception:
    return InvalidArgumentError.of(f"Invalid PNG data, size {len(data)}: {cause}")


def essential_jpeg(data: bytes) -> bytes:
    """The file without the metadata and the stray bytes that come before its first scan."""
    at, kept = 2, [data[:2]]
    while (found := _MARKER.search(data, at)) and found[0] != _START_OF_SCAN:
        at = found.end() + max(int.from_bytes(data[found.end() : found.end() + 2]), 2)
        body = data[found.end() + 2 : at]
        start, least = _COLOUR_SEGMENTS.get(found[0], (None, 0))
        if found[0] < b"\xff\xe0" or (start and body.startswith(start) and len(body) >= least):
            kept.append(data[found.start() : at])
    return b"".join(kept) + (data[found.start() :] if found else b"")


def jpeg_ends(data: bytes) -> bool:
    """Whether the end marker follows the first scan of an essential JPEG."""
    return data.find(JPEG_END, data.find(_START_OF_SCAN)) >= 0
